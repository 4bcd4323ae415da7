package livetest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

var (
	balanceAware      = live.NewKassignAssignor(strategies.BalanceAware())
	independentTopics = live.NewKassignAssignor(strategies.BalanceAware(strategies.IndependentTopics()))
	eagerBalanceAware = live.Assignor{Protocol: balanceAware.Protocol, Strategy: independentTopics.Strategy, Eager: true}
	stockRange        = live.NewStockAssignor(strategies.RangeName)
	stockCooperative  = live.NewStockAssignor(strategies.CooperativeStickyName)
)

// migrations are the assignor lists to deploy in order, as in docs/switching.md.
var migrations = map[string][][]live.Assignor{
	"from cooperative-sticky": {{stockCooperative}, {balanceAware, stockCooperative}, {stockCooperative}},
	"from range":              {{stockRange}, {eagerBalanceAware, stockRange}, {stockRange}},
	"from range to cooperative": {
		{stockRange}, {eagerBalanceAware, stockRange}, {balanceAware}, {eagerBalanceAware, stockRange}, {stockRange},
	},
}

// NewMigrationCases migrates running groups to BalanceAware and back by rolling deploys.
func NewMigrationCases(cluster *live.Cluster) Cases {
	fleets := map[string][]live.Client{
		"franz-go": {live.Franz, live.Franz, live.Franz},
		"sarama":   {SaramaDefault, SaramaDefault, SaramaDefault},
		"mixed":    {live.Franz, live.Sarama, live.Franz},
	}
	cases := Cases{
		"franz-go/from range without Eager": func(t *testing.T) {
			testRollingDeploys(t, cluster, fleets["franz-go"], [][]live.Assignor{{stockRange}, {independentTopics, stockRange}})
		},
		"franz-go/standalone balancer back to range without Eager": func(t *testing.T) { testOverlapOnEagerFallback(t, cluster) },
	}
	for _, client := range []live.Client{live.Franz, SaramaDefault} {
		cases[client.Name+"/eager and sticky with a range fallback"] = func(t *testing.T) { testEagerStickiness(t, cluster, client, eagerBalanceAware, stockRange) }
		cases[client.Name+"/incompatible member is rejected"] = func(t *testing.T) { testIncompatibleMemberIsRejected(t, cluster, client) }
	}
	for fleet, clients := range fleets {
		for name, deploys := range migrations {
			cases[fleet+"/"+name] = func(t *testing.T) { testRollingDeploys(t, cluster, clients, deploys) }
		}
	}
	return cases
}

func testRollingDeploys(t *testing.T, cluster *live.Cluster, clients []live.Client, deploys [][]live.Assignor) {
	// Range and cooperative-sticky can leave these topics unbalanced in total or per topic.
	g := NewGroup(t, cluster, 4, 4, 7)
	member := func(i int, assignors []live.Assignor) live.MemberConfig {
		return NewMember(fmt.Sprint("member-", i), clients[i], assignors...)
	}
	for i := range clients {
		g.Start(member(i, deploys[0]))
	}
	state := g.RequireStable()
	for _, assignors := range deploys[1:] {
		for i := range clients {
			state = g.Restart(member(i, assignors))
		}
		require.Equal(t, assignors[0].Protocol, state.Protocol)
		if state.Protocol != strategies.BalanceAwareName {
			continue
		}
		assert.Zero(t, state.Owners.Spread(g.Members()), "partition counts: %v", state.Owners.CountByMember())
		for topic := range g.Topics {
			assert.Equal(t, 1, state.Owners.FilterByTopic(topic).Spread(g.Members()), topic)
		}
	}
}

func testEagerStickiness(t *testing.T, cluster *live.Cluster, client live.Client, assignors ...live.Assignor) {
	g := NewGroup(t, cluster, 12)
	member := func(name string) live.MemberConfig { return NewMember(name, client, assignors...) }
	before := g.Join(member("b"), member("c"))
	releases := g.Tracker.ReleaseCounts()
	after := g.Join(member("a"))
	g.AssertBalanced(assignors[0].Strategy, after)
	g.AssertMoves(assignors[0].Strategy, before, after, map[string]int{"b": 2, "c": 2})
	assert.GreaterOrEqual(t, g.CountReleasesSince(releases)["b"], 6, "an eager member revokes all its partitions")
}

// testIncompatibleMemberIsRejected shows that a member with no common protocol does not affect the group.
func testIncompatibleMemberIsRejected(t *testing.T, cluster *live.Cluster, client live.Client) {
	g := NewGroup(t, cluster, 2)
	before := g.Join(NewMember("upgraded", client, balanceAware))
	g.Start(NewMember("rolled-back", client, stockRange))
	_, err := g.WaitUntilStableAndConsumed(NewTimeoutContext(t))
	require.True(t, errors.Is(err, kerr.InconsistentGroupProtocol) || errors.Is(err, sarama.ErrInconsistentGroupProtocol), "actual error: %v", err)
	g.Kill("rolled-back")
	assert.Equal(t, before, g.RequireStable())
}

// testOverlapOnEagerFallback shows why kfranz.Balancer needs Eager: a cooperative franz-go member learns of an eager
// protocol only after its partitions have been reassigned.
func testOverlapOnEagerFallback(t *testing.T, cluster *live.Cluster) {
	g := NewGroup(t, cluster, 2)
	revokeDone := make(chan struct{})
	defer close(revokeDone)
	upgraded := NewMember("upgraded", live.Franz, balanceAware, stockRange)
	upgraded.Standalone, upgraded.OnRevoke = true, func() { <-revokeDone }
	require.Equal(t, strategies.BalanceAwareName, g.Join(upgraded).Protocol)

	// This would time out if the group waited for OnRevoke.
	g.Start(NewMember("rolled-back", live.Franz, stockRange))
	g.WaitWhile("no partition has had two owners", func() bool { return len(g.Tracker.Overlaps()) == 0 })
	assert.Equal(t, []live.Overlap{{Partition: g.Topics.Partitions()[0], CurrentOwner: "upgraded", NewOwner: "rolled-back"}}, g.Tracker.Overlaps())
}
