//go:build interop

package interop

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

const (
	deployPodCount, deployPartitionCount = 12, 96
	deploySeed                           = 1
	// A pod is ready after the rebalance that it starts, live and in the forecast.
	deployStartupDelay, deployReadinessDelay = 10 * time.Second, 7500 * time.Millisecond
	forecastTolerance                        = 0.15
)

// newDeployMember returns a pod's member. protocol is "" for the client's stock assignor.
func newDeployMember(client live.Client, protocol, revision string, index int, options ...strategies.Option) live.MemberConfig {
	name := fmt.Sprint(revision, "-", index)
	if protocol == "" {
		return livetest.NewMember(name, client, client.BaselineAssignor())
	}
	options = append(options, strategies.Host(name), strategies.Revision(revision))
	if protocol == strategies.BalanceAwareName {
		return livetest.NewMember(name, client, live.NewKassignAssignor(strategies.BalanceAware(options...)))
	}
	traffic := bench.DeploysFor(deployPodCount, sim.LayoutA, deployPartitionCount)[0].Scenario(deploySeed).Topics[0].Traffic
	source := func(_ context.Context, partitionCounts map[string]int) (map[string][]float64, error) {
		weights := map[string][]float64{}
		for topic, count := range partitionCounts {
			weights[topic] = traffic[:count]
		}
		return weights, nil
	}
	return livetest.NewMember(name, client, live.NewKassignAssignor(strategies.LoadAware(append(options, strategies.Weights(source))...)))
}

// newDeployGroup has a client of its own, since a shared one delays each new topic by its minimum metadata age.
func newDeployGroup(t *testing.T, partitionCount int32) *livetest.Group {
	return livetest.NewGroup(t, connectToSharedBroker(t, livetest.HeartbeatInterval), partitionCount)
}

// measureLiveDeploy returns the owner changes per partition.
func measureLiveDeploy(t *testing.T, client live.Client, protocol string, deploy bench.Deploy) float64 {
	g := newDeployGroup(t, deployPartitionCount)
	for index := range deployPodCount {
		g.Start(newDeployMember(client, protocol, "v1", index))
	}
	_, err := g.WaitUntilStable(livetest.NewTimeoutContext(t))
	require.NoError(t, err)
	maxSurge, maxUnavailable, err := deploy.ResolveLimits(deployPodCount)
	require.NoError(t, err)
	cost, err := live.Deployment{
		MaxSurge: maxSurge, MaxUnavailable: maxUnavailable, StartupDelay: deployStartupDelay, ReadinessDelay: deployReadinessDelay, Seed: deploySeed,
		NewMember: func(index int) live.MemberConfig { return newDeployMember(client, protocol, "v2", index) },
	}.Run(livetest.NewTimeoutContext(t), g.Group)
	require.NoError(t, err)
	return float64(cost.OwnerChanges) / deployPartitionCount
}

// forecastDeploy returns the simulator's owner changes per partition, for the traffic of newDeployMember.
func forecastDeploy(t *testing.T, deploy bench.Deploy, assignor sim.Assignor) (mean float64) {
	const seedCount = 10
	for seed := range uint64(seedCount) {
		scenario := deploy.Scenario(deploySeed)
		scenario.Seed, scenario.Steps[1].StartupDelay, scenario.Steps[1].ReadinessDelay = seed, deployStartupDelay, deployReadinessDelay
		result, err := sim.Run(t.Context(), scenario, assignor)
		require.NoError(t, err)
		mean += float64(result.Deploy.OwnerChanges) / deployPartitionCount / seedCount
	}
	return mean
}

func computeGeomean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += math.Log(value)
	}
	return math.Exp(sum / float64(len(values)))
}

func TestDeployTargets(t *testing.T) {
	t.Parallel()
	cases := livetest.Cases{}
	deploys, targets := bench.DeploysFor(deployPodCount, sim.LayoutA, deployPartitionCount), []float64{1.05, 1.05, 1.25, 1.65}
	// A single run of a stock assignor, or with a quarter of the pods unavailable, depends on the order of events.
	var mu sync.Mutex
	type cell struct {
		deploy   int
		protocol string
	}
	results := map[cell][]float64{}
	addCase := func(client live.Client, c cell) {
		deploy := deploys[c.deploy]
		cases[fmt.Sprintf("surge %s unavailable %s/%s/%s", deploy.MaxSurge, deploy.MaxUnavailable, client.Name, c.protocol)] = func(t *testing.T) {
			actual := measureLiveDeploy(t, client, c.protocol, deploy)
			t.Logf("%.2f owner changes per partition", actual)
			if c.protocol != "" {
				assert.LessOrEqual(t, actual, targets[c.deploy])
			}
			mu.Lock()
			defer mu.Unlock()
			results[c] = append(results[c], actual)
		}
	}
	for _, client := range live.Clients {
		for deploy := range deploys {
			addCase(client, cell{deploy, strategies.BalanceAwareName})
			addCase(client, cell{deploy, strategies.LoadAwareName})
			if !client.Library.EagerOnly && deploys[deploy].MaxSurge == "1" {
				addCase(client, cell{deploy, ""})
			}
		}
	}
	cases.Run(t)
	stock := sim.Stock(sim.Franz, strategies.CooperativeStickyName)
	for c, values := range results {
		assignor, actual := stock, computeGeomean(values)
		if c.protocol != "" {
			assignor = sim.BuiltIn(sim.Franz, c.protocol)
			assert.LessOrEqual(t, actual, forecastDeploy(t, deploys[c.deploy], stock), "%+v against stock", c)
		}
		forecast := forecastDeploy(t, deploys[c.deploy], assignor)
		t.Logf("%+v: live %.2f, forecast %.2f", c, actual, forecast)
		assert.InEpsilon(t, actual, forecast, forecastTolerance, "%+v", c)
	}
}

func TestCanaryIsBalancedAfterRolloutTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 3 * time.Second
	cases := livetest.Cases{}
	for _, client := range livetest.Clients {
		// Only one of the two members has a timer that can fire.
		for timer, timeouts := range map[string][2]time.Duration{"leader": {timeout, time.Hour}, "canary": {time.Hour, timeout}} {
			cases[client.Name+"/"+timer] = func(t *testing.T) {
				g := newDeployGroup(t, 6)
				g.Join(newDeployMember(client, strategies.BalanceAwareName, "v1", 0, strategies.RolloutTimeout(timeouts[0])))
				canary, assignments := newDeployMember(client, strategies.BalanceAwareName, "v2", 0, strategies.RolloutTimeout(timeouts[1])), make(chan strategies.Assignment, 100)
				canary.OnAssignment = func(a strategies.Assignment) { assignments <- a }
				start := time.Now()
				g.Group.Start(canary)
				g.WaitUntilNoError(func() error {
					if counts := g.Tracker.Owners().CountByMember(); !maps.Equal(counts, map[string]int{"v1-0": 3, "v2-0": 3}) {
						return fmt.Errorf("partition counts are %v", counts)
					}
					return nil
				})
				assert.GreaterOrEqual(t, time.Since(start), timeout)
				first := <-assignments
				assert.True(t, first.Waiting && len(first.Partitions) == 0, "%+v", first)
				var phases []strategies.RolloutPhase
				for _, plan := range g.Tracker.Plans() {
					phases = append(phases, plan.Rollout.Phase)
				}
				phases = slices.DeleteFunc(phases, func(phase strategies.RolloutPhase) bool { return phase == "" || phase == strategies.RolloutInProgress })
				assert.Equal(t, []strategies.RolloutPhase{strategies.RolloutStarted, strategies.RolloutEnded}, phases)
				assert.Empty(t, g.Tracker.Overlaps())
			}
		}
	}
	cases.Run(t)
}

// TestDeployFromEarlierReleaseAndBack starts each direction under a leader of the outgoing release.
func TestDeployFromEarlierReleaseAndBack(t *testing.T) {
	t.Parallel()
	const podCount, partitionCount = 3, 12
	program := buildReleasedMember(t, releaseCommits[len(releaseCommits)-1])
	cases := livetest.Cases{}
	for _, client := range staticClients {
		for seed := range uint64(2) {
			cases[fmt.Sprint(client.Name, "/", seed)] = func(t *testing.T) {
				g := newDeployGroup(t, partitionCount)
				newMember := func(revision string, index int) live.MemberConfig {
					member := newDeployMember(client, strategies.BalanceAwareName, revision, index)
					if revision == "current" {
						return member
					}
					return newReleasedMember(program, member)
				}
				for index := range podCount {
					g.Join(newMember("released", index))
				}
				for _, revision := range []string{"current", "rolled-back"} {
					_, err := live.Deployment{
						MaxSurge: 1, StartupDelay: deployStartupDelay, ReadinessDelay: deployReadinessDelay, Seed: seed,
						NewMember: func(index int) live.MemberConfig { return newMember(revision, index) },
					}.Run(livetest.NewTimeoutContext(t), g.Group)
					require.NoError(t, err, "deploying %s", revision)
					assert.Zero(t, g.Tracker.Owners().Spread(g.Members()), "after deploying %s", revision)
				}
				assert.True(t, slices.ContainsFunc(g.Tracker.Plans(), func(p live.Plan) bool { return p.Rollout.WaitingMembers > 0 }), "a current leader deferred balancing")
			}
		}
	}
	cases.Run(t)
}
