package coordcore

import "time"

// Event records one change to a group.
type Event struct {
	At         time.Duration
	Group      string
	Generation int32 // after the change
	Kind       EventKind
	MemberID   string // see [EventKind]
	Cause      Cause  // set for MemberRemoved and RebalanceStarted
}

// EventKind is the type of an event, and determines the meaning of [Event.MemberID].
type EventKind string

const (
	// MemberAdded names a new member.
	MemberAdded EventKind = "member-added"
	// MemberRemoved names an ID that is no longer a member. When a static member
	// restarts, its old ID is removed and its new one added.
	MemberRemoved EventKind = "member-removed"
	// RebalanceStarted is the transition to PreparingRebalance.
	RebalanceStarted EventKind = "rebalance-started"
	// LeaderReplaced names the successor of a leader that was removed or did not rejoin. A broker
	// may elect any member that joined.
	LeaderReplaced EventKind = "leader-replaced"
	// GenerationStarted is the transition to CompletingRebalance, and names the leader.
	GenerationStarted EventKind = "generation-started"
	// GroupStabilized is the transition to Stable.
	GroupStabilized EventKind = "group-stabilized"
	// GroupEmptied is the transition to Empty, which increments the generation.
	GroupEmptied EventKind = "group-emptied"
)

// Cause says why a member was removed or a rebalance started.
type Cause string

// The causes of removals and rebalances.
const (
	CauseNewMember        Cause = "new-member"
	CauseLeaderRejoined   Cause = "leader-rejoined"
	CauseMetadataChanged  Cause = "metadata-changed"
	CauseStaticRestart    Cause = "static-restart"
	CauseLeave            Cause = "leave"
	CauseGroupFull        Cause = "group-full"
	CauseSessionTimeout   Cause = "session-timeout"
	CauseRebalanceTimeout Cause = "rebalance-timeout"
	CauseSyncTimeout      Cause = "sync-timeout"
)

func (g *group) emitEvent(kind EventKind, memberID string, cause Cause) {
	g.coordinator.output.Events = append(g.coordinator.output.Events, Event{
		At:         g.coordinator.clock.now,
		Group:      g.id,
		Generation: g.generation,
		Kind:       kind,
		MemberID:   memberID,
		Cause:      cause,
	})
}
