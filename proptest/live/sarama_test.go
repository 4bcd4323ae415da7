package live_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// withStrategies sets GroupStrategies, as with a framework that accepts only a Config.
func withStrategies(list ...sarama.BalanceStrategy) func(*sarama.Config) {
	return func(config *sarama.Config) { config.Consumer.Group.Rebalance.GroupStrategies = list }
}

func TestSaramaConsumerGroupFromClient(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	livetest.RunLifecycle(t, broker.Cluster, livetest.SaramaFromClient, strategies.BalanceAware())

	client, err := sarama.NewClient(broker.Broker.ListenAddrs(), nil)
	require.NoError(t, err)
	defer client.Close()
	withStrategies()(client.Config())
	_, err = ksarama.NewConsumerGroupFromClient("group", client, strategies.BalanceAware())
	require.ErrorContains(t, err, "GroupStrategies", "such a client could open no connection")
	assert.Panics(t, func() { ksarama.Strategy(strategies.BalanceAware(), ksarama.NoFallback()) })
}

func TestOldSaramaRunsEagerly(t *testing.T) {
	t.Parallel()
	livetest.NewOldSaramaCases(startBroker(t).Cluster).Run(t)
}

func TestOldSaramaMayNotOfferCooperativeSticky(t *testing.T) {
	t.Parallel()
	const cause = livetest.MessageSaramaVersionTooOld
	broker, cooperative := startBroker(t), strategies.CooperativeSticky()
	addresses, config := broker.Broker.ListenAddrs(), sarama.NewConfig()
	config.Version = sarama.V2_3_0_0
	client, err := sarama.NewClient(addresses, config)
	require.NoError(t, err)
	defer client.Close()

	_, err = ksarama.NewConsumerGroup(addresses, "group", config, cooperative)
	require.ErrorContains(t, err, cause)
	_, err = ksarama.NewConsumerGroupFromClient("group", client, cooperative)
	require.ErrorContains(t, err, cause)
	assert.Panics(t, func() { ksarama.Strategy(cooperative, ksarama.Cluster(client)) })
	for _, fallback := range []sarama.BalanceStrategy{sarama.NewBalanceStrategyCooperativeSticky(), ksarama.Strategy(cooperative)} {
		withFallback := *config
		withStrategies(fallback)(&withFallback)
		_, err = ksarama.NewConsumerGroup(addresses, "group", &withFallback, strategies.BalanceAware())
		require.ErrorContains(t, err, cause)
	}
}

// A standalone strategy without a client does not know Config.Version, but the leader sees the subscription version.
func TestLeaderWarnsOfOldSarama(t *testing.T) {
	t.Parallel()
	old := live.NewSaramaClient(sarama.V2_3_0_0, withStrategies(ksarama.Strategy(strategies.CooperativeSticky()), sarama.NewBalanceStrategyRange()))
	cluster, all := startBroker(t).Cluster, []strategies.Strategy{strategies.CooperativeSticky()}
	livetest.Cases{}.AddForEachPair(all, livetest.StandaloneClients, func(t *testing.T, leader live.Client, strategy strategies.Strategy) {
		g := livetest.NewGroup(t, cluster, 2)
		g.Join(livetest.NewMember("leader", leader, live.NewKassignAssignor(strategy)))
		g.Join(livetest.NewMember("old", old))
		g.RequireSingleWarning("leader", livetest.MessageOldSaramaMember)
	}).Run(t)
}

// A standalone strategy must not repeat the subscription's owned partitions in its user data.
func TestSaramaSendsItsPartitionsOnce(t *testing.T) {
	t.Parallel()
	broker, topics := startBroker(t), live.Topics{strings.Repeat("x", 240): 6}
	_, err := broker.NewGroup(livetest.NewTimeoutContext(t), "unused", topics)
	require.NoError(t, err)
	livetest.Cases{}.AddForEachPair(livetest.KassignStrategies, []live.Client{livetest.SaramaDefault}, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		livetest.AssertUserDataSize(t, broker.Cluster, topics, 3, client, strategy)
	}).Run(t)
}

func TestSaramaSendsTheConfiguredUserData(t *testing.T) {
	t.Parallel()
	userData := []byte("application user data")
	client := live.NewSaramaClient(sarama.DefaultVersion, func(config *sarama.Config) { config.Consumer.Group.Member.UserData = userData })
	cluster := startBroker(t).Cluster
	requireSent := func(t *testing.T, g *livetest.Group) {
		stored := g.DescribeMembers()
		require.Len(t, stored, len(g.Members()))
		for _, member := range stored {
			assert.Equal(t, userData, livetest.DecodeUserData(t, member.Subscription))
		}
	}

	all := []strategies.Strategy{strategies.Range(), strategies.RoundRobin()}
	cases := livetest.Cases{}.AddForEachPair(all, []live.Client{client, livetest.NewStandaloneClient(client)}, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		g := livetest.NewGroup(t, cluster, 2)
		g.Join(livetest.NewMember("a", client, live.NewKassignAssignor(strategy)))
		g.Join(livetest.NewMember("b", client, live.NewKassignAssignor(strategy)))
		requireSent(t, g)
	})
	// sarama would replace it with the last assignment's user data.
	stock := live.NewStockAssignor(strategies.RangeName)
	for name, fallback := range map[string]live.Assignor{"stock": stock, "kassign": live.NewKassignAssignor(strategies.Range())} {
		cases["on falling back to "+name+" range"] = func(t *testing.T) {
			g := livetest.NewGroup(t, cluster, 2)
			g.Join(livetest.NewMember("a", client, live.NewKassignAssignor(strategies.BalanceAware()), fallback))
			g.Join(livetest.NewMember("old", client, stock))
			requireSent(t, g)
		}
	}
	cases.Run(t)
}

// After a failed sync, the subscription has the generation just joined, and the user data
// that of the last assignment.
func TestGenerationAfterAFailedSync(t *testing.T) {
	t.Parallel()
	cases := livetest.Cases{}
	for _, client := range []live.Client{live.Sarama, livetest.NewStandaloneClient(live.Sarama)} {
		for _, failing := range []string{"leader", "follower"} {
			cases[client.Name+"/"+failing] = func(t *testing.T) {
				broker := startBroker(t)
				g := livetest.NewGroup(t, broker.Cluster, 6)
				member := func(name string) live.MemberConfig {
					return livetest.NewMember(name, client, live.NewKassignAssignor(strategies.CooperativeSticky()))
				}
				g.Join(member("leader"))
				g.Join(member("follower"))
				failed, retried := failNextSync(broker, failing)
				g.Join(member("joiner"))

				g.WaitWhile("the member has not joined again", func() bool { return retried.Load() == nil })
				var subscription wire.Subscription
				_, err := subscription.Decode(retried.Load().Protocols[0].Metadata, nil)
				require.NoError(t, err)
				assert.Equal(t, failed.Load(), subscription.Generation, "sarama's own field")
				assert.Equal(t, failed.Load()-1, wire.DecodeGeneration(subscription.UserData))
			}
		}
	}
	cases.Run(t)
}

// failNextSync fails one SyncGroup of the named member. The results receive its generation and the member's next
// JoinGroup.
func failNextSync(broker *live.Embedded, name string) (*atomic.Int32, *atomic.Pointer[kmsg.JoinGroupRequest]) {
	var failed atomic.Int32
	var retried atomic.Pointer[kmsg.JoinGroupRequest]
	broker.Broker.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.Broker.KeepControl()
		switch r := request.(type) {
		case *kmsg.SyncGroupRequest:
			if strings.HasPrefix(r.MemberID, name) && failed.CompareAndSwap(0, r.Generation) {
				return &kmsg.SyncGroupResponse{Version: r.Version, ErrorCode: kerr.RebalanceInProgress.Code}, nil, true
			}
		case *kmsg.JoinGroupRequest:
			if strings.HasPrefix(r.MemberID, name) && failed.Load() != 0 {
				retried.CompareAndSwap(nil, r)
			}
		}
		return nil, nil, false
	})
	return &failed, &retried
}
