package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// A partition that changes owner is withheld for one round. A second round without the
// first round's target sees it as unowned, and may assign it elsewhere. If the result is
// out of range, further partitions move and a third round follows. The first round therefore
// simulates the second, and adjusts its target. Most plans need one simulation.
//
// No adjustment is certain to succeed, since the second round has to solve a bin packing
// problem. A group leader does not depend on it, because it replays the first round's target.
const (
	maxFixedPointIterations = 3
	maxRelaxedIterations    = 8
	// A stage repeats its simulation only while the work used is below
	// minSimulationLimit, or simulationWorkRatio times the work before the first one.
	minSimulationLimit, simulationWorkRatio = 4_000_000, 3
)

// ExtraRoundWarning is the warning of a plan whose simulated second round revoked a partition
// or did not finish. It does not concern a caller that replays the first round's target.
const ExtraRoundWarning = "the rebalance may take more than two rounds, unless the second round reuses this plan as a group leader does"

// stabilizeSecondRound adjusts the assignment so that the rebalance takes two rounds. If that
// fails, it keeps the most even assignment found and adds a warning to plan. thresholdExceeded is true if a
// bin was outside triggerRange, so that the goal is targetRange.
func (s *solver) stabilizeSecondRound(plan *model.Plan, thresholdExceeded bool) {
	if !thresholdExceeded && s.computeRoundAssignment() == nil {
		return
	}
	var fallback fallbackTarget
	fallback.update(s)
	if s.findTwoRoundTarget(thresholdExceeded, &fallback) && !s.work.isExhausted() {
		return
	}
	if copy(s.owners, fallback.owners); s.computeRoundAssignment() != nil {
		plan.AddWarning(ExtraRoundWarning)
	} else {
		s.work.reportExhaustion(plan)
	}
}

// fallbackTarget is the first assignment with the lowest peak penalties so far.
type fallbackTarget struct {
	owners                     []model.MemberIndex
	hostPenalty, memberPenalty float64
}

// update stores the solver's assignment if it is better for the worst host, or else for the worst member.
func (f *fallbackTarget) update(s *solver) {
	_, hostPenalty := s.priorityBins().findWorstOutlier(s.tolerance)
	_, memberPenalty := s.memberBins.findWorstOutlier(s.tolerance)
	if f.owners == nil || hostPenalty < f.hostPenalty || hostPenalty == f.hostPenalty && memberPenalty < f.memberPenalty {
		*f = fallbackTarget{append(f.owners[:0], s.owners...), hostPenalty, memberPenalty}
	}
}

// findTwoRoundTarget replaces the assignment by one whose second round revokes nothing, and
// reports whether it succeeded.
func (s *solver) findTwoRoundTarget(thresholdExceeded bool, fallback *fallbackTarget) bool {
	repeatLimit := max(minSimulationLimit, simulationWorkRatio*s.work.used)
	canSimulate := func(iteration int) bool {
		// A simulation that starts in the last third of the budget would rarely finish.
		return s.work.used <= s.work.limit/3*2 && (iteration == 0 || s.work.used <= repeatLimit)
	}
	// Adopt the second round's result until it is a fixed point.
	for i := 0; i < maxFixedPointIterations && canSimulate(i); i++ {
		firstRound := s.computeRoundAssignment()
		if firstRound == nil {
			break
		}
		s.buildInitialAssignment(firstRound)
		if s.baseline = s.group.PreviousOwners(); s.runImprovementPass(thresholdExceeded) {
			thresholdExceeded = true
			fallback.update(s)
		} else if slices.Equal(s.computeRoundAssignment(), firstRound) {
			return true
		}
	}
	// Accept any target whose second round revokes nothing, even if that round's result differs.
	for i := 0; i < maxRelaxedIterations && canSimulate(i); i++ {
		if s.baseline = s.group.PreviousOwners(); thresholdExceeded {
			s.improveUntilStable()
			fallback.update(s)
		}
		firstRound, target := s.computeRoundAssignment(), slices.Clone(s.owners)
		if firstRound == nil || s.isSecondRoundFinal(firstRound, thresholdExceeded) {
			copy(s.owners, target)
			return true
		}
		thresholdExceeded = true
	}
	return false
}

// computeRoundAssignment returns the first round's assignment, or nil if it withholds nothing.
func (s *solver) computeRoundAssignment() (firstRound []model.MemberIndex) {
	for p, previous := range s.group.PreviousOwners() {
		if s.owners[p] != previous && s.group.IsOwned(int32(p)) {
			if firstRound == nil {
				firstRound = slices.Clone(s.owners)
			}
			firstRound[p] = model.NoOwner
		}
	}
	return firstRound
}

// isSecondRoundFinal simulates the second round as [assignByWeight] runs it. It reports whether
// that round revokes nothing and, if requireTargetRange is true, leaves no trigger step for that range.
func (s *solver) isSecondRoundFinal(firstRound []model.MemberIndex, requireTargetRange bool) bool {
	s.buildInitialAssignment(firstRound)
	if !s.runImprovementPass(false) {
		return !requireTargetRange || !s.runImprovementPass(true)
	}
	if !s.retainsOwners(firstRound) {
		return false
	}
	s.improveUntilStable()
	return s.retainsOwners(firstRound)
}

// retainsOwners reports whether every partition assigned in firstRound still has that owner.
func (s *solver) retainsOwners(firstRound []model.MemberIndex) bool {
	return slices.EqualFunc(firstRound, s.owners, func(before, after model.MemberIndex) bool { return before == model.NoOwner || before == after })
}
