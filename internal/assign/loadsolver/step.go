package loadsolver

import "github.com/kassign/kassign/internal/assign/model"

const noPartition = -1

// step moves partition to destination. Unless swapped is noPartition, it also moves
// swapped to swapDestination, a member of the source bin.
type step struct {
	partition, swapped           int32
	destination, swapDestination model.MemberIndex
	// gainPerCost is the penalty reduction per unit of cost. It is 0 for no step.
	gainPerCost float64
}

const (
	moveCost = 1
	// crossRackCost is for a partition of the mean weight. It exceeds the cost of a swap.
	crossRackCost = 3

	// penaltyEpsilon is the largest penalty increase that counts as a rounding error.
	penaltyEpsilon = 1e-12
	// minGain is the smallest penalty reduction that counts. It exceeds many rounding errors.
	minGain = 1e-9
)

// computePartitionCost returns the cost of assigning p to m.
func (s *solver) computePartitionCost(p int32, m model.MemberIndex) (cost float64) {
	if previous := s.baseline[p]; previous != m && previous != model.NoOwner {
		cost = moveCost
	}
	if s.isCrossRack(m, p) {
		cost += crossRackCost * s.memberBins.weights[p] / s.meanWeight
	}
	return cost
}

// computeStepCost returns the change in the assignment's cost, which may be negative.
func (s *solver) computeStepCost(st *step) float64 {
	cost := s.computePartitionCost(st.partition, st.destination) - s.computePartitionCost(st.partition, s.owners[st.partition])
	if st.swapped != noPartition {
		cost += s.computePartitionCost(st.swapped, st.swapDestination) - s.computePartitionCost(st.swapped, s.owners[st.swapped])
	}
	return cost
}

// newStep returns the step that moves p to the bin destination and swapped the other way.
// ok is false if a subscription or maxLoad forbids it.
func (s *solver) newStep(b *binSet, p, swapped, destination int32) (st step, ok bool) {
	s.work.charge(3)
	st = step{partition: p, swapped: swapped}
	if st.destination, ok = s.selectMember(b, destination, p, swapped); ok && swapped != noPartition {
		st.swapDestination, ok = s.selectMember(b, b.memberBin[s.owners[p]], swapped, p)
	}
	return st, ok
}

// selectMember returns the eligible member of bin with the lowest ratio after it receives
// incoming and outgoing leaves the bin.
func (s *solver) selectMember(b *binSet, bin, incoming, outgoing int32) (best model.MemberIndex, ok bool) {
	if m := model.MemberIndex(bin); b == s.memberBins {
		return m, s.isSubscribed(m, incoming) && s.satisfiesMaxLoad(m, incoming, outgoing)
	}
	var minRatio float64
	s.work.charge(len(b.binMembers.At(bin)) / 2)
	for _, member := range b.binMembers.At(bin) {
		if m := model.MemberIndex(member); s.isSubscribed(m, incoming) {
			ratio := s.computeLoadAfterSwap(m, incoming, outgoing) / s.memberBins.capacity[m]
			if (!ok || ratio < minRatio) && s.satisfiesMaxLoad(m, incoming, outgoing) {
				best, minRatio, ok = m, ratio, true
			}
		}
	}
	return best, ok
}

// computeLoadAfterSwap returns m's load with incoming and, if m owns it, without outgoing.
func (s *solver) computeLoadAfterSwap(m model.MemberIndex, incoming, outgoing int32) float64 {
	load := s.memberBins.load[m] + s.memberBins.weights[incoming]
	if outgoing != noPartition && s.owners[outgoing] == m {
		load -= s.memberBins.weights[outgoing]
	}
	return load
}

// computeStepGain returns the reduction of b's penalty by st.
func (s *solver) computeStepGain(b *binSet, st *step) float64 {
	transfer := b.weights[st.partition]
	if st.swapped != noPartition {
		transfer -= b.weights[st.swapped]
	}
	return b.computeGain(b.memberBin[s.owners[st.partition]], b.memberBin[st.destination], transfer)
}

func (s *solver) increasesHostPenalty(st *step) bool {
	return s.hostBins != nil && s.computeStepGain(s.hostBins, st) < -penaltyEpsilon
}

func (s *solver) applyStep(st *step) {
	s.movePartition(st.partition, st.destination)
	if st.swapped != noPartition {
		s.movePartition(st.swapped, st.swapDestination)
	}
}
