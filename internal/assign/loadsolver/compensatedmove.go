package loadsolver

import "github.com/kassign/kassign/internal/assign/model"

// tryCompensatedMove unloads a member whose steps all increase the host penalty, where
// hosts mix subscriptions. It applies such a step, then moves a partition of similar weight
// from another member of the destination host to the source host. It reports whether it committed.
func (s *solver) tryCompensatedMove(b *binSet, member int32, minImprovement float64) bool {
	hosts := s.hostBins
	if b != s.memberBins || s.binSets[0] != hosts || b.ratio(member) <= b.targetRange.upper {
		return false
	}
	tx, sourceRatio := s.beginTransaction(), b.ratio(member)
	s.hostBins = nil // this search ignores the host penalty
	first := s.findBestStep(b, member, minImprovement, 0)
	if s.hostBins = hosts; first.gainPerCost == 0 {
		return tx.commitIf(false)
	}
	sourceHost, destinationHost := hosts.memberBin[member], hosts.memberBin[first.destination]
	oldLoad := hosts.load[destinationHost]
	s.ensurePartitionLists(hosts)
	tx.applyStep(&first)

	best, bestGain := step{}, 0.0
	for _, key := range hosts.partitions[destinationHost].findNearestKeys(fastMax(hosts.load[destinationHost]-oldLoad, 0), maxSwapCount) {
		if s.owners[key.partition()] == first.destination {
			continue
		}
		st, ok := s.newStep(hosts, key.partition(), noPartition, sourceHost)
		if ok && st.destination != model.MemberIndex(member) && hosts.transactionGain+s.computeStepGain(hosts, &st) > -penaltyEpsilon {
			if gain := s.computeStepGain(b, &st) + b.transactionGain; gain > bestGain {
				best, bestGain = st, gain
			}
		}
	}
	// The second move must preserve half of the first step's gain.
	if bestGain < b.transactionGain/2 {
		return tx.commitIf(false)
	}
	tx.applyStep(&best)
	return tx.commitIf(tx.isGainSignificant(b, sourceRatio))
}
