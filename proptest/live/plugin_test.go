package live_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func TestOnPlanReportsBothCooperativeRounds(t *testing.T) {
	runOnEachClient(t, func(t *testing.T, broker *live.Embedded, client live.Client) {
		if client.Library.EagerOnly {
			t.Skip("an eager rebalance has one round")
		}
		g, assignor := livetest.NewGroup(t, broker.Cluster, 4, 5), live.NewKassignAssignor(strategies.BalanceAware())
		g.Join(livetest.NewMember("leader", client, assignor))
		g.Join(livetest.NewMember("follower", client, assignor))

		var summaries []strategies.Summary
		for _, plan := range g.Tracker.Plans() {
			assert.NotEmpty(t, plan.Group)
			assert.Positive(t, plan.Generation)
			assert.NotEmpty(t, plan.Cause)
			plan.Group, plan.Generation, plan.Duration, plan.Cause = "", 0, 0, ""
			summaries = append(summaries, plan.Summary)
		}
		summary := func(members int, score strategies.Score) strategies.Summary {
			return strategies.Summary{Strategy: strategies.BalanceAwareName, Members: members, Topics: 2, Partitions: 9, Score: score}
		}
		// A client may repeat a round.
		assert.Equal(t, []strategies.Summary{
			summary(1, strategies.Score{}),
			summary(2, strategies.Score{MemberSpread: 1, TopicSpread: 1, Moves: 4, Withheld: 4}),
			summary(2, strategies.Score{MemberSpread: 1, TopicSpread: 1}),
		}, slices.CompactFunc(summaries, func(a, b strategies.Summary) bool { return assert.ObjectsAreEqual(a, b) }))
		assert.Equal(t, []string{"leader"}, g.Leaders())
	})
}

func TestListMovesReportsMovedPartitions(t *testing.T) {
	runOnEachClient(t, func(t *testing.T, broker *live.Embedded, client live.Client) {
		g := livetest.NewGroup(t, broker.Cluster, 4, 6)
		member := func(name string) live.MemberConfig {
			m := livetest.NewMember(name, client, live.NewKassignAssignor(strategies.BalanceAware()))
			m.ListMoves = true
			return m
		}
		g.Join(member("b"))
		before, planCount := g.Join(member("c")).Owners, len(g.Tracker.Plans())
		after := g.Join(member("a")).Owners

		require.Equal(t, 3, after.CountByMember()["a"])
		for _, plan := range g.Tracker.Plans()[planCount:] {
			assert.Len(t, plan.Moved, plan.Moves)
		}
		// A member's ID is its name, a dash, and more.
		for _, move := range g.Tracker.Plans()[planCount].Moved {
			p := live.Partition{Topic: move.Topic, Index: move.Partition}
			assert.True(t, strings.HasPrefix(move.From, before[p]+"-"), "%+v", move)
			before[p], _, _ = strings.Cut(move.To, "-")
		}
		assert.Equal(t, after, before)
	})
}

// nonIdempotentStrategy copies the first topic's owners to the other topics. Given its own result, it returns another
// plan.
type nonIdempotentStrategy struct {
	strategies.Strategy
	// fullGroupPlanCount counts its plans for a group of five.
	fullGroupPlanCount *atomic.Int32
}

func (nonIdempotentStrategy) Name() string                  { return "non-idempotent" }
func (c nonIdempotentStrategy) Unwrap() strategies.Strategy { return c.Strategy }

func (c nonIdempotentStrategy) Assign(group *strategies.Group, plan *strategies.Plan) error {
	if group.Members() == 5 {
		c.fullGroupPlanCount.Add(1)
	}
	err := c.Strategy.Assign(group, plan)
	for topic := range group.Topics() {
		for partition := range group.Partitions(topic) {
			owner, _ := plan.Owner(0, partition)
			plan.Assign(topic, partition, owner)
		}
	}
	return err
}

func TestNonIdempotentStrategyIsStableAfterTwoRounds(t *testing.T) {
	t.Parallel()
	cluster, cases := startBroker(t).Cluster, livetest.Cases{}
	for _, client := range slices.Concat(livetest.Clients, livetest.StandaloneClients) {
		cases[client.Name] = func(t *testing.T) {
			g, strategy := livetest.NewGroup(t, cluster, 12, 12, 12), nonIdempotentStrategy{strategies.BalanceAware(), new(atomic.Int32)}
			member := func(name string) live.MemberConfig {
				return livetest.NewMember(name, client, live.NewKassignAssignor(strategy))
			}
			g.Join(member("a"))
			g.Join(member("b"), member("c"), member("d"))
			owners := g.Join(member("e")).Owners

			assert.EqualValues(t, 1, strategy.fullGroupPlanCount.Load(), "the second round must replay the first round's plan")
			for p, owner := range owners {
				assert.Equal(t, owners[live.Partition{Topic: g.Topics.Names()[0], Index: p.Index}], owner, p)
			}
		}
	}
	cases.Run(t)
}

// maxUserDataStrategy assigns every partition to the member with the greatest user data.
type maxUserDataStrategy string

func (maxUserDataStrategy) Name() string       { return "max-user-data" }
func (b maxUserDataStrategy) UserData() []byte { return []byte(b) }

func (maxUserDataStrategy) Assign(group *strategies.Group, plan *strategies.Plan) error {
	for topic := range group.Topics() {
		winner := slices.MaxFunc(group.Subscribers(topic), func(a, b int) int {
			return slices.Compare(group.UserData(a), group.UserData(b))
		})
		for partition := range group.Partitions(topic) {
			plan.Assign(topic, partition, winner)
		}
	}
	return nil
}

func TestCustomStrategyReadsItsUserData(t *testing.T) {
	runOnEachClient(t, func(t *testing.T, broker *live.Embedded, leader live.Client) {
		g := livetest.NewGroup(t, broker.Cluster, 3)
		joinWithUserData := func(name string, client live.Client, strategy maxUserDataStrategy) map[string]int {
			state := g.Join(livetest.NewMember(name, client, live.NewKassignAssignor(strategy)))
			require.Equal(t, strategy.Name(), state.Protocol)
			return state.Owners.CountByMember()
		}
		assert.Equal(t, map[string]int{"a": 3}, joinWithUserData("a", leader, "2"))
		assert.Equal(t, map[string]int{"b": 3}, joinWithUserData("b", livetest.SelectCompatibleClient(leader, livetest.SaramaDefault), "5"))
		assert.Equal(t, map[string]int{"b": 3}, joinWithUserData("c", livetest.SelectCompatibleClient(leader, live.Sarama), "4"))
		assert.Equal(t, map[string]int{"d": 3}, joinWithUserData("d", livetest.SelectCompatibleClient(leader, live.Franz), "7"))
	})
}
