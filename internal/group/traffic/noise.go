package traffic

import (
	"cmp"
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// Below either minimum for each bin, shares are random, and no member is busy.
const (
	minRate          = 0.5 // records per second
	minWindowRecords = 20
)

// estimate is the input of a plan or a check.
type estimate struct {
	// weights has no topic costs applied. It is nil if the rate is below the minimum.
	weights []float64
	// noise is the fraction by which chance can move a bin's load from its mean.
	noise float64
	// hasOversized is true if some units exceed a fair share, all by more than their noise.
	hasOversized bool
}

// ComputeWeights returns the rates to plan binCount members or hosts by, or nil if the rate
// is below the minimum. noise is the fraction by which chance can move a bin's load.
//
// A unit above the fair share has a bin to itself, so the others are evaluated without it.
// If their rate is below the minimum, their weights are 0.
func (m *Meter) ComputeWeights(binCount int) (weights []float64, noise float64) {
	e := m.estimateLoad(m.ComputeRates(), binCount)
	return e.weights, e.noise
}

// estimateLoad is ComputeWeights for any rates, which it may modify.
func (m *Meter) estimateLoad(rates []float64, binCount int) estimate {
	if rates == nil {
		return estimate{}
	}
	if m.Source != nil {
		return estimate{weights: rates, hasOversized: true} // exact, even if all are 0
	}
	units := m.sumUnits(rates)
	rest := excludeOversizedUnits(units, binCount)
	e, zScore := estimate{weights: rates, hasOversized: rest.binCount < binCount}, computeZScore(binCount)
	switch {
	case rest.work > 0 && !m.isBelowMinRate(rest.computeRatePerBin()):
		// With few partitions in a noisy topic, one bin has more than the mean variance.
		e.noise = zScore * math.Sqrt(max(rest.variance/float64(rest.binCount), rest.maxVariance)) / rest.computeFairShare()
	case !e.hasOversized:
		return estimate{}
	default:
		for p := range rates {
			if !units[m.findUnit(p)].isOversized {
				rates[p] = 0
			}
		}
	}
	for _, unit := range units {
		if margin := zScore * math.Sqrt(unit.variance); unit.isOversized && unit.work-margin < rest.computeFairShare() {
			e.noise, e.hasOversized = max(e.noise, margin/unit.work), false
		}
	}
	return e
}

func (m *Meter) isBelowMinRate(rate float64) bool {
	return rate < minRate || rate*m.window().Seconds() < minWindowRecords
}

// computeZScore returns the number of standard deviations that chance can explain. The
// maximum of binCount normal variables grows as sqrt(2 ln binCount).
func computeZScore(binCount int) float64 { return 1.5 + math.Sqrt(2*math.Log(float64(binCount))) }

// IndexUnits returns, for each partition of a plan, the index of one partition that
// represents its co-partitioned unit. It returns nil if the plan has no units.
func IndexUnits(plan *model.Plan) []int32 {
	group := plan.Group()
	if group.Aggregator() == nil {
		return nil
	}
	aggregate, _, listPartitions := group.Aggregator().Aggregate(group, plan.TargetAssignment())
	if aggregate == nil {
		return nil
	}
	units := make([]int32, group.PartitionCount())
	for unit := range aggregate.PartitionCount() {
		partitions := listPartitions(unit)
		for _, p := range partitions {
			units[p] = partitions[0]
		}
	}
	return units
}

func (m *Meter) findUnit(p int) int {
	if m.Units == nil {
		return p
	}
	return int(m.Units[p])
}

// estimateUnitFactor returns the factor, at least 1, from partitions' variances to a unit's.
func (m *Meter) estimateUnitFactor() float64 {
	if m.Units == nil {
		return 1
	}
	return max(computeLowerMedian(slices.Clone(m.history.unitFactors)), 1)
}

func (m *Meter) getCost(topic string) float64 {
	if cost, isListed := m.Costs[topic]; isListed {
		return cost
	}
	return 1
}

// computeExposure returns the seconds that p's rate rests on. A last known rate counts as a window.
func (m *Meter) computeExposure(p int) float64 {
	return cmp.Or(m.sumObservedSeconds(p), m.window().Seconds())
}

// computeVariances returns the variance of each rate of a topic.
func (m *Meter) computeVariances(topic model.Topic, rates []float64) []float64 {
	dispersion, mayBeSingleBatches := m.history.estimateDispersion(topic.Name), m.history.mayBeSingleBatches(topic.Name)
	variances := make([]float64, topic.Len())
	for i, rate := range rates[topic.Start:topic.End] {
		if variances[i] = dispersion * rate / m.computeExposure(int(topic.Start)+i); mayBeSingleBatches {
			variances[i] = max(variances[i], rate*rate)
		}
	}
	return variances
}

// unitLoad sums the partitions of a unit.
type unitLoad struct {
	// work sums rate × cost, and costWeightedWork sums rate × cost². variance is that of work.
	work, costWeightedWork, variance float64
	rate, recordCount                float64
	isOversized                      bool
}

// sumUnits is indexed by findUnit. The other entries are zero.
func (m *Meter) sumUnits(rates []float64) []unitLoad {
	units, unitFactor := make([]unitLoad, len(rates)), m.estimateUnitFactor()
	for _, topic := range m.Topics {
		cost := m.getCost(topic.Name)
		for i, variance := range m.computeVariances(topic, rates) {
			p := int(topic.Start) + i
			unit := &units[m.findUnit(p)]
			unit.work += cost * rates[p]
			unit.costWeightedWork += cost * cost * rates[p]
			unit.variance += cost * cost * variance * unitFactor
			unit.rate += rates[p]
			unit.recordCount += rates[p] * m.computeExposure(p)
		}
	}
	return units
}

// sharedLoad sums the units that binCount bins share.
type sharedLoad struct {
	binCount                                      int
	work, costWeightedWork, variance, maxVariance float64
}

func (s sharedLoad) computeFairShare() float64 { return s.work / float64(s.binCount) }

// computeRatePerBin discounts records whose cost is small relative to the others'.
func (s sharedLoad) computeRatePerBin() float64 {
	return s.work / s.costWeightedWork * s.computeFairShare()
}

// excludeOversizedUnits marks each unit above the fair share, and returns the remainder.
func excludeOversizedUnits(units []unitLoad, binCount int) (rest sharedLoad) {
	for fairShare := math.Inf(1); ; fairShare = rest.computeFairShare() {
		rest = sharedLoad{binCount: binCount}
		for i := range units {
			switch unit := &units[i]; {
			case unit.isOversized:
			case unit.work > fairShare && rest.binCount > 1 && unit.rate >= minRate && unit.recordCount >= minWindowRecords:
				unit.isOversized = true
				rest.binCount--
			default:
				rest.work += unit.work
				rest.costWeightedWork += unit.costWeightedWork
				rest.variance += unit.variance
				rest.maxVariance = max(rest.maxVariance, unit.variance)
			}
		}
		if rest.binCount == binCount && !math.IsInf(fairShare, 1) {
			return rest
		}
		binCount = rest.binCount
	}
}

func computeSum(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}
