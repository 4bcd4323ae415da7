package traffic

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kassign/kassign/internal/kafka/broker"
)

// maxProbeDuration is short because a whole group may be waiting for the plan.
const maxProbeDuration = 300 * time.Millisecond

// lookback estimates the rates over the last window from the offsets at its start, since
// a new leader cannot wait for samples. Its slices are indexed by partition.
//
// Producers set record timestamps: a backfill looks idle, and one future timestamp makes
// all later records look recent. Where timestamps are inconclusive or cannot be looked up,
// the rate is the growth of the end offset over maxProbeDuration.
type lookback struct {
	meter     *Meter
	windowEnd time.Time
	end       offsetSnapshot
	// The first record of the log, and the first with a timestamp in the window, in its
	// last skewMargin, and more than skewMargin after it.
	earliest, firstInWindow, firstRecent, firstFuture []broker.ListedOffset

	rates []float64
	// observedFractions has the part of the window that each rate rests on.
	observedFractions []float64
	// recentCounts has the records in the last skewMargin, or -1 unless the rate is an
	// exact count of the whole window.
	recentCounts []int64
	isRough      []bool
}

func (m *Meter) runLookback(ctx context.Context) (*lookback, error) {
	l := &lookback{meter: m, windowEnd: m.Clock.Now()}
	if err := l.fetchEndOffsets(ctx); err != nil {
		return nil, err
	}
	count := len(l.end.offsets)
	l.rates, l.observedFractions, l.isRough = make([]float64, count), make([]float64, count), make([]bool, count)
	l.recentCounts = slices.Repeat([]int64{-1}, count)
	l.listOffsetsByTimestamp(ctx)
	l.estimateRatesFromTimestamps()
	if err := l.probeEndOffsets(ctx); err != nil {
		return nil, err
	}
	l.imputeMissingRates()
	return l, nil
}

// skewMargin is the clock skew that has no significant effect on a rate.
func (l *lookback) skewMargin() time.Duration { return l.meter.window() / 20 }

func (l *lookback) toTimestamp(afterWindowEnd time.Duration) int64 {
	return max(l.windowEnd.Add(afterWindowEnd).UnixMilli(), 0)
}

func (l *lookback) computeTimeAfterWindowEnd(record broker.ListedOffset) time.Duration {
	return time.UnixMilli(record.Timestamp).Sub(l.windowEnd)
}

// limitTimeout returns a context with half of the remaining time, so that one slow
// broker or request leaves time for the later steps.
func limitTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)/2)
	}
	return context.WithCancel(ctx)
}

func (l *lookback) fetchEndOffsets(ctx context.Context) (err error) {
	ctx, cancel := limitTimeout(ctx)
	defer cancel()
	l.end, err = l.meter.fetchEndOffsets(ctx)
	return err
}

// listOffsetsByTimestamp sends its requests concurrently. A failed request becomes an
// error on each partition.
func (l *lookback) listOffsetsByTimestamp(ctx context.Context) {
	m := l.meter
	responses := []*[]broker.ListedOffset{&l.earliest, &l.firstInWindow, &l.firstRecent, &l.firstFuture}
	timestamps := []int64{broker.EarliestTimestamp, l.toTimestamp(-m.window()), l.toTimestamp(-l.skewMargin()), l.toTimestamp(l.skewMargin())}
	lookupCtx, cancel := limitTimeout(ctx)
	defer cancel()
	var requests sync.WaitGroup
	for i, response := range responses {
		requests.Go(func() {
			err := m.timestampErr
			if err == nil {
				*response, err = m.Offsets.ListOffsets(lookupCtx, m.Topics, timestamps[i])
			}
			if err != nil {
				*response = slices.Repeat([]broker.ListedOffset{{Err: err}}, len(l.rates))
			}
		})
		if _, isSequential := m.Clock.(broker.SequentialClock); isSequential {
			requests.Wait()
		}
	}
	requests.Wait()
	l.recordTimestampErr(ctx)
}

// recordTimestampErr ignores partitions that are deleted, or have no end offset either.
func (l *lookback) recordTimestampErr(ctx context.Context) {
	for p, end := range l.end.offsets {
		if err := l.findLookupErr(p); end.Err == nil && !errors.Is(err, broker.ErrUnknownTopic) && !errors.Is(ctx.Err(), context.Canceled) {
			l.meter.timestampErr = cmp.Or(l.meter.timestampErr, err)
		}
	}
}

func (l *lookback) findLookupErr(p int) error {
	return cmp.Or(l.earliest[p].Err, l.firstInWindow[p].Err, l.firstRecent[p].Err, l.firstFuture[p].Err)
}

func (l *lookback) isInLog(p int, record broker.ListedOffset) bool {
	return record.Offset >= 0 && record.Offset < l.end.offsets[p].Offset
}

// isWindowStartMasked reports whether a future timestamp precedes the window's records.
func (l *lookback) isWindowStartMasked(p int) bool {
	return l.isInLog(p, l.firstInWindow[p]) && l.computeTimeAfterWindowEnd(l.firstInWindow[p]) >= l.skewMargin()
}

func (l *lookback) estimateRatesFromTimestamps() {
	window := l.meter.window()
	for p, first := range l.firstInWindow {
		end := l.end.offsets[p]
		if end.Err != nil || l.findLookupErr(p) != nil || l.isWindowStartMasked(p) {
			continue
		}
		recordCount, span := int64(0), window
		if l.isInLog(p, first) {
			recordCount = end.Offset - first.Offset
			if next := l.firstFuture[p]; l.isInLog(p, next) && next.Offset > first.Offset && l.computeTimeAfterWindowEnd(next) < window {
				// The producer's clock is ahead, so the window ends before the log does.
				recordCount, span = next.Offset-first.Offset, span+l.skewMargin()
			}
			if first.Offset > 0 && first.Offset <= l.earliest[p].Offset && recordCount >= minWindowRecords {
				// Retention has removed the start of the window.
				span = max(span-window-l.computeTimeAfterWindowEnd(first), l.skewMargin())
			}
		}
		l.setRate(p, computeRate(recordCount, span), span)
		if span == window {
			if l.recentCounts[p] = 0; l.isInLog(p, l.firstRecent[p]) {
				l.recentCounts[p] = min(end.Offset-l.firstRecent[p].Offset, recordCount)
			}
		}
	}
}

func (l *lookback) setRate(p int, rate float64, span time.Duration) {
	l.rates[p], l.observedFractions[p] = rate, min(span.Seconds()/l.meter.window().Seconds(), 1)
}

// isInconclusive reports whether a partition has had records, and its timestamps do not
// show whether more are arriving.
func (l *lookback) isInconclusive(p int) bool {
	end := l.end.offsets[p]
	return end.Err == nil && end.Offset > 0 && (l.findLookupErr(p) != nil || l.isWindowStartMasked(p) || l.firstRecent[p].Offset < 0)
}

// probeEndOffsets measures the inconclusive partitions, if there are any. One that grows
// with no recent timestamp is being backfilled, or its timestamps lag.
func (l *lookback) probeEndOffsets(ctx context.Context) (err error) {
	m, start := l.meter, l.end
	needsProbe := false
	for p := range l.rates {
		needsProbe = needsProbe || l.isInconclusive(p)
	}
	if !needsProbe {
		return nil
	}
	if err := m.Clock.Sleep(ctx, min(m.Interval, maxProbeDuration)); err != nil {
		return err
	}
	if err := l.fetchEndOffsets(ctx); err != nil {
		return err
	}
	span := max(l.end.time.Sub(start.time), time.Millisecond)
	probedRates, hasGrowth := make([]float64, len(l.rates)), false
	for p, before := range start.offsets {
		if before.Err == nil && l.isInconclusive(p) {
			probedRates[p] = computeRate(l.end.offsets[p].Offset-before.Offset, span)
			hasGrowth = hasGrowth || probedRates[p] > 0
		}
	}
	if hasGrowth && m.timestampErr == nil {
		// A low-rate partition may just have received a record, which the probe would overrate.
		lookupCtx, cancel := limitTimeout(ctx)
		defer cancel()
		if l.firstRecent, err = m.Offsets.ListOffsets(lookupCtx, m.Topics, l.toTimestamp(-l.skewMargin())); err != nil {
			return err
		}
		l.recordTimestampErr(ctx)
	}
	l.applyProbedRates(probedRates, span)
	return nil
}

// applyProbedRates distrusts all inconclusive timestamps of a topic once one partition
// contradicts its own, because the probe misses most batches of a lagging producer.
func (l *lookback) applyProbedRates(probedRates []float64, span time.Duration) {
	for _, topic := range l.meter.Topics {
		hasContradiction := false
		for p := int(topic.Start); p < int(topic.End); p++ {
			hasContradiction = hasContradiction || probedRates[p] > 0 && l.isInconclusive(p)
		}
		for p := int(topic.Start); p < int(topic.End); p++ {
			switch {
			case !l.isInconclusive(p):
			case hasContradiction || l.findLookupErr(p) != nil:
				l.setRate(p, probedRates[p], span)
				l.isRough[p], l.recentCounts[p] = true, -1
			case l.rates[p] == 0:
				l.setRate(p, 0, span)
			}
		}
	}
}

// imputeMissingRates gives a missing partition the median of its topic, and a deleted one 0.
func (l *lookback) imputeMissingRates() {
	for _, topic := range l.meter.Topics {
		var measured []float64
		var missing []int
		for p := int(topic.Start); p < int(topic.End); p++ {
			switch {
			case l.end.offsets[p].Err == nil:
				measured = append(measured, l.rates[p])
			case l.end.isDeleted(p):
				l.setRate(p, 0, 0)
			case l.observedFractions[p] == 0:
				missing = append(missing, p)
			}
		}
		median := computeLowerMedian(measured)
		for _, p := range missing {
			l.rates[p], l.isRough[p] = median, true
		}
	}
}

// splitWindow returns the window before its last skewMargin, and that margin, as two
// samples. They are the only evidence of noise that a new leader has.
func (l *lookback) splitWindow() []sample {
	window := l.meter.window()
	early, recent := newSample(len(l.rates), window-l.skewMargin()), newSample(len(l.rates), l.skewMargin())
	for p, recentCount := range l.recentCounts {
		if recentCount >= 0 {
			early.seconds[p], recent.seconds[p] = early.span.Seconds(), recent.span.Seconds()
			early.rates[p] = max(l.rates[p]*window.Seconds()-float64(recentCount), 0) / early.seconds[p]
			recent.rates[p] = float64(recentCount) / recent.seconds[p]
		}
	}
	return []sample{early, recent}
}
