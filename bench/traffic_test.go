package bench_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/strategies"
)

func listStockAndLoadAware() []bench.Contender {
	return []bench.Contender{bench.Stock(bench.Franz, strategies.CooperativeStickyName), bench.Kassign(bench.Franz, strategies.LoadAware())}
}

// BenchmarkTraffic times LoadAware and its baselines on the workloads with uneven traffic.
func BenchmarkTraffic(b *testing.B) {
	newSuite(bench.TrafficWorkloads(selectSizing()), nil).Lead(b,
		append(listStockAndLoadAware(), bench.Kassign(bench.Franz, bench.Repack()), bench.Kassign(bench.Franz, bench.Shed()))...)
}

// BenchmarkWeights times LoadAware on the main workloads, with precomputed weights.
func BenchmarkWeights(b *testing.B) {
	newSuite(bench.Workloads(selectSizing()), bench.Workload.WithWeights).Lead(b, listStockAndLoadAware()...)
}

// BenchmarkLoadScaling times LoadAware on some workloads as they are, and with ten
// times the members, the partitions of each topic, or both.
func BenchmarkLoadScaling(b *testing.B) {
	workloads := scaleWorkloads([]scaleFactors{{"", 1, 1, 1}, {"*members", 10, 1, 1}, {"*partitions", 1, 1, 10}, {"*both", 10, 1, 10}}...)
	s := newSuite(workloads, bench.Workload.WithWeights)
	s.Events = []bench.Event{bench.Join}
	s.Lead(b, bench.Kassign(bench.Franz, strategies.LoadAware()))
}

func TestLoadAwareMeetsQualityTargets(t *testing.T) {
	t.Parallel()
	const seedCount = 12
	qualities, err := bench.MeanQualities(strategies.LoadAware(), bench.Standard, seedCount)
	require.NoError(t, err)
	logMoved := 0.0
	for i, w := range bench.TrafficWorkloads(bench.Standard) {
		q := qualities[i]
		joinAndLeave := bench.Mean(q.Join, q.Leave)
		for _, o := range []bench.Outcome{q.Switch, q.Join, joinAndLeave} {
			assert.LessOrEqual(t, o.Peak, 1.06, w.Name)
			assert.GreaterOrEqual(t, o.Trough, 0.90, w.Name)
		}
		// A leave that ends within the tolerance moves nothing, so it may end above half of it.
		assert.LessOrEqual(t, q.Leave.Peak, 1.10, w.Name)
		assert.Less(t, q.Noise.Moved, 0.001, w.Name)
		assert.LessOrEqual(t, q.Wander.Peak, 1.12, w.Name)
		logMoved += math.Log(joinAndLeave.Moved) / float64(len(qualities))
	}
	assert.Less(t, math.Exp(logMoved), 0.058)
}

func TestBaselinesTradeBalanceForMoves(t *testing.T) {
	t.Parallel()
	coarse := bench.TrafficWorkloads(bench.Standard)[4]
	measureJoin := func(s strategies.Strategy) bench.Outcome {
		q, err := bench.MeasureQuality(s, coarse, 1)
		require.NoError(t, err)
		return q.Join
	}
	byCount, repack, shed := measureJoin(strategies.BalanceAware()), measureJoin(bench.Repack()), measureJoin(bench.Shed())
	assert.InDelta(t, 0.1, byCount.Moved, 0.001, "a tenth of the partitions go to the tenth that joins")
	assert.Greater(t, byCount.Peak, 1.5)
	assert.Less(t, repack.Peak, 1.1)
	assert.Greater(t, repack.Moved, 0.7)
	assert.True(t, repack.Peak < shed.Peak && shed.Peak < byCount.Peak, "%v", shed)
	assert.Less(t, shed.Moved, 0.3)
}

func TestMeasureQualityRequiresWeights(t *testing.T) {
	_, err := bench.MeasureQuality(strategies.LoadAware(), bench.Workloads(bench.Standard)[0], 1)
	require.ErrorContains(t, err, "the workload has no weights")
}
