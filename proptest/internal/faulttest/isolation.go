package faulttest

import (
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	ksarama "github.com/kassign/kassign/adapters/sarama"
)

// NewSlowLookupCases stalls the ListOffsets requests by timestamp of a LoadAware leader, as tiered storage can, for
// longer than its session timeout.
func NewSlowLookupCases(newCluster ClusterFactory) Cases {
	const sessionTimeout = 6 * time.Second
	return buildCases(allClients, []strategyFactory{loadAware}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := newCluster(t)
		topic := cluster.createUniqueTopic(4)
		values, g := cluster.produceRecords(10, topic), cluster.newGroup()
		config := memberConfig{client: client, topics: []string{topic}, strategy: factory.newStrategy(), sessionTimeout: sessionTimeout}
		leader := g.startMember(config, stallTimestampLookups)
		g.requireConsumed(values)
		g.startMember(config, stallTimestampLookups)
		g.waitUntilStable(topic)
		leader.waitForHeartbeats(sessionTimeout)
		g.requireConsumed(cluster.produceRecords(10, topic))
		assert.Zero(t, countExpulsions(g))

		stalledCount := 0
		for _, m := range g.members {
			for _, lookup := range m.proxy.FindRequests(isTimestampLookup) {
				stalledCount++
				assertDedicatedConnection(t, m, lookup)
				waitUntilTrue(t, "the connection of a stalled lookup is closed", func() bool {
					return !slices.Contains(m.proxy.OpenConnectionIDs(), lookup.ConnectionID)
				})
			}
		}
		assert.Positive(t, stalledCount)
	})
}

// NewFollowerFetchCases checks that a member keeps its preferred read replica. The cluster must have two brokers and
// select replicas by rack.
func NewFollowerFetchCases(newCluster ClusterFactory) Cases {
	return buildCases([]*client{franzClient, saramaClient}, []strategyFactory{loadAware, fleet}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster, topic := newCluster(t), generateName("topic")
		_, err := cluster.admin.CreateTopic(t.Context(), 1, 2, nil, topic)
		require.NoError(t, err)
		cluster.waitForMetadata(topic, func(t kmsg.MetadataResponseTopic) bool { return len(t.Partitions) == 1 })
		values := cluster.produceRecords(5, topic)
		brokers := cluster.listBrokers()
		leaderID := cluster.describeTopic(topic).Partitions[0].Leader
		follower := brokers[slices.IndexFunc(brokers, func(b kadm.BrokerDetail) bool { return b.NodeID != leaderID })]
		if cluster.fake != nil {
			cluster.fake.SetFollowers(topic, 0, []int32{follower.NodeID})
		}
		followerAddress := net.JoinHostPort(follower.Host, strconv.Itoa(int(follower.Port)))

		g := cluster.newGroup()
		m := g.joinMember(memberConfig{client: client, topics: []string{topic}, strategy: factory.newStrategy(topic), rack: *follower.Rack})
		g.requireConsumed(values)
		m.waitForRequests(1, "fetches to the follower", func(r Request) bool { return r.Key() == kmsg.Fetch.Int16() && r.Broker == followerAddress })
		isLeaderFetch := func(r Request) bool {
			fetch, ok := r.Request.(*kmsg.FetchRequest)
			return ok && len(fetch.Topics) > 0 && r.Broker != followerAddress
		}
		leaderFetchCount := len(m.proxy.FindRequests(isLeaderFetch))
		for range 3 {
			m.waitForHeartbeats(time.Second)
			g.requireConsumed(cluster.produceRecords(5, topic))
		}
		assert.Len(t, m.proxy.FindRequests(isLeaderFetch), leaderFetchCount, "fetches from the partition leader")
	})
}

// NewIdleFetchCases rebalances a cooperative RackAware group whose leader has a long Fetch pending on each of three
// kfake brokers. sarama sends all requests to a broker on one connection, so its case is slow.
func NewIdleFetchCases() Cases {
	return buildCases(allClients, []strategyFactory{rackAware}, func(t *testing.T, client *client, factory strategyFactory) {
		const brokerCount = 3
		cluster := startFakeCluster(t, kfake.NumBrokers(brokerCount))
		topic, g := cluster.createUniqueTopic(brokerCount), cluster.newGroup()
		for index := range int32(brokerCount) {
			require.NoError(t, cluster.fake.MoveTopicPartition(topic, index, index))
		}
		brokers := cluster.listBrokers()
		config := memberConfig{
			client: client, topics: []string{topic}, strategy: factory.newStrategy(), rack: *brokers[0].Rack,
			fetchMaxWait: 2 * time.Second, saramaAdapterOptions: []ksarama.Option{ksarama.NoFallback()},
		}
		leader := g.joinMember(config)
		leader.waitForRequests(brokerCount, "fetches", matchKeys(kmsg.Fetch))
		g.joinMember(config)
		require.GreaterOrEqual(t, len(leader.plans.list()), 2)
		for _, plan := range leader.plans.list() {
			assert.Empty(t, plan.Skipped)
		}
	})
}

func assertDedicatedConnection(t *testing.T, m *member, lookup Request) {
	t.Helper()
	assert.Empty(t, m.proxy.FindRequests(func(r Request) bool {
		isConsumerRequest := allowsTopicCreation(r) || matchKeys(kmsg.FindCoordinator, kmsg.JoinGroup, kmsg.Heartbeat, kmsg.OffsetCommit, kmsg.Fetch)(r)
		return r.ConnectionID == lookup.ConnectionID && isConsumerRequest
	}), "requests of the consumer on the connection of a lookup")
}
