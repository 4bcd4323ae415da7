package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/coordcore/sim"
	_ "github.com/kassign/kassign/internal/testutil/seeded"
	"github.com/kassign/kassign/strategies"
)

var (
	faultTopics = []string{"a", "b", "c"}
	// The durations lie on both sides of the latency, the heartbeat interval and each timeout.
	durations = rapid.SampledFrom([]time.Duration{
		0, 10 * time.Millisecond, 150 * time.Millisecond, 400 * time.Millisecond,
		time.Second, 3 * time.Second, 5 * time.Second, 8 * time.Second, 20 * time.Second,
	})
	positiveDurations = durations.Filter(func(d time.Duration) bool { return d > 0 })
)

// stepGenerator draws valid steps for a simulation.
type stepGenerator struct {
	*sim.Simulation
	machines        int
	partitionCounts map[string]int
}

func drawScenario(t *rapid.T, protocol string) sim.Scenario {
	scenario := sim.Scenario{
		Layout: rapid.SampledFrom(layouts).Draw(t, "layout"), Static: rapid.Bool().Draw(t, "static"),
		Racks:      rapid.SliceOfN(rapid.SampledFrom([]string{"east", "west"}), 0, 2).Draw(t, "racks"),
		Capacities: rapid.SliceOfN(rapid.IntRange(1, 3), 0, 2).Draw(t, "capacities"),
		Seed:       rapid.Uint64().Draw(t, "seed"),
		Timing: sim.Timing{
			InitialDelay: durations.Draw(t, "initial delay"), Jitter: durations.Draw(t, "jitter"),
			Heartbeat: time.Second, Latency: 200 * time.Millisecond, SessionTimeout: 6 * time.Second,
			// Below the session timeout, generations form without absent static members.
			RebalanceTimeout: rapid.SampledFrom([]time.Duration{2 * time.Second, 10 * time.Second}).Draw(t, "rebalance timeout"),
		},
	}
	for _, name := range faultTopics {
		size := rapid.IntRange(0, 9).Draw(t, name)
		scenario.Topics = append(scenario.Topics, sim.Topic{Name: name, Partitions: size})
		if protocol == strategies.LoadAwareName {
			scenario.Topics[len(scenario.Topics)-1].Traffic = sim.SkewedTraffic(name, size, 500, 1, scenario.Seed)
		}
	}
	return scenario
}

func (f *stepGenerator) runStep(t *rapid.T, step sim.Step) {
	step.Interval = durations.Draw(t, "interval")
	require.NoError(t, f.Do(t.Context(), step))
}

func (f *stepGenerator) runOnRandomMachines(t *rapid.T, step sim.Step) {
	if f.machines == 0 {
		t.Skip()
	}
	step.Skip = rapid.IntRange(0, f.machines-1).Draw(t, "skip")
	step.Machines = rapid.IntRange(1, min(f.machines-step.Skip, 3)).Draw(t, "machines")
	step.Batch = rapid.IntRange(0, 2).Draw(t, "batch")
	if step.Action == sim.Stop || step.Action == sim.Crash && step.Duration == 0 {
		f.machines -= step.Machines
	}
	f.runStep(t, step)
}

func (f *stepGenerator) startMachines(t *rapid.T) {
	if f.machines > 5 {
		t.Skip()
	}
	count := rapid.IntRange(1, 3).Draw(t, "machines")
	f.machines += count
	f.runStep(t, sim.Step{Action: sim.Start, Machines: count})
}

func (f *stepGenerator) resizeTopic(t *rapid.T) {
	topic := rapid.SampledFrom(faultTopics).Draw(t, "topic")
	step := sim.Step{Action: sim.GrowTopic, Topic: topic, Partitions: f.partitionCounts[topic] + rapid.IntRange(1, 4).Draw(t, "more")}
	if f.partitionCounts[topic] == 0 {
		step.Action = sim.CreateTopic
	} else if rapid.Bool().Draw(t, "delete") {
		step.Action, step.Partitions = sim.DeleteTopic, 0
	}
	f.partitionCounts[topic] = step.Partitions
	f.runStep(t, step)
}

func (f *stepGenerator) buildActions() map[string]func(*rapid.T) {
	actions := map[string]func(*rapid.T){
		"start": f.startMachines, "resize": f.resizeTopic,
		"rebalance": func(t *rapid.T) { f.runStep(t, sim.Step{Action: sim.Rebalance}) },
	}
	for _, action := range []sim.Action{
		sim.Stop, sim.Replace, sim.Surge, sim.Restart, sim.Crash, sim.Pause, sim.LoseReplies, sim.Subscribe, sim.Unsubscribe,
	} {
		actions[string(action)] = func(t *rapid.T) {
			step := sim.Step{Action: action}
			switch action {
			case sim.Restart, sim.Crash:
				step.Duration = durations.Draw(t, "duration")
			case sim.Pause, sim.LoseReplies:
				step.Duration = positiveDurations.Draw(t, "duration")
			case sim.Subscribe, sim.Unsubscribe:
				step.Topic = rapid.SampledFrom(faultTopics).Draw(t, "topic")
			}
			f.runOnRandomMachines(t, step)
		}
	}
	return actions
}

// The simulator checks the invariants itself, and fails the step that breaks one.
func TestRandomFaultsPreserveInvariants(t *testing.T) {
	for _, protocol := range protocols {
		for _, client := range append(clients, sim.KafkaGo) {
			if client == sim.KafkaGo && protocol == strategies.CooperativeStickyName {
				continue
			}
			t.Run(protocol+"/"+string(client), rapid.MakeCheck(func(t *rapid.T) {
				scenario := drawScenario(t, protocol)
				scenario.Static = scenario.Static && client != sim.KafkaGo
				simulation, err := sim.New(t.Context(), scenario, sim.BuiltIn(client, protocol))
				require.NoError(t, err)
				fleet := stepGenerator{Simulation: simulation, partitionCounts: map[string]int{}}
				for _, topic := range scenario.Topics {
					fleet.partitionCounts[topic.Name] = topic.Partitions
				}
				fleet.startMachines(t)
				t.Repeat(fleet.buildActions())

				_, err = simulation.Finish(t.Context())
				require.NoError(t, err)
				require.NoError(t, simulation.Do(t.Context(), sim.Step{Action: sim.Rebalance}))
				result, err := simulation.Finish(t.Context())
				require.NoError(t, err)
				last := result.Stages[len(result.Stages)-1]
				require.Zero(t, last.Unowned)
				require.Zero(t, result.Total.Violations)
				if scenario.Layout == sim.LayoutA {
					requireSingleOwnership(t, fleet.partitionCounts, result.Final)
				}
				if protocol == strategies.BalanceAwareName {
					require.LessOrEqual(t, last.Rebalances, 2*len(faultTopics), "two rounds for each group")
				}
			}))
		}
	}
}

// requireSingleOwnership checks the members' own partition counts, independently of
// ownershipTracker.
func requireSingleOwnership(t *rapid.T, partitionCounts map[string]int, loads []sim.Load) {
	owned := map[string]int{}
	for _, load := range loads {
		for topic, count := range load.Topics {
			owned[topic] += count
		}
	}
	for topic, count := range owned {
		require.Equal(t, partitionCounts[topic], count, topic)
	}
}
