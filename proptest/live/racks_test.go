package live_test

import (
	"context"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// IDs of brokers that exist only in the metadata, each in its own rack.
const (
	east int32 = iota + 1
	west
	north
)

var brokerRacks = map[int32]string{east: "east", west: "west", north: "north"}

// localBrokers has the broker in each partition's preferred rack, in an order that no rack-unaware strategy produces.
var localBrokers = []int32{west, east, east, west, west, west, east, west, east, east}

// rackModes each place the replicas so that the other mode would see no preference.
var rackModes = map[string]struct {
	option   strategies.Option
	replicas func(localBroker int32) []int32
}{
	"RackAware":         {strategies.RackAware(), func(localBroker int32) []int32 { return []int32{localBroker, east + west - localBroker} }},
	"RackAwareReplicas": {strategies.RackAwareReplicas(), func(localBroker int32) []int32 { return []int32{north, localBroker} }},
}

func TestAssignmentIsRackLocal(t *testing.T) {
	t.Parallel()
	cases := livetest.Cases{}
	for name, mode := range rackModes {
		clients := []live.Client{live.Franz, livetest.SaramaDefault}
		if name == "RackAware" {
			clients = slices.Concat(live.Clients, livetest.StandaloneClients)
		}
		for _, strategy := range []strategies.Strategy{
			strategies.Range(mode.option), strategies.Sticky(mode.option), strategies.CooperativeSticky(mode.option),
			strategies.BalanceAware(mode.option), strategies.LoadAware(mode.option, strategies.Weights(fetchEqualWeights)),
		} {
			for _, leader := range clients {
				if !leader.Library.SupportsStrategy(strategy) {
					continue
				}
				cases[name+"/"+strategy.Name()+"/leader "+leader.Name] = func(t *testing.T) {
					broker := startBroker(t)
					g := livetest.NewGroup(t, broker.Cluster, int32(len(localBrokers)))
					serveRackMetadata(t, broker, g.Topics.Names()[0], mode.replicas, nil)
					follower := livetest.SelectCompatibleClient(leader, livetest.SaramaDefault)
					if leader.Library == live.Sarama.Library && name != "RackAware" {
						follower = live.Franz
					}
					g.Join(newMemberInRack(east, leader, strategy))
					assertRackLocal(t, g.Join(newMemberInRack(west, follower, strategy)))
				}
			}
		}
	}
	cases.Run(t)
}

func fetchEqualWeights(_ context.Context, partitions map[string]int) (map[string][]float64, error) {
	weights := map[string][]float64{}
	for topic, count := range partitions {
		weights[topic] = slices.Repeat([]float64{1}, count)
	}
	return weights, nil
}

// clientHook sends the kgo client that it is registered with.
type clientHook chan *kgo.Client

func (h clientHook) OnNewClient(client *kgo.Client) { h <- client }

// A metadata request for another topic evicts the group's topics from franz-go's cache.
func TestRacksSurviveMetadataCacheEviction(t *testing.T) {
	t.Parallel()
	cases, mode := livetest.Cases{}, rackModes["RackAware"]
	for name, isStandalone := range map[string]bool{"Opts": false, "Balancer": true} {
		for _, strategy := range []strategies.Strategy{strategies.Range(mode.option), strategies.BalanceAware(mode.option)} {
			cases[name+"/"+strategy.Name()] = func(t *testing.T) {
				broker, clients := startBroker(t), make(clientHook, 1)
				g := livetest.NewGroup(t, broker.Cluster, int32(len(localBrokers)))
				serveRackMetadata(t, broker, g.Topics.Names()[0], mode.replicas, nil)
				leader := newMemberInRack(east, live.NewFranzClient(kgo.WithHooks(clients)), strategy)
				leader.Standalone = isStandalone
				g.Join(leader)

				time.Sleep(2 * livetest.HeartbeatInterval) // only entries older than kgo.MetadataMinAge are evicted
				request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new("another")}}}
				_, err := request.RequestWith(livetest.NewTimeoutContext(t), <-clients)
				require.NoError(t, err)
				assertRackLocal(t, g.Join(newMemberInRack(west, live.Franz, strategy)))
				assert.Empty(t, g.Warnings(leader.Name))
			}
		}
	}
	cases.Run(t)
}

// sarama never updates the rack of a broker that it discovered through FindCoordinator.
func TestRackOfBrokerDiscoveredAsCoordinator(t *testing.T) {
	t.Parallel()
	mode := rackModes["RackAware"]
	all := []strategies.Strategy{strategies.Range(mode.option), strategies.BalanceAware(mode.option)}
	clients := []live.Client{livetest.SaramaDefault, livetest.StandaloneSarama}
	livetest.Cases{}.AddForEachPair(all, clients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		broker := startBroker(t)
		g := livetest.NewGroup(t, broker.Cluster, int32(len(localBrokers)))
		var hasJoined atomic.Bool
		// The other partitions are on the real broker, which has no rack, so only the coordinator's rack distinguishes
		// the members.
		replicas := func(localBroker int32) []int32 { return map[int32][]int32{east: {east}, west: {0}}[localBroker] }
		serveRackMetadata(t, broker, g.Topics.Names()[0], replicas, func(id int32) bool { return id == east && !hasJoined.Load() })
		host, port := parseBrokerAddress(t, broker)
		broker.Broker.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
			broker.Broker.KeepControl()
			hasJoined.CompareAndSwap(false, request.Key() == kmsg.JoinGroup.Int16())
			// Later versions, which the harness itself sends, have another layout.
			if find, ok := request.(*kmsg.FindCoordinatorRequest); ok && find.Version < 4 {
				return &kmsg.FindCoordinatorResponse{Version: find.Version, NodeID: east, Host: host, Port: port}, nil, true
			}
			return nil, nil, false
		})
		g.Join(newMemberInRack(east, client, strategy))
		assertRackLocal(t, g.Join(newMemberInRack(west, client, strategy)))
	}).Run(t)
}

func TestUnusableRacksAreReported(t *testing.T) {
	t.Parallel()
	mode := rackModes["RackAware"]
	all := []strategies.Strategy{strategies.BalanceAware(mode.option)}
	livetest.Cases{}.AddForEachPair(all, slices.Concat(live.Clients, livetest.StandaloneClients), func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		broker := startBroker(t)
		g := livetest.NewGroup(t, broker.Cluster, int32(len(localBrokers)))
		serveRackMetadata(t, broker, g.Topics.Names()[0], mode.replicas, func(id int32) bool { return id == west })
		g.Join(newMemberInRack(east, client, strategy))
		g.Join(newMemberInRack(west, client, strategy))
		g.RequireSingleWarning(brokerRacks[east], livetest.MessageReplicaBrokerDown)
		for _, plan := range g.Tracker.Plans() {
			assert.Len(t, plan.Skipped, 1)
		}
	}).Run(t)
}

// newMemberInRack returns a member in the rack of broker, named after the rack.
func newMemberInRack(broker int32, client live.Client, strategy strategies.Strategy) live.MemberConfig {
	member := livetest.NewMember(brokerRacks[broker], client, live.NewKassignAssignor(strategy))
	member.Rack = brokerRacks[broker]
	return member
}

func assertRackLocal(t *testing.T, state live.State) {
	t.Helper()
	for p, owner := range state.Owners {
		assert.Equal(t, brokerRacks[localBrokers[p.Index]], owner, p)
	}
}

func parseBrokerAddress(t *testing.T, broker *live.Embedded) (host string, port int32) {
	address, err := netip.ParseAddrPort(broker.Broker.ListenAddrs()[0])
	require.NoError(t, err)
	return address.Addr().String(), int32(address.Port())
}

// serveRackMetadata overrides the metadata of one topic, because kfake puts all brokers in one rack. The real broker
// leads every partition, as after a failover. Brokers for which isDown returns true are omitted.
func serveRackMetadata(t *testing.T, broker *live.Embedded, name string, replicas func(localBroker int32) []int32, isDown func(id int32) bool) {
	host, port := parseBrokerAddress(t, broker)
	topic := kmsg.MetadataResponseTopic{Topic: &name, TopicID: broker.Broker.TopicInfo(name).TopicID}
	for index, localBroker := range localBrokers {
		topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: int32(index), Replicas: replicas(localBroker)})
	}
	broker.Broker.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.Broker.KeepControl()
		response := &kmsg.MetadataResponse{Version: request.GetVersion(), Brokers: []kmsg.MetadataResponseBroker{{Host: host, Port: port}}}
		for id, rack := range brokerRacks {
			if isDown == nil || !isDown(id) {
				response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: id, Host: host, Port: port, Rack: &rack})
			}
		}
		requested := request.(*kmsg.MetadataRequest).Topics
		if requested == nil || slices.ContainsFunc(requested, func(t kmsg.MetadataRequestTopic) bool { return t.Topic == nil || *t.Topic == name }) {
			response.Topics = []kmsg.MetadataResponseTopic{topic}
		}
		return response, nil, true
	})
}
