package strategies

import "time"

// RolloutNeeds says how a member behaves in a rolling deploy.
type RolloutNeeds struct {
	// Revision names the member's build or deploy. If it is empty, the adapter detects one.
	Revision string
	// Timeout is how long a rollout may defer balancing. Zero turns that off.
	Timeout time.Duration
}

// DefaultRolloutTimeout is the default of [RolloutTimeout].
const DefaultRolloutTimeout = 2 * time.Minute

// Revision names the member's build or deploy, for [BalanceAware] and [LoadAware]. While
// members have different revisions, the leader defers balancing, so that each partition
// moves once: a new member may wait with no partitions until an old one leaves.
//
// The default is the first available of the template hash in a Kubernetes pod's name,
// Cloud Run's K_REVISION, and the VCS revision in Go's build information.
func Revision(name string) Option {
	return newOption("Revision", kassignStrategies, func(s *builtIn) { s.needs.Rollout.Revision = name }).rejectUnless(name != "", "needs a name")
}

// RolloutTimeout bounds how long a member waits in a rolling deploy, and how long the group
// stays unbalanced after its last join or leave; see [Revision]. The default is
// [DefaultRolloutTimeout]. If any member sets 0, every rebalance balances the group.
func RolloutTimeout(timeout time.Duration) Option {
	return newOption("RolloutTimeout", kassignStrategies, func(s *builtIn) { s.needs.Rollout.Timeout = timeout }).
		rejectUnless(timeout >= 0, "is %v; it must not be negative", timeout)
}

// RolloutPhase tells what a plan means for a rolling deploy.
type RolloutPhase string

// The phases. The zero value means that there is no rollout.
const (
	// RolloutStarted is the first plan that defers balancing.
	RolloutStarted RolloutPhase = "started"
	// RolloutInProgress is each later one.
	RolloutInProgress RolloutPhase = "in progress"
	// RolloutEnded is the ordinary plan that follows them.
	RolloutEnded RolloutPhase = "ended"
)

// RolloutSummary is the part of a [Summary] about a rolling deploy. It is zero outside one.
type RolloutSummary struct {
	Phase RolloutPhase
	// Revisions is the number of distinct revisions among the members.
	Revisions int
	// WaitingMembers is the number of members whose [Assignment.Waiting] is true.
	WaitingMembers int
}
