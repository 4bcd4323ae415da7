package strategies

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/assign/fleetquota"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/weightsource"
)

// Option configures a built-in strategy.
//
// An option that the strategy cannot honour, or a value out of range, makes the
// strategy's constructor panic, and [ByName] return an error. Either way the
// error occurs at start-up, rather than when the member first leads its group.
type Option struct {
	name       string
	strategies []string
	apply      func(*builtIn)
	err        error // non-nil if the value is invalid
}

func newOption(name string, strategies []string, apply func(*builtIn)) Option {
	return Option{name: name, strategies: strategies, apply: apply}
}

// rejectUnless returns o with an error, prefixed by its name, if isValid is false.
func (o Option) rejectUnless(isValid bool, format string, args ...any) Option {
	if !isValid {
		o.err = errors.New(o.name + " " + fmt.Sprintf(format, args...))
	}
	return o
}

// validateFor returns an error if o is invalid, or does not apply to the named strategy.
func (o Option) validateFor(strategy string) error {
	switch {
	case o.apply == nil:
		return fmt.Errorf("strategy %q was given a zero Option", strategy)
	case !slices.Contains(o.strategies, strategy):
		return fmt.Errorf("option %s does not apply to strategy %q", o.name, strategy)
	case o.err != nil:
		return fmt.Errorf("option %w", o.err)
	}
	return nil
}

// applyOptions applies options, and returns an error for an invalid one or a conflict.
func (s *builtIn) applyOptions(options []Option) error {
	for _, o := range options {
		if err := o.validateFor(s.name); err != nil {
			return err
		}
		o.apply(s)
	}
	if s.hasRackConflict {
		return errors.New("options RackAware and RackAwareReplicas exclude each other")
	}
	if s.needs.IndependentTopics && s.needs.Joined != nil {
		return errors.New("options CoPartition and IndependentTopics exclude each other")
	}
	isListed := map[string]bool{}
	for _, set := range s.needs.Joined {
		if len(set) == 0 && len(s.needs.Joined) > 1 {
			return errors.New("option CoPartition with no topics joins them all, so it cannot be given twice")
		}
		for _, topic := range set {
			if isListed[topic] {
				return fmt.Errorf("option CoPartition has topic %q in two sets; list the topics of both in one", topic)
			}
			isListed[topic] = true
		}
	}
	return nil
}

var (
	kassignStrategies   = []string{BalanceAwareName, LoadAwareName}
	loadAwareOnly       = []string{LoadAwareName}
	rackAwareStrategies = []string{RangeName, StickyName, CooperativeStickyName, BalanceAwareName, LoadAwareName}
)

// Host names the machine that the member runs on, for [BalanceAware] and
// [LoadAware]. The default is [os.Hostname]. On Kubernetes that is the pod's name,
// which is usually right, since CPU limits apply to the pod.
func Host(name string) Option {
	return newOption("Host", kassignStrategies, func(s *builtIn) { s.needs.Host = name }).rejectUnless(name != "", "needs a name")
}

// Capacity gives the member n times the share of a member that declares none,
// under [BalanceAware] and [LoadAware]. It is from 1 to [MaxCapacity].
func Capacity(n int) Option {
	return newOption("Capacity", kassignStrategies, func(s *builtIn) { s.needs.Capacity = n }).
		rejectUnless(n >= 1 && n <= MaxCapacity, "is %d; it must be from 1 to %d", n, MaxCapacity)
}

// RackAware prefers a member in the rack of a partition's preferred leader, which is
// its first replica. It does not follow the current leader, so a broker's failover
// moves nothing. It applies to every strategy but [RoundRobin].
func RackAware() Option { return newRackOption("RackAware", LeaderRack) }

// RackAwareReplicas is like [RackAware] but accepts the rack of any replica, for
// clusters where consumers fetch from followers.
func RackAwareReplicas() Option { return newRackOption("RackAwareReplicas", ReplicaRacks) }

func newRackOption(name string, mode RackMode) Option {
	return newOption(name, rackAwareStrategies, func(s *builtIn) {
		s.hasRackConflict = s.hasRackConflict || s.needs.Racks != IgnoreRacks && s.needs.Racks != mode
		s.needs.Racks = mode
	})
}

// Fleet keeps machines even across separate groups that run on the same hosts,
// under [BalanceAware]. Give every member of every group the same topicsByGroup,
// which includes ownGroup.
//
// The groups do not communicate. From the host names and the partition counts,
// every group's leader computes the same quota of partitions for each group on each
// host. Goal 3 is then to keep the hosts near their quotas: the least Σ (load - quota)².
func Fleet(ownGroup string, topicsByGroup map[string][]string) Option {
	f := fleetquota.New(ownGroup, topicsByGroup)
	return newOption("Fleet", []string{BalanceAwareName}, func(s *builtIn) { s.goals.Fleet, s.needs.OtherTopics = f, f.Topics() }).
		rejectUnless(len(topicsByGroup[ownGroup]) > 0, "lists no topics for its own group %q", ownGroup)
}

// CoPartition keeps partition p of each of these topics on one member, as an
// application needs that joins them by key. With no topics, it joins all topics that
// have the same subscribers. Give it several times for several sets, which must not overlap.
//
// The partitions with one number form a unit, and always change owner together. The
// goals count a set as one topic and a unit as one partition. Only members that read
// every topic of a set get its units.
//
// It applies to [BalanceAware] and [LoadAware]. Under the standard protocol names,
// another client could lead the group and split the units.
func CoPartition(topics ...string) Option {
	set := model.NewSortedSet(topics)
	return newOption("CoPartition", kassignStrategies, func(s *builtIn) { s.needs.Joined = append(s.needs.Joined, set) }).
		rejectUnless(!slices.Contains(set, ""), "has a topic without a name")
}

// IndependentTopics declares that the application joins no topics by key.
//
// While a member's client lists the "range" assignor and the strategy has neither this
// option nor [CoPartition], the leader keeps together what range does: topics with equal
// partition counts and subscribers. This option turns that off, which allows more even
// totals. It applies to [BalanceAware] and [LoadAware], and excludes CoPartition.
func IndependentTopics() Option {
	return newOption("IndependentTopics", kassignStrategies, func(s *builtIn) { s.needs.IndependentTopics = true })
}

// MinInterval is the shortest [Interval].
const MinInterval = 100 * time.Millisecond

// Interval sets how often the leader of a [LoadAware] group measures traffic. A
// partition's weight is its mean over the last three intervals, and the leader starts
// a rebalance only after five checks in a row have found the same imbalance. The
// default is [DefaultInterval].
func Interval(interval time.Duration) Option {
	return newOption("Interval", loadAwareOnly, func(s *builtIn) { s.needs.Traffic.Interval = interval }).
		rejectUnless(interval >= MinInterval, "is %v; it must be at least %v", interval, MinInterval)
}

// Tolerance sets how far above its fair share [LoadAware] lets a member or host be
// before anything moves, as a fraction. Twice that is allowed below. It is above 0
// and at most 1, and the default is [DefaultTolerance].
func Tolerance(fraction float64) Option {
	return newOption("Tolerance", loadAwareOnly, func(s *builtIn) { s.needs.Traffic.Tolerance = fraction }).
		rejectUnless(fraction > 0 && fraction <= 1, "is %v; it must be above 0 and at most 1, such as 0.1 for 10%%", fraction)
}

// TopicCost tells [LoadAware] how much work a record of each topic is. A topic that is
// not listed costs 1, so the traffic of a topic that costs 5 counts five times as much.
func TopicCost(costs map[string]float64) Option {
	costs = maps.Clone(costs)
	return Option{"TopicCost", loadAwareOnly, func(s *builtIn) { s.needs.Traffic.TopicCost = costs }, weightsource.ValidateCosts(costs)}
}

// Weights gives [LoadAware] your own figures for the partitions, in place of the produce
// rates and lag that it would measure. Only the leader calls the source, once per [Interval]
// and for a plan without a recent result, and it needs every partition of the group. So read
// figures such as bytes or CPU time from a store that all members share, like a metrics server.
func Weights(source WeightSource) Option {
	return newOption("Weights", loadAwareOnly, func(s *builtIn) { s.needs.Traffic.Source = source }).rejectUnless(source != nil, "needs a source")
}

// IgnoreLag makes [LoadAware] use produce rates only. By default the leader also reads the
// group's committed offsets, and moves partitions from a member that falls behind while
// others have headroom.
func IgnoreLag() Option {
	return newOption("IgnoreLag", loadAwareOnly, func(s *builtIn) { s.needs.Traffic.IgnoreLag = true })
}
