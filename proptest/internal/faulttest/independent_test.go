package faulttest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/strategies"
)

func TestIndependentTopicsAreBalancedSeparately(t *testing.T) {
	factories := []strategyFactory{
		{"BalanceAware", func(...string) strategies.Strategy { return strategies.BalanceAware(strategies.IndependentTopics()) }},
		{"LoadAware", func(...string) strategies.Strategy { return strategies.LoadAware(strategies.IndependentTopics()) }},
	}
	runCases(t, buildCases(allClients, factories, func(t *testing.T, client *client, factory strategyFactory) {
		leader, partitionCounts, _ := startJoinGroup(t, client, factory.newStrategy())
		assert.Equal(t, []int{4, 5, 5, 5, 5}, partitionCounts)
		assert.Empty(t, leader.findLogLines("IndependentTopics"))
	}))
}
