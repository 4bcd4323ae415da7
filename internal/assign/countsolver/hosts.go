package countsolver

import (
	"cmp"

	"github.com/kassign/kassign/internal/assign/fleetquota"
	"github.com/kassign/kassign/internal/assign/mincostflow"
	"github.com/kassign/kassign/internal/assign/model"
)

// hasHostObjective reports whether goal 3 is not implied by goal 1.
func (p *problem) hasHostObjective() bool {
	return p.goals.Spread && (p.hostCount < len(p.hostByMember) || p.goals.Fleet != nil)
}

// balanceHosts solves goal 3.
func balanceHosts(p *problem, w planBounds) (planBounds, error) {
	n := newShareNetwork(p, w, computeZeroCost)
	hosts := n.AddNodes(p.hostCount)

	// Members of one class on one host are interchangeable, and share an arc.
	type sharedArc struct {
		arc         mincostflow.Arc
		memberCount int32
	}
	arcByMember, arcByClass, countByClass := make([]sharedArc, len(p.hostByMember)), make([]sharedArc, len(p.memberClasses)), make([]int32, len(p.memberClasses))
	byHost := model.GroupBy(p.hostCount, len(p.hostByMember), func(m int32) int32 { return p.hostByMember[m] })
	for host := range int32(p.hostCount) {
		members := byHost.At(host)
		for _, m := range members {
			countByClass[p.classByMember[m]]++
		}
		for _, m := range members {
			c := p.classByMember[m]
			if count := countByClass[c]; count > 0 {
				arc := n.AddArc(n.memberClasses.At(c), hosts.At(host), multiplyBounds(w.loads[m], count), 0)
				arcByClass[c], countByClass[c] = sharedArc{arc, count}, 0
			}
			arcByMember[m] = arcByClass[c]
		}
	}

	hostLoads, err := n.SolveByDecomposition(hosts, computeHostCosts(p))
	if err != nil {
		return planBounds{}, err
	}
	loads := make([]bounds, len(p.hostByMember))
	for m, shared := range arcByMember {
		loads[m] = divideBounds(n.OptimalBounds(shared.arc), shared.memberCount)
	}
	return planBounds{shares: n.readShareBounds(), loads: loads, hosts: hostLoads}, nil
}

// computeHostCosts returns each host's cost: load²/capacity, or (load - quota)² in a
// fleet.
func computeHostCosts(p *problem) []mincostflow.ConvexCost {
	hosts, costs := make([]fleetquota.Host, p.hostCount), make([]mincostflow.ConvexCost, p.hostCount)
	for m, member := range p.group.Members() {
		host := &hosts[p.hostByMember[m]]
		host.Name, host.Capacity = cmp.Or(p.group.MemberDetails(m).Host, member.ID), max(host.Capacity, member.Capacity)
	}
	if p.goals.Fleet != nil {
		for i, quota := range p.goals.Fleet.ComputeQuotas(hosts, p.group.LookUpPartitionCount) {
			costs[i] = mincostflow.ConvexCost{Base: -quota, Slope: 1, Width: 1}
		}
		return costs
	}
	quadratic := newQuadraticCost(p)
	for i, host := range hosts {
		costs[i] = quadratic.computeArcCost(host.Capacity, 1)
	}
	return costs
}
