package strategies

import (
	"cmp"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// rackRangeAssignor follows the rack-aware steps of Java's RangeAssignor (KIP-881).
type rackRangeAssignor struct {
	group    *model.Group
	order    *javaOrder
	locality *model.Locality
	owners   []model.MemberIndex
}

// subscriberList is the members of one subscriber set, in Java's order.
type subscriberList struct {
	members []model.MemberIndex
	byRack  model.CSRLists // indexes into members
}

// tryAssign returns false, and assigns nothing, if no topic needs rack-aware assignment.
func (r *rackRangeAssignor) tryAssign() bool {
	topics, topicsBySet := r.group.Topics(), r.group.TopicsBySubscriberSet()
	needsRacks := false
	for set := int32(0); !needsRacks && int(set) < topicsBySet.Len(); set++ {
		subscribers := r.listSubscribers(set)
		needsRacks = slices.ContainsFunc(topicsBySet.At(set), func(t int32) bool { return r.needsRackAwareness(t, subscribers) })
	}
	for set := int32(0); needsRacks && int(set) < topicsBySet.Len(); set++ {
		subscribers, bySize := r.listSubscribers(set), slices.Clone(topicsBySet.At(set))
		slices.SortFunc(bySize, func(a, b int32) int { return cmp.Compare(topics[a].Len(), topics[b].Len()) })
		for len(bySize) > 0 {
			count := 1
			for count < len(bySize) && topics[bySize[count]].Len() == topics[bySize[0]].Len() {
				count++
			}
			r.assignCoPartitionedTopics(bySize[:count], subscribers)
			bySize = bySize[count:]
		}
	}
	return needsRacks
}

func (r *rackRangeAssignor) listSubscribers(set int32) subscriberList {
	ranks := r.order.subscribers.At(set)
	members := make([]model.MemberIndex, len(ranks))
	for i, rank := range ranks {
		members[i] = r.order.getMember(rank)
	}
	return subscriberList{members, model.GroupBy(r.locality.RackCount, len(members), func(i int32) int32 { return r.locality.MemberRack[members[i]] })}
}

func (r *rackRangeAssignor) getPartitionRacks(p int32) []int32 {
	return r.locality.RackSets.At(r.locality.RackSetIndex(p))
}

// needsRackAwareness reports whether the partitions of topic t differ in their racks,
// and some subscriber is in one of those.
func (r *rackRangeAssignor) needsRackAwareness(t int32, subscribers subscriberList) bool {
	topic, hasDifferentRacks, hasLocalSubscriber := r.group.Topics()[t], false, false
	for p := topic.Start; p < topic.End && (!hasDifferentRacks || !hasLocalSubscriber); p++ {
		hasDifferentRacks = hasDifferentRacks || r.locality.RackSetIndex(p) != r.locality.RackSetIndex(topic.Start)
		hasLocalSubscriber = hasLocalSubscriber ||
			slices.ContainsFunc(r.getPartitionRacks(p), func(rack int32) bool { return len(subscribers.byRack.At(rack)) > 0 })
	}
	return hasDifferentRacks && hasLocalSubscriber
}

// topicAssignment assigns one topic within each subscriber's quota. The remainder of the
// division goes to the subscribers that exhaust their share first.
type topicAssignment struct {
	subscriberList
	owners           []model.MemberIndex
	share, remainder int32
	assignedCounts   []int32
}

func (a *topicAssignment) hasQuota(subscriber int32) bool {
	return a.assignedCounts[subscriber] < a.share || a.assignedCounts[subscriber] == a.share && a.remainder > 0
}

func (a *topicAssignment) assignPartition(partition, subscriber int32) {
	a.owners[partition] = a.members[subscriber]
	if a.assignedCounts[subscriber]++; a.assignedCounts[subscriber] > a.share {
		a.remainder--
	}
}

// assignCoPartitionedTopics gives topics of equal size and subscribers one assignment.
func (r *rackRangeAssignor) assignCoPartitionedTopics(topics []int32, subscribers subscriberList) {
	first, count := r.group.Topics()[topics[0]], int32(len(subscribers.members))
	a := &topicAssignment{subscribers, r.owners[first.Start:first.End], first.Len() / count, first.Len() % count, make([]int32, count)}
	switch {
	case len(topics) > 1 && len(subscribers.byRack.At(model.NoRack)) < len(subscribers.members):
		r.assignRackLocalByPartition(topics, a)
	case len(topics) == 1 && r.needsRackAwareness(topics[0], subscribers):
		r.assignRackLocalByMember(first.Start, a)
	}
	subscriber := int32(0)
	for p := range first.Len() {
		if a.owners[p] == model.NoOwner {
			for !a.hasQuota(subscriber) {
				subscriber++
			}
			a.assignPartition(p, subscriber)
		}
	}
	for _, t := range topics[1:] {
		copy(r.owners[r.group.Topics()[t].Start:], a.owners)
	}
}

// assignRackLocalByPartition gives each partition number to the first subscriber with quota
// that is rack-local to it in all of topics. A member without a rack is local to all.
func (r *rackRangeAssignor) assignRackLocalByPartition(topics []int32, a *topicAssignment) {
	fullCounts := make([]int, r.locality.RackCount) // by rack, the leading subscribers without quota
	for p := range int32(len(a.owners)) {
		best := int32(len(a.members))
		searchRack := func(rack int32) {
			inRack := a.byRack.At(rack)
			for fullCounts[rack] < len(inRack) && !a.hasQuota(inRack[fullCounts[rack]]) {
				fullCounts[rack]++
			}
			if fullCounts[rack] < len(inRack) {
				best = min(best, inRack[fullCounts[rack]])
			}
		}
		getRacks := func(t int32) []int32 { return r.getPartitionRacks(r.group.Topics()[t].Start + p) }
		searchRack(model.NoRack)
		for _, rack := range getRacks(topics[0]) {
			if !slices.ContainsFunc(topics[1:], func(t int32) bool { return !slices.Contains(getRacks(t), rack) }) {
				searchRack(rack)
			}
		}
		if int(best) < len(a.members) {
			a.assignPartition(p, best)
		}
	}
}

// assignRackLocalByMember gives each subscriber in turn its lowest unassigned rack-local
// partitions. start is the index of the topic's partition 0.
func (r *rackRangeAssignor) assignRackLocalByMember(start int32, a *topicAssignment) {
	cursors := make([]int32, r.locality.RackCount) // by rack, the next partition to examine
	for subscriber := range int32(len(a.members)) {
		rack := r.locality.MemberRack[a.members[subscriber]]
		for p := &cursors[rack]; int(*p) < len(a.owners) && a.hasQuota(subscriber); *p++ {
			if a.owners[*p] == model.NoOwner && (rack == model.NoRack || slices.Contains(r.getPartitionRacks(start+*p), rack)) {
				a.assignPartition(*p, subscriber)
			}
		}
	}
}
