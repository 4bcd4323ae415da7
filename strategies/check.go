package strategies

// Check is the result of one periodic check by the leader of a group that measures traffic.
type Check struct {
	// Group is the group's name.
	Group string
	// Err is why traffic could not be measured. If it is set, the fields below are zero.
	Err error

	// Peak and Trough are the highest and lowest Load of the Members.
	Peak, Trough float64
	// Lag is the sum over the Members.
	Lag int64
	// Members is in order of ID.
	Members []MemberCheck
	// StalledPartitions, by topic, have lag and a committed offset that does not advance.
	StalledPartitions map[string][]int32
	// LacksCapacity is true if most members are behind, which no assignment can correct.
	LacksCapacity bool
	// Violations is the number of consecutive checks that found an imbalance which a plan would
	// correct. The leader starts a rebalance at RequiredViolations, unless a rollout is in progress.
	Violations, RequiredViolations int
}

// MemberCheck is one member's part of a [Check].
type MemberCheck struct {
	ID, Host string
	// Load is the member's traffic over its fair share, including the cost factors learned from
	// lag. It is 0 while the record rate is below the minimum.
	Load float64
	// Lag is in records. It is 0 under [IgnoreLag] or [Weights].
	Lag int64
	// Saturated is true while the member has more lag than its commit delay explains.
	Saturated bool
}
