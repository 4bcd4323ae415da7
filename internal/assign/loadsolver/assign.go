package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/countsolver"
	"github.com/kassign/kassign/internal/assign/model"
)

// Goals holds the solver's parameters.
type Goals struct {
	// Tolerance is the fraction by which a load may exceed its fair share.
	Tolerance float64
	Racks     model.RackMode
}

// Assign computes the plan's target assignment.
func Assign(plan *model.Plan, goals Goals) error {
	g := plan.Group()
	switch {
	case g.IsUnmeasured() && g.HasClaims():
		assignWithoutMeasurement(plan, goals)
	case allEqual(g.Weights()):
		return countsolver.Assign(plan, countsolver.Goals{Spread: true, Racks: goals.Racks})
	default:
		assignByWeight(plan, goals)
	}
	return nil
}

// assignByWeight runs the algorithm of the package comment, and returns the work that it used.
func assignByWeight(plan *model.Plan, goals Goals) workBudget {
	g := plan.Group()
	members := newMemberBins(g, g.Weights(), nil)
	s := newSolver(g, goals, plan.ResetTarget(), members, newHostBins(g, members, nil))
	s.maxLoad = newMaxLoadConstraint(g, members)
	s.buildInitialAssignment(g.PreviousOwners())
	thresholdExceeded := !s.isUnchangedAndInRange() && s.runImprovementPass(false)
	if !s.work.reportExhaustion(plan) {
		s.stabilizeSecondRound(plan, thresholdExceeded)
	}
	return s.work
}

// isUnchangedAndInRange reports whether no owner has changed and the group is in the
// trigger range when oversized partitions are matched to capacities by current owner.
// The search ignores that matching: weights that depend on the owners would not converge.
func (s *solver) isUnchangedAndInRange() bool {
	dependsOnOwners := func(b *binSet) bool { return len(b.oversized) > 1 && !b.hasEqualCapacities }
	if s.maxLoad != nil || !slices.ContainsFunc(s.binSets, dependsOnOwners) || !slices.Equal(s.owners, s.group.PreviousOwners()) {
		return false
	}
	inRange, _ := ComputeBalance(s.group, s.owners).IsInTriggerRange(s.tolerance)
	return inRange
}
