package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// assignWithoutMeasurement handles a failed traffic measurement. It keeps the previous owners,
// assigns unowned partitions, and moves partitions only to members that owned none. It uses
// the last known weights, or else counts.
func assignWithoutMeasurement(plan *model.Plan, goals Goals) {
	g, owners := plan.Group(), plan.ResetTarget()
	traffic := g.Weights()
	byCount := allEqual(traffic)
	if byCount {
		traffic = slices.Repeat([]float64{1}, len(owners))
	}
	members := newMemberBins(g, traffic, g.PreviousOwners())
	s := newSolver(g, goals, owners, members, nil)
	// A new member's share is the mean of its connected component.
	components := members.findComponents(g)
	for m, member := range g.Members() {
		if mean := components[member.Subscription].meanRatio(); mean > s.maxNegligibleWeight {
			members.setCapacity(int32(m), members.capacity[m]*mean)
		}
	}
	members.hasEqualCapacities = allEqual(members.capacity)

	s.isNewMember = slices.Repeat([]bool{true}, len(s.members))
	for _, m := range g.PreviousOwners() {
		if m != model.NoOwner {
			s.isNewMember[m] = false
		}
	}
	s.resetAssignment(g.PreviousOwners())
	if byCount || slices.Contains(s.isNewMember, true) {
		// Other members count as fully loaded: new members have priority, and a
		// member with a low count may own the heaviest partitions.
		for m, isNew := range s.isNewMember {
			if !isNew {
				members.load[m] = fastMax(members.load[m], members.capacity[m])
			}
		}
	}
	s.assignLongestFirst(s.movable)
	members.recomputeLoads(s.owners)
	s.loadNewMembers()
	s.work.reportExhaustion(plan)
}

// loadNewMembers brings each new member with a ratio below 0.5 into the target range. One
// with a higher ratio has replaced a departed member, or is in a second round.
func (s *solver) loadNewMembers() {
	members := s.memberBins
	var underloaded []int32
	for m, isNew := range s.isNewMember {
		if isNew && members.ratio(int32(m)) < 0.5 {
			underloaded = append(underloaded, int32(m))
		}
	}
	for len(underloaded) > 0 {
		s.makeAllMovable()
		underloaded = slices.DeleteFunc(underloaded, func(m int32) bool {
			return members.ratio(m) >= members.targetRange.lower || !s.applyBestStep(members, m, s.searchImprovement, 0)
		})
	}
}
