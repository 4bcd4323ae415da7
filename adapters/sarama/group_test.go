package ksarama_test

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/strategies"
)

// openAndCloseGroup makes a group and closes it, without connecting.
func openAndCloseGroup(config *sarama.Config, strategy strategies.Strategy) error {
	config.Metadata.Full = false
	group, err := ksarama.NewConsumerGroup([]string{"127.0.0.1:1"}, "g", config, strategy)
	if err != nil {
		return err
	}
	return group.Close()
}

func newConfig(version sarama.KafkaVersion, others ...sarama.BalanceStrategy) *sarama.Config {
	config := sarama.NewConfig()
	config.Version, config.Consumer.Group.Rebalance.GroupStrategies = version, others
	return config
}

func TestTheConfigurationIsNotChanged(t *testing.T) {
	stock := sarama.NewBalanceStrategyRange()
	config := newConfig(sarama.DefaultVersion, stock)
	require.NoError(t, openAndCloseGroup(config, strategies.LoadAware()))
	require.Len(t, config.Consumer.Group.Rebalance.GroupStrategies, 1)
	assert.Same(t, stock, config.Consumer.Group.Rebalance.GroupStrategies[0])
	assert.Equal(t, sarama.NewConfig().Metadata.RefreshFrequency, config.Metadata.RefreshFrequency)
}

func TestVersionBelowCooperativeSupport(t *testing.T) {
	const expected = "cooperative-sticky needs a Config.Version of 2.4 or later"
	for _, version := range []sarama.KafkaVersion{sarama.V2_1_0_0, sarama.V2_3_0_0} {
		require.NoError(t, openAndCloseGroup(newConfig(version), strategies.BalanceAware()))
		require.ErrorContains(t, openAndCloseGroup(newConfig(version, sarama.NewBalanceStrategyRange()), strategies.CooperativeSticky()), expected)
		require.ErrorContains(t, openAndCloseGroup(newConfig(version, sarama.NewBalanceStrategyCooperativeSticky()), strategies.BalanceAware()), expected)
	}
}

func TestInvalidSettingReturnsError(t *testing.T) {
	require.ErrorContains(t, openAndCloseGroup(sarama.NewConfig(), nil), "needs a strategy")
	require.ErrorContains(t, openAndCloseGroup(newConfig(sarama.DefaultVersion, nil), strategies.BalanceAware()), "is nil")
}
