package faulttest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/strategies"
)

func countPartitionsByMember(owners map[topicPartition]string, topics ...string) []int {
	counts := map[string]int{}
	for partition, owner := range owners {
		if slices.Contains(topics, partition.topic) {
			counts[owner]++
		}
	}
	return slices.Sorted(maps.Values(counts))
}

// countSplitUnits counts the partitions of left whose counterpart in right has another owner.
func countSplitUnits(owners map[topicPartition]string, left, right string) (splitCount int) {
	for partition, owner := range owners {
		if partition.topic == left && owners[topicPartition{right, partition.index}] != owner {
			splitCount++
		}
	}
	return splitCount
}

// NewUnequalSubscriptionCases gives one member of a group with CoPartition() a topic that the others lack.
func NewUnequalSubscriptionCases(newCluster ClusterFactory) Cases {
	factories := []strategyFactory{
		{"BalanceAware", func(...string) strategies.Strategy { return strategies.BalanceAware(strategies.CoPartition()) }},
		{"LoadAware", func(...string) strategies.Strategy { return strategies.LoadAware(strategies.CoPartition()) }},
	}
	cases := buildCases(allClients, factories, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := newCluster(t)
		x, y, extra, g := cluster.createUniqueTopic(6), cluster.createUniqueTopic(6), cluster.createUniqueTopic(1), cluster.newGroup()
		for _, topics := range [][]string{{x, y}, {x, y, extra}, {x, y}} {
			g.startMember(memberConfig{client: client, topics: topics, strategy: factory.newStrategy()})
		}
		owners := g.waitUntilStable(x, y, extra)
		assert.Equal(t, []int{4, 4, 5}, countPartitionsByMember(owners, x, y, extra))
		assert.Zero(t, countSplitUnits(owners, x, y))
	})
	for _, factory := range factories {
		cases["franz-go regex/"+factory.name] = func(t *testing.T) { testRegexMatchesNewTopic(newCluster(t), factory) }
	}
	return cases
}

// testRegexMatchesNewTopic creates a topic that only the leader discovers, because of its short refresh interval.
func testRegexMatchesNewTopic(cluster *Cluster, factory strategyFactory) {
	prefix, g := generateName("regex"), cluster.newGroup()
	x, y, late := prefix+"-x", prefix+"-y", prefix+"-late"
	cluster.createTopic(x, 6)
	cluster.createTopic(y, 6)
	for _, refreshInterval := range []time.Duration{shortRefreshInterval, 0, 0} {
		g.joinMember(memberConfig{
			client: franzClient, topics: []string{"^" + prefix}, strategy: factory.newStrategy(),
			refreshInterval: refreshInterval, franzOptions: []kgo.Opt{kgo.ConsumeRegex()},
		})
	}
	g.waitUntilStable(x, y)
	cluster.createTopic(late, 6)
	owners := g.waitUntilStable(x, y, late)
	assert.Zero(cluster.t, countSplitUnits(owners, x, y))
	// The leader has at most the 6 partitions of the new topic and 4 others, as under range.
	counts := countPartitionsByMember(owners, x, y, late)
	assert.Len(cluster.t, counts, 3)
	assert.LessOrEqual(cluster.t, slices.Max(counts), 10)
}
