package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/harness/rollout"
)

// Deploy is a rolling deploy of a Kubernetes Deployment, which replaces every pod.
type Deploy struct {
	Pods int
	// Partitions has the size of each topic.
	Partitions []int
	Layout     sim.Layout
	sim.Deployment
}

// DeploysFor returns a fleet's deploys under four common settings of maxSurge and maxUnavailable.
func DeploysFor(pods int, layout sim.Layout, partitions ...int) (deploys []Deploy) {
	for _, limits := range [][2]string{{"1", "0"}, {"25%", "0"}, {"0", "1"}, {"25%", "25%"}} {
		deploys = append(deploys, Deploy{pods, partitions, layout, sim.Deployment{MaxSurge: limits[0], MaxUnavailable: limits[1]}})
	}
	return deploys
}

// Deploys returns the sixteen standard deploys, on four fleets with one topic.
func Deploys() (deploys []Deploy) {
	for _, size := range []struct{ pods, partitions int }{{80, 150}, {24, 96}, {12, 96}, {40, 1200}} {
		deploys = append(deploys, DeploysFor(size.pods, sim.LayoutA, size.partitions)...)
	}
	return deploys
}

// PerTopicDeploys returns the deploys of the 80-machine rollout, with a consumer per topic.
func PerTopicDeploys() []Deploy {
	var partitions []int
	for _, topic := range rollout.Topics("") {
		partitions = append(partitions, topic.Partitions)
	}
	return DeploysFor(rollout.MachineCount, sim.LayoutB, partitions...)
}

// Scenario returns a start of all pods and then the deploy. Partitions have log-normal traffic (σ 1).
func (d Deploy) Scenario(seed uint64) sim.Scenario {
	const medianRate = 100
	random := rand.New(rand.NewPCG(seed, uint64(d.Pods)))
	scenario := sim.Scenario{Layout: d.Layout, Seed: seed, Steps: []sim.Step{{Action: sim.Start, Machines: d.Pods}, {Action: sim.Deploy, Deployment: d.Deployment}}}
	for t, count := range d.Partitions {
		topic := sim.Topic{Name: fmt.Sprint("topic-", t+1), Partitions: count}
		for range count {
			topic.Traffic = append(topic.Traffic, medianRate*math.Exp(random.NormFloat64()))
		}
		scenario.Topics = append(scenario.Topics, topic)
	}
	return scenario
}

// DeployCost is the cost of a deploy, as a mean over seeds unless a field says otherwise.
type DeployCost struct {
	// OwnerChanges is per partition, and includes the partitions of pods that stop.
	OwnerChanges float64
	Rebalances   float64
	// Unconsumed is the time, in seconds, for which a partition has no consumer.
	Unconsumed float64
	// FinalSpread is the largest difference between two machines' partition counts at the end of any run.
	FinalSpread int
}

// MeasureDeploy simulates d under assignor, with the seeds from firstSeed on.
func MeasureDeploy(ctx context.Context, d Deploy, assignor sim.Assignor, firstSeed uint64, seedCount int) (cost DeployCost, err error) {
	for seed := range uint64(seedCount) {
		result, err := sim.Run(ctx, d.Scenario(firstSeed+seed), assignor)
		if err != nil {
			return DeployCost{}, err
		}
		scale := float64(result.Partitions * seedCount)
		cost.OwnerChanges += float64(result.Deploy.OwnerChanges) / scale
		cost.Unconsumed += result.Deploy.Unconsumed / scale
		cost.Rebalances += float64(result.Deploy.Rebalances) / float64(seedCount)
		cost.FinalSpread = max(cost.FinalSpread, result.Stages[len(result.Stages)-1].Spread.Host)
	}
	return cost, nil
}
