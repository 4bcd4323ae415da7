// Package live_test runs the adapters in real consumers on an embedded broker. Every step produces records, waits for
// zero lag, and requires that no partition has had two owners.
package live_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func TestMain(m *testing.M) {
	// The tests are mostly idle, so the default of GOMAXPROCS is too low.
	_ = flag.Set("test.parallel", "4")
	m.Run()
}

func startBroker(t *testing.T, options ...kfake.Opt) *live.Embedded {
	broker, err := live.StartEmbedded(livetest.HeartbeatInterval, options...)
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	return broker
}

// runOnEachClient runs test for each Go client, on a new broker.
func runOnEachClient(t *testing.T, test func(*testing.T, *live.Embedded, live.Client)) {
	t.Parallel()
	cases := livetest.Cases{}
	for _, client := range livetest.Clients {
		cases[client.Name] = func(t *testing.T) { test(t, startBroker(t), client) }
	}
	cases.Run(t)
}

func TestEveryStrategyOnEachClient(t *testing.T) {
	t.Parallel()
	cluster := startBroker(t).Cluster
	livetest.Cases{}.AddForEachPair(livetest.CountStrategies, livetest.Clients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		livetest.RunLifecycle(t, cluster, client, strategy)
	}).Run(t)
}

func TestMixedGroups(t *testing.T) {
	t.Parallel()
	cluster, cases := startBroker(t).Cluster, livetest.Cases{}
	cases.AddForEachLeader(cluster, strategies.BalanceAware(), livetest.NewKassignMembers(strategies.BalanceAware()))
	for _, strategy := range livetest.StandardStrategies {
		stocks := livetest.NewStockMembers(strategy.Name(), live.Franz, livetest.SaramaDefault)
		cases.AddForEachLeader(cluster, strategy, slices.Concat(livetest.NewKassignMembers(strategy), stocks))
	}
	cases.Run(t)
}

func TestMigrationAndRollback(t *testing.T) {
	t.Parallel()
	livetest.NewMigrationCases(startBroker(t).Cluster).Run(t)
}

func TestFallback(t *testing.T) {
	t.Parallel()
	livetest.NewFallbackCases(startBroker(t).Cluster).Run(t)
}

func TestStaticMembersAreOrderedByInstanceID(t *testing.T) {
	t.Parallel()
	livetest.NewInstanceOrderCases(startBroker(t).Cluster).Run(t)
}
