package traffic

import "slices"

// ViolationsToRebalance is the number of consecutive checks that must find the same
// outlier. A burst that spans two samples stays in the weights for WindowIntervals+1
// checks, and must start no rebalance.
const ViolationsToRebalance = WindowIntervals + 2

const (
	// A temporary hot spot causes one reversal, so back-off starts at the second.
	reversalsToBackOff = 2
	// maxReversalCount bounds the required violations at 8 × ViolationsToRebalance.
	maxReversalCount = reversalsToBackOff + 2
	// horizonFactor times the required violations is the horizon: the time constant of the
	// long-term mean, and the age in checks beyond which a plan was worth its moves.
	horizonFactor = 8
	// expiryHorizons is the number of horizons of steady traffic that ends a back-off.
	expiryHorizons = 2
	// maxReplacedCount is the longest cycle of plans that is detected.
	maxReplacedCount = 4
)

// trigger decides when outliers start a rebalance.
//
// A reversal is a rebalance that replaces a recent plan because the weights are back near
// those of an earlier one, as under a periodic job. After reversalsToBackOff of them, plans
// use the long-term mean, and each reversal doubles the required violations.
type trigger struct {
	consecutiveViolations map[outlier]int
	reversalCount         int
	// replacedWeights has the normalized weights of the plans that the trigger replaced.
	replacedWeights [][]float64
	// meanRates is the mean of meanCount checks since the first rebalance, or nil.
	meanRates []float64
	meanCount int
	// planAge counts the checks since the last rebalance.
	planAge int
	// During a back-off, the window's rates have been near steadyRates for steadyCount checks.
	steadyRates []float64
	steadyCount int
}

func (t *trigger) isBackedOff() bool { return t.reversalCount >= reversalsToBackOff }

func (t *trigger) computeRequiredViolations() int {
	return ViolationsToRebalance << max(t.reversalCount+1-reversalsToBackOff, 0)
}

func (t *trigger) computeHorizon() int { return horizonFactor * t.computeRequiredViolations() }

// remapPartitions applies a result of Meter.SetTopics.
func (t *trigger) remapPartitions(previousIndexes []int32) {
	t.meanRates, t.steadyRates = remapPartitions(t.meanRates, previousIndexes, -1), nil
	for i, weights := range t.replacedWeights {
		t.replacedWeights[i] = normalizeWeights(remapPartitions(weights, previousIndexes, 0))
	}
}

// selectRates returns the rates to plan by: the window's, or during a back-off the mean.
func (t *trigger) selectRates(windowRates []float64) []float64 {
	if !t.isBackedOff() {
		return windowRates
	}
	rates := slices.Clone(windowRates)
	for p, mean := range t.meanRates {
		if mean >= 0 {
			rates[p] = mean
		}
	}
	return rates
}

// addRates updates the long-term mean. A new partition's mean is -1.
func (t *trigger) addRates(windowRates []float64) {
	t.planAge, t.meanCount = t.planAge+1, min(t.meanCount+1, t.computeHorizon())
	for p, mean := range t.meanRates {
		if t.meanRates[p] = windowRates[p]; mean >= 0 {
			t.meanRates[p] = mean + (windowRates[p]-mean)/float64(t.meanCount)
		}
	}
}

// expireReversals resets the trigger after a long time without a rebalance or, during a
// back-off, without a change of windowRates.
func (t *trigger) expireReversals(windowRates []float64, isNear func(a, b []float64) bool) {
	age := t.planAge
	if t.isBackedOff() {
		if t.steadyCount++; t.steadyRates == nil || !isNear(t.steadyRates, windowRates) {
			t.steadyRates, t.steadyCount = windowRates, 0
		}
		age = t.steadyCount
	}
	if age > expiryHorizons*t.computeHorizon() {
		*t = trigger{consecutiveViolations: t.consecutiveViolations}
	}
}

// recordCheck returns the highest number of consecutive violations among outliers.
func (t *trigger) recordCheck(outliers []outlier) (maxViolations int) {
	previous := t.consecutiveViolations
	t.consecutiveViolations = make(map[outlier]int, len(outliers))
	for _, o := range outliers {
		t.consecutiveViolations[o] = previous[o] + 1
		maxViolations = max(maxViolations, previous[o]+1)
	}
	return maxViolations
}

// confirmRebalance is called at the required violations. planWeights are those of the
// current plan, and rates would replace them. It returns false for the reversal that starts
// a back-off, because the violations were not counted on the mean.
func (t *trigger) confirmRebalance(planWeights, rates []float64) bool {
	wasBackedOff, current, next := t.isBackedOff(), normalizeWeights(planWeights), normalizeWeights(rates)
	if len(current) != len(next) {
		current = normalizeWeights(make([]float64, len(next)))
	}
	distance := computeSquaredDistance(current, next)
	isNear := func(replaced []float64) bool { return computeSquaredDistance(replaced, next) < distance/2 }
	if t.planAge <= t.computeHorizon() && slices.ContainsFunc(t.replacedWeights, isNear) {
		t.reversalCount = min(t.reversalCount+1, maxReversalCount)
	}
	if t.meanRates == nil {
		t.meanRates, t.meanCount = slices.Clone(rates), 1
	}
	t.consecutiveViolations = nil
	if t.isBackedOff() != wasBackedOff {
		return false
	}
	t.replacedWeights, t.planAge = appendBounded(t.replacedWeights, current, maxReplacedCount), 0
	return true
}

// normalizeWeights returns weights with a sum of 1. Weights that are all 0 count as equal.
func normalizeWeights(weights []float64) []float64 {
	normalized, sum := make([]float64, len(weights)), computeSum(weights)
	for p, weight := range weights {
		if normalized[p] = 1 / float64(len(weights)); sum > 0 {
			normalized[p] = weight / sum
		}
	}
	return normalized
}

func computeSquaredDistance(a, b []float64) (distance float64) {
	for p := range a {
		distance += (a[p] - b[p]) * (a[p] - b[p])
	}
	return distance
}
