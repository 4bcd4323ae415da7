package traffic

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/testutil/traffictest"
)

// newTwoTopicMeter has measured x at 10 and 20 records per second, and y at 30, 40 and 50.
func newTwoTopicMeter(t *testing.T) (*Meter, *traffictest.Logs) {
	meter, logs := newMeter(10, 20)
	logs.SetRates("y", 30, 40, 50)
	meter.SetTopics(logs.ListTopics())
	measureAfter(t, window, meter, logs)
	return meter, logs
}

func TestDeletedTopicHasRateZeroUntilRecreated(t *testing.T) {
	meter, logs := newTwoTopicMeter(t)
	delete(logs.Topics, "y")
	assert.InDeltaSlice(t, []float64{10, 20, 0, 0, 0}, measureAfter(t, interval, meter, logs), 0.1)
	require.NoError(t, meter.MissingErr())

	logs.SetRates("y", 7, 8)
	logs.Topics["y"][0].Append(1e9, logs.Now())
	assert.InDeltaSlice(t, []float64{10, 20, 0, 0, 0}, measureAfter(t, interval, meter, logs), 0.1, "the first offset is only a baseline")
	assert.InDeltaSlice(t, []float64{10, 20, 7, 8, 0}, measureAfter(t, interval, meter, logs), 0.1)
}

func TestMissingPartitionKeepsLastRate(t *testing.T) {
	meter, logs := newTwoTopicMeter(t)
	logs.Topics["y"][1].Err = errBrokerDown
	logs.SetRates("x", 100)
	for range 10 {
		assert.InDelta(t, 40, measureAfter(t, interval, meter, logs)[3], 0.1)
	}
	assert.InDelta(t, 100, meter.ComputeRates()[0], 0.1)
	require.EqualError(t, meter.MissingErr(), "no end offset for y/1: the broker is down")
	assert.InDelta(t, 40, measureAfter(t, 2*window, meter, logs)[3], 0.1, "after a new look-back")

	logs.Topics["y"][1].Err = nil
	assert.InDelta(t, 40, measureAfter(t, interval, meter, logs)[3], 0.1, "the growth spans the whole outage")
	assert.NoError(t, meter.MissingErr())
}

func TestUnmeasuredPartitionGetsTopicMedian(t *testing.T) {
	meter, logs := newMeter(10, 20, 900, 5)
	logs.Topics["x"][3].Err = errBrokerDown
	assert.InDeltaSlice(t, []float64{10, 20, 900, 20}, measureAfter(t, window, meter, logs), 0.1)
	assert.NoError(t, meter.timestampErr)
}

func TestMeasurementFailsIfMostPartitionsAreMissing(t *testing.T) {
	meter, logs := newTwoTopicMeter(t)
	for p := range logs.Topics["y"] {
		logs.Topics["y"][p].Err = errBrokerDown
	}
	assert.EqualError(t, meter.Measure(t.Context()), "no end offset for y/0 y/1 y/2: the broker is down")
}

func TestTopicChangeKeepsOtherSamples(t *testing.T) {
	for name, c := range map[string]struct {
		isRecreated bool
		rates       []float64
	}{
		"grown":             {false, []float64{10, 20, 3}},
		"deleted":           {true, nil},
		"recreated smaller": {true, []float64{3}},
		"recreated equal":   {true, []float64{3, 4}},
		"recreated larger":  {true, []float64{3, 4, 5, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			meter, logs := newTwoTopicMeter(t)
			// Without timestamps, the earlier rate of y/0 can only come from retained samples.
			logs.TimestampErr = errors.ErrUnsupported
			if c.isRecreated {
				delete(logs.Topics, "x")
			}
			logs.SetRates("x", c.rates...)
			logs.SetRates("y", 120)
			meter.SetTopics(logs.ListTopics())
			assert.InDeltaSlice(t, []float64{60, 40, 50}, measureAfter(t, interval, meter, logs)[len(c.rates):], 0.5)
			for range WindowIntervals {
				measureAfter(t, interval, meter, logs)
			}
			assert.InDeltaSlice(t, slices.Concat(c.rates, []float64{120, 40, 50}), meter.ComputeRates(), 0.1)
		})
	}
}

func TestNewTopicIsEstimatedFromTimestamps(t *testing.T) {
	meter, logs := newMeter(10)
	logs.SetRates("y", 70)
	measureAfter(t, window, meter, logs)
	assert.Equal(t, []int32{0, -1}, meter.SetTopics(logs.ListTopics()))
	assert.True(t, meter.IsStale())
	assert.InDeltaSlice(t, []float64{10, 70}, measureAfter(t, 0, meter, logs), 0.1)
}

// slowTimestampLister blocks each look-up by timestamp until its context ends.
type slowTimestampLister struct{ *traffictest.Logs }

func (l slowTimestampLister) ListOffsets(ctx context.Context, topics []model.Topic, timestamp int64) ([]broker.ListedOffset, error) {
	if timestamp >= 0 {
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return l.Logs.ListOffsets(ctx, topics, timestamp)
}

func TestSlowTimestampLookupFallsBackToEndOffsets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meter, logs := newMeter(100, 40)
		meter.Offsets = slowTimestampLister{logs}
		for _, expectedDelay := range []time.Duration{2 * time.Second, 0} {
			logs.Advance(2 * window)
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
			require.NoError(t, meter.Measure(ctx))
			cancel()
			assert.InDeltaSlice(t, []float64{100, 40}, meter.ComputeRates(), 0.1)
			assert.Equal(t, expectedDelay, time.Since(start))
		}
	})
}
