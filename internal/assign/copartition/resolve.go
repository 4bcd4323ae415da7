package copartition

import (
	"iter"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// topicSets partitions a group's topics into co-partitioned sets, in order of each set's
// first topic. An independent topic is a set of one. The zero value has no units.
type topicSets struct {
	// topics lists each set's topics by descending partition count.
	topics     model.CSRLists
	setByTopic []int32
	// hasImplicitSets is true if sets were derived from the subscriptions rather than named.
	hasImplicitSets bool
	warnings        []string
}

func (s *topicSets) hasUnits() bool { return s.topics.Len() < len(s.setByTopic) }

func (s *topicSets) haveEqualTopicCounts() bool {
	return !slices.ContainsFunc(s.setByTopic, func(set int32) bool { return len(s.topics.At(set)) != len(s.topics.At(0)) })
}

// iterateTopicPairs yields the largest topic of each set with each other topic of the set.
func (s *topicSets) iterateTopicPairs(g *model.Group) iter.Seq2[*model.Topic, *model.Topic] {
	return func(yield func(largest, topic *model.Topic) bool) {
		for i := range int32(s.topics.Len()) {
			set := s.topics.At(i)
			for _, t := range set[1:] {
				if !yield(&g.Topics()[set[0]], &g.Topics()[t]) {
					return
				}
			}
		}
	}
}

// resolveSets resolves the sets of request in g. Overlapping sets are merged, and a topic
// that g does not have is ignored.
func resolveSets(g *model.Group, request Request) topicSets {
	topics, b := g.Topics(), newSetBuilder(g)
	for _, set := range request.Sets {
		b.addNamedSet(set)
	}
	ambiguousSets := b.addHashedSets(request.HashedSets)
	b.splitUnassignableSets()
	// The remaining merges are conditional, so they cannot cause a named set to be split.
	for _, set := range ambiguousSets {
		for _, t := range set {
			b.mergeIfAssignable(set[0], t)
		}
	}
	hasEmptySet := slices.ContainsFunc(request.Sets, func(set []string) bool { return len(set) == 0 })
	if hasEmptySet {
		b.addSubscriberSets()
	} else if request.RangeCompatible {
		b.mergeByKey(newRangeKey)
	}

	// A parent precedes its children, so one pass replaces each parent by its set's index.
	s, setCount := topicSets{setByTopic: b.forest, hasImplicitSets: hasEmptySet || request.RangeCompatible}, int32(0)
	for t, parent := range b.forest {
		if s.setByTopic[t] = s.setByTopic[parent]; int(parent) == t {
			s.setByTopic[t] = setCount
			setCount++
		}
	}
	s.topics = model.GroupBy(int(setCount), len(topics), func(t int32) int32 { return s.setByTopic[t] })
	compareSizes := func(a, b int32) int { return int(topics[b].Len() - topics[a].Len()) }
	for i := range setCount {
		if set := s.topics.At(i); slices.ContainsFunc(set[1:], func(t int32) bool { return compareSizes(set[0], t) != 0 }) {
			slices.SortStableFunc(set, compareSizes)
			b.unequalPairs = append(b.unequalPairs, [2]model.Topic{topics[slices.MaxFunc(set, compareSizes)], topics[set[0]]})
		}
	}
	s.warnings = b.formatWarnings(g)
	return s
}
