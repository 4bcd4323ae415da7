package traffic

import (
	"maps"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

const (
	// historyLength is the number of samples whose statistics are retained.
	historyLength = 40
	// maxBatchRecords is the most that a default partitioner sends to one partition before
	// it selects another: 64 KiB of 8-byte records.
	maxBatchRecords = 8192
	// minActiveRecords is an expected count at which chance does not explain a count of 0.
	minActiveRecords = 10
)

// noiseHistory estimates how much record counts vary between samples.
//
// The measure is the index of dispersion, variance over mean. It is 1 for Poisson arrivals,
// and about n if a partitioner sends n consecutive records to one partition. Each estimate
// is a median over the history, so that a change of rate does not count as noise.
type noiseHistory struct {
	topics map[string][]topicStatistics // oldest first
	// unitFactors has the variance of co-partitioned units over the sum of their partitions'
	// variances. It exceeds 1 if the same keys arrive on several topics at once.
	unitFactors []float64
}

// topicStatistics describes one sample of one topic.
type topicStatistics struct {
	// dispersions compares the sample with the previous one and the one before that. An
	// entry is -1 if there is no such sample, or either has no record.
	dispersions [2]float64
	// recordCount covers the time since the previous statistics.
	recordCount float64
	// isSparse is true if a third of the partitions are idle and most others are active.
	isSparse bool
	// switchCount is the number of times that a producer seems to have changed partitions.
	switchCount int
}

func (h *noiseHistory) retainTopics(isRetained map[string]bool) {
	maps.DeleteFunc(h.topics, func(topic string, _ []topicStatistics) bool { return !isRetained[topic] })
}

func appendBounded[T any](values []T, value T, maxLength int) []T {
	return append(slices.Delete(values, 0, max(len(values)+1-maxLength, 0)), value)
}

// addSample records the statistics of the last of some consecutive samples.
func (h *noiseHistory) addSample(topics []model.Topic, units []int32, samples []sample) {
	if h.topics == nil {
		h.topics = make(map[string][]topicStatistics, len(topics))
	}
	latest := samples[len(samples)-1]
	var pairs []samplePair
	for lag := 1; lag <= 2 && lag < len(samples); lag++ {
		pairs = append(pairs, newSamplePair(samples[len(samples)-1-lag], latest))
	}
	for _, topic := range topics {
		statistics := topicStatistics{dispersions: [2]float64{-1, -1}}
		statistics.recordCount, statistics.isSparse = latest.summarizeActivity(topic)
		for i := range pairs {
			statistics.dispersions[i] = pairs[i].computeDispersion(topic)
		}
		if pairs != nil {
			if statistics.switchCount = pairs[0].countSwitches(topic); h.topics[topic.Name] != nil {
				// One change of keys can start or stop many partitions.
				statistics.switchCount = min(statistics.switchCount, 1)
			} else {
				earlierCount, isSparse := pairs[0].earlier.summarizeActivity(topic)
				statistics.recordCount, statistics.isSparse = statistics.recordCount+earlierCount, statistics.isSparse || isSparse
			}
		}
		h.topics[topic.Name] = appendBounded(h.topics[topic.Name], statistics, historyLength)
	}
	if units != nil && pairs != nil {
		h.unitFactors = appendBounded(h.unitFactors, pairs[0].computeUnitFactor(units), historyLength)
	}
}

func (s *sample) countRecords(p int32) float64 { return s.rates[p] * s.seconds[p] }

func (s *sample) summarizeActivity(topic model.Topic) (recordCount float64, isSparse bool) {
	var idleCount, lowCount, activeCount int
	for p := topic.Start; p < topic.End; p++ {
		count := s.countRecords(p)
		switch recordCount += count; {
		case s.seconds[p] == 0:
		case count < 0.5:
			idleCount++
		case count < minActiveRecords:
			lowCount++
		default:
			activeCount++
		}
	}
	return recordCount, activeCount > 0 && activeCount >= lowCount && 2*idleCount >= lowCount+activeCount
}

// samplePair compares two samples of the same partitions.
type samplePair struct {
	earlier, later sample
	// growth is the ratio of their total rates. A change that all partitions share moves
	// no member's share, so it is not noise. It is 0 if either total is.
	growth float64
}

func newSamplePair(earlier, later sample) samplePair {
	pair := samplePair{earlier: earlier, later: later}
	var earlierTotal, laterTotal float64
	for p := range int32(len(later.rates)) {
		if pair.isObserved(p) {
			earlierTotal, laterTotal = earlierTotal+earlier.rates[p], laterTotal+later.rates[p]
		}
	}
	if earlierTotal > 0 && laterTotal > 0 {
		pair.growth = laterTotal / earlierTotal
	}
	return pair
}

func (s *samplePair) isObserved(p int32) bool {
	return s.earlier.seconds[p] > 0 && s.later.seconds[p] > 0
}

// computeResidual returns the later count minus its expected part of both counts, if the
// rate changed by growth, and the variance of that under Poisson arrivals.
func (s *samplePair) computeResidual(p int32, growth float64) (residual, variance float64) {
	if !s.isObserved(p) || s.growth == 0 {
		return 0, 0
	}
	total := s.earlier.countRecords(p) + s.later.countRecords(p)
	fraction := growth * s.later.seconds[p] / (s.earlier.seconds[p] + growth*s.later.seconds[p])
	return s.later.countRecords(p) - fraction*total, total * fraction * (1 - fraction)
}

// computeDispersion returns Pearson's chi-squared statistic per partition with records, or
// -1. It also tries a growth of 1, because one large partition can determine s.growth.
func (s *samplePair) computeDispersion(topic model.Topic) float64 {
	var sums [2]float64
	count := 0
	for p := topic.Start; p < topic.End; p++ {
		for i, growth := range [2]float64{1, s.growth} {
			if residual, variance := s.computeResidual(p, growth); variance > 0 {
				sums[i], count = sums[i]+residual*residual/variance, count+1-i
			}
		}
	}
	if count == 0 {
		return -1
	}
	// Fitting the growth uses one degree of freedom.
	return min(sums[0]/float64(count), sums[1]/float64(max(count-1, 1)))
}

// countSwitches counts the partitions that became active or idle.
func (s *samplePair) countSwitches(topic model.Topic) (count int) {
	for p := topic.Start; p < topic.End; p++ {
		rate := max(s.earlier.rates[p], s.later.rates[p])
		for _, side := range [2]*sample{&s.earlier, &s.later} {
			if s.isObserved(p) && side.countRecords(p) < 0.5 && rate*side.seconds[p] >= minActiveRecords {
				count++
			}
		}
	}
	return count
}

func (s *samplePair) computeUnitFactor(units []int32) float64 {
	unitResiduals := make([]float64, len(units))
	var partitionSquares, unitSquares float64
	for p, unit := range units {
		residual, _ := s.computeResidual(int32(p), s.growth)
		unitResiduals[unit], partitionSquares = unitResiduals[unit]+residual, partitionSquares+residual*residual
	}
	for _, residual := range unitResiduals {
		unitSquares += residual * residual
	}
	if partitionSquares == 0 {
		return 1
	}
	return unitSquares / partitionSquares
}

// estimateDispersion returns a topic's index of dispersion over a window. It is at least 1.
func (h *noiseHistory) estimateDispersion(topic string) float64 {
	var medians [2]float64
	for lag := range medians {
		var values []float64
		for _, statistics := range h.topics[topic] {
			if statistics.dispersions[lag] >= 0 {
				values = append(values, statistics.dispersions[lag])
			}
		}
		medians[lag] = computeLowerMedian(values)
	}
	// Sampling error alone puts Poisson arrivals above 1.
	const maxPoissonDispersion = 2
	if medians[0] <= maxPoissonDispersion {
		return max(medians[0], 1)
	}
	// A batch that spans several samples makes adjacent ones similar. The dispersion then
	// grows with the lag, and is extrapolated to all pairs of a window and a trigger's checks.
	const extrapolationLag = WindowIntervals * (ViolationsToRebalance + WindowIntervals - 1)
	return medians[0] + extrapolationLag*max(medians[1]-medians[0], 0)
}

// mayBeSingleBatches reports whether each active partition of a topic may be receiving one
// batch of a keyless producer. Such a batch can last for many samples, in which nothing
// varies. Keyed traffic differs in that it continues beyond maxBatchRecords with no switch.
func (h *noiseHistory) mayBeSingleBatches(topic string) bool {
	history := h.topics[topic]
	if !slices.ContainsFunc(history[max(len(history)-WindowIntervals-1, 0):], func(s topicStatistics) bool { return s.isSparse }) {
		return false
	}
	recordCount, switchCount := 0.0, 0.0
	for _, statistics := range history {
		recordCount, switchCount = recordCount+statistics.recordCount, switchCount+float64(statistics.switchCount)
	}
	return recordCount < maxBatchRecords*(switchCount+1) && (switchCount > 0 || len(history) < historyLength)
}

// computeLowerMedian sorts values. It returns 0 if there are none.
func computeLowerMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
