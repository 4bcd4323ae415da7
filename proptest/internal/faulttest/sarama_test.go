package faulttest

import (
	"net"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"

	ksarama "github.com/kassign/kassign/adapters/sarama"
)

// eventHubsAddress has the substring for which sarama forces Config.Version to 1.0. It is not a valid address, so only
// eventHubsDialer can connect to it.
const eventHubsAddress = "127.0.0.1:.servicebus.windows.net"

// eventHubsDialer connects eventHubsAddress to the broker of a test.
type eventHubsDialer struct {
	proxy  *Proxy
	broker string
}

func (d eventHubsDialer) Dial(network, _ string) (net.Conn, error) {
	return d.proxy.Dial(network, d.broker)
}

func TestSaramaRunsEagerlyOnEventHubs(t *testing.T) {
	runCases(t, buildCases([]*client{saramaClient}, []strategyFactory{balanceAware, loadAware}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := startFakeCluster(t)
		topic, g := cluster.createUniqueTopic(4), cluster.newGroup()
		config := memberConfig{
			client: client, topics: []string{topic}, strategy: factory.newStrategy(),
			saramaSeedAddress: eventHubsAddress, saramaAdapterOptions: []ksarama.Option{ksarama.NoFallback()},
			configureSarama: func(config *sarama.Config) {
				config.Net.Proxy.Dialer = eventHubsDialer{NewProxy(t.Context()), cluster.address}
			},
		}
		g.joinMember(config)
		g.joinMember(config)
		assert.Equal(t, []int{2, 2}, countPartitionsByMember(g.waitUntilStable(topic), topic))
		g.requireConsumed(cluster.produceRecords(5, topic))
	}))
}
