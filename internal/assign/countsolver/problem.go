package countsolver

import (
	"math/bits"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// problem is a group aggregated into equivalence classes. It is immutable.
type problem struct {
	group *model.Group
	goals Goals

	memberClasses          []memberClass
	classByMember          []int32
	membersByClass         model.CSRLists
	classesBySubscriberSet model.CSRLists // member classes

	topicClasses  []topicClass
	topicsByClass model.CSRLists
	shareCount    int // over all topic classes

	hostCount    int // zero unless goals.Spread
	hostByMember []int32
}

// memberClass is the members with equal subscription and capacity.
type memberClass struct {
	capacity, memberCount int32
}

// topicClass is the topics with equal subscriber set and partition count. Without
// Goals.Spread, all topics of a subscriber set count as one topic.
type topicClass struct {
	subscriberSet         int32
	topicSize, topicCount int32 // topicSize is in partitions
	firstShare            int32 // it has one share per subscriber class, in order
}

func (b topicClass) partitionCount() int32 { return b.topicSize * b.topicCount }

// aggregateProblem builds the member classes and the topic classes.
func aggregateProblem(group *model.Group, goals Goals) *problem {
	p := &problem{group: group, goals: goals}
	p.memberClasses, p.classByMember, p.classesBySubscriberSet = classifyMembers(group, goals.Spread)
	p.membersByClass = model.GroupBy(len(p.memberClasses), len(p.classByMember), func(m int32) int32 { return p.classByMember[m] })
	if goals.Spread {
		p.topicClasses, p.topicsByClass = classifyTopicsBySize(group)
		p.hostByMember, p.hostCount = group.IndexHosts()
	} else {
		p.topicClasses, p.topicsByClass = classifyTopicsBySubscriberSet(group)
	}
	for i := range p.topicClasses {
		p.topicClasses[i].firstShare = int32(p.shareCount)
		p.shareCount += len(p.subscriberClasses(p.topicClasses[i]))
	}
	return p
}

// subscriberClasses returns the member class of each share of b.
func (p *problem) subscriberClasses(b topicClass) []int32 {
	return p.classesBySubscriberSet.At(b.subscriberSet)
}

// countSubscribers returns the number of members that subscribe to b.
func (p *problem) countSubscribers(b topicClass) (members int32) {
	for _, c := range p.subscriberClasses(b) {
		members += p.memberClasses[c].memberCount
	}
	return members
}

func (p *problem) hasEqualCapacities() bool {
	return !slices.ContainsFunc(p.memberClasses, func(c memberClass) bool { return c.capacity != p.memberClasses[0].capacity })
}

// classifyMembers numbers the member classes by subscription, then by capacity.
func classifyMembers(group *model.Group, byCapacity bool) (classes []memberClass, classByMember []int32, classesBySubscriberSet model.CSRLists) {
	members, subscriptions := group.Members(), group.Subscriptions().Len()
	getCapacity := func(m int) int32 {
		if byCapacity {
			return members[m].Capacity
		}
		return 1
	}
	// capacities holds a bit mask of member capacities per subscription.
	capacities, firstClass := make([]uint32, subscriptions), make([]int32, subscriptions+1)
	for m := range members {
		capacities[members[m].Subscription] |= 1 << getCapacity(m)
	}
	for s, present := range capacities {
		firstClass[s+1] = firstClass[s] + int32(bits.OnesCount32(present))
	}
	classes, classByMember = make([]memberClass, firstClass[subscriptions]), make([]int32, len(members))
	for m := range members {
		s, capacity := members[m].Subscription, getCapacity(m)
		c := firstClass[s] + int32(bits.OnesCount32(capacities[s]&(1<<capacity-1)))
		classByMember[m], classes[c] = c, memberClass{capacity, classes[c].memberCount + 1}
	}
	return classes, classByMember, group.SubscriberSets().Expand(firstClass)
}

func classifyTopicsBySubscriberSet(group *model.Group) ([]topicClass, model.CSRLists) {
	topicClasses := make([]topicClass, group.SubscriberSets().Len())
	for _, topic := range group.Topics() {
		b := &topicClasses[topic.SubscriberSet]
		b.subscriberSet, b.topicCount, b.topicSize = topic.SubscriberSet, 1, b.topicSize+topic.Len()
	}
	return topicClasses, group.TopicsBySubscriberSet()
}

// classifyTopicsBySize keeps the classes of a subscriber set adjacent, and otherwise
// orders small topics first, as warmStart requires.
func classifyTopicsBySize(group *model.Group) ([]topicClass, model.CSRLists) {
	topics, topicsBySet := group.Topics(), group.TopicsBySubscriberSet()
	// The sort key is (smallest topic size, subscriber set).
	order := make([]uint64, topicsBySet.Len())
	for subscriberSet := range order {
		smallest := group.PartitionCount()
		for _, t := range topicsBySet.At(int32(subscriberSet)) {
			smallest = min(smallest, topics[t].Len())
		}
		order[subscriberSet] = uint64(smallest)<<32 | uint64(subscriberSet)
	}
	slices.Sort(order)

	const typicalSizeCount = 16
	topicClasses, memory := make([]topicClass, 0, min(len(topics), len(order)+typicalSizeCount)), make([]int32, 2*len(topics))
	classByTopic := memory[:len(topics)]
	for _, key := range order {
		subscriberSet, first, sizes := int32(key), len(topicClasses), memory[len(topics):len(topics)]
		for _, t := range topicsBySet.At(subscriberSet) {
			sizes = append(sizes, topics[t].Len())
		}
		slices.Sort(sizes)
		sizes = slices.Compact(sizes)
		for _, size := range sizes {
			topicClasses = append(topicClasses, topicClass{subscriberSet: subscriberSet, topicSize: size})
		}
		for _, t := range topicsBySet.At(subscriberSet) {
			i, _ := slices.BinarySearch(sizes, topics[t].Len())
			classByTopic[t] = int32(first + i)
			topicClasses[first+i].topicCount++
		}
	}
	return topicClasses, model.GroupBy(len(topicClasses), len(topics), func(t int32) int32 { return classByTopic[t] })
}
