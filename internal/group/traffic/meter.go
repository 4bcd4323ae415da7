// Package traffic measures each partition's produce rate, and decides when the rates
// justify a rebalance.
//
// A partition's weight is the growth of its end offset, in records per second. The
// consumed rate would be understated by a saturated member, and lost with a dead one.
package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/weightsource"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// WindowIntervals is the length, in intervals, of the window that a rate is the mean of.
const WindowIntervals = 3

// Meter samples the traffic of a list of topics. It is not safe for concurrent use.
type Meter struct {
	// Topics are numbered consecutively. After the first Measure, change them with SetTopics.
	Topics   []model.Topic
	Interval time.Duration
	Clock    broker.Clock
	// Source, if set, replaces Offsets. Offsets may get concurrent calls.
	Source  weightsource.Source
	Offsets broker.OffsetLister
	// Costs and Units affect only the noise. Costs has the factors that the strategy
	// applies to some topics. Units is a result of IndexUnits, or nil.
	Costs map[string]float64
	Units []int32

	samples    []sample // the window, oldest first
	endOffsets []EndOffset
	sampleTime time.Time
	history    noiseHistory
	// newPartitions were added by SetTopics, and are in no sample yet.
	newPartitions []int32
	missing       missingPartitions

	hasFailed bool
	// isRough is true while some rates rest on a probe or a guess, until the next sample.
	isRough bool
	// timestampErr is the first failure of a look-up by timestamp. None is sent after it.
	timestampErr error
}

// EndOffset is a partition's latest known end offset.
type EndOffset struct {
	// Offset is -1 if the partition is deleted, or has not answered yet.
	Offset int64
	Time   time.Time
}

var unknownEndOffset = EndOffset{Offset: -1}

// missingPartitions lists the existing partitions that a response has no end offset for.
type missingPartitions struct {
	partitions []int32
	firstErr   error
}

// sample holds each partition's rate over one span of time.
type sample struct {
	span time.Duration
	// seconds has the time for which each rate was observed. Where it is 0, the rate is
	// the last known one.
	rates, seconds []float64
	// isEstimate is true for the result of a look-back.
	isEstimate bool
}

func newSample(partitionCount int, span time.Duration) sample {
	return sample{span: span, rates: make([]float64, partitionCount), seconds: make([]float64, partitionCount)}
}

// SetTopics changes the topics, and keeps the samples of the partitions that remain. It
// returns each partition's previous index or -1, or nil if nothing has changed. A topic
// with fewer partitions than before was recreated, so all of its partitions are new.
func (m *Meter) SetTopics(topics []model.Topic) (previousIndexes []int32) {
	if slices.EqualFunc(m.Topics, topics, func(a, b model.Topic) bool { return a.Name == b.Name && a.PartitionRange == b.PartitionRange }) {
		return nil
	}
	previousRanges := make(map[string]model.PartitionRange, len(m.Topics))
	for _, topic := range m.Topics {
		previousRanges[topic.Name] = topic.PartitionRange
	}
	previousIndexes = slices.Repeat([]int32{-1}, int(broker.CountPartitions(topics)))
	retainedTopics := make(map[string]bool, len(topics))
	for _, topic := range topics {
		if previous := previousRanges[topic.Name]; previous.Len() <= topic.Len() {
			retainedTopics[topic.Name] = true
			for p := range previous.Len() {
				previousIndexes[topic.Start+p] = previous.Start + p
			}
		}
	}
	var newPartitions []int32
	for p, previous := range previousIndexes {
		if _, isStillNew := slices.BinarySearch(m.newPartitions, previous); previous < 0 || isStillNew {
			newPartitions = append(newPartitions, int32(p))
		}
	}
	for i := range m.samples {
		s := &m.samples[i]
		s.rates, s.seconds = remapPartitions(s.rates, previousIndexes, 0), remapPartitions(s.seconds, previousIndexes, 0)
	}
	m.history.retainTopics(retainedTopics)
	m.endOffsets = remapPartitions(m.endOffsets, previousIndexes, unknownEndOffset)
	m.Topics, m.Units, m.newPartitions, m.missing = topics, nil, newPartitions, missingPartitions{}
	return previousIndexes
}

// remapPartitions applies a result of SetTopics to values, unless values is nil.
func remapPartitions[T any](values []T, previousIndexes []int32, initial T) []T {
	if values == nil {
		return nil
	}
	remapped := make([]T, len(previousIndexes))
	for p, previous := range previousIndexes {
		if remapped[p] = initial; previous >= 0 {
			remapped[p] = values[previous]
		}
	}
	return remapped
}

// Measure takes a sample. Partitions without recent samples are estimated by a look-back,
// so that the rates are usable at once. It fails only if most partitions are missing, and
// then leaves the rates unchanged.
func (m *Meter) Measure(ctx context.Context) (err error) {
	isExpired := m.samples == nil || m.sampleAge() > m.window()+m.Interval
	switch {
	case m.Source != nil:
		err = m.sampleSource(ctx, isExpired)
	case isExpired:
		err = m.estimateAllPartitions(ctx)
	default:
		err = m.sampleEndOffsets(ctx)
	}
	if m.hasFailed = err != nil; !m.hasFailed {
		m.newPartitions, m.sampleTime = nil, m.Clock.Now()
	}
	return err
}

func (m *Meter) window() time.Duration    { return WindowIntervals * m.Interval }
func (m *Meter) sampleAge() time.Duration { return m.Clock.Now().Sub(m.sampleTime) }

// IsStale reports whether some rate is absent, or older than periodic sampling leaves it.
func (m *Meter) IsStale() bool {
	return m.samples == nil || m.hasFailed || m.newPartitions != nil || m.sampleAge() > m.Interval*3/2
}

// EndOffsets returns each partition's end offset, or nil under a Source. Measure replaces
// the slice, and never modifies it.
func (m *Meter) EndOffsets() []EndOffset { return m.endOffsets }

// MissingErr names the partitions that the last Measure got no end offset for, or is nil.
func (m *Meter) MissingErr() error { return m.missing.toError(m.Topics) }

func (p missingPartitions) toError(topics []model.Topic) error {
	if p.firstErr == nil {
		return nil
	}
	return fmt.Errorf("no end offset for %s: %w", formatPartitions(topics, p.partitions), p.firstErr)
}

// appendSample adds s, and retains the fewest samples that fill the window. Checks are
// never exactly an interval apart, so half an interval less is enough.
func (m *Meter) appendSample(s sample) {
	m.samples = append(m.samples, s)
	first := len(m.samples)
	for remaining := m.window() - m.Interval/2; first > 0 && remaining > 0; remaining -= m.samples[first].span {
		first--
	}
	m.samples = slices.Delete(m.samples, 0, first)
}

func (m *Meter) sampleSource(ctx context.Context, isExpired bool) error {
	weights, err := weightsource.FetchWeights(ctx, m.Source, m.Topics)
	if err != nil {
		return err
	}
	if isExpired {
		m.samples = nil
	}
	m.appendSample(sample{span: m.Interval, rates: weights, seconds: slices.Repeat([]float64{m.Interval.Seconds()}, len(weights))})
	return nil
}

// offsetSnapshot is the response to one request for end offsets.
type offsetSnapshot struct {
	offsets []broker.ListedOffset
	time    time.Time
	missing missingPartitions
}

func (s *offsetSnapshot) isDeleted(p int) bool {
	return errors.Is(s.offsets[p].Err, broker.ErrUnknownTopic)
}

// fetchEndOffsets fails if more than half of the existing partitions are missing.
func (m *Meter) fetchEndOffsets(ctx context.Context) (offsetSnapshot, error) {
	start := m.Clock.Now()
	offsets, err := m.Offsets.ListOffsets(ctx, m.Topics, broker.LatestTimestamp)
	if err != nil {
		return offsetSnapshot{}, err
	}
	snapshot, answerCount := offsetSnapshot{offsets: offsets, time: m.Clock.Now()}, 0
	for p, offset := range offsets {
		if missing := &snapshot.missing; offset.Err == nil {
			answerCount++
		} else if !snapshot.isDeleted(p) {
			if missing.partitions = append(missing.partitions, int32(p)); missing.firstErr == nil {
				missing.firstErr = offset.Err
			}
		}
	}
	if snapshot.missing.firstErr != nil {
		snapshot.time = start // retries and timeouts followed the other partitions' answers
	}
	if len(snapshot.missing.partitions) > answerCount {
		return offsetSnapshot{}, snapshot.missing.toError(m.Topics)
	}
	return snapshot, nil
}

// storeEndOffsets makes snapshot the start of the next sample. A missing partition keeps
// its offset. A deleted one loses it, since it may return with any other.
func (m *Meter) storeEndOffsets(snapshot offsetSnapshot) {
	endOffsets := slices.Repeat([]EndOffset{unknownEndOffset}, len(snapshot.offsets))
	for p, listed := range snapshot.offsets {
		if listed.Err == nil {
			endOffsets[p] = EndOffset{listed.Offset, snapshot.time}
		} else if m.endOffsets != nil && !snapshot.isDeleted(p) {
			endOffsets[p] = m.endOffsets[p]
		}
	}
	m.endOffsets, m.missing = endOffsets, snapshot.missing
}

// estimateAllPartitions replaces the window with a look-back. That is stored as several
// equal samples, so that it leaves the window one interval at a time.
func (m *Meter) estimateAllPartitions(ctx context.Context) error {
	lastRates := m.ComputeRates()
	estimate, err := m.runLookback(ctx)
	if err != nil {
		return err
	}
	m.samples = nil
	for range WindowIntervals {
		s := newSample(len(estimate.rates), m.Interval)
		s.isEstimate, m.samples = true, append(m.samples, s)
	}
	partitions := make([]int32, len(estimate.rates))
	for p := range partitions {
		partitions[p] = int32(p)
	}
	for _, p := range estimate.end.missing.partitions {
		if _, isNew := slices.BinarySearch(m.newPartitions, p); lastRates != nil && !isNew {
			estimate.rates[p], estimate.isRough[p] = lastRates[p], false
		}
	}
	m.applyEstimate(estimate, partitions)
	m.history.addSample(m.Topics, m.Units, estimate.splitWindow())
	m.storeEndOffsets(estimate.end)
	return nil
}

// applyEstimate writes the estimated rates of partitions into every sample.
func (m *Meter) applyEstimate(estimate *lookback, partitions []int32) {
	const maxRoughFraction = 0.05
	roughCount := 0
	for _, p := range partitions {
		for _, s := range m.samples {
			s.rates[p], s.seconds[p] = estimate.rates[p], estimate.observedFractions[p]*s.span.Seconds()
		}
		if estimate.isRough[p] {
			roughCount++
		}
	}
	m.isRough = float64(roughCount) > maxRoughFraction*float64(len(estimate.rates))
}

// sampleEndOffsets appends the growth since the previous sample.
func (m *Meter) sampleEndOffsets(ctx context.Context) error {
	var estimate *lookback
	var end offsetSnapshot
	var err error
	if m.newPartitions == nil {
		end, err = m.fetchEndOffsets(ctx)
	} else if estimate, err = m.runLookback(ctx); err == nil {
		end = estimate.end
	}
	if err != nil {
		return err
	}
	s := newSample(len(end.offsets), max(end.time.Sub(m.sampleTime), time.Millisecond))
	s.rates = m.ComputeRates()
	for p, listed := range end.offsets {
		if previous := m.endOffsets[p]; listed.Err == nil && previous.Offset >= 0 {
			s.rates[p], s.seconds[p] = computeRate(listed.Offset-previous.Offset, end.time.Sub(previous.Time)), s.span.Seconds()
		} else if end.isDeleted(p) {
			s.rates[p] = 0
			for _, older := range m.samples {
				older.rates[p], older.seconds[p] = 0, 0
			}
		}
	}
	measured := slices.DeleteFunc(slices.Clone(m.samples), func(older sample) bool { return older.isEstimate })
	m.history.addSample(m.Topics, m.Units, append(measured, s))
	m.appendSample(s)
	if m.isRough = false; estimate != nil {
		m.applyEstimate(estimate, m.newPartitions)
	}
	m.storeEndOffsets(end)
	return nil
}

// computeRate returns 0 for a negative recordCount, which a recreated topic can give.
func computeRate(recordCount int64, span time.Duration) float64 {
	return float64(max(recordCount, 0)) / max(span, time.Millisecond).Seconds()
}

// ComputeRates returns each partition's mean over the window, in a new slice, or nil if
// nothing has been measured.
func (m *Meter) ComputeRates() []float64 {
	if m.samples == nil {
		return nil
	}
	rates := slices.Clone(m.samples[len(m.samples)-1].rates)
	for p := range rates {
		if seconds := m.sumObservedSeconds(p); seconds > 0 {
			rates[p] = 0
			for _, s := range m.samples {
				rates[p] += s.rates[p] * (s.seconds[p] / seconds)
			}
		}
	}
	return rates
}

func (m *Meter) sumObservedSeconds(p int) (seconds float64) {
	for i := range m.samples {
		seconds += m.samples[i].seconds[p]
	}
	return seconds
}
