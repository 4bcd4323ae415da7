package faulttest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNewLeaderReportsMovesAsUnknown(t *testing.T) {
	runCases(t, buildCases(allClients, []strategyFactory{rangeStrategy, roundRobin}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := startFakeCluster(t)
		g, config := cluster.newGroup(), memberConfig{client: client, topics: []string{cluster.createUniqueTopic(6)}, strategy: factory.newStrategy()}
		leader, second, third := g.joinMember(config), g.joinMember(config), g.joinMember(config)
		plans := leader.plans.list()
		assert.False(t, plans[len(plans)-1].MovesUnknown)

		leader.leaveGroup()
		waitUntilTrue(t, "another member has planned", func() bool {
			plans = slices.Concat(second.plans.list(), third.plans.list())
			return len(plans) > 0
		})
		assert.True(t, plans[0].MovesUnknown)
	}))
}
