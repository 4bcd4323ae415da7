package strategies

import "time"

// UnknownGeneration stands for a generation that the client did not tell.
const UnknownGeneration = -1

// Summary describes a plan that a member made, or failed to make, as its group's
// leader.
type Summary struct {
	// Group is the group's name, or "" if the adapter was not told it.
	Group string
	// Generation is the one that the plan is for, or [UnknownGeneration].
	Generation int32
	Strategy   string
	// Err is why there is no plan. If it is set, the fields below are zero, except Duration.
	Err error

	// Cause is why the group rebalanced, as far as the leader can tell.
	Cause Cause

	Members, Topics, Partitions int
	Score
	// MovesUnknown is true if Score.Moves is 0 only because the previous owners are unknown.
	// Members of "range" and "roundrobin" groups do not report them, so they are known only
	// to a leader that also planned the previous generation.
	MovesUnknown bool
	// Skipped explains each goal that the plan had to leave out.
	Skipped []string
	// Moved lists the partitions that Score.Moves counts, if the adapter's ListMoves
	// option asks for it.
	Moved []Move
	// OwnerChanges, also under ListMoves, adds the partitions of members that have left, and
	// lists a cooperative transfer in its first round only.
	OwnerChanges []Move
	// Rollout describes a rolling deploy, during which the plan may be unbalanced.
	Rollout RolloutSummary
	// Duration is the time spent decoding, planning and encoding. It leaves out
	// the requests to the brokers.
	Duration time.Duration
}

// Move is a partition that changes owner.
type Move struct {
	Topic     string
	Partition int32
	// From and To are member IDs. From is "" for a member that has left, unless this leader also
	// planned the previous generation.
	From, To string
	// FromHost and ToHost are "" if unknown.
	FromHost, ToHost string
	// Weight is the partition's traffic as the strategy saw it, or 0 if it has none.
	Weight float64
}

// Cause is the reason for a rebalance. Its values are suitable as metric labels.
type Cause string

// The broker gives no reason, so the leader compares the group with its previous plan.
const (
	CauseNewGroup      Cause = "new-group"      // the first generation
	CauseNewLeader     Cause = "new-leader"     // this member did not plan the previous generation
	CauseSecondRound   Cause = "second-round"   // members have revoked the withheld partitions
	CauseMemberJoined  Cause = "member-joined"  // and none left
	CauseMemberLeft    Cause = "member-left"    // and others may have joined
	CauseTopics        Cause = "topics"         // a topic or a subscription changed
	CauseTraffic       Cause = "traffic"        // the leader found the traffic unbalanced
	CauseLag           Cause = "lag"            // the leader found a saturated member
	CauseRollout       Cause = "rollout"        // the leader closed a rollout
	CauseStaticRestart Cause = "static-restart" // the leader restarted as a static member
	CauseRejoin        Cause = "rejoin"         // a member rejoined, and none of the above applies
)

// Assignment is what one member received in a rebalance.
type Assignment struct {
	// Group is the group's name, or "" if the adapter was not told it.
	Group string
	// Generation is the group's, or [UnknownGeneration].
	Generation int32
	// Protocol is the name of the assignor that the group runs.
	Protocol string
	// InForce reports whether that is the member's own strategy. It is false while
	// the group runs a fallback, and when a Java member or the broker itself (under
	// KIP-848) made the assignment.
	InForce bool
	// Waiting is true if the member has no partitions because a rolling deploy is in
	// progress; see [Revision]. It is healthy, and a readiness probe must pass.
	Waiting bool
	// Partitions is all that the member now has, by topic. It belongs to the hook.
	Partitions map[string][]int32
}
