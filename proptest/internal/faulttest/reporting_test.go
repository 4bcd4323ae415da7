package faulttest

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/strategies"
)

// With a missing topic, a kafka-go leader requests the metadata itself in every rebalance. The error text of a reset
// connection has its source port, which differs each time.
func TestRepeatedLookupFailureIsLoggedOnce(t *testing.T) {
	t.Parallel()
	cluster := startFakeCluster(t)
	topic, g := cluster.createUniqueTopic(2), cluster.newGroup()
	config := memberConfig{client: kafkaGoClient, topics: []string{topic, "missing"}, strategy: strategies.BalanceAware(), refreshInterval: time.Hour}
	resetLookups := func(r Request) Fault {
		return Fault{Reset: matchMetadataRequest("missing")(r) && !allowsTopicCreation(r)}
	}
	leader := g.startMember(config, resetLookups)
	g.waitUntilStable()
	g.joinMember(config)
	warnings := leader.findLogLines("level=WARN")
	require.NotEmpty(t, warnings)
	g.joinMember(config)
	g.joinMember(config)
	assert.Equal(t, warnings, leader.findLogLines("level=WARN"))
	assert.Empty(t, leader.findLogLines("resolved"))

	leader.proxy.SetFaults(nil)
	cluster.createTopic("missing", 1)
	g.joinMember(config)
	g.waitUntilStable(topic, "missing")
	assert.NotEmpty(t, leader.findLogLines("resolved"))
}

// Subscriptions under range and roundrobin have no previous assignment, so the leader must use its last plan.
func TestOnPlanCountsMovesWithoutHistory(t *testing.T) {
	runCases(t, buildCases(allClients, []strategyFactory{rangeStrategy, roundRobin}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := startFakeCluster(t)
		g, config := cluster.newGroup(), memberConfig{client: client, topics: []string{cluster.createUniqueTopic(4)}, strategy: factory.newStrategy()}
		leader := g.joinMember(config)
		g.joinMember(config)
		plans := leader.plans.list()
		index := slices.IndexFunc(plans, func(plan strategies.Summary) bool { return plan.Members == 2 })
		require.GreaterOrEqual(t, index, 0)
		assert.Equal(t, 2, plans[index].Moves)
	}))
}

// oldJavaBalancer writes assignments at version 1, as the Java client did up to 3.3.
type oldJavaBalancer struct{ kgo.GroupBalancer }

func (b oldJavaBalancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	inner, topics, err := b.GroupBalancer.MemberBalancer(members)
	if err != nil {
		return nil, nil, err
	}
	return oldJavaMemberBalancer{inner.(kgo.GroupMemberBalancerOrError)}, topics, nil
}

type oldJavaMemberBalancer struct{ kgo.GroupMemberBalancerOrError }

func (b oldJavaMemberBalancer) BalanceOrError(topics map[string]int32) (kgo.IntoSyncAssignment, error) {
	plan, err := b.GroupMemberBalancerOrError.BalanceOrError(topics)
	if err != nil {
		return nil, err
	}
	assignments := syncAssignments(plan.IntoSyncAssignment())
	for _, assignment := range assignments {
		binary.BigEndian.PutUint16(assignment.MemberAssignment, 1)
	}
	return assignments, nil
}

type syncAssignments []kmsg.SyncGroupRequestGroupAssignment

func (a syncAssignments) IntoSyncAssignment() []kmsg.SyncGroupRequestGroupAssignment { return a }

// A kafka-go leader also writes version 1, but it cannot decode the subscriptions of these clients.
func TestStrategyIsNotInForceUnderOldJavaLeader(t *testing.T) {
	runCases(t, buildCases([]*client{franzClient, saramaClient}, []strategyFactory{rangeStrategy}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := startFakeCluster(t)
		g, topics := cluster.newGroup(), []string{cluster.createUniqueTopic(4)}
		g.joinMember(memberConfig{client: franzClient, topics: topics, franzOptions: []kgo.Opt{kgo.Balancers(oldJavaBalancer{kgo.RangeBalancer()})}})
		follower := g.joinMember(memberConfig{client: client, topics: topics, strategy: factory.newStrategy(), franzAdapterOptions: []kfranz.Option{kfranz.Fallback()}})
		waitUntilTrue(t, "OnAssignment is called", func() bool { return len(follower.assignments.list()) > 0 })
		assert.False(t, follower.assignments.list()[0].InForce)
	}))
}
