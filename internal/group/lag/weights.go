package lag

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

const (
	maxFactor = 8
	// decayPerInterval applies to a factor after the hold. Only more load can show that a
	// member has recovered, so the decay is a probe, and the hold backs off exponentially.
	decayPerInterval                 = 0.98
	minHoldDuration, maxHoldDuration = 100, 3200
	// maxRelativeFactor bounds a factor over the mean factor. At the lower end of the default
	// trigger range, 0.8, a member then has a quarter of its share of the produce rate.
	maxRelativeFactor = 0.8 * 4
)

// updateFactors applies each owner's multiplier to its partitions. It restarts their hold if
// isHeld is true for the owner, and decays those whose hold has expired.
func (e *Estimator) updateFactors(multipliers []float64, isHeld []bool) {
	decay := math.Pow(decayPerInterval, e.now-e.history.getRecent(1).time)
	for p := range e.partitions {
		state := &e.partitions[p]
		if state.owner == model.NoOwner {
			continue
		}
		if isHeld[state.owner] {
			state.decayStart = e.now + e.episode.holdDuration
		}
		multiplier := multipliers[state.owner]
		if state.factor > 1 && e.now > state.decayStart {
			multiplier *= decay
			state.isSuspect, state.isInSuspectTopic, e.episode.hasDecayed = false, false, true
		}
		state.factor = min(max(state.factor*multiplier, 1), maxFactor)
	}
	// A member that does not commit at the next sample keeps this measurement.
	for m, multiplier := range multipliers {
		work := &e.members[m].work
		work.consumed, work.produced = work.consumed*multiplier, work.produced*multiplier
	}
}

// computeProduceRates returns each partition's records per interval over maxWindow samples.
func (e *Estimator) computeProduceRates() []float64 {
	first, last := e.history.getRecent(maxWindow), e.history.getRecent(0)
	rates := make([]float64, len(e.partitions))
	for p := range rates {
		rates[p] = computeOffsetGrowth(first.ends[p], last.ends[p]) / max(last.time-first.time, 1)
	}
	return rates
}

// ApplyFactors returns rates, by partition of group, times the cost factors. It returns rates
// itself, which may be nil, if all factors are 1.
func (e *Estimator) ApplyFactors(group *model.Group, rates []float64) []float64 {
	e.setTopics(group.Topics())
	if rates == nil || !e.HasFactors() {
		return rates
	}
	return e.computeWeights(rates, make([]float64, len(rates)))
}

// ComputeReliefWeights returns weights that include lag, in records per second. It returns
// nil except from the first need for relief until no member is behind.
func (e *Estimator) ComputeReliefWeights(group *model.Group) []float64 {
	if e.setTopics(group.Topics()); !e.episode.isActive {
		return nil
	}
	rates, lagRates := e.computeProduceRates(), make([]float64, len(e.partitions))
	for p := range rates {
		rates[p] /= e.interval.Seconds()
		lagRates[p] = e.partitions[p].getLag() / e.episode.horizon / e.interval.Seconds()
	}
	return e.computeWeights(rates, lagRates)
}

func (e *Estimator) computeWeights(rates, lagRates []float64) []float64 {
	weights := make([]float64, len(rates))
	for p, rate := range rates {
		weights[p] = e.partitions[p].factor * (rate + lagRates[p])
	}
	e.limitWeights(weights, rates, lagRates)
	return weights
}

// limitWeights applies maxRelativeFactor, but leaves the weight of a backlog at factor 1. It
// repeats, since each pass lowers the mean.
func (e *Estimator) limitWeights(weights, rates, lagRates []float64) {
	const passCount = 4
	for range passCount {
		var totalRate, totalWeight float64
		for p, rate := range rates {
			cost := e.partitions[p].topicCost
			totalRate, totalWeight = totalRate+cost*rate, totalWeight+cost*weights[p]
		}
		if totalRate == 0 {
			return
		}
		for p, rate := range rates {
			weights[p] = min(weights[p], max(maxRelativeFactor*totalWeight/totalRate*rate, rate+lagRates[p]))
		}
	}
}

// HasFactors reports whether any partition has a cost factor above 1.
func (e *Estimator) HasFactors() bool {
	return slices.ContainsFunc(e.partitions, func(s partitionState) bool { return s.factor > 1 })
}
