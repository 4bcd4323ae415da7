package live_test

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// sharedClientFactories each create one adapter value and a client that passes it to every member. The members are
// eager, so that value is the leader's only source of previous assignments.
var sharedClientFactories = map[string]func(strategies.Strategy, func(strategies.Summary), *slog.Logger) live.Client{
	"ksarama.Strategy": func(strategy strategies.Strategy, hook func(strategies.Summary), logger *slog.Logger) live.Client {
		shared := ksarama.Strategy(strategy, ksarama.OnPlan(hook), ksarama.Logger(logger))
		return live.NewSaramaClient(sarama.DefaultVersion, withStrategies(shared, sarama.NewBalanceStrategyRange()))
	},
	"kfranz.Balancer": func(strategy strategies.Strategy, hook func(strategies.Summary), logger *slog.Logger) live.Client {
		shared := kfranz.Balancer(strategy, kfranz.Eager(), kfranz.OnPlan(hook), kfranz.Logger(logger))
		return live.NewFranzClient(kgo.Balancers(shared, kgo.RangeBalancer()))
	},
	"kfranz.Opts": func(strategy strategies.Strategy, hook func(strategies.Summary), logger *slog.Logger) live.Client {
		return live.NewFranzClient(kfranz.Opts(strategy, kfranz.Fallback(kgo.RangeBalancer()), kfranz.OnPlan(hook), kfranz.Logger(logger))...)
	},
}

// Frameworks such as Watermill run a consumer for each topic from one configuration.
func TestConsumersOfOneMachineShareAValue(t *testing.T) {
	t.Parallel()
	cluster, cases := startBroker(t).Cluster, livetest.Cases{}
	for name, newClient := range sharedClientFactories {
		for _, strategy := range []strategies.Strategy{strategies.BalanceAware(), strategies.Sticky()} {
			cases[name+"/"+strategy.Name()] = func(t *testing.T) {
				g := livetest.NewGroup(t, cluster, 12, 24)
				var recorder livetest.EventRecorder
				var reported atomic.Int64
				var state live.State
				moves := 0
				for _, machine := range []string{"c", "b", "a"} {
					client := newClient(strategy, func(s strategies.Summary) { reported.Add(int64(s.Moves)) }, recorder.Logger())
					for i, topic := range g.Topics.Names() {
						consumer := livetest.NewMember(fmt.Sprint(machine, i), client)
						consumer.Topics = []string{topic}
						before := state
						state = joinWithPartialSubscription(t, g, consumer)
						for _, revoked := range state.Owners.CountRevoked(before.Owners) {
							moves += revoked
						}
					}
				}
				assert.Equal(t, 36/2+36/3, moves, "each machine must take only its share")
				assert.EqualValues(t, moves, reported.Load())

				// A new leader has no cached plan.
				assert.Equal(t, map[string]int{"c0": 4}, g.Leave("c0").Owners.CountRevoked(state.Owners))
				assert.Empty(t, slices.Concat(recorder.Messages(slog.LevelInfo), recorder.Messages(slog.LevelWarn), recorder.Messages(slog.LevelError)))
			}
		}
	}
	cases.Run(t)
}

// joinWithPartialSubscription adds a member to a group in which a topic may have no subscriber yet.
func joinWithPartialSubscription(t *testing.T, g *livetest.Group, member live.MemberConfig) live.State {
	all := g.Topics
	defer func() { g.Topics = all }()
	if len(g.Members()) == 0 {
		g.Topics = live.Topics{member.Topics[0]: all[member.Topics[0]]}
	}
	g.Start(member)
	state, err := g.WaitUntilStable(livetest.NewTimeoutContext(t))
	require.NoError(t, err)
	return state
}

func TestSharingAValueOnTheSameTopicsIsLogged(t *testing.T) {
	t.Parallel()
	cluster, cases := startBroker(t).Cluster, livetest.Cases{}
	for _, name := range []string{"ksarama.Strategy", "kfranz.Balancer"} {
		cases[name] = func(t *testing.T) {
			var recorder livetest.EventRecorder
			g, client := livetest.NewGroup(t, cluster, 4), sharedClientFactories[name](strategies.BalanceAware(), nil, recorder.Logger())
			g.Join(livetest.NewMember("a", client))
			g.Join(livetest.NewMember("b", client))
			warnings := recorder.Messages(slog.LevelWarn)
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], livetest.MessageSharedAdapterValue)
		}
	}
	cases.Run(t)
}

func TestOptsCanBeReusedAcrossClients(t *testing.T) {
	t.Parallel()
	var recorder livetest.EventRecorder
	broker := startBroker(t)
	opts := kfranz.Opts(strategies.BalanceAware(), kfranz.OnAssignment(recorder.OnAssignment), kfranz.Logger(recorder.Logger()))
	producer, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(broker.Broker.ListenAddrs()...)}, opts...)...)
	require.NoError(t, err)
	defer producer.Close()

	// With no Fallback option, a member can join a group of franz-go's defaults.
	client, mixed := live.NewFranzClient(opts...), livetest.NewGroup(t, broker.Cluster, 2)
	mixed.Join(livetest.NewMember("old", live.Franz))
	assert.Equal(t, strategies.CooperativeStickyName, mixed.Join(livetest.NewMember("new", client)).Protocol)
	assert.Equal(t, mixed.Name, recorder.LastAssignment().Group)
	mixed.Close()

	g := livetest.NewGroup(t, broker.Cluster, 12)
	g.Join(livetest.NewStaticMember("c", client))
	before := g.Join(livetest.NewStaticMember("b", client))
	after := g.Join(livetest.NewStaticMember("a", client))
	g.AssertBalanced(strategies.BalanceAware(), after)
	g.AssertMoves(strategies.BalanceAware(), before, after, map[string]int{"b": 2, "c": 2})
	assert.Equal(t, g.Name, recorder.LastAssignment().Group)
	assert.Len(t, recorder.Messages(slog.LevelWarn), 1, "only the first client ran the fallback")

	stored := g.DescribeMembers()
	var instances []string
	for _, member := range stored {
		var metadata wire.MemberMetadata
		metadata.Decode(livetest.DecodeUserData(t, member.Subscription))
		instances = append(instances, metadata.InstanceID)
	}
	assert.ElementsMatch(t, g.Members(), instances, "each balancer must know its own client")
}
