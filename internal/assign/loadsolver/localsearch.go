package loadsolver

import "slices"

// searchHistory lets the local search skip work on a bin that is unlikely to succeed.
type searchHistory struct {
	// changedAt is the moveCount of the bin's last change. failedAt is one more than
	// the moveCount at its last failed step search.
	changedAt, failedAt int
	// failureCount counts its consecutive failed step searches.
	failureCount int
	// compoundFailureLoad is its load when its compound steps last failed.
	compoundFailureLoad float64
}

// runLocalSearch applies steps until no bin outside the target range has one.
func (s *solver) runLocalSearch() {
	for _, b := range s.binSets {
		clear(b.history)
		s.unloadExtremeOutliers(b)
	}
	for improved := true; improved && !s.work.isExhausted(); {
		improved = false
		for i, b := range s.binSets {
			// A step in the second set can enable steps in the first.
			improved = s.applySimpleSteps(b) && i > 0
		}
		for i := 0; !improved && i < len(s.binSets); i++ {
			improved = s.applyCompoundSteps(s.binSets[i])
		}
	}
}

// unloadExtremeOutliers runs first, so that a search that exhausts its budget has removed the worst overloads.
func (s *solver) unloadExtremeOutliers(b *binSet) {
	const maxInitialRatio = 3
	for _, outlier := range s.findOutliers(b, ratioRange{0, fastMax(maxInitialRatio, b.triggerRange.upper)}) {
		for improved := true; improved && b.ratio(outlier.index()) > maxInitialRatio; {
			improved = s.applyBestStep(b, outlier.index(), s.searchImprovement, 0)
		}
	}
}

// applySimpleSteps sweeps over the bins outside the target range, with at most one step per bin and
// sweep, until none has a step. It reports whether it applied any. A bin whose searches fail is
// retried with exponential backoff.
func (s *solver) applySimpleSteps(b *binSet) bool {
	const maxBackoffExponent = 6
	initialMoveCount := s.moveCount
	for sweep := 0; !s.work.isExhausted(); sweep++ {
		moveCount, hasSkipped := s.moveCount, false
		for _, outlier := range s.findOutliers(b, b.targetRange) {
			s.ensureLoadOrder(b)
			bin := outlier.index()
			history := &b.history[bin]
			if b.targetRange.contains(b.ratio(bin)) || history.failedAt > s.moveCount {
				continue
			}
			changedSince := history.failedAt
			if history.changedAt >= changedSince {
				changedSince, history.failureCount = 0, 0
			}
			switch {
			case sweep%(1<<min(history.failureCount, maxBackoffExponent)) != 0:
				hasSkipped = true
			case !s.applyBestStep(b, bin, s.searchImprovement, changedSince):
				history.failedAt = s.moveCount + 1
				history.failureCount++
			}
		}
		if s.moveCount == moveCount {
			if !hasSkipped {
				break
			}
			sweep = -1 // the next sweep skips no bin
		}
	}
	return s.moveCount > initialMoveCount
}

// applyCompoundSteps tries ejection chains and compensated moves for the bins above the trigger
// range, and reports whether any applied. A large group retries a bin only after its load has changed.
func (s *solver) applyCompoundSteps(b *binSet) (improved bool) {
	for _, outlier := range s.findOutliers(b, ratioRange{0, b.triggerRange.upper}) {
		bin := outlier.index()
		if s.ensureLoadOrder(b); b.binCount() > maxCandidateCount && b.history[bin].compoundFailureLoad == b.load[bin] {
			continue
		}
		load := b.load[bin]
		improved = s.tryEjectionChain(b, bin, s.tolerance/2) || improved
		for s.tryCompensatedMove(b, bin, s.tolerance/2) {
			improved = true
		}
		b.history[bin].compoundFailureLoad = load
	}
	return improved
}

// findOutliers returns the bins above r by descending ratio, then those below r by
// ascending ratio. The result is valid until the next call.
func (s *solver) findOutliers(b *binSet, r ratioRange) []loadKey {
	outliers := s.outlierBuffer[:0]
	for bin := range b.binCount() {
		ratio := b.ratio(bin)
		if r.contains(ratio) {
			continue
		}
		order := 1 + ratio
		if ratio > r.upper {
			order = 1 / ratio
		}
		outliers = append(slices.Grow(outliers, len(b.load)-len(outliers)), newLoadKey(order, bin))
	}
	s.work.charge(len(b.load)/4 + 6*len(outliers))
	slices.Sort(outliers)
	s.outlierBuffer = outliers
	return outliers
}

// applyTriggerStep applies one admissible step for a bin outside the trigger range, or with
// thresholdExceeded the target range, and reports whether one exists. That depends on the
// assignment only, not on the search history, so the next run leaves a final assignment unchanged.
func (s *solver) applyTriggerStep(thresholdExceeded bool) bool {
	for _, b := range s.binSets {
		r := b.triggerRange
		if thresholdExceeded && !b.isRangeRelaxed {
			r = b.targetRange
		}
		for _, outlier := range s.findOutliers(b, r) {
			if s.makeAllMovable(); s.applyTriggerStepToBin(b, outlier.index()) {
				return true
			}
		}
	}
	return false
}

// applyTriggerStepToBin tries a step, an ejection chain and a compensated move, and reports whether one applied.
func (s *solver) applyTriggerStepToBin(b *binSet, bin int32) bool {
	// An overload that follows the assignment of unowned partitions is not measurement noise.
	isNewOverload := s.hadUnowned && b.ratio(bin) > b.triggerRange.upper
	if s.applyBestStep(b, bin, s.tolerance, 0) || isNewOverload && s.applyBestStep(b, bin, s.tolerance/2, 0) {
		return true
	}
	// Compound steps move several partitions, so they require a larger excess.
	return (isNewOverload || b.ratio(bin) > b.triggerRange.upper+s.tolerance/4) &&
		(s.tryEjectionChain(b, bin, s.tolerance) || s.tryCompensatedMove(b, bin, s.tolerance))
}

// applyBestStep applies the result of findBestStep, and reports whether there was one.
func (s *solver) applyBestStep(b *binSet, bin int32, minImprovement float64, changedSince int) bool {
	best := s.findBestStep(b, bin, minImprovement, changedSince)
	if best.gainPerCost > 0 {
		s.applyStep(&best)
	}
	return best.gainPerCost > 0
}
