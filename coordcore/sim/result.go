package sim

import (
	"errors"
	"time"
)

// ErrInvariant is wrapped by the error of a run that breaks an invariant.
var ErrInvariant = errors.New("invariant violated")

// Result is the outcome of a run.
type Result struct {
	Stages []Stage
	// Total is the sum of the stages' costs.
	Total Cost
	// Worst is the maximum of each spread over the stages that ended stable, excluding the initial
	// state of Scenario.Machines.
	Worst Spread
	// Setup and Deploy partition the stages. Setup is the first Start step or, if the scenario has
	// Machines, a Rebalance as its first step. Deploy is all later stages.
	Setup, Deploy Phase
	// Found and Final are the machines' loads before and after the steps.
	Found, Final []Load
	// FinalShares is the traffic of the machines in Final. It is empty if no topic has traffic.
	FinalShares []Share
	// Partitions counts, at the end, the partitions that each group subscribes to.
	Partitions int
	// Timeline has up to 200 samples of the traffic, evenly spaced from the start of the
	// first step. It is empty if no topic has traffic.
	Timeline []Sample
}

// Phase aggregates consecutive stages.
type Phase struct {
	Cost
	// Worst is as in [Result].
	Worst Spread
	// WorstPeak is the maximum [Stage.Peak] of the stages that ended stable.
	WorstPeak float64
	// WorstAge is the maximum [Stage.WorstAge].
	WorstAge time.Duration
}

// Stage is one batch of a step, or one half of a [Replace] or [Surge] batch. A
// scenario's own machines make a first stage that costs nothing.
type Stage struct {
	Name string
	// Deploy is true for a stage of [Result.Deploy], and false for one of [Result.Setup].
	Deploy bool
	// Machines counts those that run at the end of the stage.
	Machines int
	// Settled is false if [Step.Interval] ended the stage during a rebalance or fault.
	Settled bool
	Cost
	Spread Spread
	// Unowned counts the partitions with no consumer at the end of the stage.
	Unowned int
	// OffRack counts partitions read outside the rack of their preferred leader.
	OffRack int
	// Busiest is the most records per second on one machine at the end of the stage.
	Busiest float64
	// Peak is the highest [Share.OfFair] at that time, or zero if there is no traffic.
	Peak float64
	// Lag is the unread records of all groups at the end of the stage, and WorstAge the highest
	// age of one during the stage. Both are zero without Scenario.Consumption.
	Lag      float64
	WorstAge time.Duration
}

// Cost is the rebalancing cost of a stage, summed over the groups.
type Cost struct {
	// Rebalances counts new generations. A cooperative transfer takes two.
	Rebalances int
	// OwnerChanges counts partitions acquired by a consumer other than their last one, whether or not
	// that still runs. MaxOwnerChanges is the most for one partition since its [Phase] began.
	OwnerChanges, MaxOwnerChanges int
	// Moves counts partitions taken from a member that is still running and subscribed.
	Moves int
	// Revocations counts partitions revoked by running members.
	Revocations int
	// Unconsumed is in partition-seconds: 3 partitions with no consumer for 2 seconds count 6.
	Unconsumed float64
	// Settle is the time from the start of the stage to the last change to any group.
	Settle time.Duration
	// Overlaps counts partitions that gained a second owner because one of the two had missed a
	// rebalance, which the protocol allows.
	Overlaps int
	// Violations counts partitions that gained a second owner within one generation.
	Violations int
}

func (c *Cost) add(other Cost) {
	c.Rebalances += other.Rebalances
	c.OwnerChanges += other.OwnerChanges
	c.MaxOwnerChanges = max(c.MaxOwnerChanges, other.MaxOwnerChanges)
	c.Moves += other.Moves
	c.Revocations += other.Revocations
	c.Unconsumed += other.Unconsumed
	c.Settle += other.Settle
	c.Overlaps += other.Overlaps
	c.Violations += other.Violations
}

// Spread is the maximum minus the minimum partition count, not weighted by capacity.
type Spread struct {
	// Member is over the members of a group, maximized over the groups.
	Member int
	// Topic is over a group's subscribers to a topic, maximized over groups and topics.
	Topic int
	// Host is over the machines, with all their groups summed.
	Host int
}

func (s *Spread) updateMax(other Spread) {
	*s = Spread{max(s.Member, other.Member), max(s.Topic, other.Topic), max(s.Host, other.Host)}
}

// Load is what one machine consumes, summed over its groups.
type Load struct {
	Machine string
	Total   int
	// Topics is the number of owned partitions by topic, omitting zeros.
	Topics map[string]int
	// Traffic is the records per second of those partitions.
	Traffic float64
}

// Sample is the traffic of the running machines at one time.
type Sample struct {
	At time.Duration
	// Deploy is as in [Stage].
	Deploy   bool
	Machines []Share
	// Lag is the unread records, and Age the age of the oldest, as in [Stage].
	Lag float64
	Age time.Duration
}

// Share is the traffic that one machine reads.
type Share struct {
	Machine string
	// Rate is in records per second.
	Rate float64
	// OfFair is Rate divided by the machine's fair share, as in [strategies.TrafficScore]: a
	// partition above a full share counts as one full share.
	OfFair float64
}

// Peak returns the highest OfFair of the machines.
func (s Sample) Peak() (peak float64) {
	for _, share := range s.Machines {
		peak = max(peak, share.OfFair)
	}
	return peak
}
