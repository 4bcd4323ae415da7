package livetest

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

// NewKafkaGoCases returns the cases specific to kafka-go, including those for its Reader.
func NewKafkaGoCases(cluster *live.Cluster) Cases {
	cases := Cases{
		"Reader is sticky across a leader change":         func(t *testing.T) { RunLifecycle(t, cluster, KafkaGoReader, balanceAware.Strategy) },
		"Reader migrates from default balancers and back": func(t *testing.T) { testMigrationFromDefaults(t, cluster) },
		"standalone balancer is sticky under one leader":  func(t *testing.T) { testStandaloneStickiness(t, cluster) },
		"recovery strategy replaces a failing one":        func(t *testing.T) { testRecoveryStrategy(t, cluster) },
		"topic growth is detected under kassign":          func(t *testing.T) { testTopicGrowthIsDetected(t, cluster, balanceAware, balanceAware) },
		"topic growth is detected under a stock leader":   func(t *testing.T) { testTopicGrowthIsDetected(t, cluster, stockRange, balanceAware) },
		"topic growth is detected by Range under a stock leader": func(t *testing.T) {
			testTopicGrowthIsDetected(t, cluster, stockRange, live.NewKassignAssignor(strategies.Range()))
		},
		"follows franz-go and sarama": func(t *testing.T) { testKafkaGoFollowsOtherClients(t, cluster) },
		"leads old sarama":            func(t *testing.T) { testKafkaGoLeadsOldSarama(t, cluster) },
	}
	for _, other := range []live.Client{live.Franz, SaramaDefault} {
		cases["transfers leadership to "+other.Name] = func(t *testing.T) { testLeadershipTransfer(t, cluster, other) }
	}
	return cases
}

// newWatchingMember returns a member with a short partition watch interval. WatchPartitionChanges stays false under the
// entry points.
func newWatchingMember(name string, client live.Client, assignors ...live.Assignor) live.MemberConfig {
	member := NewMember(name, client, assignors...)
	member.MetadataRefreshInterval = 2 * HeartbeatInterval
	return member
}

func testMigrationFromDefaults(t *testing.T, cluster *live.Cluster) {
	g, names := NewGroup(t, cluster, 1, 1, 1), []string{"a", "b", "c"}
	deploy := func(assignors ...live.Assignor) (state live.State) {
		for _, name := range names {
			state = g.Restart(NewMember(name, KafkaGoReader, assignors...))
		}
		return state
	}
	for _, name := range names {
		g.Start(NewMember(name, KafkaGoReader))
	}
	stock := g.RequireStable()
	require.Equal(t, strategies.RangeName, stock.Protocol)
	require.Len(t, stock.Owners.CountByMember(), 1, "kafka-go gives every topic to the same member")

	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, deploy(independentTopics).Owners.CountByMember())
	for _, name := range names {
		g.WaitForAssignmentHook(name, balanceAware.Protocol, true)
	}
	assert.Equal(t, stock, deploy(), "after rolling back")
}

func testStandaloneStickiness(t *testing.T, cluster *live.Cluster) {
	g := NewGroup(t, cluster, 12)
	member := func(name string) live.MemberConfig {
		return NewMember(name, NewStandaloneClient(live.KafkaGo), balanceAware)
	}
	g.Join(member("b"))
	before := g.Join(member("c"), member("d"))
	after := g.Join(member("a"))
	g.AssertBalanced(balanceAware.Strategy, after)
	g.AssertMoves(balanceAware.Strategy, before, after, map[string]int{"b": 1, "c": 1, "d": 1})
	g.AssertBalanced(balanceAware.Strategy, g.Leave("b"))
}

// panickingStrategy panics if the group has two members.
type panickingStrategy struct{ strategies.Strategy }

func (p panickingStrategy) Unwrap() strategies.Strategy { return p.Strategy }

func (p panickingStrategy) Assign(group *strategies.Group, plan *strategies.Plan) error {
	if group.Members() == 2 {
		panic("two members")
	}
	return p.Strategy.Assign(group, plan)
}

func testRecoveryStrategy(t *testing.T, cluster *live.Cluster) {
	g := NewGroup(t, cluster, 6)
	member := func(name string) live.MemberConfig {
		return NewMember(name, live.KafkaGo, live.NewKassignAssignor(panickingStrategy{balanceAware.Strategy}))
	}
	g.Join(member("a"))
	g.AssertBalanced(balanceAware.Strategy, g.Join(member("b")))
	g.RequireSingleWarning("a", "two members")
	plans := g.Tracker.Plans()
	require.ErrorContains(t, plans[len(plans)-1].Err, "two members")

	g.Join(member("c"))
	assert.Equal(t, []string{MessagePlanningResolved}, g.Events("a").Messages(slog.LevelInfo))
}

// testTopicGrowthIsDetected grows a topic to which the leader is not subscribed.
func testTopicGrowthIsDetected(t *testing.T, cluster *live.Cluster, leaderAssignor, followerAssignor live.Assignor) {
	g := NewGroup(t, cluster, 1, 1)
	topics := g.Topics.Names()
	leader, follower := newWatchingMember("leader", live.KafkaGo, leaderAssignor), newWatchingMember("follower", KafkaGoReader, followerAssignor)
	leader.Topics, follower.Topics = topics[:1], topics[1:]
	g.Start(leader)
	g.WaitWhile("the first member is not the leader yet", func() bool { return len(g.Tracker.Owners()) == 0 })
	g.Join(follower)
	g.GrowTopic(topics[1], 3)
	g.WaitForPartitionCounts(map[string]int{"leader": 1, "follower": 3})
}

// NewKafkaGoMissingTopicCases needs a broker without topic auto-creation, which a kafka-go leader always requests.
func NewKafkaGoMissingTopicCases(cluster *live.Cluster) Cases {
	return Cases{
		"under the strategy": func(t *testing.T) { testMissingTopic(t, cluster, balanceAware) },
		"under a fallback":   func(t *testing.T) { testMissingTopic(t, cluster, stockRange) },
		"recreated":          func(t *testing.T) { testRecreatedTopicIsReadFromStart(t, cluster) },
	}
}

func testRecreatedTopicIsReadFromStart(t *testing.T, cluster *live.Cluster) {
	const recordsPerPartition = 50
	g := NewGroup(t, cluster, 2)
	topic := g.Topics.Names()[0]
	var consumedCount atomic.Int32
	member := newWatchingMember("a", KafkaGoReader, balanceAware)
	member.OnRecord = func(record live.Record) {
		if string(record.Value) == "new" {
			consumedCount.Add(1)
		}
	}
	produceRecords := func(value string) error {
		var records []live.Record
		for _, partition := range g.Topics.Partitions() {
			records = append(records, slices.Repeat([]live.Record{{Partition: partition, Value: []byte(value)}}, recordsPerPartition)...)
		}
		return g.Produce(NewTimeoutContext(t), records...)
	}
	require.NoError(t, produceRecords("old"))
	g.Join(member)

	_, err := cluster.Admin().DeleteTopic(NewTimeoutContext(t), topic)
	require.NoError(t, err)
	time.Sleep(10 * member.MetadataRefreshInterval)
	_, err = cluster.Admin().CreateTopic(NewTimeoutContext(t), 2, 1, nil, topic)
	require.NoError(t, err)
	cluster.Client().PurgeTopicsFromClient(topic)
	require.NoError(t, produceRecords("new"))
	assert.Eventually(t, func() bool { return consumedCount.Load() >= 2*recordsPerPartition }, 30*time.Second, HeartbeatInterval)
}

func testMissingTopic(t *testing.T, cluster *live.Cluster, followerAssignor live.Assignor) {
	g, late := NewGroup(t, cluster, 4), GenerateUniqueName("late")
	leader, follower := newWatchingMember("leader", KafkaGoReader, balanceAware), NewMember("follower", live.KafkaGo, followerAssignor)
	leader.Topics = append(g.Topics.Names(), late)
	g.Join(leader)
	g.RequireSingleWarning("leader", fmt.Sprintf(MessageMissingTopicsFormat, late))
	assert.Equal(t, map[string]int{"leader": 2, "follower": 2}, g.Join(follower).Owners.CountByMember())

	generation := g.LatestGeneration()
	time.Sleep(3 * leader.MetadataRefreshInterval)
	assert.Equal(t, generation, g.LatestGeneration(), "a topic that is still missing must start no rebalance")

	_, err := cluster.Admin().CreateTopic(NewTimeoutContext(t), 1, 1, nil, late)
	require.NoError(t, err)
	g.Topics[late] = 1
	g.WaitWhile("the new topic has no owner", func() bool { return g.Tracker.Owners()[live.Partition{Topic: late}] != "leader" })
	g.RequireStable()
}

func testKafkaGoFollowsOtherClients(t *testing.T, cluster *live.Cluster) {
	g := NewGroup(t, cluster, 12)
	g.Join(NewMember("b", live.Franz, balanceAware))
	before := g.Join(NewMember("c", live.KafkaGo, balanceAware), NewMember("d", live.Sarama, balanceAware))
	after := g.Join(NewMember("a", live.KafkaGo, balanceAware))
	g.AssertBalanced(balanceAware.Strategy, after)
	g.AssertMoves(balanceAware.Strategy, before, after, map[string]int{"b": 1, "c": 1, "d": 1})
	g.WaitForAssignmentHook("c", balanceAware.Protocol, true)
}

// testKafkaGoLeadsOldSarama shows that kafka-go can decode sarama's subscription below version 2.4.
func testKafkaGoLeadsOldSarama(t *testing.T, cluster *live.Cluster) {
	g, old := NewGroup(t, cluster, 6), live.NewSaramaClient(sarama.V2_3_0_0)
	g.Join(NewMember("b", live.KafkaGo, balanceAware))
	before := g.Join(NewMember("c", old, balanceAware))
	after := g.Join(NewMember("a", old, balanceAware))
	g.AssertMoves(balanceAware.Strategy, before, after, map[string]int{"b": 1, "c": 1})
	assert.Equal(t, []string{"b"}, g.Leaders())
	g.WaitForAssignmentHook("c", balanceAware.Protocol, true)
	assert.Empty(t, g.Warnings("c"))
}

// testLeadershipTransfer shows that a kafka-go leader rejoins as a follower if it cannot decode a subscription.
func testLeadershipTransfer(t *testing.T, cluster *live.Cluster, other live.Client) {
	g := NewGroup(t, cluster, 6)
	g.Join(NewMember("first", live.KafkaGo, balanceAware))
	g.AssertBalanced(balanceAware.Strategy, g.Join(NewMember("other", other, balanceAware)))
	plans := g.Tracker.Plans()
	assert.Equal(t, "other", plans[len(plans)-1].Leader)
}
