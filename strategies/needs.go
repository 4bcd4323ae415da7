package strategies

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/wire"
)

// Needs is what a strategy asks of the adapter that runs it. The built-in
// strategies fill it in from their options. Its slices and maps are shared, and
// must not be changed.
type Needs struct {
	// Eager makes members give up all their partitions before each rebalance.
	Eager bool
	// Host is the member's machine. The default is [os.Hostname].
	Host string
	// Capacity is the member's share, from 1 to [MaxCapacity]. Zero means 1.
	Capacity int
	// Racks says whether the leader looks up the racks of the partitions.
	Racks RackMode
	// OtherTopics are topics whose sizes the plan depends on, although the group
	// may not read them.
	OtherTopics []string
	// Traffic, if set, makes the leader measure each partition's [Group.Weight],
	// and start a rebalance when the strategy would even the traffic out.
	Traffic *TrafficNeeds
	// Joined lists the sets of topics whose partitions of the same number must stay
	// on one member. An empty set stands for each set of topics with the same subscribers.
	Joined [][]string
	// IndependentTopics declares that the application joins no topics by key, so that
	// the leader does not keep together what a "range" fallback would.
	IndependentTopics bool
	// Rollout, if set, makes the member declare a revision, and the leader defer the balancing
	// of [BalanceAware] and [LoadAware] during a rolling deploy.
	Rollout *RolloutNeeds
}

// RackMode says how a strategy uses racks.
type RackMode uint8

const (
	// IgnoreRacks does not look racks up.
	IgnoreRacks RackMode = iota
	// LeaderRack counts the rack of a partition's preferred leader as local.
	LeaderRack
	// ReplicaRacks counts the rack of any replica as local.
	ReplicaRacks
	// OptionalRacks looks racks up where the adapter can, with no warning where
	// it cannot. It is the mode of a strategy that has no Needs method.
	OptionalRacks
)

func (mode RackMode) toModel() model.RackMode {
	return [...]model.RackMode{LeaderRack: model.PreferredLeader, ReplicaRacks: model.AnyReplica, OptionalRacks: model.AnyReplica}[mode]
}

// TrafficNeeds says how to measure traffic. A zero field has its default.
type TrafficNeeds struct {
	// Interval is the time between measurements.
	Interval time.Duration
	// Tolerance is how far above its fair share a member may be, as a fraction.
	Tolerance float64
	// TopicCost multiplies the weights of the topics that it names. A cost that is
	// negative or not finite is an error.
	TopicCost map[string]float64
	// Source, if set, is asked for the weights in place of the brokers.
	Source WeightSource
	// IgnoreLag keeps the leader from correcting the weights by the group's committed
	// offsets. A Source implies it.
	IgnoreLag bool
}

// The defaults of [TrafficNeeds].
const (
	DefaultInterval  = 30 * time.Second
	DefaultTolerance = 0.1
)

// WeightSource returns a weight for each partition of each topic that it is asked
// about, given the topics' numbers of partitions. It should return when ctx ends.
//
// An error, a panic, a timeout, a list of the wrong length, or a weight that
// is negative or not finite makes a failed measurement, which moves nothing.
type WeightSource func(ctx context.Context, partitions map[string]int) (map[string][]float64, error)

// NeedsOf returns what a strategy needs, following Unwrap, with the defaults of
// [TrafficNeeds] filled in.
func NeedsOf(s Strategy) Needs {
	needs := Needs{Racks: OptionalRacks}
	if declarer, ok := As[NeedsStrategy](s); ok {
		needs = declarer.Needs()
	}
	if t := needs.Traffic; t != nil && (t.Interval == 0 || t.Tolerance == 0) {
		needs.Traffic = &TrafficNeeds{cmp.Or(t.Interval, DefaultInterval), cmp.Or(t.Tolerance, DefaultTolerance), t.TopicCost, t.Source, t.IgnoreLag}
	}
	for layer := range iterateLayers(s) {
		if eager, ok := layer.(EagerStrategy); ok {
			needs.Eager = eager.Eager()
			break
		}
		if _, ok := layer.(NeedsStrategy); ok {
			break
		}
	}
	if mode := wire.FindProtocolByName(s.Name()).Mode; mode != wire.ModeAny {
		needs.Eager = mode == wire.ModeEager
	}
	return needs
}

// As looks for a T in s, and then in each strategy that s wraps, as [errors.As] does
// for errors. It returns the first that it finds.
func As[T Strategy](s Strategy) (found T, ok bool) {
	for layer := range iterateLayers(s) {
		if found, ok = layer.(T); ok {
			break
		}
	}
	return found, ok
}

// iterateLayers yields a strategy and then those that it wraps.
func iterateLayers(s Strategy) iter.Seq[Strategy] {
	// The bound ends the walk if an Unwrap forms a cycle.
	const maxDepth = 100
	return func(yield func(Strategy) bool) {
		layer := s
		for depth := 0; depth < maxDepth && layer != nil && yield(layer); depth++ {
			wrapper, ok := layer.(WrapperStrategy)
			if !ok {
				return
			}
			layer = wrapper.Unwrap()
		}
	}
}
