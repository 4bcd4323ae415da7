package faulttest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// topicChange changes a topic of 4 partitions.
type topicChange struct {
	// isCreatedLate is true if the topic does not exist when the group starts.
	isCreatedLate bool
	apply         func(cluster *Cluster, pair groupPair, topic string)
}

func listTopicChanges() map[string]topicChange {
	changes := map[string]topicChange{
		"created late": {true, func(c *Cluster, _ groupPair, topic string) {
			time.Sleep(4 * shortRefreshInterval)
			c.createTopic(topic, 4)
		}},
		"grown": {false, func(c *Cluster, _ groupPair, topic string) { c.growTopic(topic, 6) }},
		"deleted": {false, func(c *Cluster, _ groupPair, topic string) {
			c.deleteTopic(topic)
			time.Sleep(4 * shortRefreshInterval)
		}},
	}
	for size, partitionCount := range map[string]int{"smaller": 2, "equal": 4, "larger": 6} {
		for timing, delay := range map[string]time.Duration{"immediately": 0, "after a refresh": 6 * shortRefreshInterval} {
			changes[fmt.Sprint("recreated ", size, " ", timing)] = topicChange{false, func(_ *Cluster, pair groupPair, topic string) {
				pair.recreateTopic(topic, partitionCount, func() { time.Sleep(delay) })
			}}
		}
	}
	return changes
}

// NewTopicLifecycleCases changes one of a group's two topics. The brokers must not create topics automatically.
// Strategies other than BalanceAware are included if allStrategies is true.
func NewTopicLifecycleCases(newCluster ClusterFactory, allStrategies bool) Cases {
	factories := []strategyFactory{balanceAware}
	if allStrategies {
		factories = append(factories, loadAware, fleet, rangeStrategy)
	}
	cases := Cases{}
	for changeName, change := range listTopicChanges() {
		for name, test := range buildCases(allClients, factories, func(t *testing.T, client *client, factory strategyFactory) {
			testTopicChange(newCluster(t), client, factory, change)
		}) {
			cases[changeName+"/"+name] = test
		}
	}
	return cases
}

func testTopicChange(cluster *Cluster, client *client, factory strategyFactory, change topicChange) {
	// Each member owns one partition of the first topic, so a result does not depend on which of them is the leader.
	topics := []string{cluster.createUniqueTopic(2), generateName("topic")}
	changed := topics[1]
	if !change.isCreatedLate {
		cluster.createTopic(changed, 4)
	}
	pair := cluster.startGroupPair(2, memberConfig{client: client, topics: topics, strategy: factory.newStrategy(topics...), refreshInterval: shortRefreshInterval})
	if !change.isCreatedLate {
		pair.stock.waitUntilStable(topics...)
		pair.kassign.waitUntilStable(topics...)
		pair.kassign.requireConsumed(cluster.produceRecords(20, topics...))
	}
	change.apply(cluster, pair, changed)

	// A recreated log is first shorter, and then longer, than the position that a consumer had in the deleted one.
	for _, countPerPartition := range []int{5, 30} {
		values := cluster.produceRecords(countPerPartition, topics...)
		// A sarama member cannot rejoin while one of its topics is missing, whatever its assignor.
		if client == saramaClient && cluster.countPartitions(changed) == 0 {
			pair.requireNoFewerRecords(values)
		} else {
			pair.kassign.requireConsumed(values)
		}
	}
}

// NewDeletedTopicCases deletes one of a member's two topics at the client's default refresh interval, at which every
// stock client keeps consuming the other. The brokers must not create topics automatically.
func NewDeletedTopicCases(newCluster ClusterFactory) Cases {
	return buildCases(allClients, []strategyFactory{balanceAware, loadAware, fleet}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := newCluster(t)
		kept, deleted := cluster.createUniqueTopic(2), cluster.createUniqueTopic(2)
		g := cluster.newGroup()
		m := g.joinMember(memberConfig{client: client, topics: []string{kept, deleted}, strategy: factory.newStrategy(kept, deleted)})
		g.requireConsumed(cluster.produceRecords(5, kept, deleted))
		cluster.deleteTopic(deleted)
		time.Sleep(3 * time.Second)
		g.requireConsumed(cluster.produceRecords(5, kept))
		assert.Zero(t, m.proxy.ExpulsionCount())
	})
}
