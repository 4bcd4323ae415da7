package loadsolver

import "slices"

// maxEjectionAttempts bounds the destinations that one ejection chain tries.
const maxEjectionAttempts = 2

// tryEjectionChain unloads a bin whose partitions are too large for any destination. It
// moves one regardless, then unloads the destination. It rolls back unless the destination
// ends minImprovement below bin's ratio, and reports whether it committed.
func (s *solver) tryEjectionChain(b *binSet, bin int32, minImprovement float64) bool {
	ratio := b.ratio(bin)
	if ratio <= b.triggerRange.upper || s.work.isExhausted() {
		return false
	}
	s.ensurePartitionLists(b)
	s.ensureLoadOrder(b)
	keys := b.partitions[bin].sortedKeys()
	// The heaviest partition is the hardest to reassign, so it stays if it fits.
	maxLoad, last := b.targetRange.upper*b.capacity[bin], len(keys)-1
	if last >= 0 && b.weights[keys[last].partition()] <= maxLoad {
		last--
	}
	if last < 0 {
		return false
	}
	p := keys[min(countLighterKeys(keys, b.load[bin]-maxLoad), last)].partition()
	ratioLimit := ratio - minImprovement

	firstSteps, remaining := make([]step, 0, maxEjectionAttempts), maxCandidateCount
	candidates := s.newCandidateIterator(b, bin, true)
	for candidate := range candidates.all() {
		if remaining == 0 || len(firstSteps) == maxEjectionAttempts || b.ratio(candidate) > ratioLimit {
			break
		}
		if !s.isBinSubscribed(b, candidate, p) {
			candidates.rejectCurrent()
			continue
		}
		if remaining--; s.canFitAfterEjection(b, candidate, p, ratioLimit) {
			if first, ok := s.newStep(b, p, noPartition, candidate); ok {
				firstSteps = append(firstSteps, first)
			}
		}
	}
	return slices.ContainsFunc(firstSteps, func(first step) bool { return s.runEjectionChain(b, &first, ratioLimit) })
}

// canFitAfterEjection reports whether bin would be at or below ratioLimit with p and
// without its partitions that are lighter than p or have other subscribers.
func (s *solver) canFitAfterEjection(b *binSet, bin, p int32, ratioLimit float64) bool {
	excess := b.load[bin] + b.weights[p] - ratioLimit*b.capacity[bin]
	for keys := b.partitions[bin].sortedKeys(); excess > 0 && len(keys) > 0; keys = keys[1:] {
		s.work.charge(1)
		if q := keys[0].partition(); b.weights[q] < b.weights[p] || s.subscriberSet(q) != s.subscriberSet(p) {
			excess -= b.weights[q]
		}
	}
	return excess <= 0
}

// runEjectionChain applies first and unloads its destination, in one transaction.
func (s *solver) runEjectionChain(b *binSet, first *step, ratioLimit float64) bool {
	tx, bin := s.beginTransaction(), b.memberBin[first.destination]
	sourceRatio := b.ratio(b.memberBin[s.owners[first.partition]])
	s.pinned, s.chainRatioLimit = first.partition, ratioLimit
	for tx.applyStep(first); b.ratio(bin) > b.targetRange.upper; {
		next := s.findBestStep(b, bin, s.searchImprovement, 0)
		if next.gainPerCost == 0 {
			break
		}
		tx.applyStep(&next)
	}
	s.pinned = noPartition
	return tx.commitIf(b.ratio(bin) <= ratioLimit && tx.isGainSignificant(b, sourceRatio) && s.priorityBins().transactionGain > -penaltyEpsilon)
}
