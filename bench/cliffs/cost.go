package cliffs

import (
	"maps"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/assign/fleetquota"
	"github.com/kassign/kassign/strategies"
)

// Cost is what a plan costs under goals 1 to 5. The sums of squares over
// capacities are multiplied by 720,720, which every capacity divides.
type Cost [5]int64

func computeSquareCost(count, capacity int) int64 {
	return int64(count) * int64(count) * int64(720_720/capacity)
}

// Cost measures the plan that a strategy made for the group. The goals that the
// strategy does not have cost nothing.
func (g *Group) Cost(strategy strategies.Strategy, group *strategies.Group, plan *strategies.Plan) Cost {
	isBalanceAware := strategy.Name() == strategies.BalanceAwareName
	capacity := func(int) int { return 1 }
	if isBalanceAware {
		capacity = group.Capacity
	}
	var topicCost, memberCost int64
	loads := make([]int, group.Members())
	for t := range group.Topics() {
		counts := map[int]int{}
		for p := range group.Partitions(t) {
			m, _ := plan.Owner(t, p)
			counts[m]++
		}
		for m, count := range counts {
			loads[m] += count
			topicCost += computeSquareCost(count, capacity(m))
		}
	}
	for m, load := range loads {
		memberCost += computeSquareCost(load, capacity(m))
	}
	score := plan.Score()
	if !isBalanceAware {
		return Cost{memberCost, 0, 0, int64(score.OffRack), int64(score.Moves)}
	}
	return Cost{memberCost, topicCost, g.computeHostCost(group, loads), int64(score.OffRack), int64(score.Moves)}
}

func (g *Group) computeHostCost(group *strategies.Group, memberLoads []int) (cost int64) {
	hostsByName, loads := map[string]fleetquota.Host{}, map[string]int{}
	for m, load := range memberLoads {
		name := group.Host(m)
		hostsByName[name] = fleetquota.Host{Name: name, Capacity: max(hostsByName[name].Capacity, int32(group.Capacity(m)))}
		loads[name] += load
	}
	hosts := slices.SortedFunc(maps.Values(hostsByName), func(a, b fleetquota.Host) int { return strings.Compare(a.Name, b.Name) })
	if !g.Shape.Fleet {
		for _, host := range hosts {
			cost += computeSquareCost(loads[host.Name], int(host.Capacity))
		}
		return cost
	}
	getPartitionCount := func(name string) int32 {
		t, _ := slices.BinarySearchFunc(g.Topics, name, func(t strategies.Topic, name string) int { return strings.Compare(t.Name, name) })
		return int32(g.Topics[t].Partitions)
	}
	for host, quota := range fleetquota.New(ownGroup, g.buildFleetTopics()).ComputeQuotas(hosts, getPartitionCount) {
		cost += computeSquareCost(loads[hosts[host].Name]-int(quota), 1)
	}
	return cost
}
