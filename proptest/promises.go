package proptest

import (
	"fmt"
	"slices"

	"github.com/kassign/kassign/proptest/internal/oracle"
	"github.com/kassign/kassign/strategies"
)

// Promise is a goal that a strategy meets exactly. Goals rank in the order of
// the constants, as in package strategies, whatever order they are given in.
type Promise int

// The promises.
const (
	// EvenMembers makes the members' numbers of partitions as even as their
	// subscriptions allow.
	EvenMembers Promise = iota
	// EvenTopics spreads each topic's partitions evenly over its subscribers.
	EvenTopics
	// EvenHosts makes the hosts' numbers of partitions even, with all the members of
	// a host summed.
	EvenHosts
	// NearLeader reads as many partitions as possible in the rack of their preferred
	// leader, as [strategies.RackAware] does.
	NearLeader
	// NearReplica reads as many partitions as possible in the rack of any of their
	// replicas, as [strategies.RackAwareReplicas] does.
	NearReplica
	// FewestMoves takes as few partitions as possible from their previous owners.
	FewestMoves
	// ByCapacity weights the three balance goals by the members' capacities.
	ByCapacity
	// EvenTraffic is what [strategies.LoadAware] promises, at the strategy's own
	// tolerance. It requires no optimum, only loads within a range: from twice the
	// tolerance below a fair share to the tolerance above it. Of the other promises,
	// it goes only with NearLeader or NearReplica. It checks that:
	//
	//   - nothing moves while every member and host is within the range;
	//   - no single move is left that would clearly improve one that is outside it, or
	//     outside half of it if the rebalance moved any traffic;
	//   - among identical members, none is above its share by more than the tolerance and
	//     the heaviest partition;
	//   - no member has more than twice its share of a topic's negligible partitions;
	//   - a partition that gets a new owner is in its rack if the range allows;
	//   - with equal weights, the goals of [strategies.BalanceAware] are met.
	//
	// The checks of single moves and racks are for groups of under 40 members.
	EvenTraffic
)

var goalNames = [oracle.GoalCount]string{"even members", "even topics", "even hosts", "racks", "fewest moves", "split units at a previous owner"}

// checkPromises compares the cost of a rebalance with the oracles' minimum.
func checkPromises(start, stable Group, promises []Promise) error {
	if len(promises) == 0 {
		return nil
	}
	problem := newProblem(start, promises)
	const maxPlans = 500
	minCost, isSolved := problem.SolveExhaustively(maxPlans)
	if !isSolved {
		minCost = problem.SolveByMinCostFlow()
	}
	actual := problem.ComputeCost(start.findOwnerIndexes(stable))
	for goal := range actual {
		if actual[goal] != minCost[goal] {
			return fmt.Errorf("the goal of %s costs %.10g, but %.10g is possible; the final assignment is %v",
				goalNames[goal], actual.Unscale(goal), minCost.Unscale(goal), stable.collectOwned())
		}
	}
	return nil
}

// findOwnerIndexes returns, for each of g's partitions, the index in g.Members of its owner in stable.
func (g Group) findOwnerIndexes(stable Group) (owners []int) {
	ids := indexOwners(stable.collectOwned())
	for _, p := range g.listPartitions() {
		owners = append(owners, slices.IndexFunc(g.Members, func(m strategies.Member) bool { return m.ID == ids[p][0] }))
	}
	return owners
}

func newProblem(g Group, promises []Promise) *oracle.Problem {
	isPromised := func(p Promise) bool { return slices.Contains(promises, p) }
	problem := &oracle.Problem{IsGoalEnabled: [oracle.GoalCount]bool{
		isPromised(EvenMembers), isPromised(EvenTopics), isPromised(EvenHosts),
		isPromised(NearLeader) || isPromised(NearReplica), isPromised(FewestMoves),
	}}
	var hosts []string
	for _, m := range g.Members {
		if !slices.Contains(hosts, m.Host) {
			hosts = append(hosts, m.Host)
		}
		member := oracle.Member{Host: slices.Index(hosts, m.Host), Capacity: 1}
		if isPromised(ByCapacity) {
			member.Capacity = max(m.Capacity, 1)
		}
		problem.Members = append(problem.Members, member)
	}
	claimants := indexOwners(g.collectOwned())
	for _, p := range g.listPartitions() {
		topic := slices.IndexFunc(g.Topics, func(t strategies.Topic) bool { return t.Name == p.topic })
		racks, newest := g.listLocalRacks(p, isPromised(NearLeader)), g.filterNewestClaimants(claimants[p])
		partition := oracle.Partition{Topic: topic, PreviousOwner: -1, Weight: g.sumWeights([]topicPartition{p})}
		for i, m := range g.Members {
			if !slices.Contains(m.Topics, p.topic) {
				continue
			}
			partition.Subscribers = append(partition.Subscribers, i)
			if m.Rack != "" && len(racks) > 0 && !slices.Contains(racks, m.Rack) {
				partition.CrossRackSubscribers = append(partition.CrossRackSubscribers, i)
			}
			if slices.Equal(newest, []string{m.ID}) {
				partition.PreviousOwner = i
			}
		}
		problem.Partitions = append(problem.Partitions, partition)
	}
	return problem
}

// listLocalRacks returns the distinct racks of p's replicas, or of its first replica if leaderOnly.
func (g Group) listLocalRacks(p topicPartition, leaderOnly bool) (racks []string) {
	replicaRacks := g.findTopic(p.topic).Racks
	for i := 0; len(replicaRacks) > 0 && i < len(replicaRacks[p.number]); i++ {
		if rack := replicaRacks[p.number][i]; rack != "" && (i == 0 || !leaderOnly) && !slices.Contains(racks, rack) {
			racks = append(racks, rack)
		}
	}
	return racks
}
