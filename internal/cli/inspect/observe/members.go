package observe

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func convertClassicMembers(assignor string, described []kmsg.DescribeGroupsResponseGroupMember) []Member {
	members := make([]Member, len(described))
	cache := subscriptionCache{}
	for i, d := range described {
		m := &members[i]
		*m = Member{ID: d.MemberID, ClientID: d.ClientID, InstanceID: derefString(d.InstanceID), Address: normalizeAddress(d.ClientHost)}
		// Use the assignment: the subscription's owned partitions date from the last join.
		assigned, err := wire.DecodeAssignment(d.MemberAssignment)
		m.Owned, m.AssignmentErr = assigned.Partitions.ToMap(), err
		maps.DeleteFunc(m.Owned, func(topic string, partitions []int32) bool { return len(partitions) == 0 || !isValidTopicName(topic) })

		_, hasRolloutStatus := wire.DecodeRolloutStatus(assigned.UserData)
		m.IsInRollout = hasRolloutStatus && (assignor == strategies.BalanceAwareName || assignor == strategies.LoadAwareName)
		m.IsPlannedByLag = wire.IsLagStatus(assigned.UserData) && assignor == strategies.LoadAwareName

		var sent wire.Subscription
		_, err = sent.Decode(d.ProtocolMetadata, nil)
		switch {
		case len(d.ProtocolMetadata) == 0:
			m.Subscription = cache.internUnknown("is empty")
		case len(m.Owned) > 0 && bytes.Equal(d.ProtocolMetadata, d.MemberAssignment), isAssignment(d.ProtocolMetadata):
			m.Subscription = cache.internUnknown("contains an encoded assignment")
		case err != nil:
			m.Subscription = cache.internUnknown("cannot be decoded: " + err.Error())
		default:
			m.Subscription = cache.internTopics(sent.Topics)
			m.SubscriptionVersion, m.UserData = sent.Version, sent.UserData
			m.Metadata.DecodeAs(wire.FindProtocolByName(assignor).UserDataFormat, sent.UserData)
			m.Rack = cmp.Or(sent.Rack, m.Metadata.Rack)
		}
	}
	inferSubscriptions(members)
	return members
}

// isAssignment reports whether the bytes are exactly a version 0 assignment of some
// partitions. A subscription of that version is always too short for one.
func isAssignment(data []byte) bool {
	var assignment kmsg.ConsumerMemberAssignment
	return bytes.HasPrefix(data, []byte{0, 0}) && assignment.ReadFrom(data) == nil &&
		len(assignment.Topics) > 0 && len(assignment.Topics[0].Partitions) > 0 && len(assignment.AppendTo(nil)) == len(data)
}

// subscriptionCache interns subscriptions, so that memory and time are proportional to the
// number of distinct ones.
type subscriptionCache map[string]*Subscription

func (s subscriptionCache) internUnknown(reason string) *Subscription {
	if s[reason] == nil {
		s[reason] = &Subscription{InferenceReason: reason}
	}
	return s[reason]
}

func (s subscriptionCache) internTopics(list wire.TopicList) *Subscription {
	if cached := s[string(list)]; cached != nil {
		return cached
	}
	subscription := &Subscription{Topics: model.NewSortedSet(list.AppendNames(nil))}
	if i := slices.IndexFunc(subscription.Topics, func(topic string) bool { return !isValidTopicName(topic) }); i >= 0 {
		subscription.InferenceReason = "names " + strconv.Quote(subscription.Topics[i]) + ", which is not a valid topic name"
	}
	s[string(list)] = subscription
	return subscription
}

// isValidTopicName applies Kafka's rule, and also allows "/" and ":", as some Kafka-compatible
// brokers do.
func isValidTopicName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-/:", r)
	})
}

// inferSubscriptions sets Topics wherever InferenceReason is set. Clients with custom
// assignors send an empty list, a placeholder or a pattern, so only the assignments identify
// their topics.
func inferSubscriptions(members []Member) {
	ownedTopics := collectOwnedTopics(members, func(Member) bool { return true })
	distinct := map[*Subscription]bool{}
	for _, m := range members {
		distinct[m.Subscription] = true
	}
	isConsistent := len(ownedTopics) == 0
	for s := range distinct {
		isConsistent = isConsistent || s.InferenceReason != "" || slices.ContainsFunc(s.Topics, func(topic string) bool { return ownedTopics[topic] })
	}
	for s := range distinct {
		if !isConsistent {
			s.InferenceReason = "names no topic that the group owns"
		}
	}

	// Assume the topics that these members own, or else all that the group owns.
	defaultTopics := collectOwnedTopics(members, func(m Member) bool { return m.Subscription.InferenceReason != "" })
	if len(defaultTopics) == 0 {
		defaultTopics = ownedTopics
	}
	for s := range distinct {
		if s.InferenceReason != "" {
			s.Topics = inferTopics(s.Topics, ownedTopics, defaultTopics)
		}
	}
}

func inferTopics(declared []string, ownedTopics, defaultTopics map[string]bool) []string {
	var topics []string
	hasPattern := false
	for _, name := range declared {
		if isValidTopicName(name) {
			topics = append(topics, name)
		} else if pattern, err := regexp.Compile(name); err == nil && strings.HasPrefix(name, "^") {
			// This is librdkafka's form of a pattern.
			hasPattern = true
			for topic := range ownedTopics {
				if pattern.MatchString(topic) {
					topics = append(topics, topic)
				}
			}
		}
	}
	if !hasPattern {
		topics = slices.AppendSeq(topics, maps.Keys(defaultTopics))
	}
	return model.NewSortedSet(topics)
}

func collectOwnedTopics(members []Member, include func(Member) bool) map[string]bool {
	ownedTopics := map[string]bool{}
	for _, m := range members {
		if include(m) {
			for topic := range m.Owned {
				ownedTopics[topic] = true
			}
		}
	}
	return ownedTopics
}

// convertConsumerMembers converts the members of a KIP-848 group.
func convertConsumerMembers(described []kmsg.ConsumerGroupDescribeResponseGroupMember) []Member {
	members := make([]Member, len(described))
	// The broker does not list what a pattern matches; the assignments show it.
	matched := map[string][]string{}
	for i, d := range described {
		m := &members[i]
		*m = Member{
			ID: d.MemberID, ClientID: d.ClientID, InstanceID: derefString(d.InstanceID),
			Address: normalizeAddress(d.ClientHost), Rack: derefString(d.RackID), Owned: map[string][]int32{},
		}
		for _, topic := range d.Assignment.TopicPartitions {
			m.Owned[topic.Topic] = append(m.Owned[topic.Topic], topic.Partitions...)
			if pattern := derefString(d.SubscribedTopicRegex); pattern != "" && !slices.Contains(d.SubscribedTopics, topic.Topic) {
				matched[pattern] = append(matched[pattern], topic.Topic)
			}
		}
	}
	cache := subscriptionCache{}
	for i, d := range described {
		pattern := derefString(d.SubscribedTopicRegex)
		key := strings.Join(d.SubscribedTopics, ",") + "\n" + pattern
		if cache[key] == nil {
			cache[key] = &Subscription{Topics: model.NewSortedSet(d.SubscribedTopics, matched[pattern])}
		}
		members[i].Subscription = cache[key]
	}
	return members
}
