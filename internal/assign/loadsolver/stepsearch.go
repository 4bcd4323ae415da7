package loadsolver

// These bounds make the time of a step search independent of the group's size.
const (
	// maxCandidateCount bounds the bins that a search examines.
	maxCandidateCount = 48
	// maxExtraCandidateCount bounds those that it examines after finding a step.
	maxExtraCandidateCount = 8
	// maxMoveCount bounds the moves evaluated on each side of the ideal weight.
	maxMoveCount = 2
	// maxSwapCount bounds the source's partitions that are evaluated in a swap.
	maxSwapCount = 12
)

// stepSearch finds the best step that brings one bin closer to the target range.
type stepSearch struct {
	*solver
	bins *binSet
	// minImprovement is the minimum of the source's old ratio minus the destination's new
	// ratio, and the minimum transfer of a swap. It keeps noise from causing moves.
	minImprovement float64
	best           step

	// The current pair of bins, and the sum of their penalties.
	source, destination int32
	pairPenalty         float64
	// maxTransfer is the largest admissible transfer, and idealTransfer the one with the highest gain.
	maxTransfer, idealTransfer float64
}

// findBestStep returns the best step for bin, with gainPerCost 0 if it finds none or the work
// budget is exhausted. It skips the candidates whose changedAt is below changedSince.
func (s *solver) findBestStep(b *binSet, bin int32, minImprovement float64, changedSince int) step {
	search := stepSearch{solver: s, bins: b, minImprovement: minImprovement}
	isSource := b.ratio(bin) > 1
	if s.ensurePartitionLists(b); s.work.isExhausted() || isSource && !b.canBeSource(bin) {
		return search.best
	}
	s.ensureLoadOrder(b)
	setPair := func(candidate int32) {
		if search.source, search.destination = candidate, bin; isSource {
			search.source, search.destination = bin, candidate
		}
	}
	if b == s.memberBins && s.hostBins != nil && s.binSets[0] == b {
		// A step within a host never increases the host penalty.
		siblings, random := s.hostBins.binMembers.At(s.hostBins.memberBin[bin]), sampler(b.loadKey(bin)) // independent of the search history
		remaining := 2 * maxExtraCandidateCount
		for sibling := range random.sample(siblings, 2*maxCandidateCount) {
			setPair(sibling)
			if search.evaluatePair(); search.best.gainPerCost > 0 && len(siblings) > maxCandidateCount {
				if remaining--; remaining == 0 {
					break
				}
			}
		}
	}
	// An evaluated candidate costs pairCost, and one that is rejected early costs 1.
	const pairCost = 8
	remaining := pairCost * maxCandidateCount
	if minImprovement < s.tolerance {
		remaining /= 2 // these searches are the most frequent, and a miss costs little balance
	}
	candidates := s.newCandidateIterator(b, bin, isSource)
	for candidate := range candidates.all() {
		if setPair(candidate); remaining <= 0 || b.ratio(search.source)-b.ratio(search.destination) < minImprovement {
			break
		}
		switch {
		case !b.canBeSource(search.source):
			remaining--
		case b.history[candidate].changedAt < changedSince || search.evaluatePair():
			remaining -= pairCost
		case search.best.gainPerCost > 0:
			remaining--
		default:
			candidates.rejectCurrent()
		}
		if search.best.gainPerCost > 0 {
			remaining = min(remaining, pairCost*maxExtraCandidateCount)
		}
	}
	return search.best
}

// evaluatePair evaluates the steps of the current pair. It reports false if it finds
// that the destination subscribes to none of the source's partitions.
func (s *stepSearch) evaluatePair() bool {
	b := s.bins
	if s.work.charge(3); !s.computeTransferBounds() {
		return true
	}
	list := &b.partitions[s.source]
	if list.isIneligible(s.destination) {
		return false
	}
	keys := list.sortedKeys()
	split := countLighterKeys(keys, s.idealTransfer)
	lighterCount, heavierCount := 0, 0
	low, high := split, split
	for ; low > 0 && lighterCount < maxMoveCount; low-- {
		if p := keys[low-1].partition(); s.isBinSubscribed(b, s.destination, p) && p != s.pinned {
			s.evaluateStep(p, noPartition, b.weights[p])
			lighterCount++
		}
	}
	// Only a partition above idealTransfer can gain more in a swap than in a move.
	for ; high < len(keys) && heavierCount < maxSwapCount; high++ {
		if p := keys[high].partition(); s.isBinSubscribed(b, s.destination, p) && p != s.pinned {
			if heavierCount++; heavierCount <= maxMoveCount {
				s.evaluateStep(p, noPartition, b.weights[p])
			}
			s.evaluateSwaps(p)
		}
	}
	if s.work.charge(2 + (high-low)/2); lighterCount+heavierCount == 0 && s.pinned == noPartition {
		list.markIneligible(s.destination)
	}
	return lighterCount+heavierCount > 0
}

// computeTransferBounds sets maxTransfer, idealTransfer and pairPenalty, and reports
// whether the pair could improve on the best step.
func (s *stepSearch) computeTransferBounds() bool {
	b := s.bins
	ratio := b.ratio(s.source)
	ratioLimit := ratio - s.minImprovement*fastMax(ratio, 1)
	if s.pinned != noPartition {
		ratioLimit = fastMin(ratioLimit, fastMax(s.chainRatioLimit, b.targetRange.upper))
	}
	s.maxTransfer = ratioLimit*b.capacity[s.destination] - b.load[s.destination]
	s.idealTransfer = fastMin(b.computeEqualizingTransfer(s.source, s.destination), s.maxTransfer)
	if hosts := s.hostBins; hosts != nil && b != hosts && hosts.memberBin[s.source] != hosts.memberBin[s.destination] {
		safeTransfer := hosts.computeSafeTransfer(hosts.memberBin[s.source], hosts.memberBin[s.destination])
		// Where the hosts constrain the members, noise keeps opening small gaps between hosts. Those trigger no step.
		if s.binSets[0] == hosts && s.minImprovement >= s.tolerance && safeTransfer < s.tolerance*b.capacity[s.source]/2 {
			return false
		}
		s.idealTransfer = fastMin(s.idealTransfer, safeTransfer)
	}
	s.pairPenalty = b.computePenalty(s.source, 0) + b.computePenalty(s.destination, 0)
	return s.idealTransfer > 0 && s.computePairGain(s.idealTransfer)*zeroCostBonus > s.best.gainPerCost
}

func (s *stepSearch) computePairGain(transfer float64) float64 {
	return s.pairPenalty - (s.bins.computePenalty(s.source, -transfer) + s.bins.computePenalty(s.destination, transfer))
}

// evaluateSwaps pairs p with the destination's partitions whose swap is nearest to idealTransfer.
func (s *stepSearch) evaluateSwaps(p int32) {
	if s.isNewMember != nil {
		return
	}
	keys := s.bins.partitions[s.destination].sortedKeys()
	split := countLighterKeys(keys, fastMax(s.bins.weights[p]-s.idealTransfer, 0))
	s.work.charge(2)
	const maxScanLength = 32 // for a partition that the source subscribes to
	for i := split - 1; i >= max(split-maxScanLength, 0); i-- {
		if s.evaluateSwap(p, keys[i].partition()) {
			break
		}
	}
	for _, key := range keys[split:min(split+maxScanLength, len(keys))] {
		if s.evaluateSwap(p, key.partition()) {
			break
		}
	}
}

// evaluateSwap reports false if the source does not subscribe to swapped, so that the scan continues.
func (s *stepSearch) evaluateSwap(p, swapped int32) bool {
	b := s.bins
	s.work.charge(1)
	transfer := b.weights[p] - b.weights[swapped]
	if transfer > s.maxTransfer || transfer < s.minImprovement*fastMin(b.capacity[s.source], b.capacity[s.destination]) {
		return true
	}
	if !s.isBinSubscribed(b, s.source, swapped) {
		return false
	}
	s.evaluateStep(p, swapped, transfer)
	return true
}

// zeroCostBonus ranks a step without cost above a move with the same gain.
const zeroCostBonus = 1.01

// evaluateStep replaces the best step if this one is admissible and has a higher gainPerCost.
func (s *stepSearch) evaluateStep(p, swapped int32, transfer float64) {
	if transfer > s.maxTransfer {
		return
	}
	s.work.charge(1)
	gain := s.computePairGain(transfer)
	if gain < minGain || gain*zeroCostBonus <= s.best.gainPerCost {
		return
	}
	st, ok := s.newStep(s.bins, p, swapped, s.destination)
	if !ok {
		return
	}
	st.gainPerCost = gain * zeroCostBonus
	if cost := s.computeStepCost(&st); cost > 0 {
		if !s.isImprovementSignificant(&st, transfer) {
			return
		}
		st.gainPerCost = gain / fastMax(cost, moveCost)
	}
	if st.gainPerCost > s.best.gainPerCost && (s.bins != s.memberBins || !s.increasesHostPenalty(&st)) {
		s.best = st
	}
}

// isImprovementSignificant reports whether st lowers the pair's higher ratio by enough
// to justify the traffic that it moves.
func (s *stepSearch) isImprovementSignificant(st *step, transfer float64) bool {
	b := s.bins
	traffic := b.weights[st.partition]
	if st.swapped != noPartition {
		traffic += b.weights[st.swapped]
	}
	improvement := fastMin(transfer, b.ratio(s.source)*b.capacity[s.destination]-b.load[s.destination]-transfer)
	return improvement >= s.minGainPerTraffic*traffic
}
