package copartition

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/unionfind"
)

// setBuilder merges topics into sets. The root of each set is its first topic.
type setBuilder struct {
	group  *model.Group
	forest unionfind.Forest
	// commonSubscriptions has, for each root, the subscriptions that contain its whole set.
	// It is nil if the group has one subscription.
	commonSubscriptions [][]int32
	warningCollector
}

func newSetBuilder(g *model.Group) setBuilder {
	b := setBuilder{group: g, forest: unionfind.New(len(g.Topics()))}
	if g.Subscriptions().Len() > 1 {
		b.commonSubscriptions = make([][]int32, len(g.Topics()))
		for t, topic := range g.Topics() {
			b.commonSubscriptions[t] = g.SubscriberSets().At(topic.SubscriberSet)
		}
	}
	return b
}

// intersectSubscriptions returns the subscriptions that contain the sets of topics x and y.
func (b *setBuilder) intersectSubscriptions(x, y int32) []int32 {
	first, second := b.commonSubscriptions[b.forest.Find(x)], b.commonSubscriptions[b.forest.Find(y)]
	if slices.Equal(first, second) {
		return first
	}
	return slices.DeleteFunc(slices.Clone(first), func(subscription int32) bool {
		_, found := slices.BinarySearch(second, subscription)
		return !found
	})
}

func (b *setBuilder) mergeSets(x, y int32) {
	x, y = b.forest.Find(x), b.forest.Find(y)
	if b.commonSubscriptions != nil {
		b.commonSubscriptions[min(x, y)] = b.intersectSubscriptions(x, y)
	}
	b.forest.Union(min(x, y), max(x, y))
}

// mergeIfAssignable is mergeSets if some member subscribes to all topics of the result.
func (b *setBuilder) mergeIfAssignable(x, y int32) {
	if b.commonSubscriptions == nil || len(b.intersectSubscriptions(x, y)) > 0 {
		b.mergeSets(x, y)
	}
}

// mergeByKey merges the topics that have equal keys, where the result is assignable.
func (b *setBuilder) mergeByKey(getKey func(model.Topic) rangeKey) {
	firstByKey := map[rangeKey]int32{}
	for t, topic := range b.group.Topics() {
		if first, found := firstByKey[getKey(topic)]; found {
			b.mergeIfAssignable(first, int32(t))
		} else {
			firstByKey[getKey(topic)] = int32(t)
		}
	}
}

// addSubscriberSets merges the topics that have equal subscribers.
func (b *setBuilder) addSubscriberSets() {
	b.mergeByKey(func(topic model.Topic) rangeKey { return rangeKey{subscriberSet: topic.SubscriberSet} })
	topicCount, subscriptions := len(b.forest), b.group.Subscriptions()
	for s := range int32(subscriptions.Len()) {
		if len(subscriptions.At(s)) == topicCount {
			return
		}
	}
	if topicCount > 0 {
		b.unassignableSets = append(b.unassignableSets, model.NewIndexRange(topicCount))
	}
}

func (b *setBuilder) addNamedSet(names []string) {
	first := int32(-1)
	for _, name := range names {
		switch t, found := b.group.FindTopicByName(name); {
		case !found:
			b.missingTopics = append(b.missingTopics, name)
		case first < 0:
			first = t
		default:
			b.mergeSets(first, t)
		}
	}
	if len(names) == 1 && first >= 0 {
		b.singleTopics = append(b.singleTopics, names[0])
	}
}

// addHashedSets merges, for each set, the topics that one of its hashes identifies uniquely.
// For each set with a colliding hash, it returns those topics followed by all other matches.
func (b *setBuilder) addHashedSets(hashedSets [][]uint32) (ambiguousSets [][]int32) {
	if len(hashedSets) == 0 {
		return nil
	}
	topicsByHash := make(map[uint32][]int32, len(b.forest))
	for t, topic := range b.group.Topics() {
		hash := HashTopic(topic.Name)
		topicsByHash[hash] = append(topicsByHash[hash], int32(t))
	}
	for _, hashes := range hashedSets {
		var unique, colliding []int32
		for _, hash := range hashes {
			if matches := topicsByHash[hash]; len(matches) == 1 {
				unique = append(unique, matches[0])
				b.mergeSets(unique[0], matches[0])
			} else {
				colliding = append(colliding, matches...)
			}
		}
		if colliding != nil {
			ambiguousSets = append(ambiguousSets, append(unique, colliding...))
		}
	}
	return ambiguousSets
}

// splitUnassignableSets splits each set that no member subscribes to in full into the
// topics with equal subscribers, so that every partition can still be assigned.
func (b *setBuilder) splitUnassignableSets() {
	if !slices.ContainsFunc(b.commonSubscriptions, func(common []int32) bool { return len(common) == 0 }) {
		return
	}
	topics, sets := b.group.Topics(), model.GroupBy(len(b.forest), len(b.forest), b.forest.Find)
	for root := range int32(sets.Len()) {
		set := sets.At(root)
		if len(set) == 0 || len(b.commonSubscriptions[root]) > 0 {
			continue
		}
		b.unassignableSets = append(b.unassignableSets, set)
		rootBySubscriberSet := map[int32]int32{}
		for _, t := range slices.Backward(set) {
			rootBySubscriberSet[topics[t].SubscriberSet] = t
		}
		for _, t := range set {
			b.forest[t], b.commonSubscriptions[t] = rootBySubscriberSet[topics[t].SubscriberSet], b.group.SubscriberSets().At(topics[t].SubscriberSet)
		}
	}
}
