package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/strategies"
)

var (
	balanceAware = sim.BuiltIn(sim.Franz, strategies.BalanceAwareName)
	stockSticky  = sim.Stock(sim.Franz, strategies.CooperativeStickyName)

	clients   = []sim.Client{sim.Franz, sim.Sarama, sim.Mixed}
	layouts   = []sim.Layout{sim.LayoutA, sim.LayoutB, sim.LayoutC}
	protocols = []string{
		strategies.RangeName, strategies.RoundRobinName, strategies.StickyName,
		strategies.CooperativeStickyName, strategies.BalanceAwareName, strategies.LoadAwareName,
	}
)

func runScenario(t testing.TB, scenario sim.Scenario, assignor sim.Assignor) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), scenario, assignor)
	require.NoError(t, err)
	return result
}

// newFleetScenario starts machines in one batch on the rollout's 150 partitions, then runs
// steps.
func newFleetScenario(machines int, steps ...sim.Step) sim.Scenario {
	scenario := sim.Rollout(sim.LayoutA)
	scenario.Steps = append([]sim.Step{{Action: sim.Start, Machines: machines}}, steps...)
	return scenario
}

func sumPartitions(loads []sim.Load) (partitions int) {
	for _, load := range loads {
		partitions += load.Total
	}
	return partitions
}

func TestInitialDelayCoalescesStartupRebalances(t *testing.T) {
	scenario := newFleetScenario(40)
	scenario.Timing.Jitter = 30 * time.Second
	delayed := runScenario(t, scenario, balanceAware).Total
	scenario.Timing.InitialDelay = 0
	undelayed := runScenario(t, scenario, balanceAware).Total

	t.Logf("rebalances and moves: %d and %d with the delay, %d and %d without", delayed.Rebalances, delayed.Moves, undelayed.Rebalances, undelayed.Moves)
	assert.Equal(t, 1, delayed.Rebalances)
	assert.Zero(t, delayed.Moves)
	assert.GreaterOrEqual(t, undelayed.Rebalances, 10)
}

func TestStaticRestartCostsNoRebalance(t *testing.T) {
	for _, client := range clients {
		assignor := sim.BuiltIn(client, strategies.BalanceAwareName)
		scenario := newFleetScenario(40, sim.Step{Action: sim.Restart, Batch: 10, Duration: 10 * time.Second})
		dynamic := runScenario(t, scenario, assignor).Total
		scenario.Static = true
		static := runScenario(t, scenario, assignor).Total

		t.Logf("%s: %d rebalances after the start with static members, %d without", client, static.Rebalances-1, dynamic.Rebalances-1)
		assert.Equal(t, 1, static.Rebalances)
		assert.Zero(t, static.Moves)
		assert.GreaterOrEqual(t, dynamic.Rebalances, 1+4*3)
	}
}

func TestCooperativeLeavesLessUnconsumedThanEager(t *testing.T) {
	// Only franz-go sends an early heartbeat for the second round.
	for client, factor := range map[sim.Client]float64{sim.Franz: 3, sim.Sarama: 2} {
		eager := runScenario(t, sim.Rollout(sim.LayoutA), sim.BuiltIn(client, strategies.StickyName)).Total
		cooperative := runScenario(t, sim.Rollout(sim.LayoutA), sim.BuiltIn(client, strategies.CooperativeStickyName)).Total

		t.Logf("%s: %.0f partition-seconds eager, %.0f cooperative", client, eager.Unconsumed, cooperative.Unconsumed)
		assert.Greater(t, eager.Unconsumed, factor*cooperative.Unconsumed)
		assert.Equal(t, cooperative.Moves, cooperative.Revocations)
		assert.Equal(t, 23*150-8*20, eager.Revocations, "everything, in each stage after the first, except what stopped machines owned")
	}
}

func TestStockStickyKeepsTheFirstBatchOverloaded(t *testing.T) {
	for _, layout := range []sim.Layout{sim.LayoutB, sim.LayoutC} {
		scenario := sim.Rollout(layout)
		scenario.Steps = []sim.Step{scenario.Steps[0], {Action: sim.Rebalance}}
		stock, aware := runScenario(t, scenario, stockSticky), runScenario(t, scenario, balanceAware)

		t.Logf("layout %s: the first ten machines own %d under stock sticky, %d under BalanceAware", layout, sumPartitions(stock.Final[:10]), sumPartitions(aware.Final[:10]))
		assert.Equal(t, 40, sumPartitions(stock.Final[:10]))
		assert.Zero(t, stock.Stages[8].Moves, "a forced rebalance does not help")
		assert.LessOrEqual(t, sumPartitions(aware.Final[:10]), 20)
	}
}

func TestRolloutStaysBalancedUnderBalanceAware(t *testing.T) {
	for layout, moves := range map[sim.Layout]int{sim.LayoutA: 310, sim.LayoutB: 310, sim.LayoutC: 520} {
		for _, client := range clients {
			t.Run(fmt.Sprint(layout, "/", client), func(t *testing.T) {
				result := runScenario(t, sim.Rollout(layout), sim.BuiltIn(client, strategies.BalanceAwareName))
				t.Logf("%+v %+v", result.Worst, result.Total)
				require.Len(t, result.Stages, 24)
				for _, stage := range result.Stages {
					assert.True(t, stage.Settled, stage.Name)
					assert.LessOrEqual(t, stage.Spread.Host, 1, stage.Name)
					assert.LessOrEqual(t, stage.Spread.Topic, 1, stage.Name)
					assert.Zero(t, stage.Unowned, stage.Name)
				}
				assert.LessOrEqual(t, result.Total.Moves, moves)
			})
		}
	}
}

func TestRolloutSkewsUnderStockSticky(t *testing.T) {
	assert.GreaterOrEqual(t, runScenario(t, sim.Rollout(sim.LayoutA), stockSticky).Worst.Topic, 3)
	for _, layout := range []sim.Layout{sim.LayoutB, sim.LayoutC} {
		result := runScenario(t, sim.Rollout(layout), stockSticky)
		assert.Equal(t, 4, result.Worst.Host)
		assert.Equal(t, 250, result.Total.Moves)
	}
}

func TestRackAwarenessAvoidsCrossRackReads(t *testing.T) {
	scenario := newFleetScenario(10)
	scenario.Racks = []string{"east", "west"}
	for _, client := range clients {
		assert.Zero(t, runScenario(t, scenario, sim.BuiltIn(client, strategies.BalanceAwareName)).Stages[0].OffRack, client)
	}
	assert.Zero(t, runScenario(t, scenario, stockSticky).Stages[0].OffRack)
	assert.Greater(t, runScenario(t, scenario, sim.Stock(sim.Sarama, strategies.RangeName)).Stages[0].OffRack, 50)
}

func TestPartitionCountsScaleWithCapacity(t *testing.T) {
	scenario := newFleetScenario(20, sim.Step{Action: sim.Surge, Batch: 5})
	scenario.Capacities = []int{1, 2}
	for _, client := range clients {
		for i, load := range runScenario(t, scenario, sim.BuiltIn(client, strategies.BalanceAwareName)).Final {
			assert.Equal(t, 5*scenario.Capacities[i%2], load.Total, load.Machine)
		}
	}
}

func BenchmarkRollout(b *testing.B) {
	for _, layout := range layouts {
		b.Run("layout="+string(layout), func(b *testing.B) {
			for b.Loop() {
				runScenario(b, sim.Rollout(layout), balanceAware)
			}
		})
	}
}

func BenchmarkRollingRestartOf1000(b *testing.B) {
	scenario := newFleetScenario(1000, sim.Step{Action: sim.Restart, Batch: 50, Duration: 10 * time.Second})
	for i := range scenario.Topics {
		scenario.Topics[i].Partitions *= 50
	}
	for b.Loop() {
		runScenario(b, scenario, balanceAware)
	}
}
