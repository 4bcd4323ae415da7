package traffic

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/weightsource"
)

func newConstantSource(weights ...float64) weightsource.Source {
	return func(context.Context, map[string]int) (map[string][]float64, error) {
		return map[string][]float64{"x": weights, "unrequested": {-1}}, nil
	}
}

func TestSourceIsAveragedAndHasNoMinimumRate(t *testing.T) {
	meter, logs := newMeter(0, 0)
	reused := []float64{0.003, 0}
	meter.Source = func(_ context.Context, partitions map[string]int) (map[string][]float64, error) {
		assert.Equal(t, map[string]int{"x": 2}, partitions)
		return map[string][]float64{"x": reused}, nil
	}
	measureAfter(t, 0, meter, logs)
	reused[0] = 0.009
	for _, expected := range []float64{0.006, 0.007, 0.009} {
		measureAfter(t, interval, meter, logs)
		weights, noise := meter.ComputeWeights(2)
		assert.InDeltaSlice(t, []float64{expected, 0}, weights, 1e-12)
		assert.Zero(t, noise)
	}
	reused[0] = 1
	assert.Equal(t, reused, measureAfter(t, 2*window, meter, logs), "expired samples are discarded")
	assert.Zero(t, logs.RequestCount)
}

func TestInvalidSourceResultFailsMeasurement(t *testing.T) {
	for message, source := range map[string]weightsource.Source{
		errBrokerDown.Error():                func(context.Context, map[string]int) (map[string][]float64, error) { return nil, errBrokerDown },
		"panic: oops":                        func(context.Context, map[string]int) (map[string][]float64, error) { panic("oops") },
		"has 2 partitions but weights for 0": newConstantSource(),
		"has 2 partitions but weights for 1": newConstantSource(1),
		"has 2 partitions but weights for 3": newConstantSource(1, 2, 3),
		`1 of topic "x" has the weight -1`:   newConstantSource(1, -1),
		"has the weight NaN":                 newConstantSource(math.NaN(), 1),
		"has the weight +Inf":                newConstantSource(math.Inf(1), 1),
		"has the weight 1e+300":              newConstantSource(1e300, 1),
	} {
		meter, logs := newMeter(0, 0)
		meter.Source = newConstantSource(3, 4)
		before := measureAfter(t, 0, meter, logs)
		meter.Source = weightsource.SerializeCalls(source)
		for range 2 {
			require.ErrorContains(t, meter.Measure(t.Context()), message)
		}
		assert.Equal(t, before, meter.ComputeRates())
	}
}

func TestBlockedSourceHoldsOneGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		release := make(chan struct{})
		meter, _ := newMeter(0)
		meter.Source = weightsource.SerializeCalls(func(ctx context.Context, partitions map[string]int) (map[string][]float64, error) {
			calls.Add(1)
			<-release
			return newConstantSource(7)(ctx, partitions)
		})
		for range 5 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			require.ErrorIs(t, meter.Measure(ctx), context.DeadlineExceeded)
			cancel()
		}
		synctest.Wait()
		assert.EqualValues(t, 1, calls.Load())

		close(release)
		require.NoError(t, meter.Measure(t.Context()))
		assert.Equal(t, []float64{7}, meter.ComputeRates())
	})
}
