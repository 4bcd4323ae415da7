package sim_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/strategies"
)

func TestRunIsDeterministicPerSeed(t *testing.T) {
	scenario := newFleetScenario(9,
		sim.Step{Action: sim.LoseReplies, Machines: 5, Duration: time.Minute, Interval: time.Second},
		sim.Step{Action: sim.Surge, Batch: 4, Interval: 4 * time.Second},
		sim.Step{Action: sim.Pause, Machines: 2, Duration: 50 * time.Second, Interval: time.Second},
		sim.Step{Action: sim.GrowTopic, Topic: "topic-10", Partitions: 17})
	scenario.Layout, scenario.Racks = sim.LayoutC, []string{"east", "west"}
	for _, protocol := range protocols {
		assignor := sim.BuiltIn(sim.Mixed, protocol)
		first := runScenario(t, scenario, assignor)
		assert.Equal(t, first, runScenario(t, scenario, assignor), protocol)
		other := scenario
		other.Seed++
		assert.NotEqual(t, first.Total, runScenario(t, other, assignor).Total, protocol)
	}
}

func TestCrashIsDetectedAfterSessionTimeout(t *testing.T) {
	stages := runScenario(t, newFleetScenario(10, sim.Step{Action: sim.Stop, Machines: 5}, sim.Step{Action: sim.Crash, Machines: 1}), balanceAware).Stages
	assert.LessOrEqual(t, stages[1].Unconsumed, 75*3.1)
	assert.InDelta(t, 30*45, stages[2].Unconsumed, 30*3.1)
	assert.InDelta(t, 45, stages[2].Settle.Seconds(), 3.1)
	assert.Equal(t, 4, stages[2].Machines)
}

func TestPauseBeyondSessionTimeoutCausesOverlaps(t *testing.T) {
	stages := runScenario(t, newFleetScenario(10,
		sim.Step{Action: sim.Pause, Machines: 1, Duration: 20 * time.Second},
		sim.Step{Action: sim.Pause, Machines: 1, Duration: time.Minute}), balanceAware).Stages
	assert.Equal(t, sim.Cost{Unconsumed: stages[1].Unconsumed, Settle: 20 * time.Second}, stages[1].Cost)
	assert.InDelta(t, 15*20, stages[1].Unconsumed, 0.001)
	assert.Equal(t, 15, stages[2].Overlaps, "the group reassigns partitions that the evicted member still owns")
	assert.Zero(t, stages[2].Violations)
}

func TestLostRepliesDelayRebalance(t *testing.T) {
	lossy := sim.Step{Action: sim.LoseReplies, Duration: time.Minute, Interval: time.Millisecond}
	start := sim.Step{Action: sim.Start, Machines: 10}
	assert.Greater(t, runScenario(t, newFleetScenario(10, lossy, start), balanceAware).Total.Unconsumed, runScenario(t, newFleetScenario(10, start), balanceAware).Total.Unconsumed+100)
}

func TestRestartedStaticLeaderLeavesNewPartitionsUnowned(t *testing.T) {
	scenario := newFleetScenario(3, sim.Step{Action: sim.Restart}, sim.Step{Action: sim.GrowTopic, Topic: "topic-10", Partitions: 15})
	scenario.Static = true
	stages := runScenario(t, scenario, sim.BuiltIn(sim.Sarama, strategies.BalanceAwareName)).Stages
	require.Len(t, stages, 4)
	assert.Equal(t, 5, stages[2].Unowned, "sarama does not know that it leads, so no member monitors the topic")
	assert.Equal(t, "rebalance", stages[3].Name)
	assert.Zero(t, stages[3].Unowned)
}

func TestTopicsAndSubscriptionsChange(t *testing.T) {
	simulation, err := sim.New(t.Context(), sim.Rollout(sim.LayoutA), balanceAware)
	require.NoError(t, err)
	for _, c := range []struct {
		step  sim.Step
		owned int
	}{
		{sim.Step{Action: sim.Start, Machines: 4}, 150},
		{sim.Step{Action: sim.GrowTopic, Topic: "topic-10", Partitions: 12}, 152},
		{sim.Step{Action: sim.DeleteTopic, Topic: "topic-80"}, 72},
		{sim.Step{Action: sim.CreateTopic, Topic: "new", Partitions: 7}, 72},
		{sim.Step{Action: sim.Subscribe, Topic: "new", Machines: 1}, 79},
		{sim.Step{Action: sim.Unsubscribe, Topic: "topic-40", Batch: 1}, 39},
		{sim.Step{Action: sim.Start, Machines: 1}, 39},
		{sim.Step{Action: sim.CreateTopic, Topic: "topic-80", Partitions: 3}, 42},
	} {
		require.NoError(t, simulation.Do(t.Context(), c.step))
		assert.Equal(t, c.owned, sumPartitions(simulation.Loads()), "%+v", c.step)
	}
}

func newSnapshotScenario(owned ...[]int32) sim.Scenario {
	scenario := sim.Scenario{Topics: []sim.Topic{{Name: "t", Partitions: 6}}, Steps: []sim.Step{{Action: sim.Rebalance}}}
	for i, partitions := range owned {
		scenario.Machines = append(scenario.Machines, sim.Machine{Name: fmt.Sprint("host", i), Consumers: []sim.Consumer{
			{Group: "g", Topics: []string{"t"}, Owned: map[string][]int32{"t": partitions}, Static: i == 0},
		}})
	}
	return scenario
}

func TestSnapshotOwnershipIsRestored(t *testing.T) {
	for name, assignor := range map[string]sim.Assignor{
		"balance-aware": balanceAware, "stock": stockSticky,
		"eager": sim.BuiltIn(sim.Mixed, strategies.StickyName), "stock eager": sim.Stock(sim.Sarama, strategies.StickyName),
	} {
		result := runScenario(t, newSnapshotScenario([]int32{5, 0, 2}, []int32{1, 4}, []int32{3}), assignor)
		assert.Equal(t, sim.Stage{Name: "as found", Machines: 3, Settled: true, Spread: sim.Spread{Member: 2, Topic: 2, Host: 2}}, result.Stages[0], name)
		assert.Equal(t, sim.Load{Machine: "host0", Total: 3, Topics: map[string]int{"t": 3}}, result.Found[0], name)
		assert.Equal(t, 1, result.Total.Moves, name)
		assert.Zero(t, result.Worst, name)
	}
}

// strategyFunc adapts a function to a custom strategy.
type strategyFunc func(*strategies.Group, *strategies.Plan) error

func (strategyFunc) Name() string                                           { return "scripted" }
func (strategyFunc) UserData() []byte                                       { return []byte("hello") }
func (s strategyFunc) Assign(g *strategies.Group, p *strategies.Plan) error { return s(g, p) }
func (s strategyFunc) toAssignor(client sim.Client) sim.Assignor {
	return sim.Custom(client, func(sim.Member) strategies.Strategy { return s })
}

func TestCustomStrategyReceivesMemberMetadata(t *testing.T) {
	scenario := newFleetScenario(1)
	scenario.Racks = []string{"east"}
	for _, client := range []sim.Client{sim.Franz, sim.Sarama} {
		var seen []string
		runScenario(t, scenario, strategyFunc(func(g *strategies.Group, p *strategies.Plan) error {
			seen = []string{g.Host(0), g.Rack(0), string(g.UserData(0))}
			return firstSubscriber{}.Assign(g, p)
		}).toAssignor(client))
		assert.Equal(t, []string{"machine-0001", "east", "hello"}, seen)
	}
}

func TestAssignorErrorFailsRun(t *testing.T) {
	nonConverging := strategyFunc(func(g *strategies.Group, p *strategies.Plan) error {
		// While one of two partitions is being transferred, move the other.
		first, owned := g.Previous(0, 0)
		second, _ := g.Previous(0, 1)
		_ = firstSubscriber{}.Assign(g, p)
		if owned {
			p.Assign(0, 0, 1-first)
			p.Assign(0, 1, max(second, 0))
		} else {
			p.Assign(0, 1, 1-max(second, 0))
		}
		return nil
	})
	_, err := sim.Run(t.Context(), newFleetScenario(2, sim.Step{Action: sim.Rebalance}), nonConverging.toAssignor(sim.Franz))
	require.NoError(t, err, "the leader replays its first plan, so even this strategy converges")

	for expected, assignor := range map[string]sim.Assignor{
		"assign failed":            strategyFunc(func(*strategies.Group, *strategies.Plan) error { return errors.New("assign failed") }).toAssignor(sim.Sarama),
		"option Capacity is 99":    sim.Custom(sim.Franz, func(sim.Member) strategies.Strategy { return strategies.BalanceAware(strategies.Capacity(99)) }),
		"the strategy is nil":      sim.Custom(sim.Franz, func(sim.Member) strategies.Strategy { return nil }),
		"has no strategy":          {},
		`no strategy "fair"`:       sim.BuiltIn(sim.Franz, "fair"),
		`sarama has no assignor "`: sim.Stock(sim.Sarama, strategies.BalanceAwareName),
		`the client is "java"`:     sim.Stock("java", strategies.RangeName),
	} {
		_, err := sim.Run(t.Context(), newFleetScenario(2, sim.Step{Action: sim.Rebalance}), assignor)
		assert.ErrorContains(t, err, expected)
	}
}

func TestContextCancellationStopsRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	scenario := sim.Rollout(sim.LayoutA)
	simulation, err := sim.New(ctx, scenario, balanceAware)
	require.NoError(t, err)
	stages := 0
	simulation.OnStage = func(sim.Stage) { stages++; cancel() }
	require.ErrorIs(t, simulation.Do(ctx, scenario.Steps...), context.Canceled)
	assert.Equal(t, 1, stages)
}

func TestValidationErrorsNameField(t *testing.T) {
	appendStep := func(step sim.Step) func(*sim.Scenario) {
		return func(s *sim.Scenario) { s.Steps = append(s.Steps, step) }
	}
	for expected, mutate := range map[string]func(*sim.Scenario){
		"topics: there must be":                          func(s *sim.Scenario) { s.Topics = nil },
		`topics[1].name: "t" is listed twice`:            func(s *sim.Scenario) { s.Topics = append(s.Topics, s.Topics[0]) },
		"topics[0].partitions: is -1":                    func(s *sim.Scenario) { s.Topics[0].Partitions = -1 },
		"topics[0].racks: there are 1":                   func(s *sim.Scenario) { s.Topics[0].Racks = []string{"east"} },
		"layout: is missing":                             func(s *sim.Scenario) { s.Machines = nil },
		`layout: is "D"`:                                 func(s *sim.Scenario) { s.Layout = "D" },
		"capacities[1]: is 17":                           func(s *sim.Scenario) { s.Capacities = []int{1, 17} },
		"timing.session_timeout: is 0s":                  func(s *sim.Scenario) { s.Timing.Jitter = time.Second },
		`machines[1].name: "host0" is listed twice`:      func(s *sim.Scenario) { s.Machines[1].Name = "host0" },
		`machines[0].consumers[0].topics: "u"`:           func(s *sim.Scenario) { s.Machines[0].Consumers[0].Topics[0] = "u" },
		`machines[0].consumers[0].owned: topic "t" has `: func(s *sim.Scenario) { s.Machines[0].Consumers[0].Owned["t"][0] = 6 },
		`steps[1].action: is "jump"`:                     appendStep(sim.Step{Action: "jump"}),
		"steps[1].duration: action pause needs it":       appendStep(sim.Step{Action: sim.Pause}),
		"steps[1].topic: action stop does not use it":    appendStep(sim.Step{Action: sim.Stop, Topic: "t"}),
		"steps[1].machines: is 2, but only 1":            appendStep(sim.Step{Action: sim.Stop, Skip: 1, Machines: 2}),
		"steps[1].machines: that makes 10002 machines":   appendStep(sim.Step{Action: sim.Start, Machines: sim.MaxMachines}),
		"steps[1].batch: it brings the run to 3001":      appendStep(sim.Step{Action: sim.Start, Machines: 3000, Batch: 1}),
		"steps[1].partitions: is 6, but":                 appendStep(sim.Step{Action: sim.GrowTopic, Topic: "t", Partitions: 6}),
		"steps[1].partitions: it brings all topics":      appendStep(sim.Step{Action: sim.CreateTopic, Topic: "u", Partitions: sim.MaxPartitions}),
		"steps[1].traffic: there are 1 rates for 6":      appendStep(sim.Step{Action: sim.SetTraffic, Topic: "t", Traffic: []float64{1}}),
		"steps[1].duration: action wait needs it":        appendStep(sim.Step{Action: sim.Wait}),
		`steps[1].topic: "u" does not exist`:             appendStep(sim.Step{Action: sim.DeleteTopic, Topic: "u"}),
	} {
		scenario := newSnapshotScenario([]int32{0}, []int32{1})
		mutate(&scenario)
		_, err := sim.Run(t.Context(), scenario, balanceAware)
		var fieldErr *sim.FieldError
		require.ErrorAs(t, err, &fieldErr, expected)
		assert.Contains(t, fieldErr.Error(), expected)
	}
}
