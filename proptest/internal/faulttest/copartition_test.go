package faulttest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/strategies"
)

// startJoinGroup runs five members that list range, as sarama and kafka-go do by default, on two topics of 12
// partitions. partitionCounts has the sorted totals of the members.
func startJoinGroup(t *testing.T, client *client, strategy strategies.Strategy) (leader *member, partitionCounts []int, splitCount int) {
	cluster := startFakeCluster(t)
	x, y, g := cluster.createUniqueTopic(12), cluster.createUniqueTopic(12), cluster.newGroup()
	config := memberConfig{client: client, topics: []string{x, y}, strategy: strategy, franzAdapterOptions: []kfranz.Option{kfranz.Fallback(kgo.RangeBalancer())}}
	leader = g.joinMember(config)
	for range 4 {
		g.startMember(config)
	}
	owners := g.waitUntilStable(x, y)
	return leader, countPartitionsByMember(owners, x, y), countSplitUnits(owners, x, y)
}

func TestRangeFallbackKeepsTopicsCoPartitioned(t *testing.T) {
	runCases(t, buildCases(allClients, []strategyFactory{balanceAware, loadAware}, func(t *testing.T, client *client, factory strategyFactory) {
		leader, partitionCounts, splitCount := startJoinGroup(t, client, factory.newStrategy())
		assert.Zero(t, splitCount)
		assert.Equal(t, []int{4, 4, 4, 6, 6}, partitionCounts)
		lines := leader.findLogLines("IndependentTopics")
		require.Len(t, lines, 1)
		assert.Contains(t, lines[0], "CoPartition")
	}))
}

func TestCoPartitionWithUnequalSubscriptions(t *testing.T) {
	runCases(t, NewUnequalSubscriptionCases(startDefaultCluster))
}
