// Package oracle finds a plan's minimum cost by two naive
// methods. It shares no logic with the strategies that it checks.
package oracle

import "slices"

// The indexes of a Cost, by rank, and their number.
const (
	goalMembers = iota
	goalTopics
	goalHosts
	GoalRacks
	goalMoves
	GoalSplitUnits // a split unit goes to one of its previous owners
	GoalCount
)

// Cost is a plan's cost under each goal, most important first.
type Cost [GoalCount]int64

// Unscale returns the cost under one goal, in that goal's own unit.
func (c Cost) Unscale(goal int) float64 { return float64(c[goal]) / costScale }

func (c Cost) add(d Cost) Cost {
	for i := range c {
		c[i] += d[i]
	}
	return c
}

func (c Cost) subtract(d Cost) Cost {
	for i := range c {
		c[i] -= d[i]
	}
	return c
}

func (c Cost) less(d Cost) bool { return slices.Compare(c[:], d[:]) < 0 }

// Problem is a group with indexes in place of names.
type Problem struct {
	Members    []Member
	Partitions []Partition
	// IsGoalEnabled is false for the goals that cost nothing.
	IsGoalEnabled [GoalCount]bool
	// Quotas, if not nil, is the load that each host should be nearest to.
	Quotas []int
}

// Member is a consumer. Host is an index below the member count.
type Member struct{ Host, Capacity int }

// Partition is a partition with its eligible owners.
type Partition struct {
	Topic       int
	Subscribers []int
	// CrossRackSubscribers lists the subscribers outside its racks.
	CrossRackSubscribers []int
	// PreviousOwner is a member index, or -1.
	PreviousOwner int
	Weight        float64
	// SplitOwners lists the previous owners of its parts, if it is a split unit.
	SplitOwners []int
}

// costScale scales every cost. It is divisible by each capacity from 1 to 16.
const costScale = 720720

func computeSquareCost(count, capacity int) int64 {
	return int64(count*count) * int64(costScale/capacity)
}

// newCost returns a cost of amount under goal, or zero if goal is disabled.
func (p *Problem) newCost(goal int, amount int64) (c Cost) {
	if p.IsGoalEnabled[goal] {
		c[goal] = amount
	}
	return c
}

func (p *Problem) computeBalanceCost(goal, m, count int) Cost {
	return p.newCost(goal, computeSquareCost(count, p.Members[m].Capacity))
}

func (p *Problem) computeHostCost(host, load int) Cost {
	if host < len(p.Quotas) {
		return p.newCost(goalHosts, computeSquareCost(load-p.Quotas[host], 1))
	}
	capacity := 1
	for _, m := range p.Members {
		if m.Host == host {
			capacity = max(capacity, m.Capacity)
		}
	}
	return p.newCost(goalHosts, computeSquareCost(load, capacity))
}

func (p *Problem) computePlacementCost(partition Partition, m int) (c Cost) {
	if slices.Contains(partition.CrossRackSubscribers, m) {
		c = p.newCost(GoalRacks, costScale)
	}
	if partition.PreviousOwner >= 0 && partition.PreviousOwner != m {
		c = c.add(p.newCost(goalMoves, costScale))
	}
	if len(partition.SplitOwners) > 0 && !slices.Contains(partition.SplitOwners, m) {
		c = c.add(p.newCost(GoalSplitUnits, costScale))
	}
	return c
}

// ComputeCost returns the cost of assigning each partition to the member in owners.
func (p *Problem) ComputeCost(owners []int) (c Cost) {
	loads, hostLoads, counts := make([]int, len(p.Members)), make([]int, len(p.Members)), map[[2]int]int{}
	for i, m := range owners {
		c = c.add(p.computePlacementCost(p.Partitions[i], m))
		loads[m]++
		hostLoads[p.Members[m].Host]++
		counts[[2]int{p.Partitions[i].Topic, m}]++
	}
	for i := range p.Members {
		c = c.add(p.computeBalanceCost(goalMembers, i, loads[i])).add(p.computeHostCost(i, hostLoads[i]))
	}
	for topicAndMember, count := range counts {
		c = c.add(p.computeBalanceCost(goalTopics, topicAndMember[1], count))
	}
	return c
}
