//go:build interop

package interop

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// Kafka returns its previous assignment to a restarted static member, even if the subscription changed. kfake
// rebalances instead, so these tests run only on Kafka.

var (
	everyStrategy = slices.Concat(livetest.KassignStrategies, livetest.StandardStrategies)
	staticClients = []live.Client{live.Franz, livetest.SaramaDefault}
)

// restartCheckDelay is long enough for a restarted member to validate its inherited assignment and start a rebalance.
const restartCheckDelay = 1500 * time.Millisecond

// runOnStaticClients runs test for each strategy on each of staticClients.
func runOnStaticClients(t *testing.T, all []strategies.Strategy, test func(*testing.T, live.Client, strategies.Strategy)) {
	livetest.Cases{}.AddForEachPair(all, staticClients, test).Run(t)
}

func TestStaticMemberRestartsWithOtherTopics(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	for role, order := range map[string][]string{"leader first": {"a", "b"}, "follower first": {"b", "a"}} {
		t.Run(role, func(t *testing.T) {
			runOnStaticClients(t, everyStrategy, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
				both := livetest.NewGroup(t, cluster, 4, 2).Topics
				x, y := both.Names()[0], both.Names()[1]
				g := livetest.WrapGroup(t, cluster, cluster.NewGroupForExistingTopics(livetest.GenerateUniqueName("group"), live.Topics{x: both[x]}))
				member := func(name string) live.MemberConfig {
					return livetest.NewStaticMember(name, client, live.NewKassignAssignor(strategy))
				}
				g.Join(member("a"))
				g.Join(member("b"))

				g.Topics = both
				assert.Equal(t, map[string]int{order[0]: 2}, g.Restart(member(order[0])).Owners.FilterByTopic(y).CountByMember())
				g.Restart(member(order[1]))
				if strategy.Name() == strategies.BalanceAwareName {
					assert.Zero(t, waitForBalancedTopic(g, y).Spread(g.Members()))
				}

				// A member that unsubscribes must lose the topic's partitions.
				owner := g.RequireStable().Owners[live.Partition{Topic: y}]
				narrowed := member(owner)
				narrowed.Topics = []string{x}
				g.Restart(narrowed)
				g.WaitUntilNoError(func() error {
					if owners := g.Tracker.Owners().FilterByTopic(y); len(owners) < 2 || owners.CountByMember()[owner] > 0 {
						return errors.New("the other member does not own the topic")
					}
					return nil
				})
				g.RequireStable()
			})
		})
	}
}

// waitForBalancedTopic waits until the members own equal numbers of the partitions of topic.
func waitForBalancedTopic(g *livetest.Group, topic string) live.Owners {
	g.WaitUntilNoError(func() error {
		if owners := g.Tracker.Owners().FilterByTopic(topic); len(owners) == 0 || owners.Spread(g.Members()) > 0 {
			return errors.New("the topic is uneven")
		}
		return nil
	})
	return g.RequireStable().Owners
}

func TestStaticMemberRestartsWithAnotherCapacity(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	runOnStaticClients(t, livetest.KassignStrategies, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		g := livetest.NewGroup(t, cluster, 8)
		member := func(name string, capacity int) live.MemberConfig {
			return livetest.NewStaticMember(name, client, livetest.NewAssignorWithOptions(t, strategy, strategies.Capacity(capacity)))
		}
		g.Join(member("a", 1))
		g.Join(member("b", 1))
		g.Restart(member("b", 3))
		g.WaitForPartitionCounts(map[string]int{"a": 2, "b": 6})
		g.Restart(member("a", 9))
		g.WaitForPartitionCounts(map[string]int{"a": 6, "b": 2})
	})
}

func TestStaticMemberRestartsOnAnotherHost(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	runOnStaticClients(t, []strategies.Strategy{strategies.BalanceAware()}, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		// Two of the four members get a partition: one on each host.
		g := livetest.NewGroup(t, cluster, 2)
		member := func(name, host string) live.MemberConfig {
			return livetest.NewStaticMember(name, client, livetest.NewAssignorWithOptions(t, strategy, strategies.Host(host)))
		}
		g.Join(member("a", "one"))
		g.Join(member("b", "two"))
		require.Equal(t, map[string]int{"a": 1, "b": 1}, g.Join(member("c", "one"), member("d", "two")).Owners.CountByMember())

		g.Restart(member("b", "one"))
		g.WaitWhile("the second host has no partition", func() bool { return g.Tracker.Owners().CountByMember()["d"] == 0 })
		assert.Len(t, g.RequireStable().Owners.CountByMember(), 2)
	})
}

func TestStandaloneStaticMemberWarnsOfConfigChange(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	all := []strategies.Strategy{strategies.BalanceAware()}
	livetest.Cases{}.AddForEachPair(all, livetest.StandaloneClients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		g := livetest.NewGroup(t, cluster, 4, 2)
		member := func(name string, options ...strategies.Option) live.MemberConfig {
			return livetest.NewStaticMember(name, client, livetest.NewAssignorWithOptions(t, strategy, options...))
		}
		g.Join(member("a"))
		before := g.Join(member("b"))
		for _, name := range g.Members() {
			assert.Equal(t, before, g.Restart(member(name)))
			assert.Empty(t, g.Warnings(name))
		}

		assert.Equal(t, before, g.Restart(member("b", strategies.Capacity(3))))
		g.RequireSingleWarning("b", livetest.MessageStaticConfigChanged)
		wider := member("a")
		wider.Topics = append(g.Topics.Names(), livetest.NewGroup(t, cluster, 1).Topics.Names()...)
		g.Restart(wider)
		g.RequireSingleWarning("a", livetest.MessageStaticConfigChanged)
	}).Run(t)
}

func TestStaticMemberRestartsDuringTransfer(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	cooperative := append(slices.Clone(livetest.KassignStrategies), strategies.CooperativeSticky())
	for role, order := range map[string][]string{"leader": {"a", "other"}, "follower": {"other", "a"}} {
		t.Run(role, func(t *testing.T) {
			runOnStaticClients(t, cooperative, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
				testRestartDuringRevocation(t, cluster, client, strategy, order)
			})
		})
	}
}

// testRestartDuringRevocation kills "a" after it revokes a partition for "b" and before it rejoins. "other" subscribes
// to a different topic and may be the leader.
func testRestartDuringRevocation(t *testing.T, cluster *live.Cluster, client live.Client, strategy strategies.Strategy, order []string) {
	topics := livetest.NewGroup(t, cluster, 2, 1).Topics
	topicByMember := map[string]string{"a": topics.Names()[0], "b": topics.Names()[0], "other": topics.Names()[1]}
	member := func(name string) live.MemberConfig {
		m := livetest.NewStaticMember(name, client, live.NewKassignAssignor(strategy))
		m.Topics = []string{topicByMember[name]}
		return m
	}
	g := livetest.WrapGroup(t, cluster, cluster.NewGroupForExistingTopics(livetest.GenerateUniqueName("group"), live.Topics{}))
	revoking := make(chan struct{})
	for _, name := range order {
		m := member(name)
		if name == "a" {
			m.OnRevoke = sync.OnceFunc(func() { close(revoking); time.Sleep(5 * livetest.HeartbeatInterval) })
		}
		g.Topics[topicByMember[name]] = topics[topicByMember[name]]
		g.Join(m)
	}
	g.Start(member("b"))
	select {
	case <-revoking:
	case <-livetest.NewTimeoutContext(t).Done():
		require.Fail(t, "no partition was revoked")
	}
	g.Kill("a")

	g.Start(member("a"))
	g.WaitForPartitionCounts(map[string]int{"a": 1, "b": 1, "other": 1})
}

func TestTopicGrowsAfterAStaticLeaderRestarts(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	runOnStaticClients(t, everyStrategy, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		g := livetest.NewGroup(t, cluster, 2)
		member := func(name string) live.MemberConfig {
			m := livetest.NewStaticMember(name, client, live.NewKassignAssignor(strategy))
			m.MetadataRefreshInterval = 5 * livetest.HeartbeatInterval
			return m
		}
		g.Join(member("a"))
		g.Join(member("b"))
		g.Restart(member("a"))
		time.Sleep(restartCheckDelay)

		g.GrowTopic(g.Topics.Names()[0], 4)
		assert.Len(t, g.RequireStable().Owners, 4)
	})
}
