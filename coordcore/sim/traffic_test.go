package sim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/strategies"
)

var loadAware = sim.BuiltIn(sim.Franz, strategies.LoadAwareName)

const (
	totalRate = 20_000
	maxPeak   = 1.1
)

func newSkewedRates(seed uint64) []float64 {
	return sim.SkewedTraffic("orders", 72, totalRate, 0.6, seed)
}

func newTrafficScenario(steps ...sim.Step) sim.Scenario {
	scenario := newFleetScenario(9, steps...)
	scenario.Topics = []sim.Topic{{Name: "orders", Partitions: 72, Traffic: newSkewedRates(0)}}
	return scenario
}

func newTrafficShiftStep(seed uint64) sim.Step {
	return sim.Step{Action: sim.SetTraffic, Topic: "orders", Traffic: newSkewedRates(seed)}
}

func TestLoadAwareRebalancesAfterTrafficShiftThenStaysStable(t *testing.T) {
	for _, client := range append(clients, sim.KafkaGo) {
		for _, static := range slices.Compact([]bool{false, client != sim.KafkaGo}) {
			t.Run(fmt.Sprint(client, "/static=", static), func(t *testing.T) {
				// The restart gives the group a leader that has measured nothing.
				scenario := newTrafficScenario(sim.Step{Action: sim.Restart, Batch: 3}, newTrafficShiftStep(1), sim.Step{Action: sim.Wait, Duration: 15 * time.Minute})
				scenario.Static = static
				result := runScenario(t, scenario, sim.BuiltIn(client, strategies.LoadAwareName))
				shifted, steady := result.Stages[4], result.Stages[5]

				assert.LessOrEqual(t, max(result.Setup.WorstPeak, result.Deploy.WorstPeak), maxPeak)
				assert.Positive(t, shifted.Moves)
				assert.Greater(t, shifted.Settle, time.Minute, "one check is not enough to act on")
				assert.Zero(t, steady.Cost)
				assert.Greater(t, runScenario(t, scenario, sim.BuiltIn(client, strategies.BalanceAwareName)).Deploy.WorstPeak, 1.25)
			})
		}
	}
}

func TestIntervalOptionSetsCheckPeriod(t *testing.T) {
	quick := sim.Custom(sim.Franz, func(sim.Member) strategies.Strategy {
		return strategies.LoadAware(strategies.Interval(3 * time.Second))
	})
	shifted := runScenario(t, newTrafficScenario(newTrafficShiftStep(1)), quick).Stages[1]
	assert.LessOrEqual(t, shifted.Peak, maxPeak)
	assert.Less(t, shifted.Settle, time.Minute)
}

func TestBurstOrLowRateCausesNoRebalance(t *testing.T) {
	burst := newTrafficShiftStep(1)
	burst.Duration = 10 * time.Second
	assert.Zero(t, runScenario(t, newTrafficScenario(burst, newTrafficShiftStep(0)), loadAware).Deploy.Rebalances)

	lowRate := newTrafficScenario(sim.Step{Action: sim.SetTraffic, Topic: "orders", Traffic: sim.SkewedTraffic("orders", 72, 0.1, 1, 1)})
	lowRate.Topics[0].Traffic = nil
	assert.Zero(t, runScenario(t, lowRate, loadAware).Deploy.Rebalances)
}

func TestSnapshotIsBalancedWithoutRebalanceStep(t *testing.T) {
	scenario := newSnapshotScenario([]int32{0, 1, 2}, []int32{3, 4, 5})
	scenario.Topics[0].Traffic = []float64{100, 100, 100, 100, 0, 0}
	scenario.Steps = []sim.Step{{Action: sim.Wait, Duration: sim.DefaultWait}}
	result := runScenario(t, scenario, loadAware)
	assert.InDelta(t, 1.5, result.Stages[0].Peak, 0.001)
	assert.InDelta(t, 300, result.Found[0].Traffic, 0.001)
	assert.InDelta(t, 1, result.Stages[1].Peak, 0.001)
}

func TestPeakSumsGroupsAndIsWeightedByCapacity(t *testing.T) {
	newConsumer := func(group string, capacity int, owned ...int32) sim.Consumer {
		return sim.Consumer{Group: group, Capacity: capacity, Topics: []string{"t"}, Owned: map[string][]int32{"t": owned}}
	}
	found := runScenario(t, sim.Scenario{
		Topics: []sim.Topic{{Name: "t", Partitions: 4, Traffic: []float64{10, 10, 10, 10}}},
		Machines: []sim.Machine{
			{Name: "small", Consumers: []sim.Consumer{newConsumer("g", 1, 0, 1), newConsumer("h", 1, 0)}},
			{Name: "large", Consumers: []sim.Consumer{newConsumer("g", 3, 2, 3), newConsumer("h", 3, 1, 2, 3)}},
		},
	}, balanceAware).Stages[0]
	assert.InDelta(t, 30.0/20, found.Peak, 0.001)
	assert.InDelta(t, 50, found.Busiest, 0.001)
}

func TestTimelineSamplesAreEvenlySpaced(t *testing.T) {
	result := runScenario(t, newTrafficScenario(newTrafficShiftStep(1), sim.Step{Action: sim.Wait, Duration: time.Hour}), loadAware)
	timeline := result.Timeline
	require.InDelta(t, 150, len(timeline), 50)
	for i, sample := range timeline {
		require.Equal(t, time.Duration(i)*timeline[1].At, sample.At)
	}
	last := timeline[len(timeline)-1]
	assert.Greater(t, last.At, time.Hour)
	assert.Greater(t, timeline[1].Peak(), 1.25, "the hot spot has moved, and the group has not yet followed")
	assert.InDelta(t, result.Stages[2].Peak, last.Peak(), 1e-9)
	totalTraffic := 0.0
	for _, share := range last.Machines {
		totalTraffic += share.Rate
	}
	assert.InDelta(t, totalRate, totalTraffic, 0.001)

	assert.Empty(t, runScenario(t, newFleetScenario(3), loadAware).Timeline)
}

func TestNewPartitionsAreIdleUnlessGivenTraffic(t *testing.T) {
	totalTraffic := func(steps ...sim.Step) (rate float64) {
		for _, load := range runScenario(t, newTrafficScenario(steps...), loadAware).Final {
			rate += load.Traffic
		}
		return rate
	}
	assert.InDelta(t, totalRate, totalTraffic(sim.Step{Action: sim.GrowTopic, Topic: "orders", Partitions: 80}), 0.001)
	assert.InDelta(t, 80, totalTraffic(sim.Step{Action: sim.GrowTopic, Topic: "orders", Partitions: 80, Traffic: slices.Repeat([]float64{1}, 80)}), 0.001)
	assert.Zero(t, totalTraffic(sim.Step{Action: sim.DeleteTopic, Topic: "orders"}, sim.Step{Action: sim.CreateTopic, Topic: "orders", Partitions: 9}))
}

func TestSkewedTraffic(t *testing.T) {
	assert.InDeltaSlice(t, []float64{20, 30, 60}, slices.Sorted(slices.Values(sim.SkewedTraffic("t", 3, 110, 1, 0))), 1e-9)
	assert.Equal(t, []float64{5, 5}, sim.SkewedTraffic("t", 2, 10, 0, 0))
	assert.NotEqual(t, newSkewedRates(0), newSkewedRates(1))
}
