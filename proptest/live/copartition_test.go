package live_test

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func TestKeyedJoin(t *testing.T) {
	t.Parallel()
	livetest.NewKeyedJoinCases(startBroker(t).Cluster).Run(t)
}

func TestFallbackThatSplitsUnitsIsRejected(t *testing.T) {
	t.Parallel()
	address := startBroker(t).Broker.ListenAddrs()[0]
	coPartitioned := func(topics ...string) strategies.Strategy {
		return strategies.BalanceAware(strategies.CoPartition(topics...))
	}
	strategy := strategies.LoadAware(strategies.CoPartition("x", "y"))
	for name, c := range map[string]struct {
		franz      kgo.GroupBalancer
		sarama     sarama.BalanceStrategy
		isRejected bool
	}{
		"range":       {kgo.RangeBalancer(), sarama.NewBalanceStrategyRange(), false},
		"sticky":      {kgo.StickyBalancer(), sarama.NewBalanceStrategySticky(), true},
		"round-robin": {kgo.RoundRobinBalancer(), sarama.NewBalanceStrategyRoundRobin(), true},
		"no sets":     {kfranz.Balancer(strategies.BalanceAware()), ksarama.Strategy(strategies.BalanceAware()), true},
		"other sets":  {kfranz.Balancer(coPartitioned("x", "z")), ksarama.Strategy(coPartitioned("x", "z")), true},
		"superset":    {kfranz.Balancer(coPartitioned("x", "y", "z")), ksarama.Strategy(coPartitioned("x", "y", "z")), false},
		"all topics":  {kfranz.Balancer(coPartitioned()), ksarama.Strategy(coPartitioned()), false},
	} {
		t.Run(name, func(t *testing.T) {
			config := sarama.NewConfig()
			config.Consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{c.sarama}
			group, err := ksarama.NewConsumerGroup([]string{address}, "g", config, strategy)
			opts := func() { kfranz.Opts(strategy, kfranz.Fallback(c.franz)) }
			if c.isRejected {
				require.ErrorContains(t, err, livetest.MessageFallbackSplitsUnits)
				assert.PanicsWithValue(t, err.Error(), opts)
				return
			}
			require.NoError(t, err)
			assert.NoError(t, group.Close())
			assert.NotPanics(t, opts)
		})
	}

	t.Run("default fallback is omitted", func(t *testing.T) {
		client, err := kgo.NewClient(append(kfranz.Opts(strategy), kgo.SeedBrokers(address), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("x"))...)
		require.NoError(t, err)
		defer client.Close()
		assert.Len(t, client.OptValue(kgo.Balancers), 1)
	})
}
