//go:build interop

package interop

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func TestKafkaGo(t *testing.T) {
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	cases := livetest.NewKafkaGoCases(cluster)
	cases["a topic that the leader's request creates is read"] = func(t *testing.T) { testTopicAutoCreatedByLeader(t, cluster) }
	cases["cannot share a group with java"] = func(t *testing.T) { testKafkaGoWithJava(t, cluster) }
	cases["cannot share a group with librdkafka"] = func(t *testing.T) { testKafkaGoWithLibrdkafka(t, cluster) }
	for _, other := range []live.Client{live.Franz, livetest.SaramaDefault} {
		cases["shares range with stock "+other.Name] = func(t *testing.T) { testKafkaGoWithStockClient(t, cluster, other) }
	}
	cases.Run(t)
}

// testTopicAutoCreatedByLeader relies on auto.create.topics.enable: the broker creates a requested topic but reports it
// as unknown in that response. A stock leader then assigns nothing.
func testTopicAutoCreatedByLeader(t *testing.T, cluster *live.Cluster) {
	g, late := livetest.NewGroup(t, cluster, 2), livetest.GenerateUniqueName("late")
	member := livetest.NewMember("a", livetest.KafkaGoReader, live.NewKassignAssignor(strategies.BalanceAware()))
	member.Topics, member.MetadataRefreshInterval = append(g.Topics.Names(), late), 2*livetest.HeartbeatInterval
	g.Start(member)
	g.WaitWhile("some partition has no owner", func() bool { return len(g.Tracker.Owners()) < 3 })
}

// testKafkaGoWithStockClient starts with a kafka-go leader, which must transfer leadership.
func testKafkaGoWithStockClient(t *testing.T, cluster *live.Cluster, other live.Client) {
	g, strategy := livetest.NewGroup(t, cluster, 6), strategies.Range()
	g.Join(livetest.NewMember("a", live.KafkaGo, live.NewKassignAssignor(strategy)))
	g.AssertBalanced(strategy, g.Join(livetest.NewMember("b", other, live.NewStockAssignor(strategy.Name()))))
	g.AssertBalanced(strategy, g.Join(livetest.NewMember("c", live.KafkaGo, live.NewKassignAssignor(strategy))))
}

// testKafkaGoWithJava shows that a Java leader cannot decode a kafka-go subscription.
func testKafkaGoWithJava(t *testing.T, cluster *live.Cluster) {
	g, stock := livetest.NewGroup(t, cluster, 2), live.NewStockAssignor(strategies.RangeName)
	g.Join(livetest.NewMember("java", javaClient, stock))
	g.Start(livetest.NewMember("kafka-go", live.KafkaGo, stock))
	_, err := g.WaitUntilStableAndConsumed(livetest.NewTimeoutContext(t))
	require.ErrorContains(t, err, "member java")
	assert.ErrorContains(t, err, "Malformed consumer protocol subscription")
}

// testKafkaGoWithLibrdkafka shows that librdkafka becomes the leader and assigns nothing to a kafka-go member.
func testKafkaGoWithLibrdkafka(t *testing.T, cluster *live.Cluster) {
	g, stock := livetest.NewGroup(t, cluster, 2), live.NewStockAssignor(strategies.RangeName)
	g.Join(livetest.NewMember("kafka-go", live.KafkaGo, stock))
	assert.Equal(t, map[string]int{"librdkafka": 2}, g.Join(livetest.NewMember("librdkafka", librdkafkaClient, stock)).Owners.CountByMember())
}

func TestKafkaGoRolloutKeepsMachinesBalanced(t *testing.T) {
	cluster, cases := connectToSharedBroker(t, 300*time.Millisecond), livetest.Cases{}
	for _, layout := range []rollout.Layout{rollout.OneConsumer, rollout.ConsumerPerTopic} {
		cases[layout.Name()] = func(t *testing.T) {
			fleet := live.NewUnevenRollout(livetest.GenerateUniqueName("rollout"), layout, live.KafkaGo)
			var last live.Step
			require.NoError(t, fleet.Run(livetest.NewTimeoutContext(t), cluster, func(step live.Step) {
				last = step
				assert.LessOrEqual(t, step.Owners.Spread(step.Machines), 1, "%d machines", len(step.Machines))
				assert.LessOrEqual(t, step.TopicSpread(fleet.Topics), 1, "%d machines", len(step.Machines))
			}))
			assert.Len(t, last.Machines, rollout.MachineCount)
			t.Logf("%d moves", last.Moves)
		}
	}
	cases.Run(t)
}
