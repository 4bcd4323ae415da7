package traffic

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWeightsExcludeRatesBelowMinimum(t *testing.T) {
	for name, c := range map[string]struct {
		rates       []float64
		memberCount int
		expected    []float64
	}{
		"no traffic":                       {[]float64{0, 0, 0}, 2, nil},
		"a few records a minute":           {[]float64{0.1, 0, 0.05}, 2, nil},
		"a record a second each":           {[]float64{0.6, 0.6, 0.8}, 2, []float64{0.6, 0.6, 0.8}},
		"a hot partition beside low rates": {[]float64{1000, 0.1, 0.2, 0.1}, 3, []float64{1000, 0, 0, 0}},
		"few busy among many members":      {[]float64{10, 10, 0}, 100, []float64{10, 10, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			meter, logs := newMeter(c.rates...)
			measureAfter(t, window, meter, logs)
			weights, _ := meter.ComputeWeights(c.memberCount)
			assert.InDeltaSlice(t, c.expected, weights, 0.02)
		})
	}
}

func TestNoiseAccountsForCostsAndOversizedPartitions(t *testing.T) {
	computeRelativeError := func(memberCount int, costs map[string]float64, x, y []float64) float64 {
		meter, logs := newMeter(x...)
		logs.SetRates("y", y...)
		meter.Topics, meter.Costs = logs.ListTopics(), costs
		measureAfter(t, window, meter, logs)
		_, noise := meter.ComputeWeights(memberCount)
		return noise / computeZScore(memberCount)
	}
	slow, fast := slices.Repeat([]float64{1}, 8), slices.Repeat([]float64{1000}, 8)
	slowError := 1 / math.Sqrt(2*window.Seconds())
	assert.InEpsilon(t, slowError, computeRelativeError(4, nil, slow, nil), 0.02)
	assert.InEpsilon(t, slowError, computeRelativeError(5, nil, slow, []float64{1e5}), 0.02, "an oversized partition")
	assert.InEpsilon(t, slowError, computeRelativeError(4, map[string]float64{"y": 0}, slow, fast), 0.02, "a topic that costs nothing")
	assert.InEpsilon(t, slowError/2, computeRelativeError(4, map[string]float64{"x": 1000}, slow, fast), 0.02, "half the work is in few records")
}

func TestNoiseBoundsPoissonDeviations(t *testing.T) {
	const checkCount = 200
	for _, memberCount := range []int{2, 10, 300} {
		for _, rate := range []float64{1, 10, 1000} {
			meter, logs := newMeter(slices.Repeat([]float64{rate / 2}, 2*memberCount)...)
			logs.Step, logs.Random = interval, rand.New(rand.NewPCG(1, uint64(memberCount)))
			measureAfter(t, window, meter, logs)
			aboveNoiseCount, aboveThirdCount := 0, 0
			for range checkCount {
				measureAfter(t, interval, meter, logs)
				weights, noise := meter.ComputeWeights(memberCount)
				require.NotNil(t, weights)
				maxDeviation := 0.0
				for pair := range slices.Chunk(weights, 2) {
					maxDeviation = max(maxDeviation, math.Abs((pair[0]+pair[1])/rate-1))
				}
				if maxDeviation > noise {
					aboveNoiseCount++
				}
				if maxDeviation > noise/3 {
					aboveThirdCount++
				}
			}
			assert.Less(t, aboveNoiseCount, checkCount/20, "%d members at %v a second", memberCount, rate)
			assert.Greater(t, aboveThirdCount, checkCount/4, "the estimate is too large for %d members at %v a second", memberCount, rate)
		}
	}
}
