package kfranz

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

// Opts returns the options that make a client run a strategy: its balancers, and a hook
// that binds them to the client. Pass them to [kgo.NewClient] in place of [kgo.Balancers].
// They can be reused for one client after another.
//
// A kgo option cannot return an error, so Opts panics on an invalid setting, and
// kgo.NewClient panics if a later option replaces the balancers.
func Opts(strategy strategies.Strategy, opts ...Option) []kgo.Opt {
	f := &consumerFactory{strategy: strategy, options: member.CollectOptions(opts)}
	validationOptions := f.options
	validationOptions.Logger, validationOptions.Client.Admin = slog.New(slog.DiscardHandler), broker.NewAdmin(nil, nil)
	f.placeholders = f.buildBalancers(new(consumer), validationOptions)
	f.prepareNextConsumer()
	return []kgo.Opt{&f.balancersOption, &f.hooksOption}
}

// consumerFactory gives each client a consumer of its own. The options that Opts returns
// delegate to kgo options, which are replaced whenever a client has applied them.
type consumerFactory struct {
	strategy strategies.Strategy
	options  member.Options
	// placeholders are listed until consumer.OnNewClient overwrites them.
	placeholders []kgo.GroupBalancer

	mu              sync.Mutex
	balancersOption struct{ kgo.GroupOpt }
	hooksOption     struct{ kgo.Opt }
}

func (f *consumerFactory) prepareNextConsumer() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.balancersOption.GroupOpt, f.hooksOption.Opt = kgo.Balancers(slices.Clone(f.placeholders)...), kgo.WithHooks(&consumer{factory: f})
}

func (f *consumerFactory) buildBalancers(c *consumer, options member.Options) []kgo.GroupBalancer {
	spec := member.ListSpec[kgo.GroupBalancer]{
		GetName:     kgo.GroupBalancer.ProtocolName,
		WrapKassign: func(a *member.Assignor) (kgo.GroupBalancer, error) { return &balancer{assignor: a, consumer: c}, nil },
		WrapStock:   func(b kgo.GroupBalancer) (kgo.GroupBalancer, error) { return &fallback{b, c}, nil },
	}
	if spec.AreDefaults = options.Fallback == nil; spec.AreDefaults {
		spec.Fallbacks = []kgo.GroupBalancer{kgo.CooperativeStickyBalancer()}
	}
	client := &options.Client
	client.Consumer, client.SendsRackAndInstanceID = c, true
	client.EagerOnly = options.Eager || f.strategy == nil || !strategies.Cooperative(f.strategy)
	for _, entry := range options.Fallback {
		b, _ := entry.(kgo.GroupBalancer)
		spec.Fallbacks = append(spec.Fallbacks, b)
		client.EagerOnly = client.EagerOnly || b != nil && b.ProtocolName() != f.strategy.Name() && !b.IsCooperative()
	}
	return member.Must(c.assignors.Build(f.strategy, options, spec))
}
