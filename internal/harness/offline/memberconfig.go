package offline

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// MemberConfig is the environment of one member.
type MemberConfig struct {
	// Member has the host, capacity, rack and instance ID. They override the strategy's, so
	// that many members can share one strategy value.
	Member *strategies.Member
	// Revision is the member's revision, unless the strategy names one. If it is empty, all members
	// share one, whatever revision this process has.
	Revision string
	// Cluster answers the adapter's metadata requests.
	Cluster *Cluster
	// Runtime is nil for a member that neither measures traffic nor starts a rebalance.
	Runtime *Runtime
	// UseOldestVersion selects the oldest subscription version that supports cooperative
	// rebalancing, on a client that has several.
	UseOldestVersion bool
}

// Runtime replaces a live client, on the caller's clock. Nothing runs in the background:
// call CheckTraffic once per interval.
type Runtime struct {
	Clock   broker.Clock
	Offsets broker.OffsetLister
	Commits broker.CommitFetcher // optional
	// Rebalance is called from Receive or CheckTraffic when the member has to rejoin.
	Rebalance func()
}

// RequestRebalance implements member.Consumer.
func (r *Runtime) RequestRebalance() { r.Rebalance() }

// CheckTraffic runs the periodic check of a kassign leader, and is otherwise a no-op.
func CheckTraffic(ctx context.Context, a Assignor) {
	if provider, ok := a.(member.Provider); ok && provider.Assignor() != nil {
		provider.Assignor().CheckTraffic(ctx)
	}
}

// findKassignAssignor returns nil for a stock assignor.
func findKassignAssignor[Entry any](entry Entry) *member.Assignor {
	if provider, ok := any(entry).(member.Provider); ok {
		return provider.Assignor()
	}
	return nil
}

var discardLogger = slog.New(slog.DiscardHandler)

// applyOptions is an option for any adapter.
func (c MemberConfig) applyOptions(o *member.Options) {
	o.Logger = discardLogger
	client := &o.Client
	client.InstanceID, client.Rack, client.ManualChecks = c.Member.InstanceID, c.Member.Rack, true
	if c.Runtime != nil {
		client.Clock, client.Consumer, client.Admin = c.Runtime.Clock, c.Runtime, adminClient{c.Cluster, c.Runtime.Offsets, c.Runtime.Commits}
	} else if client.Clock = new(autoAdvanceClock); c.Cluster != nil {
		client.Admin = adminClient{cluster: c.Cluster}
	}
}

// wrapStrategy gives strategy the member's host and capacity and, without a Runtime, the
// weights of the current cluster.
func (c MemberConfig) wrapStrategy(strategy strategies.Strategy, getCluster func() *Cluster) strategies.Strategy {
	needs := strategies.NeedsOf(strategy)
	if !wire.FindProtocolByName(strategy.Name()).Standard {
		needs.Host, needs.Capacity = c.Member.Host, c.Member.Capacity
	}
	if r := needs.Rollout; r != nil {
		needs.Rollout = &strategies.RolloutNeeds{Revision: cmp.Or(r.Revision, c.Revision, "initial"), Timeout: r.Timeout}
	}
	if t := needs.Traffic; t != nil && t.Source == nil && c.Runtime == nil {
		needs.Traffic = new(*t)
		needs.Traffic.Source = func(_ context.Context, partitionCounts map[string]int) (map[string][]float64, error) {
			return getCluster().selectWeights(partitionCounts), nil
		}
	}
	return needsOverride{strategy, needs}
}

type needsOverride struct {
	strategies.Strategy
	needs strategies.Needs
}

func (s needsOverride) Needs() strategies.Needs     { return s.needs }
func (s needsOverride) Unwrap() strategies.Strategy { return s.Strategy }

// autoAdvanceClock advances one day per call, so that every plan fetches new weights and
// none is averaged with earlier ones.
type autoAdvanceClock struct{ days atomic.Int64 }

func (c *autoAdvanceClock) Now() time.Time { return time.Unix(0, 0).AddDate(0, 0, int(c.days.Add(1))) }

func (*autoAdvanceClock) Sleep(ctx context.Context, _ time.Duration) error { return ctx.Err() }
