package member

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/kafka/wire"
)

const (
	conditionCoPartitionSets conditionlog.Condition = "the members have the same CoPartition sets"
	conditionRangeDefault    conditionlog.Condition = "no topics are co-partitioned for range"
	conditionSplitUnit       conditionlog.Condition = "this member's co-partitioned topics are aligned"
)

// coPartitionRequests collects the co-partition sets of members whose options differ from
// the leader's, as during a deploy. Any member may lead, so each honours all the sets.
type coPartitionRequests struct {
	copartition.Request
	hasUnknownSets bool
	decodedConfigs map[string]bool
}

func (r *coPartitionRequests) addMember(metadata, leader *wire.MemberMetadata) {
	r.RangeCompatible = r.RangeCompatible || metadata.RangeCompatible
	encoded := metadata.StrategyConfig
	if len(encoded) == 0 || bytes.Equal(encoded, leader.StrategyConfig) || r.decodedConfigs[string(encoded)] {
		return
	}
	if r.decodedConfigs == nil {
		r.decodedConfigs = map[string]bool{}
	}
	r.decodedConfigs[string(encoded)] = true
	config := wire.DecodeStrategyConfig(bytes.Clone(encoded)) // the names outlive the join response
	r.Sets, r.HashedSets = append(r.Sets, config.CoPartitionSets...), append(r.HashedSets, config.HashedSets...)
	r.hasUnknownSets = r.hasUnknownSets || config.Truncated && config.HashedSets == nil && config.CoPartitionSets == nil
}

// applyTo returns group with the requested sets that leaderSets does not cover.
func (r *coPartitionRequests) applyTo(group *model.Group, leaderSets [][]string) *model.Group {
	r.Sets = findUncoveredSets(r.Sets, leaderSets)
	return copartition.WithRequest(group, r.Request)
}

// findUncoveredSets returns the sets that are not a subset of one in supersets. Only an
// empty set covers an empty set.
func findUncoveredSets(sets, supersets [][]string) (uncovered [][]string) {
	for _, set := range sets {
		if !slices.ContainsFunc(supersets, func(superset []string) bool {
			return (len(set) == 0) == (len(superset) == 0) && !slices.ContainsFunc(set, func(topic string) bool { return !slices.Contains(superset, topic) })
		}) {
			uncovered = append(uncovered, set)
		}
	}
	return uncovered
}

func (r *coPartitionRequests) logOutcome(plan *model.Plan, log *conditionlog.Logger) {
	switch hasSets := r.Sets != nil || r.HashedSets != nil; {
	case hasSets && !copartition.IsRequestSatisfied(plan):
		log.Warn(conditionCoPartitionSets, "the leader's strategy splits the CoPartition sets of some members; "+
			"their joins miss matches until every member has the option")
	case r.hasUnknownSets:
		log.Warn(conditionCoPartitionSets, "the options of some members differ from the leader's and are too long to send; "+
			"CoPartition sets among them may be split until every member has them")
	case hasSets:
		log.Warn(conditionCoPartitionSets, "some members have CoPartition sets that the leader lacks; the plan includes them")
	default:
		log.Resolve(conditionCoPartitionSets)
	}
	switch sets, isKept := copartition.ListRangeSets(plan); {
	case sets == nil:
		log.Resolve(conditionRangeDefault)
	case isKept:
		log.LogOnce(slog.LevelInfo, conditionRangeDefault, "topics with equal partition counts and subscribers are co-partitioned, "+
			"because a member lists range; if the application joins no topics by key, IndependentTopics() balances single partitions "+
			"and so evens out the load further; if it does, name the joined topics with CoPartition", describeSets(sets))
	default:
		log.Warn(conditionRangeDefault, "a member lists range, but the strategy splits topics that range co-partitions, "+
			"so a join by key misses matches; declare Needs.Joined (CoPartition) or Needs.IndependentTopics", describeSets(sets))
	}
}

func describeSets(sets [][]string) slog.Attr {
	const maxNameCount = 10
	return slog.Group("example", slog.Any("topics", sets[0][:min(len(sets[0]), maxNameCount)]), slog.Int("set_count", len(sets)))
}

// checkCoPartitioning warns if an assignment has part of a unit, as one from a leader
// without the member's sets can.
func (a *Assignor) checkCoPartitioning(partitions wire.PartitionList) {
	if len(a.needs.Joined) == 0 {
		return
	}
	owned := partitions.ToMap()
	for _, set := range a.needs.Joined {
		// The sets of CoPartition() depend on the other members' subscriptions, so it is not checked.
		if example := findSplitUnit(owned, set); example != "" {
			a.Log.Warn(conditionSplitUnit, "the assignment splits co-partitioned topics, so a join misses matches; "+
				"the leader may run a fallback, or a release without CoPartition", slog.String("example", example))
			return
		}
	}
	a.Log.Resolve(conditionSplitUnit)
}

// findSplitUnit describes a partly owned unit of set, or returns "". Partition counts are
// unknown, so a partition is assumed to exist only if a higher one of its topic is owned.
func findSplitUnit(owned map[string][]int32, set []string) string {
	// With whole units, each topic's partitions are a prefix of those of the reference.
	var reference string
	for _, topic := range set {
		slices.Sort(owned[topic])
		if len(owned[topic]) > 0 && (reference == "" || slices.Max(owned[topic]) > slices.Max(owned[reference])) {
			reference = topic
		}
	}
	for _, topic := range set {
		for i, actual := range owned[topic] {
			switch expected := owned[reference][min(i, len(owned[reference])-1)]; {
			case actual < expected:
				return fmt.Sprintf("%s/%d without %s/%d", topic, actual, reference, actual)
			case actual > expected:
				return fmt.Sprintf("%s/%d without %s/%d", reference, expected, topic, expected)
			}
		}
	}
	return ""
}
