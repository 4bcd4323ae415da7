// Package model represents a consumer group and its plan with integer indexes.
//
// Members are indexed in order of ID and topics in order of name, so nothing
// depends on the order of the input. The partitions of all topics are indexed
// consecutively. Slices that methods return are shared and must not be modified.
package model

import (
	"math"
	"slices"
	"sync"
)

// Limits on a group. They bound the memory that a plan can use.
const (
	MaxMembers    = 60_000
	MaxTopics     = 250_000
	MaxPartitions = 25_000_000
	// MaxSubscribedPairs bounds the number of (member, subscribed topic) pairs.
	MaxSubscribedPairs = 100_000_000
	MaxCapacity        = 16
)

// MemberIndex is 16 bits wide because one is stored for each partition.
type MemberIndex = uint16

// NoOwner is the owner of an unassigned partition.
const NoOwner MemberIndex = math.MaxUint16

// Topic is a topic that has partitions and at least one subscriber.
type Topic struct {
	Name string
	PartitionRange
	// SubscriberSet indexes [Group.SubscriberSets].
	SubscriberSet int32
}

// PartitionRange is a half-open range of partition indexes.
type PartitionRange struct{ Start, End int32 }

// Len returns the number of partitions in the range.
func (r PartitionRange) Len() int32 { return r.End - r.Start }

// topology is a group's members, topics and subscriptions. It is immutable, and
// refers neither to the join response nor to the client's metadata. Its accessors are
// declared on Group, because strategies.Group would inherit promoted methods.
type topology struct {
	memberTable
	topics         []Topic
	subscriptions  CSRLists
	subscriberSets CSRLists

	topicNames       stringInterner
	topicByNameIndex []int32 // -1 for a topic without partitions

	subscribersOnce sync.Once
	subscribers     CSRLists
}

// setSubscriptions deduplicates the sorted topic lists that Member.Subscription
// indexes, and computes each topic's subscriber set.
func (t *topology) setSubscriptions(lists CSRLists) {
	var indexes []int32
	if t.subscriptions, indexes = lists.deduplicate(); t.subscriptions.Len() < lists.Len() {
		t.members = slices.Clone(t.members)
		for m := range t.members {
			t.members[m].Subscription = indexes[t.members[m].Subscription]
		}
	}
	if t.subscriptions.Len() == 1 && len(t.topics) > 0 {
		t.subscriberSets = newSingleList(1)
		return
	}
	t.subscriberSets, indexes = t.subscriptions.Transpose(len(t.topics)).deduplicate()
	for i := range t.topics {
		t.topics[i].SubscriberSet = indexes[i]
	}
}

// Topics returns the topics in order of name.
func (g *Group) Topics() []Topic { return g.topics }

// FindTopicByName returns a topic's index, if the group has the topic.
func (g *Group) FindTopicByName(name string) (int32, bool) {
	if i, found := g.topicNames.findIndex(name); found {
		return g.topicByNameIndex[i], g.topicByNameIndex[i] >= 0
	}
	return -1, false
}

// FindTopicByPartition returns the index of the topic that contains partition p.
func (g *Group) FindTopicByPartition(p int32) int32 {
	t, _ := slices.BinarySearchFunc(g.topics, p, func(topic Topic, p int32) int { return int(topic.End - 1 - p) })
	return int32(t)
}

// Subscriptions returns the topics of each distinct subscription, ascending.
func (g *Group) Subscriptions() CSRLists { return g.subscriptions }

// SubscriberSets returns the subscriptions in each distinct subscriber set, ascending.
func (g *Group) SubscriberSets() CSRLists { return g.subscriberSets }

// IsSubscribed reports whether member subscribes to topic.
func (g *Group) IsSubscribed(member MemberIndex, topic int32) (found bool) {
	subscription := g.members[member].Subscription
	topics, subscriptions := g.subscriptions.At(subscription), g.subscriberSets.At(g.topics[topic].SubscriberSet)
	if len(topics) < len(subscriptions) {
		_, found = slices.BinarySearch(topics, topic)
	} else {
		_, found = slices.BinarySearch(subscriptions, subscription)
	}
	return found
}

// TopicsBySubscriberSet returns the topics of each subscriber set.
func (g *Group) TopicsBySubscriberSet() CSRLists {
	if g.subscriberSets.Len() == 1 {
		return newSingleList(len(g.topics))
	}
	return GroupBy(g.subscriberSets.Len(), len(g.topics), func(t int32) int32 { return g.topics[t].SubscriberSet })
}

// Subscribers returns the members of each subscriber set, as ascending indexes into
// order. A nil order is the order of ID.
func (g *Group) Subscribers(order []int32) CSRLists {
	if order != nil {
		return g.listSubscribers(order)
	}
	g.subscribersOnce.Do(func() { g.subscribers = g.listSubscribers(nil) })
	return g.subscribers
}

func (t *topology) listSubscribers(order []int32) CSRLists {
	if t.subscriberSets.Len() == 1 && t.subscriberSets.ItemCount() == t.subscriptions.Len() {
		return newSingleList(len(t.members))
	}
	setsBySubscription := t.subscriberSets.Transpose(t.subscriptions.Len())
	return transposeLists(len(t.members), t.subscriberSets.Len(), func(i int32) []int32 {
		if order != nil {
			i = order[i]
		}
		return setsBySubscription.At(t.members[i].Subscription)
	})
}
