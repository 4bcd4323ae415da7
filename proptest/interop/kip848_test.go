//go:build interop

package interop

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// TestKIP848MemberJoins checks the effect of a KIP-848 member on a kassign group.
func TestKIP848MemberJoins(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	join := func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		g := livetest.NewGroup(t, cluster, 6, 6)
		g.Join(livetest.NewMember("a", client, live.NewKassignAssignor(strategy)), livetest.NewMember("b", client, live.NewKassignAssignor(strategy)))
		g.Start(livetest.NewMember("kip848", kip848Client))
		// The broker keeps a group classic if its assignments have user data.
		switch name := strategy.Name(); {
		case name == strategies.BalanceAwareName, name == strategies.LoadAwareName,
			name == strategies.StickyName && client.Library == live.Sarama.Library:
			requireKIP848Rejection(t, g, strategy)
		default:
			requireServerSideAssignment(t, g, strategy)
		}
	}
	all := append([]strategies.Strategy{strategies.CooperativeSticky(), strategies.Sticky()}, livetest.KassignStrategies...)
	standalone := []strategies.Strategy{strategies.CooperativeSticky(), strategies.BalanceAware()}
	livetest.Cases{}.AddForEachPair(all, staticClients, join).AddForEachPair(standalone, livetest.StandaloneClients, join).Run(t)
}

// A group that was converted before the kassign members joined stays converted.
func TestJoiningKIP848Group(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	all := []strategies.Strategy{strategies.BalanceAware(), strategies.Range()}
	livetest.Cases{}.AddForEachPair(all, staticClients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		g := livetest.NewGroup(t, cluster, 6, 6)
		g.Start(livetest.NewMember("kip848", kip848Client))
		waitForServerSideAssignment(t, g)
		g.Start(livetest.NewMember("a", client, live.NewKassignAssignor(strategy)), livetest.NewMember("b", client, live.NewKassignAssignor(strategy)))
		requireServerSideAssignment(t, g, strategy)
	}).Run(t)
}

func waitForServerSideAssignment(t *testing.T, g *livetest.Group) {
	g.WaitUntilNoError(func() error {
		if owners := g.Tracker.Owners(); len(owners) != 12 || owners.Spread(g.Members()) != 0 {
			return fmt.Errorf("partition counts are %v", owners.CountByMember())
		}
		return nil
	})
	require.NoError(t, g.WaitForZeroLag(livetest.NewTimeoutContext(t)))
}

// requireServerSideAssignment requires that the broker's assignor replaces strategy while the KIP-848 member is
// present, and that each member logs it.
func requireServerSideAssignment(t *testing.T, g *livetest.Group, strategy strategies.Strategy) {
	plans := g.Tracker.Plans()
	waitForServerSideAssignment(t, g)
	described, err := admin.DescribeConsumerGroups(livetest.NewTimeoutContext(t), g.Name)
	require.NoError(t, err)
	assert.Equal(t, "uniform", described[g.Name].AssignorName)
	assert.Len(t, described[g.Name].Members, 3)
	assert.Equal(t, plans, g.Tracker.Plans(), "kassign must not have planned")
	for _, name := range []string{"a", "b"} {
		g.WaitForAssignmentHook(name, strategy.Name(), false)
		g.RequireSingleWarning(name, "KIP-848")
	}

	// Members that joined under KIP-848 have random IDs, so Range's order is not known.
	after := g.Leave("kip848")
	assert.Equal(t, strategy.Name(), after.Protocol)
	assert.Equal(t, map[string]int{"a": 6, "b": 6}, after.Owners.CountByMember())
	assert.Greater(t, len(g.Tracker.Plans()), len(plans), "kassign must lead again")
	for _, name := range g.Members() {
		g.WaitForAssignmentHook(name, strategy.Name(), true)
		assert.Equal(t, []string{livetest.MessageStrategyResolved}, g.Events(name).Messages(slog.LevelInfo))
	}
}

// requireKIP848Rejection requires that the broker rejects the KIP-848 member.
func requireKIP848Rejection(t *testing.T, g *livetest.Group, strategy strategies.Strategy) {
	before := g.Tracker.Owners()
	err := g.WaitUntil(livetest.NewTimeoutContext(t), func() error { return fmt.Errorf("partition counts are %v", g.Tracker.Owners().CountByMember()) })
	require.ErrorContains(t, err, "GroupIdNotFoundException: Cannot upgrade classic group")
	g.Kill("kip848")
	assert.Equal(t, live.State{Protocol: strategy.Name(), Owners: before}, g.RequireStable())
}
