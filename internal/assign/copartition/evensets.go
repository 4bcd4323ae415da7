package copartition

import (
	"cmp"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// A solver that balances counts treats all units as equal. If subscriptions differ, it can
// give one member all the units of ten topics, to offset another's units of one topic.
// Implicit sets must be as even as under the range assignor, so such a group is planned
// with each set spread evenly over its subscribers instead.

// isLessEvenThanRange reports whether the solver would give some member more partitions per
// capacity than an even spread of each set can. The solver runs without claims, so that the
// answer depends only on the topology and is the same in both rounds of a rebalance.
func (p *planner) isLessEvenThanRange() bool {
	if !p.sets.hasImplicitSets || p.SubscriberSets().Len() == 1 || p.sets.haveEqualTopicCounts() {
		return false
	}
	members := p.Members()
	plan := model.NewPlan(p.ApplyAssignment(model.NewUnassignedOwners(p.PartitionCount())).WithWeights(nil, false), model.IgnoreRacks)
	if p.err = p.solver(plan, Goals{}); p.err != nil {
		return false
	}
	solverLoads, evenLoads := make([]int64, len(members)), make([]int64, len(members))
	for t, topic := range p.Topics() {
		topicCount := int64(len(p.sets.topics.At(int32(t))))
		for _, member := range plan.TargetAssignment()[topic.Start:topic.End] {
			solverLoads[member] += topicCount
		}
		shares, _ := newCapacityHistogram(p.Group, topic).divideUnits(topic.Len())
		for _, member := range p.Subscribers(nil).At(topic.SubscriberSet) {
			evenLoads[member] += topicCount * int64(shares[members[member].Capacity].maxUnitCount())
		}
	}
	computePeak := func(loads []int64) (peak float64) {
		for m, load := range loads {
			peak = max(peak, float64(load)/float64(members[m].Capacity))
		}
		return peak
	}
	return computePeak(solverLoads) > computePeak(evenLoads)
}

// assignSetsEvenly is a Solver that gives each subscriber of a set its share by capacity,
// rounded down or up. Units stay with their previous owners within that quota. The others
// go to the least loaded members with quota, rack-local ones first.
func (p *planner) assignSetsEvenly(plan *model.Plan, goals Goals) error {
	g, owners := plan.Group(), plan.ResetTarget()
	table, loads := quotaTable{quotas: make([]quota, len(g.Members()))}, make([]int, len(g.Members()))
	locality := computeCompleteLocality(g, goals.Racks)
	for t, topic := range g.Topics() {
		subscribers := slices.Clone(g.Subscribers(nil).At(topic.SubscriberSet))
		shares, remainder := newCapacityHistogram(g, topic).divideUnits(topic.Len())
		table.remainder = remainder
		for _, member := range subscribers {
			table.quotas[member] = shares[g.Members()[member].Capacity]
		}
		tryAssign := func(unit, member int32) {
			if owners[unit] == model.NoOwner && table.tryConsumeQuota(member) {
				owners[unit] = model.MemberIndex(member)
				loads[member] += len(p.sets.topics.At(int32(t)))
			}
		}
		slices.SortStableFunc(subscribers, func(a, b int32) int { return cmp.Compare(loads[a], loads[b]) })
		for unit := topic.Start; unit < topic.End; unit++ {
			if previous := g.PreviousOwners()[unit]; previous != model.NoOwner {
				tryAssign(unit, int32(previous))
			}
		}
		if locality != nil {
			cursors := slices.Repeat([]int32{topic.Start}, locality.RackCount)
			for _, member := range subscribers {
				rack := locality.MemberRack[member]
				for unit := &cursors[rack]; *unit < topic.End && table.hasQuota(member); *unit++ {
					if !locality.IsCrossRack(locality.RackSetIndex(*unit), rack) {
						tryAssign(*unit, member)
					}
				}
			}
		}
		unit := topic.Start
		for _, member := range subscribers {
			for ; unit < topic.End && table.hasQuota(member); unit++ {
				tryAssign(unit, member)
			}
		}
	}
	return nil
}
