package copartition

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// mergedGroup is a group in which each set of the source's topics is one topic, named
// after its first, and each unit is one partition. Members keep their indexes, and
// subscribe to a set only if they subscribe to all of its topics.
type mergedGroup struct {
	*model.Group
	source *model.Group
	sets   *topicSets
	// splitUnits lists the units that have no single previous owner, but a candidate.
	splitUnits []splitUnit
	// candidates lists, for each of splitUnits, the subscribers that were previous owners
	// of its partitions. The one that had the most partitions is first.
	candidates model.CSRLists
}

// splitUnit is a unit whose partitions were on different members. If it is owned, it is
// withheld for a round whichever member is its target.
type splitUnit struct{ topic, unit int32 }

// mergeGroup merges the active sets of source. A unit's weight is the sum over its
// partitions. The result has no racks until mergeRacks.
func mergeGroup(source *model.Group) *mergedGroup {
	m := &mergedGroup{source: source, sets: getSets(source)}
	topics, unitCount := make([]model.Topic, m.sets.topics.Len()), int32(0)
	for i := range topics {
		set := m.sets.topics.At(int32(i))
		topics[i] = model.Topic{Name: source.Topics()[slices.Min(set)].Name, Start: unitCount, End: unitCount + source.Topics()[set[0]].Len()}
		unitCount = topics[i].End
	}
	var weights []float64
	if source.Weights() != nil {
		weights = make([]float64, unitCount)
		for _, t := range m.sets.topics.Items() {
			topic, sums := &source.Topics()[t], weights[topics[m.sets.setByTopic[t]].Start:]
			for i, weight := range source.Weights()[topic.Start:topic.End] {
				sums[i] += weight
			}
		}
	}
	m.Group = source.NewAggregate(topics, m.sets.mergeSubscriptions(source.Subscriptions()), weights)
	m.mergeClaims()
	return m
}

// mergeSubscriptions returns the sets that each subscription contains in full.
func (s *topicSets) mergeSubscriptions(subscriptions model.CSRLists) model.CSRLists {
	merged, topicCounts := model.NewCSRLists(subscriptions.Len(), subscriptions.ItemCount()), make([]int32, s.topics.Len())
	for i := range int32(subscriptions.Len()) {
		for _, t := range subscriptions.At(i) {
			topicCounts[s.setByTopic[t]]++
		}
		for _, t := range subscriptions.At(i) {
			set := s.setByTopic[t]
			if int(topicCounts[set]) == len(s.topics.At(set)) {
				merged.AppendItems(set)
			}
			topicCounts[set] = 0
		}
		merged.EndList()
	}
	return merged
}

// expandOwners gives each of the source's partitions the owner of its unit.
func (m *mergedGroup) expandOwners(partitionOwners, unitOwners []model.MemberIndex) {
	for t, topic := range m.source.Topics() {
		copy(partitionOwners[topic.Start:topic.End], unitOwners[m.Topics()[m.sets.setByTopic[t]].Start:])
	}
}

// appendPartitions appends the source's partitions in unit, which belongs to topic.
func (m *mergedGroup) appendPartitions(partitions []int32, topic, unit int32) []int32 {
	number := unit - m.Topics()[topic].Start
	for _, t := range m.sets.topics.At(topic) {
		source := &m.source.Topics()[t]
		if number >= source.Len() {
			break
		}
		partitions = append(partitions, source.Start+number)
	}
	return partitions
}

func (m *mergedGroup) listPartitions(unit int32) []int32 {
	return m.appendPartitions(nil, m.FindTopicByPartition(unit), unit)
}

// Aggregate implements [model.Aggregator].
func (*constraint) Aggregate(g *model.Group, owners []model.MemberIndex) (*model.Group, []model.MemberIndex, func(int32) []int32) {
	if sets := getSets(g); !sets.hasUnits() || sets.checkUnits(g, owners) != nil {
		return nil, nil, nil
	}
	m := mergeGroup(g)
	unitOwners := make([]model.MemberIndex, m.PartitionCount())
	m.copyFromLargestTopics(unitOwners, owners)
	return m.Group, unitOwners, m.listPartitions
}

// copyFromLargestTopics gives each unit the owner of its partition in the set's largest topic.
func (m *mergedGroup) copyFromLargestTopics(unitOwners, partitionOwners []model.MemberIndex) {
	for t, units := range m.Topics() {
		copy(unitOwners[units.Start:units.End], partitionOwners[m.source.Topics()[m.sets.topics.At(int32(t))[0]].Start:])
	}
}
