package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// reduceAssignmentCost moves cross-rack partitions to a local rack and, if undoMoves is
// true, returns partitions to their baseline owner, wherever no penalty increases.
func (s *solver) reduceAssignmentCost(undoMoves bool) {
	if !undoMoves && s.locality == nil {
		return
	}
	s.work.charge(len(s.movable))
	s.costlyBuffer = s.costlyBuffer[:0]
	for _, p := range s.movable {
		if s.computePartitionCost(p, s.owners[p]) > 0 {
			s.costlyBuffer = append(s.costlyBuffer, p)
		}
	}
	s.sampler = 0
	for moveCount := -1; s.isPassProductive(moveCount); {
		moveCount = s.moveCount
		for _, p := range s.costlyBuffer {
			if s.work.charge(1); s.work.isExhausted() {
				return
			}
			owner, previous := s.owners[p], s.baseline[p]
			isUndone := undoMoves && previous != owner && previous != model.NoOwner && s.tryCheaperOwner(p, previous)
			if !isUndone && s.isCrossRack(owner, p) {
				s.moveToLocalRack(p)
			}
		}
	}
}

// isPassProductive reports whether enough partitions have moved since moveCount to justify another
// pass. A large group stops at diminishing returns, which bounds the passes per partition.
func (s *solver) isPassProductive(moveCount int) bool {
	const minMovedFraction = 1.0 / 16
	if moveCount < 0 || len(s.members) <= maxCandidateCount {
		return s.moveCount > moveCount
	}
	return float64(s.moveCount-moveCount) > minMovedFraction*float64(len(s.costlyBuffer))
}

// moveToLocalRack moves p to a rack-local subscriber, if it finds one. A small group tries all members,
// by ascending ratio. A large group samples the members of p's racks, or p's subscribers if those are fewer.
func (s *solver) moveToLocalRack(p int32) {
	const maxSampleCount, maxAttemptCount = 64, 16
	isCandidate := func(m int32) bool {
		s.work.charge(1)
		return !s.isCrossRack(model.MemberIndex(m), p) && s.isSubscribed(model.MemberIndex(m), p)
	}
	if len(s.members) <= maxCandidateCount {
		s.ensureLoadOrder(s.memberBins)
		for _, key := range s.memberBins.byLoad {
			if isCandidate(key.index()) && s.tryCheaperOwner(p, model.MemberIndex(key.index())) {
				return
			}
		}
		return
	}
	racks, subscribers := s.listLocalRackMembers(p), s.group.Subscribers(nil).At(s.subscriberSet(p))
	for _, candidates := range racks {
		remaining := max(maxAttemptCount/len(racks), 1)
		if len(subscribers) < len(candidates) {
			candidates = subscribers
		}
		for m := range s.sampler.sample(candidates, maxSampleCount) {
			if !isCandidate(m) {
				continue
			}
			if s.tryCheaperOwner(p, model.MemberIndex(m)) {
				return
			}
			if remaining--; remaining == 0 {
				break
			}
		}
	}
}

// listLocalRackMembers returns the members of each rack that is local to p, and those without a rack.
// The lists are sorted by first member, because rack indexes depend on the order of the input.
// The result is valid until the next call.
func (s *solver) listLocalRackMembers(p int32) [][]int32 {
	if s.rackMembers.Len() == 0 {
		s.rackMembers = model.GroupBy(s.locality.RackCount, len(s.members), func(m int32) int32 { return s.locality.MemberRack[m] })
	}
	lists := s.rackBuffer[:0]
	lists = append(lists, s.rackMembers.At(model.NoRack))
	for _, rack := range s.locality.RackSets.At(s.locality.RackSetIndex(p)) {
		lists = append(lists, s.rackMembers.At(rack))
	}
	s.rackBuffer = slices.DeleteFunc(lists, func(members []int32) bool { return len(members) == 0 })
	slices.SortFunc(s.rackBuffer, slices.Compare)
	return s.rackBuffer
}

// tryCheaperOwner moves p to m, alone or in a swap with a partition of similar weight,
// if that reduces the cost. It reports whether p moved.
func (s *solver) tryCheaperOwner(p int32, m model.MemberIndex) bool {
	if s.tryCostReducingStep(p, noPartition, m) {
		return true
	}
	s.ensurePartitionLists(s.memberBins)
	keys := s.memberBins.partitions[m].findNearestKeys(s.memberBins.weights[p], maxMoveCount)
	return slices.ContainsFunc(keys, func(key partitionKey) bool { return s.tryCostReducingStep(p, key.partition(), m) })
}

func (s *solver) tryCostReducingStep(p, swapped int32, m model.MemberIndex) bool {
	st := step{partition: p, swapped: swapped, destination: m, swapDestination: s.owners[p]}
	s.work.charge(5)
	// A swap must save a quarter of p's cost, or long chains of swaps would only relocate it.
	minSaving := minGain
	if swapped != noPartition {
		minSaving += s.computePartitionCost(p, s.owners[p]) / 4
	}
	if s.computeStepCost(&st) > -minSaving || s.computeStepGain(s.memberBins, &st) < -penaltyEpsilon || s.increasesHostPenalty(&st) {
		return false
	}
	if _, ok := s.newStep(s.memberBins, p, swapped, int32(m)); !ok {
		return false
	}
	if swapped != noPartition && s.computePartitionCost(swapped, m) == 0 {
		s.costlyBuffer = append(s.costlyBuffer, swapped)
	}
	s.applyStep(&st)
	return true
}
