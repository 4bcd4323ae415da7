package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// Client is the Kafka client that the members simulate.
type Client string

const (
	// Franz is franz-go.
	Franz Client = "franz-go"
	// Sarama is sarama with Config.Version at 3.2 or later.
	Sarama Client = "sarama"
	// KafkaGo is segmentio/kafka-go, with WatchPartitionChanges. It always rebalances
	// eagerly, and has no static members.
	KafkaGo Client = "kafka-go"
	// Mixed runs franz-go and sarama in one group, on alternate members.
	Mixed Client = "mixed"
)

// Assignor is the assignor that every member of a run uses. Create one with [BuiltIn],
// [Custom], [Stock] or [Named]. An invalid argument to those is reported by [Run], [New] or
// [Assignor.Validate].
type Assignor struct {
	client      Client
	newStrategy func(Member) strategies.Strategy
	// newStockAssignor creates a client's own assignor. It is set if newStrategy is nil.
	newStockAssignor func(client *offline.Client, rack string) offline.Assignor
	err              error
}

// Member is the configuration from which a consumer builds its strategy.
type Member struct {
	Group, Host, Rack string
	// Revision changes at each [Deploy] step. A strategy that names none gets it.
	Revision string
	// Capacity is from 1 to 16.
	Capacity int
	// TopicsByGroup has the topics of every group in the fleet. It must not be changed.
	TopicsByGroup map[string][]string

	// getFleetOption returns the Fleet option, which all members of group share.
	getFleetOption func(group string) strategies.Option
}

// Custom runs the strategy that build returns for each member as it starts. A
// strategy with no host of its own sees the simulated machine as its host.
func Custom(client Client, build func(Member) strategies.Strategy) Assignor {
	return Assignor{client: client, newStrategy: build}
}

// BuiltIn runs kassign's strategy with the given protocol name. It is rack-aware
// where members have racks. BalanceAware and LoadAware also get each member's host
// and capacity. With several groups, BalanceAware gets [strategies.Fleet].
func BuiltIn(client Client, protocol string) Assignor {
	build, known := builtInConstructors[protocol]
	if !known {
		return Assignor{err: fmt.Errorf("kassign has no strategy %q; it has %v", protocol, sortedKeys(builtInConstructors))}
	}
	return Custom(client, build)
}

// Stock runs the client's own assignor with the given protocol name. franz-go's
// gets BalanceRacks where members have racks.
func Stock(client Client, protocol string) Assignor {
	libraries, err := client.resolveLibraries()
	for _, library := range libraries {
		if library.StockAssignors[protocol] == nil {
			err = fmt.Errorf("%s has no assignor %q; it has %v", client, protocol, library.Protocols())
		}
	}
	return Assignor{client: client, err: err, newStockAssignor: func(library *offline.Client, rack string) offline.Assignor {
		return library.StockAssignors[protocol](rack)
	}}
}

// Named returns the assignor that the command calls OWNER/PROTOCOL. The owner is a
// client, for its own assignor, or "kassign" for a built-in strategy on client.
func Named(name string, client Client) Assignor {
	owner, protocol, _ := strings.Cut(name, "/")
	switch {
	case owner == "kassign":
		return BuiltIn(client, protocol)
	case slices.Contains(offline.ClientNames(), owner):
		return Stock(Client(owner), protocol)
	}
	return Assignor{err: fmt.Errorf("strategy %q must begin with kassign/ or with a client: %s/", name, strings.Join(offline.ClientNames(), "/, "))}
}

// resolveLibraries returns the client libraries, which are assigned to members round-robin.
func (c Client) resolveLibraries() ([]*offline.Client, error) {
	if c == Mixed {
		return []*offline.Client{offline.FranzClient, offline.SaramaClient}, nil
	}
	library, err := offline.FindClientByName(string(c))
	if err != nil {
		return nil, fmt.Errorf("the client is %q; it must be %s or %s", c, strings.Join(offline.ClientNames(), ", "), Mixed)
	}
	return []*offline.Client{library}, nil
}

var builtInConstructors = map[string]func(Member) strategies.Strategy{
	strategies.RangeName:             func(m Member) strategies.Strategy { return strategies.Range(m.buildRackOptions()...) },
	strategies.RoundRobinName:        func(Member) strategies.Strategy { return strategies.RoundRobin() },
	strategies.StickyName:            func(m Member) strategies.Strategy { return strategies.Sticky(m.buildRackOptions()...) },
	strategies.CooperativeStickyName: func(m Member) strategies.Strategy { return strategies.CooperativeSticky(m.buildRackOptions()...) },
	strategies.BalanceAwareName: func(m Member) strategies.Strategy {
		options := m.buildPlacementOptions()
		if len(m.TopicsByGroup) > 1 && len(m.TopicsByGroup[m.Group]) > 0 {
			options = append(options, m.getFleetOption(m.Group))
		}
		return strategies.BalanceAware(options...)
	},
	strategies.LoadAwareName: func(m Member) strategies.Strategy { return strategies.LoadAware(m.buildPlacementOptions()...) },
}

func (m Member) buildRackOptions() []strategies.Option {
	if m.Rack == "" {
		return nil
	}
	return []strategies.Option{strategies.RackAware()}
}

func (m Member) buildPlacementOptions() []strategies.Option {
	return append(m.buildRackOptions(), strategies.Host(m.Host), strategies.Capacity(m.Capacity))
}

// Validate returns an error if the constructor's arguments were invalid.
func (a Assignor) Validate() error {
	switch {
	case a.err != nil:
		return a.err
	case a.newStrategy == nil && a.newStockAssignor == nil:
		return errors.New("the assignor has no strategy")
	}
	_, err := a.client.resolveLibraries()
	return err
}

// initProcess creates p's assignor from m.
func (a Assignor) initProcess(p *process, m Member) (err error) {
	// Strategy constructors panic on an invalid option.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("creating the assignor: %v", cause)
		}
	}()
	if p.client.DynamicOnly && p.instanceID != "" {
		return fmt.Errorf("%s has no static members", p.client.Name)
	}
	if a.newStockAssignor != nil {
		p.assignor, p.stateless = a.newStockAssignor(p.client, m.Rack), p.client.StatelessStock
		return nil
	}
	strategy := a.newStrategy(m)
	if strategy == nil {
		return errors.New("creating the assignor: the strategy is nil")
	}
	if !p.client.SupportsStrategy(strategy) {
		return fmt.Errorf("%s cannot run the strategy %q", p.client.Name, strategy.Name())
	}
	needs := strategies.NeedsOf(strategy)
	if needs.Traffic != nil {
		p.checkInterval = needs.Traffic.Interval
	}
	p.assignor = p.client.NewKassignAssignor(strategy, offline.MemberConfig{
		Member:  &strategies.Member{Host: cmp.Or(needs.Host, m.Host), Capacity: needs.Capacity, Rack: m.Rack, InstanceID: p.instanceID},
		Cluster: &p.sim.cluster.Cluster, Revision: m.Revision,
		Runtime: &offline.Runtime{Clock: &p.sim.runtime, Offsets: &p.sim.runtime, Commits: commitFetcher{p.sim, m.Group}, Rebalance: func() { p.rejoinRequested = true }},
	})
	return nil
}
