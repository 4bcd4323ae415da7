package traffic

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/testutil/traffictest"
)

const (
	interval = 30 * time.Second
	window   = WindowIntervals * interval
)

var errBrokerDown = errors.New("the broker is down")

func newMeter(rates ...float64) (*Meter, *traffictest.Logs) {
	logs := traffictest.New(100 * time.Millisecond)
	logs.SetRates("x", rates...)
	return &Meter{Topics: logs.ListTopics(), Interval: interval, Clock: logs, Offsets: logs}, logs
}

// measureAfter takes a sample after delay, and returns the rates.
func measureAfter(t *testing.T, delay time.Duration, meter *Meter, logs *traffictest.Logs) []float64 {
	t.Helper()
	logs.Advance(delay)
	require.NoError(t, meter.Measure(t.Context()))
	return meter.ComputeRates()
}

func TestLookbackHandlesInaccurateTimestamps(t *testing.T) {
	type setupFunc func(log *traffictest.Log, logs *traffictest.Logs)
	withSkew := func(skew time.Duration) setupFunc {
		return func(log *traffictest.Log, logs *traffictest.Logs) { log.Skew = skew; logs.Advance(4 * window) }
	}
	withFutureRecord := func(age time.Duration, laterRate float64) setupFunc {
		return func(log *traffictest.Log, logs *traffictest.Logs) {
			logs.Advance(window)
			log.Append(1, logs.Now().AddDate(1, 0, 0))
			log.Rate = laterRate
			logs.Advance(age)
		}
	}
	withStoppedProducer := func(age time.Duration) setupFunc {
		return func(log *traffictest.Log, logs *traffictest.Logs) {
			logs.Advance(window)
			log.Rate = 0
			logs.Advance(age)
		}
	}
	for name, c := range map[string]struct {
		setup    setupFunc
		expected float64
	}{
		"steady":                            {withSkew(0), 100},
		"empty":                             {func(log *traffictest.Log, logs *traffictest.Logs) { log.Rate = 0; logs.Advance(window) }, 0},
		"idle since before the window":      {withStoppedProducer(2 * window), 0},
		"stopped half a window ago":         {withStoppedProducer(window / 2), 50},
		"a backfill":                        {withSkew(-24 * time.Hour), 100},
		"timestamps a minute behind":        {withSkew(-time.Minute), 100},
		"timestamps a second behind":        {withSkew(-time.Second), 99},
		"a clock a second ahead":            {withSkew(time.Second), 101},
		"a clock two minutes ahead":         {withSkew(2 * time.Minute), 100},
		"a clock a day ahead":               {withSkew(24 * time.Hour), 100},
		"one future record, long ago":       {withFutureRecord(3*window, 100), 100},
		"one future record, in the window":  {withFutureRecord(interval, 100), 100},
		"one future record, and idle since": {withFutureRecord(3*window, 0), 0},
		"retention shorter than the window": {func(log *traffictest.Log, logs *traffictest.Logs) {
			log.Retention = 20 * time.Second
			logs.Advance(window)
		}, 100},
		"a log younger than the window": {func(log *traffictest.Log, logs *traffictest.Logs) {
			log.Rate = 0
			logs.Advance(2 * interval)
			log.Rate = 100
			logs.Advance(interval)
		}, 33.3},
	} {
		t.Run(name, func(t *testing.T) {
			meter, logs := newMeter(100, 40)
			c.setup(&logs.Topics["x"][0], logs)
			assert.InDeltaSlice(t, []float64{c.expected, 40}, measureAfter(t, 0, meter, logs), 0.5)
		})
	}
}

func TestProbeDoesNotOverrateLowRatePartition(t *testing.T) {
	meter, logs := newMeter(0)
	logs.Topics["x"][0].Append(5, logs.Now())
	logs.Advance(2 * window)
	logs.SetRates("x", 5) // one record arrives during the probe
	assert.Less(t, measureAfter(t, 0, meter, logs)[0], 0.1)
}

func TestLookbackProbesOnlyInconclusivePartitions(t *testing.T) {
	meter, logs := newMeter(10, 0)
	logs.Advance(window)
	start := logs.Now()
	measureAfter(t, 0, meter, logs)
	assert.Equal(t, start, logs.Now())
	assert.Equal(t, 5, logs.RequestCount)

	measureAfter(t, interval, meter, logs)
	assert.Equal(t, 6, logs.RequestCount, "a regular check is one request")
}

func TestProbedRateIsNoisyUntilNextSample(t *testing.T) {
	meter, logs := newMeter(100, 100)
	logs.Topics["x"][0].Skew = -time.Hour
	measureAfter(t, window, meter, logs)
	_, noise := meter.ComputeWeights(1)
	assert.Greater(t, noise, 0.1)

	logs.SetRates("x", 20)
	assert.InDelta(t, 20, measureAfter(t, interval, meter, logs)[0], 1)
	_, noise = meter.ComputeWeights(1)
	assert.Less(t, noise, 0.02)
}

func TestRateConvergesWithinOneWindow(t *testing.T) {
	meter, logs := newMeter(30, 90)
	measureAfter(t, window, meter, logs)
	logs.SetRates("x", 120, 0)
	for _, expected := range [][]float64{{60, 60}, {90, 30}, {120, 0}, {120, 0}} {
		assert.InDeltaSlice(t, expected, measureAfter(t, interval, meter, logs), 0.1)
	}
}

func TestSamplesAreWeightedByDuration(t *testing.T) {
	meter, logs := newMeter(10)
	measureAfter(t, window, meter, logs)
	logs.Topics["x"][0].Append(91, logs.Now())
	assert.InDelta(t, 11, measureAfter(t, time.Second, meter, logs)[0], 0.1, "an early check must not magnify a burst")
}

func TestDecreasingEndOffsetCountsAsIdle(t *testing.T) {
	meter, logs := newMeter(30)
	measureAfter(t, window, meter, logs)
	logs.Topics["x"][0] = traffictest.Log{}
	assert.InDelta(t, 20, measureAfter(t, interval, meter, logs)[0], 0.1)
}

func TestFailedMeasurementKeepsRates(t *testing.T) {
	for failureCount, expected := range map[int]float64{1: 70, 10: 90} {
		t.Run(fmt.Sprint(failureCount, " checks"), func(t *testing.T) {
			meter, logs := newMeter(30)
			before := measureAfter(t, window, meter, logs)
			assert.False(t, meter.IsStale())
			logs.SetRates("x", 90)
			logs.Failure = errBrokerDown
			for range failureCount {
				logs.Advance(interval)
				require.ErrorIs(t, meter.Measure(t.Context()), errBrokerDown)
				assert.Equal(t, before, meter.ComputeRates())
				assert.True(t, meter.IsStale())
			}
			logs.Failure = nil
			assert.InDelta(t, expected, measureAfter(t, interval, meter, logs)[0], 0.1)
			assert.False(t, meter.IsStale())
		})
	}
}

func TestLookbackFailsIfOutageStartsAtAnyRequest(t *testing.T) {
	const maxRequestCount = 7
	for successCount := range maxRequestCount + 1 {
		meter, logs := newMeter(100, 100)
		logs.Topics["x"][0].Skew, logs.Topics["x"][1].Retention = -time.Hour, interval
		logs.Advance(window)
		logs.Failure, logs.SuccessesBeforeFailure = errBrokerDown, successCount
		if err := meter.Measure(t.Context()); successCount == maxRequestCount {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, errBrokerDown)
			assert.Nil(t, meter.ComputeRates())
		}
	}
}
