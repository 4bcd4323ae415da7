package livetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

// NewTrafficCases returns the LoadAware cases, with each client as the leader.
func NewTrafficCases(cluster *live.Cluster) Cases {
	tests := map[string]func(*testing.T, *live.Cluster, live.Client){
		"hot spot moves":           testHotSpotMove,
		"deploy replaces leaders":  testDeployReplacesLeaders,
		"static deploy":            testStaticDeploy,
		"backfill":                 testBackfill,
		"rate below minimum":       testRateBelowMinimum,
		"weights source fails":     testWeightsSourceFailure,
		"to and from BalanceAware": testMigrationFromBalanceAware,
		"close leaks no goroutine": testCloseLeaksNoGoroutine,
	}
	cases := Cases{}
	for _, client := range live.Clients {
		for name, test := range tests {
			cases[name+"/"+client.Name] = func(t *testing.T) { test(t, cluster, client) }
		}
		if client.Library == live.KafkaGo.Library {
			delete(cases, "static deploy/"+client.Name)
		}
	}
	return cases
}

func testHotSpotMove(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewTrafficGroup(t, cluster, client, ShortCheckInterval, 0)
	before := g.startBalanced()
	releases, plans := g.Tracker.ReleaseCounts(), len(g.Tracker.Plans())
	after := g.requireRebalanceAfter(func() { g.moveHotSpot(before) })
	assert.Positive(t, g.countLeaderMessages(slog.LevelInfo, MessageTrafficImbalance))
	// A sarama leader that rejoined by ending its session would revoke all its partitions.
	if isCooperative(client, strategies.LoadAware()) {
		moved := map[string]int{}
		for _, plan := range g.Tracker.Plans()[plans:] {
			for _, move := range plan.Moved {
				name, _, _ := strings.Cut(move.From, "-") // a member ID begins with the client ID
				moved[name]++
			}
		}
		assert.Equal(t, moved, g.CountReleasesSince(releases), "only moved partitions may be revoked")
	}
	g.requireNoRebalance(30)
	assert.Equal(t, after, g.RequireStable())
}

func testDeployReplacesLeaders(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewTrafficGroup(t, cluster, client, longCheckInterval, 0)
	state := g.startMembers()
	g.requireBalanced(state)
	for _, name := range trafficMembers {
		before, extraMoveCount := state, 0
		state = g.Restart(g.newMemberConfig(name))
		g.requireBalanced(state)
		for p, owner := range state.Owners {
			if previousOwner := before.Owners[p]; previousOwner != owner && previousOwner != name && owner != name {
				extraMoveCount++
			}
		}
		// The member that receives a hot partition must transfer five cold ones.
		g.requireUnlessStalled(extraMoveCount <= 6, "%d partitions moved between the other members", extraMoveCount)
	}
	assert.Greater(t, len(g.Leaders()), 1)
	for _, plan := range g.Tracker.Plans() {
		g.requireUnlessStalled(len(plan.Skipped) == 0, "a plan skipped goals: %v", plan.Skipped)
	}
}

func testStaticDeploy(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewTrafficGroup(t, cluster, client, longCheckInterval, 0)
	static := func(name string) live.MemberConfig {
		return NewStaticMember(name, client, g.newMemberConfig(name).Assignors...)
	}
	before := g.joinAfterWindow(static)
	g.requireBalanced(before)
	for _, name := range trafficMembers {
		g.requireUnlessStalled(maps.Equal(before.Owners, g.Restart(static(name)).Owners), "restarting %s moved partitions", name)
	}
	// A restarted static leader remains the leader without planning, and must still check the traffic.
	g.WaitWhile("no leader checks the traffic", func() bool { return g.countLeaderMessages(slog.LevelDebug, MessageTrafficChecked) == 0 })
	g.requireUnlessStalled(maps.Equal(before.Owners, g.RequireStable().Owners), "the restarted leader moved partitions")
	g.requireRebalanceAfter(func() { g.moveHotSpot(before) })
}

func testBackfill(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewTrafficGroup(t, cluster, client, ShortCheckInterval, 24*time.Hour)
	state := g.startBalanced()
	g.requireRebalanceAfter(func() { g.moveHotSpot(state) })

	// Only an end offset probe shows the next leader any traffic. Probe records have current timestamps, so this step
	// produces none.
	time.Sleep(4 * ShortCheckInterval)
	leader := g.findLeader()
	g.StopMember(leader)
	after, err := g.WaitUntilStable(NewTimeoutContext(t))
	require.NoError(t, err)
	g.requireUnlessStalled(after.Owners.Spread(g.Members()) > 1, "the plan balanced counts, not traffic")
	// Owners stay on a probe, so a hot partition of the leaver overloads its new owner until the checks correct that.
	g.requireRebalanceAfter(func() {})
}

func testRateBelowMinimum(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewTrafficGroup(t, cluster, client, ShortCheckInterval, 0)
	state := g.startBalanced()
	lowRates := live.Rates{}
	for p, owner := range state.Owners {
		if owner == trafficMembers[0] && len(lowRates) < 3 {
			lowRates[p] = 2
		}
	}
	g.producer.SetRates(lowRates)
	g.requireNoRebalance(2 * maxReactionChecks)
	assert.Positive(t, g.countLeaderMessages(slog.LevelInfo, MessageRateBelowMinimum))
}

func testWeightsSourceFailure(t *testing.T, cluster *live.Cluster, client live.Client) {
	var g *TrafficGroup
	var failing atomic.Bool
	g = NewTrafficGroup(t, cluster, client, ShortCheckInterval, 0, strategies.Weights(func(context.Context, map[string]int) (map[string][]float64, error) {
		if failing.Load() {
			return nil, errors.New("the metrics are down")
		}
		weights := map[string][]float64{}
		for _, p := range g.Topics.Partitions() {
			weights[p.Topic] = append(weights[p.Topic], g.producer.Rates()[p])
		}
		return weights, nil
	}))
	g.RequireStableDuringOutage(failing.Store)
}

// RequireStableDuringOutage starts the members and moves the hot spot while measurement fails. It requires a warning
// and no move during the outage, and a rebalance after it.
func (g *TrafficGroup) RequireStableDuringOutage(setFailing func(bool)) {
	g.t.Helper()
	state := g.startBalanced()
	setFailing(true)
	g.moveHotSpot(state)
	g.requireNoRebalance(maxReactionChecks)
	assert.Positive(g.t, g.countLeaderMessages(slog.LevelWarn, MessageMeasurementFailed))
	g.requireRebalanceAfter(func() { setFailing(false) })
	assert.Positive(g.t, g.countLeaderMessages(slog.LevelInfo, MessageMeasurementResolved))
}

func testMigrationFromBalanceAware(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewTrafficGroup(t, cluster, client, longCheckInterval, 0)
	byCount := func(name string) live.Assignor {
		return live.NewKassignAssignor(strategies.BalanceAware(strategies.Host(name)))
	}
	state := g.joinAfterWindow(func(name string) live.MemberConfig { return NewMember(name, client, byCount(name)) })
	require.False(t, g.isBalanced(state))

	for _, name := range trafficMembers {
		state = g.Restart(g.newMemberConfig(name, byCount(name)))
	}
	require.Equal(t, strategies.LoadAwareName, state.Protocol)
	g.requireBalanced(state)

	for _, name := range trafficMembers {
		state = g.Restart(NewMember(name, client, byCount(name)))
	}
	require.Equal(t, strategies.BalanceAwareName, state.Protocol)
	assert.Zero(t, state.Owners.Spread(g.Members()))
}

// testCloseLeaksNoGoroutine labels the leader's goroutines, to exclude those of other tests.
func testCloseLeaksNoGoroutine(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewTrafficGroup(t, cluster, client, ShortCheckInterval, 0)
	member, timeoutCtx := g.newMemberConfig("a"), NewTimeoutContext(t)
	// Wait inside Run, because canceling KillContext would stop leaked goroutines.
	member.Client.Run = func(ctx context.Context, member *live.RunningMember) (err error) {
		pprof.Do(ctx, pprof.Labels("group", g.Name), func(ctx context.Context) { err = client.Run(ctx, member) })
		for leaked := findLabeledStacks(g.Name); leaked != ""; leaked = findLabeledStacks(g.Name) {
			if timeoutCtx.Err() != nil {
				return fmt.Errorf("these goroutines outlived the client:\n%s", leaked)
			}
			time.Sleep(HeartbeatInterval)
		}
		return err
	}
	g.Join(member)
	g.requireNoRebalance(2)
	require.Contains(t, findLabeledStacks(g.Name), "group/member.", "the leader's periodic check")
	require.NoError(t, g.Stop(t.Context(), member.Name))
}

// findLabeledStacks returns the stacks of the goroutines whose labels contain value.
func findLabeledStacks(value string) string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder cannot fail
	stacks := strings.Split(profile.String(), "\n\n")
	return strings.Join(slices.DeleteFunc(stacks, func(stack string) bool {
		// The first sarama client in a process starts a ticker that all of them share.
		return !strings.Contains(stack, value) || strings.Contains(stack, "go-metrics")
	}), "\n\n")
}
