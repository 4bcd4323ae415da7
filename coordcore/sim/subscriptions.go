package sim

import "github.com/kassign/kassign/strategies"

// subscriptionIndex counts the subscribers, running or not, of each topic in each group.
type subscriptionIndex struct {
	subscriberCounts map[string]map[string]int    // by group and topic
	memberCounts     map[string]int               // by group
	cachedTopics     map[string][]string          // nil when stale
	fleetOptions     map[string]strategies.Option // by group, derived from cachedTopics
}

func newSubscriptionIndex() subscriptionIndex {
	return subscriptionIndex{subscriberCounts: map[string]map[string]int{}, memberCounts: map[string]int{}}
}

// updateCounts adds consumers if delta is 1, and removes them if it is -1.
func (s *subscriptionIndex) updateCounts(consumers []Consumer, delta int) {
	for _, consumer := range consumers {
		if s.subscriberCounts[consumer.Group] == nil {
			s.subscriberCounts[consumer.Group], s.cachedTopics = map[string]int{}, nil
		}
		counts := s.subscriberCounts[consumer.Group]
		for _, topic := range consumer.Topics {
			before := counts[topic]
			if counts[topic] = before + delta; before == 0 {
				s.cachedTopics = nil
			} else if before+delta == 0 {
				delete(counts, topic)
				s.cachedTopics = nil
			}
		}
		if s.memberCounts[consumer.Group] += delta; s.memberCounts[consumer.Group] == 0 {
			delete(s.subscriberCounts, consumer.Group)
			s.cachedTopics = nil
		}
	}
}

// getTopicsByGroup returns each group's sorted topics. Members retain the immutable result.
func (s *subscriptionIndex) getTopicsByGroup() map[string][]string {
	if s.cachedTopics == nil {
		s.fleetOptions = map[string]strategies.Option{}
		s.cachedTopics = make(map[string][]string, len(s.subscriberCounts))
		for group, counts := range s.subscriberCounts {
			s.cachedTopics[group] = sortedKeys(counts)
		}
	}
	return s.cachedTopics
}

// getFleetOption returns group's Fleet option. All members share one, since each option copies
// every group's topics.
func (s *subscriptionIndex) getFleetOption(group string) strategies.Option {
	topicsByGroup := s.getTopicsByGroup()
	if _, cached := s.fleetOptions[group]; !cached {
		s.fleetOptions[group] = strategies.Fleet(group, topicsByGroup)
	}
	return s.fleetOptions[group]
}
