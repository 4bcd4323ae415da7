// Package observe reads groups, topics and offsets from a cluster. It sends only read-only
// requests, and reports errors per group.
package observe

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// Kind is the protocol that a group uses.
type Kind string

// Kafka's group types. The Kind of a classic non-consumer group is its protocol type, such as
// "connect".
const (
	Classic  Kind = "classic"
	Consumer Kind = "consumer" // KIP-848
	Share    Kind = "share"
	Streams  Kind = "streams"
	// Unknown is for a group that is missing or cannot be described.
	Unknown Kind = "unknown"
)

// The states that every kind of group has.
const (
	Stable = "Stable"
	Empty  = "Empty"
	dead   = "Dead"
)

// Group is a group as its coordinator describes it.
type Group struct {
	Name            string
	Kind            Kind
	State, Assignor string
	// Members is set only for a consumer group.
	Members []Member
	// Err is set if the group or one of its topics could not be read. Its text is a predicate
	// whose subject is the group, such as "does not exist".
	Err error
}

// IsConsumerGroup reports whether the group assigns each partition to one consumer.
func (g *Group) IsConsumerGroup() bool { return g.Kind == Classic || g.Kind == Consumer }

// IsRebalancing reports whether a consumer group is between generations. A classic group then
// reports no assignment.
func (g *Group) IsRebalancing() bool {
	return g.Err == nil && g.IsConsumerGroup() && g.State != Stable && g.State != Empty
}

// ListTopics returns the sorted names of the subscribed and the assigned topics.
func (g *Group) ListTopics() []string {
	topics, seen := map[string]bool{}, map[*Subscription]bool{}
	for _, m := range g.Members {
		for topic := range m.Owned {
			topics[topic] = true
		}
		if !seen[m.Subscription] {
			seen[m.Subscription] = true
			for _, topic := range m.Subscription.Topics {
				topics[topic] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(topics))
}

// Member is one consumer.
type Member struct {
	ID, ClientID, InstanceID string
	// Address is the client host without the port.
	Address string
	Rack    string
	// Subscription is shared by members that sent the same topics.
	Subscription *Subscription
	// Owned is its assignment, as sorted partitions by topic.
	Owned map[string][]int32
	// AssignmentErr is set if the assignment could not be decoded.
	AssignmentErr error

	// The remaining fields are set only under the classic protocol.
	SubscriptionVersion int16
	UserData            []byte
	// IsInRollout is true while a kassign leader defers balancing for a rolling deploy.
	IsInRollout bool
	// IsPlannedByLag is true if a LoadAware leader has relieved a slow member or costly partitions.
	IsPlannedByLag bool
	// Metadata is zero unless the member runs kassign.
	Metadata wire.MemberMetadata
}

// Subscription is a set of topics, shared by one or more members.
type Subscription struct {
	// Topics are sorted, and may include some that do not exist.
	Topics []string
	// InferenceReason is why Topics was inferred from the assignments, or "".
	InferenceReason string
}

// Has reports whether the subscription includes a topic.
func (s *Subscription) Has(topic string) bool {
	_, found := slices.BinarySearch(s.Topics, topic)
	return found
}

// normalizeAddress canonicalizes a client host. Brokers send "/ip", "name/ip" after a reverse
// lookup, or only the address; some append the port.
func normalizeAddress(clientHost string) string {
	name, address, _ := strings.Cut(clientHost, "/")
	address = cmp.Or(address, name)
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	// An IPv6 address with no brackets has a port only if it is not valid with it.
	for _, form := range []string{strings.Trim(address, "[]"), address[:max(strings.LastIndex(address, ":"), 0)]} {
		if ip, err := netip.ParseAddr(form); err == nil {
			return ip.Unmap().String()
		}
	}
	return address
}

func derefString(s *string) string { return *cmp.Or(s, new("")) }
