package copartition

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/fleetquota"
	"github.com/kassign/kassign/internal/assign/model"
)

// Goals are the settings of a Solver that depend on whether its group is merged.
type Goals struct {
	Racks model.RackMode
	Fleet fleetquota.Rule
	// Tolerance is positive if the solver balances weights, where the group has them.
	Tolerance float64
}

// Solver fills in a plan, treating all partitions as independent.
type Solver func(plan *model.Plan, goals Goals) error

// Assign fills in plan with solver, and keeps whole the units of ownSets and of the
// group's Request.
//
// A solver accepts one previous owner for each partition, but a split unit has several
// candidates. Assign selects one, and presents it to the solver as the previous owner.
func Assign(plan *model.Plan, ownSets [][]string, goals Goals, solver Solver) error {
	if !activateSets(plan, ownSets) || !getSets(plan.Group()).hasUnits() {
		return solver(plan, goals)
	}
	p := planner{mergedGroup: mergeGroup(plan.Group()), solver: solver, goals: goals}
	if p.mergeRacks(goals.Racks); goals.Racks != model.IgnoreRacks {
		p.goals.Racks = model.AnyReplica
	}
	if goals.Fleet != nil {
		p.goals.Fleet = unitQuotaRule{goals.Fleet, p.source, p.PartitionCount()}
	}
	weights := p.Weights()
	balancesTraffic := goals.Tolerance > 0 && (p.IsUnmeasured() && p.HasClaims() || slices.ContainsFunc(weights, func(w float64) bool { return w != weights[0] }))
	if !balancesTraffic && p.isLessEvenThanRange() {
		p.solver = p.assignSetsEvenly
	}
	var best *model.Plan
	switch {
	case len(p.splitUnits) == 0:
		best = p.runSolver(p.Group)
	case balancesTraffic:
		best = p.assignSplitUnitsByTraffic()
	default:
		best = p.assignSplitUnitsByCount()
	}
	p.expandOwners(plan.ResetTarget(), best.TargetAssignment())
	for _, warning := range best.Warnings() {
		plan.AddWarning(warning)
	}
	return p.err
}

type planner struct {
	*mergedGroup
	solver Solver
	goals  Goals
	// err is the solver's first error. Later plans are empty.
	err error
}

func (p *planner) runSolver(group *model.Group) *model.Plan {
	plan := model.NewPlan(group, p.goals.Racks)
	if p.err == nil {
		p.err = p.solver(plan, p.goals)
	}
	return plan
}

// assignSplitUnitsByCount assigns split units to candidates as far as that worsens no goal
// and moves no whole unit. The first matching is optimal if the members are identical and
// there is one set. Otherwise it is a heuristic, which further solver runs may improve.
func (p *planner) assignSplitUnitsByCount() *model.Plan {
	matcher := newCandidateMatcher(p.mergedGroup, p.goals.Racks)
	best := p.runSolver(p.WithPreviousOwners(matcher.matchWithinFairShares()))
	moveCount := p.countWholeUnitMoves(best)
	if moveCount > 0 {
		// The solver may have moved a whole unit in order to retain a split one.
		if unbiased := p.runSolver(p.Group); p.countWholeUnitMoves(unbiased) < moveCount {
			best, moveCount = unbiased, p.countWholeUnitMoves(unbiased)
		}
	}
	retainedCount := p.countRetainedSplitUnits(best)
	if retainedCount == len(p.splitUnits) || p.err != nil {
		return best
	}
	tryPreviousOwners := func(owners []model.MemberIndex) {
		if next := p.runSolver(p.WithPreviousOwners(owners)); p.countWholeUnitMoves(next) <= moveCount && p.countRetainedSplitUnits(next) > retainedCount {
			best, retainedCount = next, p.countRetainedSplitUnits(next)
		}
	}
	// The plan gives each member's feasible number of units.
	if owners, matchCount := matcher.matchWithinPlannedCounts(best.TargetAssignment()); matchCount > retainedCount {
		tryPreviousOwners(owners)
	}
	// Other counts may be equally balanced, which only the solver can determine.
	const candidateRankCount = 2
	for rank := range candidateRankCount {
		if owners := p.selectCandidatesByRank(best.TargetAssignment(), rank); owners != nil {
			tryPreviousOwners(owners)
		}
	}
	return best
}

// selectCandidatesByRank returns previous owners in which a split unit has its target, if
// that is a candidate, or else its candidate at index rank. It returns nil if no unit
// takes the second case.
func (p *planner) selectCandidatesByRank(target []model.MemberIndex, rank int) []model.MemberIndex {
	owners, isChanged := slices.Clone(p.PreviousOwners()), false
	for i, split := range p.splitUnits {
		switch candidates := p.candidates.At(int32(i)); {
		case slices.Contains(candidates, int32(target[split.unit])):
			owners[split.unit] = target[split.unit]
		case rank < len(candidates):
			owners[split.unit], isChanged = model.MemberIndex(candidates[rank]), true
		}
	}
	if !isChanged {
		return nil
	}
	return owners
}

// assignSplitUnitsByTraffic assigns split units to candidates as far as the tolerance
// allows. They are withheld, so a second round under a new leader finds them unowned, and
// must be able to assign them without moving any other unit.
func (p *planner) assignSplitUnitsByTraffic() *model.Plan {
	matcher := newCandidateMatcher(p.mergedGroup, p.goals.Racks)
	matcher.excludeCrossRackOwners()
	first := p.runSolver(p.WithPreviousOwners(matcher.matchWithinFairShares()))
	if !slices.ContainsFunc(p.splitUnits, func(split splitUnit) bool { return p.IsOwned(split.unit) }) {
		return first
	}
	if p.countWholeUnitMoves(first) == 0 {
		roundAssignment := p.computeRoundAssignment(first)
		if model.CountMoves(roundAssignment, p.runSolver(p.ApplyAssignment(roundAssignment)).TargetAssignment()) == 0 {
			return first
		}
	}
	// A plan that ignores the candidates needs no third round, whatever the targets of its
	// split units, provided that the other units keep theirs.
	unbiased := p.runSolver(p.Group)
	fixed := slices.Clone(unbiased.TargetAssignment())
	matched, _ := matcher.matchWithinPlannedCounts(unbiased.TargetAssignment())
	for _, split := range p.splitUnits {
		if p.IsOwned(split.unit) {
			fixed[split.unit] = model.NoOwner
		}
	}
	const maxAttempts = 4
	for range maxAttempts {
		owners := slices.Clone(fixed)
		for unit, owner := range fixed {
			if owner == model.NoOwner {
				owners[unit] = matched[unit]
			}
		}
		target := p.runSolver(p.ApplyAssignment(owners)).TargetAssignment()
		if model.CountMoves(fixed, target) == 0 {
			copy(unbiased.TargetAssignment(), target)
			break
		}
		p.removeConflictingMatches(matched, fixed, target)
	}
	return unbiased
}

// removeConflictingMatches removes from matched the candidates that target overrides, and
// those that are the source or destination of a move from fixed to target.
func (p *planner) removeConflictingMatches(matched, fixed, target []model.MemberIndex) {
	hasMove := make([]bool, len(p.Members()))
	for unit, owner := range fixed {
		if owner != model.NoOwner && owner != target[unit] {
			hasMove[owner], hasMove[target[unit]] = true, true
		}
	}
	for _, split := range p.splitUnits {
		if candidate := matched[split.unit]; candidate != model.NoOwner && (hasMove[candidate] || candidate != target[split.unit]) {
			matched[split.unit] = model.NoOwner
		}
	}
}

// computeRoundAssignment returns each unit's owner after the first round of plan.
func (p *planner) computeRoundAssignment(plan *model.Plan) []model.MemberIndex {
	owners, unrevoked := slices.Clone(plan.TargetAssignment()), plan.Group().PreviousOwners()
	for unit := range p.OwnedPartitions().All() {
		if p.PreviousOwners()[unit] != owners[unit] || unrevoked[unit] == model.NoOwner {
			owners[unit] = model.NoOwner
		}
	}
	return owners
}

func (p *planner) countWholeUnitMoves(plan *model.Plan) int {
	return model.CountMoves(p.PreviousOwners(), plan.TargetAssignment())
}

// countRetainedSplitUnits counts the split units whose target is one of their candidates.
func (p *planner) countRetainedSplitUnits(plan *model.Plan) (count int) {
	for i, split := range p.splitUnits {
		if slices.Contains(p.candidates.At(int32(i)), int32(plan.TargetAssignment()[split.unit])) {
			count++
		}
	}
	return count
}
