//go:build interop

package interop

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func TestFallback(t *testing.T) {
	t.Parallel()
	livetest.NewFallbackCases(connectToSharedBroker(t, livetest.HeartbeatInterval)).Run(t)
}

// A standalone balancer infers that a fallback is active after two minutes without an assignment. That time elapses
// while the sequential tests run.
func TestStandaloneMemberWarnsOfFallback(t *testing.T) {
	cluster, stock := connectToSharedBroker(t, livetest.HeartbeatInterval), live.NewStockAssignor(strategies.CooperativeStickyName)
	member := func(client live.Client) live.MemberConfig {
		return livetest.NewMember(client.Name, client, live.NewKassignAssignor(strategies.BalanceAware()), stock)
	}
	inactive, active := livetest.NewGroup(t, cluster, 3), livetest.NewGroup(t, cluster, 3)
	inactive.Start(livetest.NewMember("old", live.Franz, stock))
	for _, g := range []*livetest.Group{active, inactive} {
		g.Join(member(livetest.StandaloneClients[0]), member(livetest.StandaloneClients[1]))
	}
	t.Parallel()
	for _, client := range livetest.StandaloneClients {
		inactive.RequireSingleWarning(client.Name, livetest.MessageStrategyInactive)
		assert.Empty(t, active.Warnings(client.Name))
	}
}

func TestOldSaramaRunsEagerly(t *testing.T) {
	t.Parallel()
	livetest.NewOldSaramaCases(connectToSharedBroker(t, livetest.HeartbeatInterval)).Run(t)
}

// The subscription that it would send crashes librdkafka.
func TestOldSaramaNeverReachesALibrdkafkaLeader(t *testing.T) {
	t.Parallel()
	g := livetest.NewGroup(t, connectToSharedBroker(t, livetest.HeartbeatInterval), 2)
	before := g.Join(livetest.NewMember("leader", librdkafkaClient, live.NewStockAssignor(strategies.CooperativeStickyName)))
	g.Start(livetest.NewMember("old", live.NewSaramaClient(sarama.V2_3_0_0), live.NewKassignAssignor(strategies.CooperativeSticky()), live.NewStockAssignor(strategies.RangeName)))
	_, err := g.WaitUntilStableAndConsumed(livetest.NewTimeoutContext(t))
	require.ErrorContains(t, err, livetest.MessageSaramaVersionTooOld)
	g.Kill("old")
	assert.Equal(t, before, g.RequireStable())
}
