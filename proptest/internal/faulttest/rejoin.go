package faulttest

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/strategies"
)

var (
	stock = strategyFactory{"stock", func(...string) strategies.Strategy { return nil }}
	// rejoinStrategies has a strategy for each user data format, and the stock assignor as the control.
	rejoinStrategies = []strategyFactory{stock, balanceAware, loadAware, sticky, rangeStrategy}
)

// NewConnectionLossCases resets the connections of a follower, after which kafka-go rejoins.
func NewConnectionLossCases(newCluster ClusterFactory) Cases {
	return buildCases(allClients, rejoinStrategies, func(t *testing.T, client *client, factory strategyFactory) {
		testFollowerRejoin(newCluster(t), memberConfig{client: client}, factory, nil, func(follower *member) { follower.proxy.ResetConnections() })
	})
}

// NewSASLExpiryCases lets the SASL session of a follower expire. kafka-go does not re-authenticate, so the broker
// closes its connection. The cluster must require SASL with a connections.max.reauth.ms of sessionLifetime. The leader
// is on franz-go, which re-authenticates.
func NewSASLExpiryCases(newCluster ClusterFactory, sessionLifetime time.Duration) Cases {
	return buildCases(allClients, []strategyFactory{balanceAware, loadAware, sticky, rangeStrategy}, func(t *testing.T, client *client, factory strategyFactory) {
		testFollowerRejoin(newCluster(t), memberConfig{client: client, usesSASL: true}, factory, franzClient, func(follower *member) {
			follower.waitForHeartbeats(sessionLifetime)
			follower.waitForRequests(1, "SASL handshakes", matchKeys(kmsg.SASLHandshake))
		})
	})
}

// testFollowerRejoin requires that the group keeps its generation when interrupt is applied to a follower. A nil
// leaderClient is the follower's client.
func testFollowerRejoin(cluster *Cluster, config memberConfig, factory strategyFactory, leaderClient *client, interrupt func(*member)) {
	topic, g := cluster.createUniqueTopic(4), cluster.newGroup()
	config.topics, config.strategy = []string{topic}, factory.newStrategy(topic)
	leaderConfig := config
	leaderConfig.client = cmp.Or(leaderClient, config.client)
	leader, follower := g.joinMember(leaderConfig), g.joinMember(config)
	g.waitUntilStable(topic)
	follower.waitForHeartbeats(2 * heartbeatInterval)
	generation := leader.findGeneration()
	for range 2 {
		interrupt(follower)
		follower.waitForHeartbeats(4 * heartbeatInterval)
	}
	g.requireConsumed(cluster.produceRecords(1, topic))
	g.waitUntilStable(topic)
	assert.Equal(cluster.t, generation, leader.findGeneration(), "generation")
}
