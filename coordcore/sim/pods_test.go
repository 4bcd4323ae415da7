package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
)

func listMachineNames(loads []sim.Load) (names []string) {
	for _, load := range loads {
		names = append(names, load.Machine)
	}
	return names
}

// newThreeNodeScenario has two pods per node and two partitions per pod.
func newThreeNodeScenario(steps ...sim.Step) sim.Scenario {
	scenario := newFleetScenario(3, steps...)
	scenario.Topics, scenario.Pods = []sim.Topic{{Name: "t", Partitions: 12}}, 2
	return scenario
}

func TestDeployBatchesPodsAndRetainsNodes(t *testing.T) {
	for action, stages := range map[sim.Action]int{sim.Replace: 12, sim.Surge: 12, sim.Restart: 6} {
		result := runScenario(t, newThreeNodeScenario(sim.Step{Action: action, Batch: 1}), balanceAware)
		require.Len(t, result.Stages, 1+stages, action)
		assert.Contains(t, result.Stages[stages].Name, string(action)+" pod 6")
		for _, stage := range result.Stages {
			assert.Equal(t, 3, stage.Machines, stage.Name)
		}
		assert.Equal(t, []string{"machine-0001", "machine-0002", "machine-0003"}, listMachineNames(result.Final))
		assert.Zero(t, result.Stages[stages].Spread, action)
	}
}

func TestPodBatchSpansNodes(t *testing.T) {
	stopped := runScenario(t, newThreeNodeScenario(sim.Step{Action: sim.Replace, Batch: 3}), balanceAware).Stages[1]
	assert.Equal(t, "replace pod 1-3: stop", stopped.Name)
	assert.Equal(t, 3, stopped.Machines)
}

func TestMachineCrashRemovesAllPods(t *testing.T) {
	result := runScenario(t, newThreeNodeScenario(sim.Step{Action: sim.Crash, Skip: 1, Machines: 1}), balanceAware)
	assert.Equal(t, []string{"machine-0001", "machine-0003"}, listMachineNames(result.Final))
	assert.InDelta(t, 4*45, result.Deploy.Unconsumed, 4*3.1)
}

func TestOnlyRestartedPodKeepsInstanceID(t *testing.T) {
	restart, replace := newThreeNodeScenario(sim.Step{Action: sim.Restart, Batch: 1}), newThreeNodeScenario(sim.Step{Action: sim.Replace, Batch: 1})
	restart.Static, replace.Static = true, true
	assert.Zero(t, runScenario(t, restart, balanceAware).Deploy.Rebalances)
	assert.GreaterOrEqual(t, runScenario(t, replace, balanceAware).Deploy.Rebalances, 12)
}

func TestReplicaConsumersUseSeparatePods(t *testing.T) {
	newConsumer := func(topic string, partition int32) sim.Consumer {
		return sim.Consumer{Group: "g", Topics: []string{topic}, Owned: map[string][]int32{topic: {partition}}}
	}
	scenario := sim.Scenario{
		Topics: []sim.Topic{{Name: "x", Partitions: 3}, {Name: "y", Partitions: 2}},
		Machines: []sim.Machine{
			{Name: "two pods", Consumers: []sim.Consumer{newConsumer("x", 0), newConsumer("x", 1), newConsumer("y", 0), newConsumer("y", 1)}},
			{Name: "one pod", Consumers: []sim.Consumer{newConsumer("x", 2)}},
		},
		Pods:  5,
		Steps: []sim.Step{{Action: sim.Pause, Batch: 1, Duration: time.Second}},
	}
	var paused []float64
	for _, stage := range runScenario(t, scenario, balanceAware).Stages[1:] {
		paused = append(paused, stage.Unconsumed)
	}
	assert.InDeltaSlice(t, []float64{2, 1, 2}, paused, 0.001)
}

func TestSetupAndDeployPartitionStages(t *testing.T) {
	result := runScenario(t, sim.Rollout(sim.LayoutB), stockSticky)
	assert.Equal(t, []int{170, 80, 250}, []int{result.Setup.Moves, result.Deploy.Moves, result.Total.Moves})
	assert.InDelta(t, result.Total.Unconsumed, result.Setup.Unconsumed+result.Deploy.Unconsumed, 0.001)
	for i, stage := range result.Stages {
		assert.Equal(t, i >= 8, stage.Deploy, stage.Name)
	}

	switched := newSnapshotScenario([]int32{0, 1, 2, 3, 4, 5}, nil)
	switched.Steps = append(switched.Steps, sim.Step{Action: sim.Rebalance})
	result = runScenario(t, switched, balanceAware)
	assert.Equal(t, []int{3, 0, 1}, []int{result.Setup.Moves, result.Deploy.Moves, result.Deploy.Rebalances})
	assert.Zero(t, result.Setup.Worst, "Worst excludes the initial ownership")
}
