package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// maxLoadConstraint enforces load <= fair share + tolerance + maximum weight, for equal
// subscriptions and capacities. Weights are capped at one fair share, so it has two
// parts: a load limit, and at most one full-share partition per member.
type maxLoadConstraint struct {
	limit               float64
	fullSharePartitions []int32
	fullShareCounts     []int32 // by member
}

// newMaxLoadConstraint returns nil for a group in which the bound may be infeasible.
func newMaxLoadConstraint(g *model.Group, members *binSet) *maxLoadConstraint {
	if g.Subscriptions().Len() > 1 || !members.hasEqualCapacities {
		return nil
	}
	share, maxWeight, count := members.capacity[0], findMax(members.weights), members.binCount()
	buffer := make([]int32, 2*count)
	c := &maxLoadConstraint{limit: members.triggerRange.upper*share + maxWeight, fullShareCounts: buffer[:count], fullSharePartitions: buffer[count:count]}
	for p := 0; maxWeight >= share && p < len(members.weights); p++ {
		if members.weights[p] >= share {
			c.fullSharePartitions = append(c.fullSharePartitions, int32(p))
		}
	}
	return c
}

func (s *solver) isFullShare(p int32) bool {
	return s.memberBins.weights[p] >= s.memberBins.capacity[0]
}

// satisfiesMaxLoad reports whether m may receive incoming while outgoing, which may be
// noPartition, leaves its bin.
func (s *solver) satisfiesMaxLoad(m model.MemberIndex, incoming, outgoing int32) bool {
	if s.maxLoad == nil {
		return true
	}
	fullShareCount := s.maxLoad.fullShareCounts[m]
	if s.isFullShare(incoming) {
		fullShareCount++
	}
	if outgoing != noPartition && s.owners[outgoing] == m && s.isFullShare(outgoing) {
		fullShareCount--
	}
	return fullShareCount <= 1 && s.computeLoadAfterSwap(m, incoming, outgoing) <= s.maxLoad.limit
}

func (s *solver) countFullSharePartitions() {
	if s.maxLoad != nil {
		clear(s.maxLoad.fullShareCounts)
		for _, p := range s.maxLoad.fullSharePartitions {
			s.maxLoad.fullShareCounts[s.owners[p]]++
		}
	}
}

// enforceMaxLoad unloads every member that violates the constraint, regardless of
// the host penalty, and reports whether it moved a partition.
func (s *solver) enforceMaxLoad() bool {
	if s.maxLoad == nil {
		return false
	}
	members, counts, initialMoveCount := s.memberBins, s.maxLoad.fullShareCounts, s.moveCount
	sortMembers := func() []loadKey {
		s.makeAllMovable()
		s.ensurePartitionLists(members)
		s.ensureLoadOrder(members)
		return members.byLoad
	}
	// Moving a full-share partition can put its destination above the limit, so these go first.
	for _, p := range s.maxLoad.fullSharePartitions {
		if counts[s.owners[p]] > 1 {
			byLoad := sortMembers()
			destination := byLoad[slices.IndexFunc(byLoad, func(k loadKey) bool { return counts[k.index()] == 0 })]
			s.movePartition(p, model.MemberIndex(destination.index()))
		}
	}
	for source := range members.binCount() {
		for members.load[source] > s.maxLoad.limit {
			// The least loaded member has at most its fair share, so any partition fits.
			destination := sortMembers()[0]
			keys := members.partitions[source].sortedKeys()
			last := len(keys) - 1
			for s.isFullShare(keys[last].partition()) {
				last--
			}
			s.movePartition(keys[last].partition(), model.MemberIndex(destination.index()))
		}
	}
	return s.moveCount > initialMoveCount
}
