package faulttest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestTopicLifecycle(t *testing.T) {
	runCases(t, NewTopicLifecycleCases(startDefaultCluster, false))
}

func TestDeletedTopicDoesNotStopOtherTopics(t *testing.T) {
	runCases(t, NewDeletedTopicCases(startDefaultCluster))
}

func TestTrafficCheckDoesNotCreateRegexTopic(t *testing.T) {
	t.Parallel()
	cluster := startFakeCluster(t, kfake.AllowAutoTopicCreation())
	kept, deleted, g := cluster.createUniqueTopic(2), cluster.createUniqueTopic(2), cluster.newGroup()
	m := g.joinMember(memberConfig{
		client: franzClient, topics: []string{"^topic-"}, strategy: loadAware.newStrategy(),
		franzOptions: []kgo.Opt{kgo.ConsumeRegex(), kgo.AllowAutoTopicCreation()},
	})
	g.requireConsumed(cluster.produceRecords(5, kept, deleted))
	cluster.deleteTopic(deleted)
	m.waitForRequests(8, "ListOffsets requests", matchKeys(kmsg.ListOffsets))
	assert.Zero(t, cluster.countPartitions(deleted))
}

// The leader is not subscribed to the partition that moves, so only its traffic check discovers the new broker. The
// deleted topics are in the metadata cache of a client that fetches all topics, as sarama does.
func TestTrafficCheckOnNewBrokerCreatesNoTopic(t *testing.T) {
	runCases(t, buildCases(allClients, []strategyFactory{loadAware}, func(t *testing.T, client *client, factory strategyFactory) {
		var unrelatedTopics []string
		for i := range 50 {
			unrelatedTopics = append(unrelatedTopics, fmt.Sprint("unrelated-", i))
		}
		cluster := startFakeCluster(t, kfake.AllowAutoTopicCreation(), kfake.SeedTopics(1, unrelatedTopics...))
		leaderTopic, followerTopic, g := cluster.createUniqueTopic(1), cluster.createUniqueTopic(1), cluster.newGroup()
		config := memberConfig{client: client, topics: []string{leaderTopic}, strategy: factory.newStrategy(), franzOptions: []kgo.Opt{kgo.AllowAutoTopicCreation()}}
		leader := g.joinMember(config)
		config.topics = []string{followerTopic}
		g.joinMember(config)
		for _, topic := range unrelatedTopics {
			require.NoError(t, cluster.fake.DeleteTopic(topic))
		}
		nodeID, port, err := cluster.fake.AddNode(-1, 0)
		require.NoError(t, err)
		require.NoError(t, cluster.fake.MoveTopicPartition(followerTopic, 0, nodeID))
		waitUntilTrue(t, "a traffic check reaches the new broker", func() bool {
			return len(leader.proxy.FindRequests(func(r Request) bool {
				return r.Key() == kmsg.ListOffsets.Int16() && r.Broker == fmt.Sprint("127.0.0.1:", port)
			})) > 0
		})
		for _, topic := range unrelatedTopics {
			assert.Nil(t, cluster.fake.TopicInfo(topic), topic)
		}
	}))
}

func TestFleetWithoutPartitionsRebalancesOnce(t *testing.T) {
	runCases(t, buildCases(allClients, []strategyFactory{fleet}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := startFakeCluster(t, kfake.SeedTopics(1, fleetTopic))
		topic, g := cluster.createUniqueTopic(2), cluster.newGroup()
		m := g.joinMember(memberConfig{client: client, topics: []string{topic}, strategy: factory.newStrategy(topic), refreshInterval: shortRefreshInterval})
		g.requireConsumed(cluster.produceRecords(1, topic))
		waitUntilTrue(t, "offsets are committed", func() bool { return g.isCommitted(topic) })
		generation := m.findGeneration()
		cluster.deleteTopic(topic)
		time.Sleep(4 * shortRefreshInterval)
		cluster.growTopic(fleetTopic, 2)
		time.Sleep(16 * shortRefreshInterval)
		assert.LessOrEqual(t, m.findGeneration()-generation, int32(2), "one rebalance for the deletion and one for the growth")
	}))
}
