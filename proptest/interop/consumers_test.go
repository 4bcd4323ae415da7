//go:build interop

package interop

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func connectToSharedBroker(t *testing.T, heartbeat time.Duration) *live.Cluster {
	return connectToBroker(t, brokerAddress, heartbeat)
}

func connectToBroker(t *testing.T, address string, heartbeat time.Duration) *live.Cluster {
	cluster, err := live.Connect(address, heartbeat)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func TestJoinLeaveAndCrash(t *testing.T) {
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	livetest.Cases{}.AddForEachPair(livetest.CountStrategies, livetest.Clients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		g := livetest.RunLifecycle(t, cluster, client, strategy)
		victim := livetest.NewMember("victim", client, live.NewKassignAssignor(strategy))
		victim.SessionTimeout = 6 * time.Second
		g.AssertBalanced(strategy, g.Join(victim))
		g.Kill(victim.Name)
		g.AssertBalanced(strategy, g.RequireStable())
	}).Run(t)
}

func TestRolloutKeepsMachinesBalanced(t *testing.T) {
	// A longer heartbeat interval lets 320 consumers and the broker run on two cores.
	cluster := connectToSharedBroker(t, 300*time.Millisecond)
	for _, layout := range rollout.Layouts {
		t.Run("layout "+string(layout), func(t *testing.T) {
			fleet := live.NewUnevenRollout(livetest.GenerateUniqueName("rollout"), layout, live.Franz, livetest.SaramaDefault)
			var last live.Step
			require.NoError(t, fleet.Run(livetest.NewTimeoutContext(t), cluster, func(step live.Step) {
				last = step
				assert.LessOrEqual(t, step.Owners.Spread(step.Machines), 1, "%d machines", len(step.Machines))
				assert.LessOrEqual(t, step.TopicSpread(fleet.Topics), 1, "%d machines", len(step.Machines))
			}))
			assert.Len(t, last.Machines, 80)
			t.Logf("%d moves", last.Moves)
		})
	}
}

func TestMixedWithStockClients(t *testing.T) {
	cluster, cases := connectToSharedBroker(t, livetest.HeartbeatInterval), livetest.Cases{}
	cases.AddForEachLeader(cluster, strategies.BalanceAware(), livetest.NewKassignMembers(strategies.BalanceAware()))
	for _, strategy := range livetest.StandardStrategies {
		cases.AddForEachLeader(cluster, strategy, slices.Concat(livetest.NewKassignMembers(strategy), newStockMembers(strategy.Name())))
	}
	cases.Run(t)
}

// newStockMembers returns a member on each client that has a stock assignor for protocol.
func newStockMembers(protocol string) []live.MemberConfig {
	clients := []live.Client{live.Franz, livetest.SaramaDefault, javaClient}
	if protocol != strategies.StickyName {
		clients = append(clients, librdkafkaClient)
	}
	return livetest.NewStockMembers(protocol, clients...)
}

func TestMigrationAndRollback(t *testing.T) {
	t.Parallel()
	livetest.NewMigrationCases(connectToSharedBroker(t, livetest.HeartbeatInterval)).Run(t)
}

func TestStaticMembersAreOrderedByInstanceID(t *testing.T) {
	t.Parallel()
	livetest.NewInstanceOrderCases(connectToSharedBroker(t, livetest.HeartbeatInterval)).Run(t)
}

func TestStaticMembersRestartInPlace(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	livetest.Cases{}.AddForEachPair(livetest.CountStrategies, livetest.InteroperableClients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		testStaticRestart(t, cluster, client, strategy)
	}).Run(t)
}

func testStaticRestart(t *testing.T, cluster *live.Cluster, client live.Client, strategy strategies.Strategy) {
	g := livetest.NewGroup(t, cluster, 12, 24)
	member := func(i int) live.MemberConfig {
		return livetest.NewStaticMember(fmt.Sprint("member-", i), client, live.NewKassignAssignor(strategy))
	}
	g.Join(member(0))
	before := g.Join(member(1), member(2))
	generation := g.LatestGeneration()

	// Under a standard protocol name, a restarted franz-go leader plans again from the other members' last
	// subscriptions, and rebalances if its own assignment differs, as a sticky one can. No partition moves, but under
	// "sticky" every member revokes its partitions.
	interrupts := client.Name == live.Franz.Name && strategy.Name() == strategies.StickyName
	replans := interrupts || client.Name == live.Franz.Name && strategy.Name() == strategies.CooperativeStickyName

	// The leader restarts first, and again once the broker has every member's subscription from a new process.
	for _, i := range []int{0, 1, 2, 0} {
		releases := g.Tracker.ReleaseCounts()
		assert.Equal(t, before, g.Restart(member(i)), "after restarting member %d", i)
		if !interrupts {
			assert.Equal(t, map[string]int{member(i).Name: 12}, g.CountReleasesSince(releases), "after restarting member %d", i)
		}
	}
	time.Sleep(restartCheckDelay)
	for _, name := range g.Members() {
		assert.Empty(t, g.Events(name).Messages(slog.LevelInfo), "kassign must not start a rebalance")
	}
	if !replans {
		assert.Equal(t, generation, g.LatestGeneration(), "an unchanged restart must cost no rebalance")
	}
	after := g.Join(member(3))
	g.AssertBalanced(strategy, after)
	g.AssertMoves(strategy, before, after, map[string]int{"member-0": 3, "member-1": 3, "member-2": 3})
}
