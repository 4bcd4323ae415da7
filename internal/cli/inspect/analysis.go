package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/cli/inspect/observe"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// streamsAssignor is the protocol name of Kafka Streams in a classic group.
const streamsAssignor = "stream"

var errEmpty = errors.New("is empty: it has no members")

// groupAnalysis holds the measurements of one group.
type groupAnalysis struct {
	*observe.Group
	// skipReason is non-nil if the group was not measured. The fields below are then zero.
	skipReason error

	// machines, Group.Members and model use the same member indexes.
	machines []machine
	model    *strategies.Group
	faults   ownershipFaults
	// best is BalanceAware's plan from actual, ignoring racks.
	actual, best scoredAssignment
	config       wire.StrategyConfig
	// isUneven is true if BalanceAware would improve the partition counts.
	isUneven bool

	// traffic is nil unless it was requested and measured.
	traffic            *Traffic
	trafficErr, lagErr error
	// diagnosis is nil unless offsets were sampled.
	diagnosis *diagnosis
}

// scoredAssignment is the actual or a planned assignment.
type scoredAssignment struct {
	score strategies.Score
	// partitionCounts is indexed by member and topic name.
	partitionCounts []map[string]int
}

func (in *inspector) analyzeGroup(g *observe.Group) *groupAnalysis {
	a := &groupAnalysis{Group: g}
	switch {
	case g.Err != nil:
		a.skipReason = g.Err
	case g.Kind == observe.Share:
		a.skipReason = errors.New("is a share group: the broker assigns each partition to several members")
	case g.Kind == observe.Streams:
		a.skipReason = errors.New("is a streams group: the broker assigns it tasks, and kassign cannot run there")
	case !g.IsConsumerGroup():
		a.skipReason = fmt.Errorf("is not a consumer group: its protocol type is %q", g.Kind)
	case g.IsRebalancing():
		a.skipReason = fmt.Errorf("is still %s after %v (see --wait)", g.State, in.Wait)
	case len(g.Members) == 0:
		a.skipReason = errEmpty
	default:
		if err := in.measureCounts(a); err != nil {
			return &groupAnalysis{Group: g, skipReason: fmt.Errorf("cannot be measured: %w", trimErrorPrefix(err))}
		}
	}
	return a
}

// isUnreadable reports whether the group was skipped although it may have consumers.
func (a *groupAnalysis) isUnreadable() bool {
	// A listed group can be deleted before it is described.
	return a.skipReason != nil && !errors.Is(a.skipReason, errEmpty) && !errors.Is(a.skipReason, observe.ErrMissing) && (a.Err != nil || a.IsConsumerGroup())
}

// isPlannable is false for Kafka Streams, because a partition plan would split its tasks.
func (a *groupAnalysis) isPlannable() bool { return a.Assignor != streamsAssignor }

func (in *inspector) measureCounts(a *groupAnalysis) (err error) {
	slices.SortStableFunc(a.Members, func(a, b observe.Member) int { return cmp.Compare(a.ID, b.ID) })
	for i := range a.Members {
		a.machines = append(a.machines, in.memberHostResolver.resolveMachine(&a.Members[i]))
	}
	if a.model, err = strategies.NewGroup(a.buildModelMembers(in.getRackMode()), in.buildModelTopics(a.ListTopics(), in.getRackMode())); err != nil {
		return err
	}
	a.faults = a.findOwnershipFaults(in.topics)
	a.actual.score = a.model.Score()
	for _, m := range a.Members {
		counts := make(map[string]int, len(m.Owned))
		for topic, partitions := range m.Owned {
			counts[topic] = len(partitions)
		}
		a.actual.partitionCounts = append(a.actual.partitionCounts, counts)
	}
	a.config = in.resolveStrategyConfig(a)
	if a.best, err = a.planBalanceAware(a.model); err != nil {
		return err
	}
	if a.isUneven = a.best.score.Moves > 0; a.isUneven && a.config.Fleet {
		a.isUneven, err = in.isUnevenIgnoringHosts(a)
	}
	return err
}

// isUnevenIgnoringHosts checks only member and topic balance. Under the Fleet option, host
// totals may be uneven to compensate for other groups.
func (in *inspector) isUnevenIgnoringHosts(a *groupAnalysis) (bool, error) {
	members := a.buildModelMembers(strategies.IgnoreRacks)
	for i := range members {
		members[i].Host = ""
	}
	model, err := strategies.NewGroup(members, in.buildModelTopics(a.ListTopics(), strategies.IgnoreRacks))
	if err != nil {
		return false, err
	}
	best, err := a.planBalanceAware(model)
	return best.score.Moves > 0, err
}

func (a *groupAnalysis) buildModelMembers(racks strategies.RackMode) []strategies.Member {
	members := make([]strategies.Member, len(a.Members))
	for i, m := range a.Members {
		members[i] = strategies.Member{
			ID: m.ID, Topics: m.Subscription.Topics, Owned: m.Owned, Host: a.machines[i].name, Capacity: getCapacity(&m),
		}
		// The model indexes members in ID order and merges duplicates, so make IDs unique.
		if i > 0 && m.ID == a.Members[i-1].ID {
			members[i].ID += fmt.Sprintf("\x00%09d", i)
		}
		if racks != strategies.IgnoreRacks {
			members[i].Rack = m.Rack
		}
	}
	return members
}

func (in *inspector) buildModelTopics(names []string, racks strategies.RackMode) []strategies.Topic {
	var topics []strategies.Topic
	for _, name := range names {
		topic := strategies.Topic{Name: name, Partitions: in.topics[name].PartitionCount()}
		switch racks {
		case strategies.LeaderRack:
			topic.Racks = slices.Collect(slices.Chunk(in.topics[name].LeaderRacks(), 1))
		case strategies.ReplicaRacks:
			topic.Racks = in.topics[name].ReplicaRacks()
		}
		topics = append(topics, topic)
	}
	return topics
}

// countPartitionsByTopic covers the subscribed topics that exist.
func (a *groupAnalysis) countPartitionsByTopic() map[string]int {
	counts := map[string]int{}
	for topic := range a.model.Topics() {
		counts[a.model.TopicName(topic)] = a.model.Partitions(topic)
	}
	return counts
}

// getCapacity returns 0 for a member that declares no capacity.
func getCapacity(m *observe.Member) int { return min(int(m.Metadata.Capacity), strategies.MaxCapacity) }

// planBalanceAware returns BalanceAware's plan. The solver is exact, so the plan is optimal,
// and has no moves if the assignment already is.
func (a *groupAnalysis) planBalanceAware(model *strategies.Group, options ...strategies.Option) (scoredAssignment, error) {
	if !a.isPlannable() {
		return a.actual, nil
	}
	strategy, err := strategies.ByName(strategies.BalanceAwareName, append(options, buildCoPartitionOptions(a.config.CoPartitionSets)...)...)
	if err != nil {
		return scoredAssignment{}, err
	}
	plan, err := a.runStrategy(strategy, model)
	if err != nil {
		return scoredAssignment{}, err
	}
	return newScoredAssignment(plan, model), nil
}

// runStrategy plans with the co-partitioning that the members request of their leader.
func (a *groupAnalysis) runStrategy(strategy strategies.Strategy, group *strategies.Group) (*strategies.Plan, error) {
	request := copartition.Request{
		HashedSets:      a.config.HashedSets,
		RangeCompatible: slices.ContainsFunc(a.Members, func(m observe.Member) bool { return m.Metadata.RangeCompatible }),
	}
	return strategies.Run(strategy, (*strategies.Group)(copartition.WithRequest((*model.Group)(group), request)))
}

// newScoredAssignment converts a plan with the members and topics of model.
func newScoredAssignment(plan *strategies.Plan, model *strategies.Group) scoredAssignment {
	planned := scoredAssignment{score: plan.Score(), partitionCounts: make([]map[string]int, model.Members())}
	for m := range planned.partitionCounts {
		planned.partitionCounts[m] = map[string]int{}
	}
	for topic := range model.Topics() {
		name := model.TopicName(topic)
		for partition := range model.Partitions(topic) {
			if m, owned := plan.Owner(topic, partition); owned {
				planned.partitionCounts[m][name]++
			}
		}
	}
	return planned
}
