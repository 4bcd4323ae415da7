package live_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	kfranz "github.com/kassign/kassign/adapters/franz"
	ksarama "github.com/kassign/kassign/adapters/sarama"
	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func TestTraffic(t *testing.T) {
	t.Parallel()
	cases := livetest.NewTrafficCases(startBroker(t).Cluster)
	for _, client := range live.Clients {
		cases["broker outage/"+client.Name] = func(t *testing.T) { testBrokerOutage(t, client) }
		cases["topic authorization failure/"+client.Name] = func(t *testing.T) { testTopicAuthorizationFailure(t, client) }
		// kfake rebalances when a static member restarts, and Kafka does not. A restarted
		// leader then plans with no record of what it had, so this runs on Kafka alone.
		delete(cases, "static deploy/"+client.Name)
	}
	if livetest.TimeScale > 1 {
		cases.Run(t)
		return
	}
	// The cases are idle between the leader's checks.
	var running sync.WaitGroup
	for name, test := range cases {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// testBrokerOutage temporarily moves most partitions to a broker that closes every connection except the producer's.
func testBrokerOutage(t *testing.T, client live.Client) {
	e := startBroker(t)
	first := int32(0)
	second, _, err := e.Broker.AddNode(-1, 0)
	require.NoError(t, err)
	g := livetest.NewTrafficGroup(t, e.Cluster, client, livetest.ShortCheckInterval, 0)
	for e.Broker.CoordinatorFor(g.Name) == second {
		e.Broker.RehashCoordinators()
	}
	for _, p := range g.Topics.Partitions() {
		require.NoError(t, e.Broker.MoveTopicPartition(p.Topic, p.Index, first))
	}

	var isDown atomic.Bool
	e.Broker.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		e.Broker.KeepControl()
		key := kmsg.Key(request.Key())
		if !isDown.Load() || e.Broker.CurrentNode() != second || key == kmsg.Produce || key == kmsg.ApiVersions {
			return nil, nil, false
		}
		return nil, errors.New("the broker is down"), true
	})
	g.RequireStableDuringOutage(func(failing bool) {
		leader := first
		if isDown.Store(failing); failing {
			leader = second
		}
		for _, p := range g.Topics.Partitions()[4:] {
			require.NoError(t, e.Broker.MoveTopicPartition(p.Topic, p.Index, leader))
		}
	})
}

func testTopicAuthorizationFailure(t *testing.T, client live.Client) {
	e := startBroker(t)
	var denied atomic.Bool
	e.Broker.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.TopicAuthorizationFailed, Count: -1,
		When: func(kmsg.Request) bool { return denied.Load() },
	})
	livetest.NewTrafficGroup(t, e.Cluster, client, livetest.ShortCheckInterval, 0).RequireStableDuringOutage(denied.Store)
}

func TestLoadAwareWithoutAClientNeedsWeights(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(){
		"franz-go": func() { kfranz.Balancer(strategies.LoadAware()) },
		"kafka-go": func() { ksegmentio.Balancer(strategies.LoadAware()) },
		"sarama":   func() { ksarama.Strategy(strategies.LoadAware()) },
	} {
		func() {
			defer func() { assert.Contains(t, recover(), livetest.MessageNoAdminClient, name) }()
			start()
		}()
	}

	cases, cluster := livetest.Cases{}, startBroker(t).Cluster
	for _, client := range live.Clients {
		cases[client.Name] = func(t *testing.T) {
			g := livetest.NewGroup(t, cluster, 4)
			weights := strategies.Weights(func(context.Context, map[string]int) (map[string][]float64, error) {
				return map[string][]float64{g.Topics.Names()[0]: {3, 1, 1, 1}}, nil
			})
			member := func(name string) live.MemberConfig {
				m := livetest.NewMember(name, client, live.NewKassignAssignor(strategies.LoadAware(weights, strategies.Host(name))))
				m.Standalone = true
				return m
			}
			owners := g.Join(member("a"), member("b")).Owners
			assert.Equal(t, 1, owners.CountByMember()[owners[g.Topics.Partitions()[0]]], "the heavy partition has a member to itself")
		}
	}
	cases.Run(t)
}
