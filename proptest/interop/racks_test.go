//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

var (
	// brokerRacks has the rack of each broker. localBrokers has the broker index of each partition, in an order that no
	// rack-unaware strategy produces.
	brokerRacks  = []string{"east", "west"}
	localBrokers = []int32{1, 0, 0, 1, 1, 1, 0, 1, 0, 0}
)

func TestOnBrokersInTwoRacks(t *testing.T) {
	t.Parallel()
	cluster := connectToBroker(t, startDedicatedKafka(t, "", brokerRacks...)[0].address, livetest.HeartbeatInterval)
	topics := createRackedTopic(t, cluster)
	newGroup := func(t *testing.T) *livetest.Group {
		return livetest.WrapGroup(t, cluster, cluster.NewGroupForExistingTopics(livetest.GenerateUniqueName("group"), topics))
	}
	waitForRackLocalOwners := func(g *livetest.Group, memberByRack map[string]string) {
		g.WaitUntilNoError(func() error {
			owners := g.Tracker.Owners()
			for _, p := range topics.Partitions() {
				if expected := memberByRack[brokerRacks[localBrokers[p.Index]]]; owners[p] != expected {
					return fmt.Errorf("%s is owned by %q, expected %q", p, owners[p], expected)
				}
			}
			return nil
		})
		g.RequireStable()
	}
	inRack := func(member live.MemberConfig, rack string) live.MemberConfig {
		member.Rack = rack
		return member
	}

	t.Run("assignment is rack-local", func(t *testing.T) {
		all := []strategies.Strategy{
			strategies.Range(strategies.RackAwareReplicas()), strategies.Sticky(strategies.RackAware()),
			strategies.CooperativeSticky(strategies.RackAware()), strategies.BalanceAware(strategies.RackAware()),
		}
		// The harness's other kafka-go client reads from the first broker only.
		clients := []live.Client{live.Franz, live.Sarama, livetest.KafkaGoReader}
		livetest.Cases{}.AddForEachPair(all, clients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
			g := newGroup(t)
			g.Join(inRack(livetest.NewMember("a", client, live.NewKassignAssignor(strategy)), "east"))
			g.Join(inRack(livetest.NewMember("b", livetest.SelectCompatibleClient(client, livetest.SaramaDefault), live.NewKassignAssignor(strategy)), "west"))
			waitForRackLocalOwners(g, map[string]string{"east": "a", "west": "b"})
			assert.Empty(t, g.Warnings("a"))
		}).Run(t)
	})

	t.Run("static members restart in each other's racks", func(t *testing.T) {
		runOnStaticClients(t, []strategies.Strategy{strategies.BalanceAware(strategies.RackAware())}, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
			g := newGroup(t)
			member := func(name, rack string) live.MemberConfig {
				return inRack(livetest.NewStaticMember(name, client, live.NewKassignAssignor(strategy)), rack)
			}
			g.Join(member("a", "east"))
			g.Join(member("b", "west"))
			g.Restart(member("a", "west"))
			g.Restart(member("b", "east"))
			waitForRackLocalOwners(g, map[string]string{"east": "b", "west": "a"})
		})
	})
}

// createRackedTopic creates a topic with the replica assignment of localBrokers.
func createRackedTopic(t *testing.T, cluster *live.Cluster) live.Topics {
	topic := kmsg.CreateTopicsRequestTopic{Topic: "placed", NumPartitions: -1, ReplicationFactor: -1}
	for number, localBroker := range localBrokers {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(number), Replicas: []int32{localBroker + 1}})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{topic}
	response, err := request.RequestWith(livetest.NewTimeoutContext(t), cluster.Client())
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))

	// CreateTopics returns before the partitions have leaders. A successful produce proves that they do.
	topics := live.Topics{topic.Topic: int32(len(localBrokers))}
	require.NoError(t, cluster.NewGroupForExistingTopics("writer", topics).ProduceProbeRecords(livetest.NewTimeoutContext(t)))
	return topics
}

// sarama sends no rack, so kassign encodes it in the user data, in a format per protocol. A stock leader must ignore it
// and still decode the previous assignment.
func TestStockLeadersIgnoreRackInUserData(t *testing.T) {
	t.Parallel()
	cluster, cases := connectToSharedBroker(t, livetest.HeartbeatInterval), livetest.Cases{}
	for _, strategy := range []strategies.Strategy{strategies.Sticky(strategies.RackAware()), strategies.CooperativeSticky(strategies.RackAware())} {
		followers := livetest.NewKassignMembers(strategy)
		for i := range followers {
			followers[i].Rack = "east"
		}
		for _, leader := range newStockMembers(strategy.Name()) {
			cases.AddForLeader(cluster, strategy, leader, followers)
		}
	}
	cases.Run(t)
}

func TestCapacitySetsShares(t *testing.T) {
	t.Parallel()
	cluster := connectToSharedBroker(t, livetest.HeartbeatInterval)
	livetest.Cases{}.AddForEachPair([]strategies.Strategy{strategies.BalanceAware()}, livetest.Clients, func(t *testing.T, leader live.Client, _ strategies.Strategy) {
		livetest.RunCapacityTest(t, cluster, leader)
	}).Run(t)
}
