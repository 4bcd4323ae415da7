package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// solver holds the assignment under improvement and its loads.
type solver struct {
	group *model.Group
	eligibility
	work workBudget
	// tolerance is the minImprovement of a trigger step, and searchImprovement that of later steps.
	tolerance, searchImprovement float64
	// minGainPerTraffic is the improvement that a step must bring per unit of traffic that it moves.
	minGainPerTraffic float64
	// hostBins is nil unless there are several hosts and one has several members.
	memberBins, hostBins *binSet
	// binSets lists those two in the order in which they are balanced.
	binSets []*binSet
	maxLoad *maxLoadConstraint
	counts  *countBalancer // built on demand

	negligibleSets                  []negligibleSet
	meanWeight, maxNegligibleWeight float64
	// isNewMember marks the members that owned nothing. It is nil unless moves are restricted to them.
	isNewMember []bool

	owners []model.MemberIndex
	// baseline is the assignment from which moves are counted.
	baseline []model.MemberIndex
	// movable lists the partitions that steps may move. allMovable is true if it
	// has every partition that is not negligible.
	movable    []int32
	allMovable bool
	// hadUnowned is true if the initial assignment included an unowned partition that is not negligible.
	hadUnowned bool
	// pinned is the first partition of the current ejection chain, or noPartition. No step may move it.
	pinned int32
	// chainRatioLimit is the ratio that no destination in the current ejection chain may exceed.
	chainRatioLimit float64
	// moveCount counts the owner changes made by steps, and serves as a logical clock.
	moveCount int

	outlierBuffer   []loadKey
	costlyBuffer    []int32
	candidateBuffer []loadKey
	rackBuffer      [][]int32
	// rackMembers lists the members of each rack. It is built on demand.
	rackMembers model.CSRLists
	// sampler restarts with each pass that uses it, so that a simulated round samples as the real one does.
	sampler sampler
}

// newSolver returns a solver that writes to owners. hosts may be nil.
func newSolver(g *model.Group, goals Goals, owners []model.MemberIndex, members, hosts *binSet) *solver {
	s := &solver{
		group: g, work: newWorkBudget(g), eligibility: newEligibility(g, goals.Racks), owners: owners, memberBins: members, hostBins: hosts,
		tolerance: goals.Tolerance, searchImprovement: goals.Tolerance / 8, minGainPerTraffic: goals.Tolerance / 3, pinned: noPartition,
	}
	switch {
	case hosts == nil || hosts.binCount() == 1:
		s.hostBins, s.binSets = nil, []*binSet{members}
	case hosts.hasUniformSubscriptions(g):
		// Balanced members imply balanced hosts, so most groups need no host step.
		s.binSets = []*binSet{members, hosts}
	default:
		s.binSets = []*binSet{hosts, members}
	}
	for _, b := range s.binSets {
		b.triggerRange, b.targetRange = b.computeRange(s.tolerance), b.computeRange(s.tolerance/2)
	}
	s.findNegligiblePartitions()
	if s.binSets[0] != members {
		members.relaxUnreachableRange(g, s.tolerance)
	}
	return s
}

// priorityBins returns the bin set whose penalty has priority.
func (s *solver) priorityBins() *binSet {
	if s.hostBins != nil {
		return s.hostBins
	}
	return s.memberBins
}

// resetAssignment restarts from baseline and assigns the negligible partitions. The
// partitions that still have no owner become the movable ones.
func (s *solver) resetAssignment(baseline []model.MemberIndex) {
	copy(s.owners, baseline)
	s.work.charge(len(baseline))
	s.baseline, s.allMovable, s.movable = baseline, false, s.movable[:0]
	for _, b := range s.binSets {
		b.recomputeLoads(baseline)
	}
	s.balanceNegligiblePartitions(maxNegligibleRatio)
	for p, m := range s.owners {
		if m == model.NoOwner {
			if s.movable == nil {
				s.movable = make([]int32, 0, len(s.owners))
			}
			s.movable = append(s.movable, int32(p))
		}
	}
}

// buildInitialAssignment assigns the partitions that baseline leaves unowned, and moves no other.
func (s *solver) buildInitialAssignment(baseline []model.MemberIndex) {
	s.resetAssignment(baseline)
	s.assignLongestFirst(s.movable)
	s.countFullSharePartitions()
	s.hadUnowned, s.allMovable = len(s.movable) > 0, len(s.movable) == len(s.owners)
	if s.hadUnowned {
		s.runLocalSearch()
		s.optimizeWithinRange(false)
	}
}

// runImprovementPass runs the local search if a constraint or a trigger step calls for
// it, and reports whether it did. With thresholdExceeded, the target range is the trigger.
func (s *solver) runImprovementPass(thresholdExceeded bool) bool {
	if !s.enforceMaxLoad() && !s.applyTriggerStep(thresholdExceeded) {
		return false
	}
	s.tightenNegligibleLimits()
	s.runLocalSearch()
	s.optimizeWithinRange(true)
	return true
}

// optimizeWithinRange pursues the secondary goals without increasing any penalty. By priority,
// they are rack locality, even counts and, if undoMoves is true, few moves.
func (s *solver) optimizeWithinRange(undoMoves bool) {
	s.reduceAssignmentCost(undoMoves)
	if s.balanceCounts() {
		s.reduceAssignmentCost(false)
	}
}

// improveUntilStable repeats passes until no bin outside the target range has a trigger step.
func (s *solver) improveUntilStable() {
	for improved := true; improved; {
		improved = !s.work.isExhausted() && s.runImprovementPass(true)
	}
}

// makeAllMovable lets steps move every partition that is not negligible.
func (s *solver) makeAllMovable() {
	if s.allMovable {
		return
	}
	s.movable, s.allMovable = slices.Grow(s.movable[:0], len(s.owners)), true
	for p := range int32(len(s.owners)) {
		if !s.isNegligible(p) {
			s.movable = append(s.movable, p)
		}
	}
	for _, b := range s.binSets {
		b.listsValid = false
	}
}

// ensurePartitionLists and ensureLoadOrder build b's indexes on demand. Most groups are
// in range and need neither.
func (s *solver) ensurePartitionLists(b *binSet) {
	if !b.listsValid {
		s.work.charge(4 * len(s.movable))
		b.buildPartitionLists(s.owners, s.movable)
		if b == s.hostBins {
			s.buildSubscribedSets(b)
		}
	}
}

func (s *solver) ensureLoadOrder(b *binSet) {
	if !b.orderValid {
		s.work.charge(8 * len(b.load))
		b.buildLoadOrder()
	}
}

// setInitialOwner assigns the unowned partition p to m. It updates no index.
func (s *solver) setInitialOwner(p int32, m model.MemberIndex) {
	s.owners[p] = m
	for _, b := range s.binSets {
		b.load[b.memberBin[m]] += b.weights[p]
	}
}

// clearInitialOwner is the inverse of setInitialOwner.
func (s *solver) clearInitialOwner(p int32) {
	for _, b := range s.binSets {
		b.load[b.memberBin[s.owners[p]]] -= b.weights[p]
	}
	s.owners[p] = model.NoOwner
}

// movePartition reassigns the movable partition p and updates every index.
func (s *solver) movePartition(p int32, destination model.MemberIndex) {
	source := s.owners[p]
	s.owners[p] = destination
	s.moveCount++
	for _, b := range s.binSets {
		s.work.charge(16 + b.recordMove(p, b.memberBin[source], b.memberBin[destination], s.moveCount)/copiesPerWorkUnit)
	}
	if s.maxLoad != nil && s.isFullShare(p) {
		s.maxLoad.fullShareCounts[source]--
		s.maxLoad.fullShareCounts[destination]++
	}
}
