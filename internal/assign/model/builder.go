package model

import (
	"fmt"
	"slices"
)

// Builder collects a group's members and subscriptions.
type Builder struct {
	memberTable
	topicNames          stringInterner
	subscriptions       CSRLists
	subscribedPairCount int
	hasClonedDetails    bool
	// InternSubscription compares a list with the first MaxLinearScanLists of
	// internedLists, and then with the latest one that has the same listKey.
	internedLists [][]string
	listByKey     map[listKey]int32
}

// listKey distinguishes most topic lists without a scan of their elements.
type listKey struct {
	first, last string
	length      int
}

// MaxLinearScanLists is the number of distinct topic lists that a member's list is
// compared with before a hash lookup.
const MaxLinearScanLists = 16

var errTooManyPairs = fmt.Errorf("the members' subscriptions name more than the limit of %d topics in sum", MaxSubscribedPairs)

// NewBuilder returns a builder for at most memberCount members.
func NewBuilder(memberCount int) Builder {
	return Builder{members: make([]Member, 0, memberCount)}
}

// AddSubscription copies a list of topics, in any order and with duplicates allowed,
// and returns its index. Members with equal lists may share one index to save time.
func (b *Builder) AddSubscription(topics []string) (int32, error) {
	if b.subscribedPairCount+len(topics) > MaxSubscribedPairs {
		return 0, errTooManyPairs
	}
	items := b.subscriptions.items
	if cap(items)-len(items) < len(topics) {
		items = slices.Grow(items, max(len(topics), len(items)))
	}
	for i, name := range topics {
		index := b.topicNames.internString(name, min(len(topics)-i, MaxTopics))
		if index == MaxTopics {
			return 0, fmt.Errorf("the group subscribes to more than the limit of %d topics", MaxTopics)
		}
		items = append(items, index)
	}
	b.subscriptions = CSRLists{items, append(b.subscriptions.ends, int32(len(items)))}
	return int32(b.subscriptions.Len() - 1), nil
}

// InternSubscription is AddSubscription for a list that may have been added before.
// A builder must use only one of the two, and topics must not change until Build.
func (b *Builder) InternSubscription(topics []string) (int32, error) {
	for index, list := range b.internedLists[:min(len(b.internedLists), MaxLinearScanLists)] {
		if slices.Equal(list, topics) {
			return int32(index), nil
		}
	}
	if len(b.internedLists) >= MaxLinearScanLists && len(topics) > 0 {
		key := listKey{topics[0], topics[len(topics)-1], len(topics)}
		if index, found := b.listByKey[key]; found && slices.Equal(b.internedLists[index], topics) {
			return index, nil
		}
		if b.listByKey == nil {
			b.listByKey = map[listKey]int32{}
		}
		b.listByKey[key] = int32(len(b.internedLists))
	}
	b.internedLists = append(b.internedLists, topics)
	return b.AddSubscription(topics)
}

// TopicNames returns every topic that some member subscribes to.
func (b *Builder) TopicNames() []string { return b.topicNames.values }

// Build returns the group, with no claims and without topics that have no partitions.
// It does not retain countPartitions, and can be called again with another.
func (b *Builder) Build(countPartitions func(topic string) int32) (*Group, error) {
	if !b.hasClonedDetails {
		b.cloneDetails()
		b.hasClonedDetails = true
	}
	names := b.topicNames.values
	t := &topology{memberTable: b.memberTable, topicNames: b.topicNames, topicByNameIndex: make([]int32, len(names)), topics: make([]Topic, 0, len(names))}
	total := int32(0)
	for _, i := range sortDistinctNames(len(names), func(i int32) string { return names[i] }) {
		t.topicByNameIndex[i] = -1
		if count := countPartitions(names[i]); count > MaxPartitions-total {
			return nil, fmt.Errorf("topic %q, with %d partitions, takes the group past the limit of %d", names[i], count, MaxPartitions)
		} else if count > 0 {
			t.topicByNameIndex[i] = int32(len(t.topics))
			t.topics = append(t.topics, Topic{Name: names[i], Start: total, End: total + count})
			total += count
		}
	}
	t.setSubscriptions(t.normalizeSubscriptions(b.subscriptions))
	return &Group{topology: t, previousOwners: NewUnassignedOwners(total)}, nil
}

// normalizeSubscriptions converts lists of name indexes to sorted sets of topic indexes.
func (t *topology) normalizeSubscriptions(lists CSRLists) CSRLists {
	normalized := NewCSRLists(lists.Len(), lists.ItemCount())
	for s := range int32(lists.Len()) {
		items, start, isSorted := normalized.items, len(normalized.items), true
		for _, nameIndex := range lists.At(s) {
			if topic := t.topicByNameIndex[nameIndex]; topic >= 0 {
				isSorted = isSorted && (len(items) == start || items[len(items)-1] < topic)
				items = append(items, topic)
			}
		}
		if !isSorted {
			slices.Sort(items[start:])
			items = items[:start+len(slices.Compact(items[start:]))]
		}
		normalized.items = items
		normalized.EndList()
	}
	return normalized
}
