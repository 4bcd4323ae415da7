package member

import (
	"slices"
	"strings"
	"sync"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// registry maps the calls on a standalone assignor to members. Frameworks such as
// Watermill share one assignor between consumers of different topics, and only the
// topics in a call identify the consumer.
type registry struct {
	mu      sync.Mutex
	entries []*registryEntry // oldest first; the first has Assignor.primary
}

type registryEntry struct {
	member *member
	topics []string // sorted; empty until known, which matches any topics
}

// maxRegistryEntries bounds the memory of a consumer that keeps changing its topics.
const maxRegistryEntries = 4096

func (e *registryEntry) isSubscribed(topic string) bool {
	_, found := slices.BinarySearch(e.topics, topic)
	return found
}

type lookupReason uint8

const (
	forJoin lookupReason = iota
	forAssignment
	forPlan
)

// findMember returns the newest member that subscribes to one of topics, adding one if
// necessary. forPlan returns the oldest, so that one member caches every plan of a group.
func (a *Assignor) findMember(topics []string, reason lookupReason) *member {
	if !a.isStandalone() {
		return &a.primary
	}
	r := &a.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	var match *registryEntry
	for _, e := range r.entries {
		if (reason != forPlan || match == nil) && (len(e.topics) == 0 || len(topics) == 0 || slices.ContainsFunc(topics, e.isSubscribed)) {
			match = e
		}
	}
	if match == nil {
		if match = (&registryEntry{member: &a.primary}); r.entries != nil {
			match.member = a.initMember(new(member))
		}
		r.entries = append(r.entries[max(len(r.entries)+1-maxRegistryEntries, 0):], match)
	}
	if len(topics) > 0 && (reason == forJoin || len(match.topics) == 0) && !slices.Equal(match.topics, topics) {
		match.topics = slices.Sorted(slices.Values(topics))
	}
	return match.member
}

// findAssignee returns the member that an assignment is for. It returns nil for an empty
// one that matches several; the stale claim that remains loses to any newer generation.
func (a *Assignor) findAssignee(partitions wire.PartitionList) (assignee *member) {
	a.registry.mu.Lock()
	entries := a.registry.entries
	a.registry.mu.Unlock()
	switch {
	case len(entries) <= 1:
		return &a.primary
	case !partitions.IsEmpty():
		return a.findMember([]string{strings.Clone(partitions.FirstTopic())}, forAssignment)
	}
	for _, e := range entries {
		if e.member.loadState().isJoining {
			if assignee != nil {
				return nil
			}
			assignee = e.member
		}
	}
	return assignee
}

func (m *member) loadState() memberState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}
