package live_test

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// The fleet's other group sorts first, so the partition count of otherTopic determines the host of the partition of
// "own".
const otherTopic = "absent"

func newFleetMember(host string, client live.Client) live.MemberConfig {
	fleet := strategies.Fleet("own", map[string][]string{"another": {otherTopic}, "own": {"own"}})
	return livetest.NewMember(host, client, live.NewKassignAssignor(strategies.BalanceAware(strategies.Host(host), fleet)))
}

func newFleetGroup(t *testing.T, broker *live.Embedded) *livetest.Group {
	group, err := broker.NewGroup(livetest.NewTimeoutContext(t), "own", live.Topics{"own": 1})
	require.NoError(t, err)
	return livetest.WrapGroup(t, broker.Cluster, group)
}

func TestFleetDoesNotCreateMissingTopic(t *testing.T) {
	t.Parallel()
	cases := livetest.Cases{}
	// sarama requests topic auto-creation by default, and franz-go with an option.
	for _, client := range []live.Client{live.NewFranzClient(kgo.AllowAutoTopicCreation()), livetest.SaramaDefault, livetest.StandaloneSarama, livetest.StandaloneFranz} {
		cases[client.Name] = func(t *testing.T) {
			broker := startBroker(t, kfake.AllowAutoTopicCreation())
			g := newFleetGroup(t, broker)
			var requestCount atomic.Int32
			broker.Broker.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				if slices.ContainsFunc(request.(*kmsg.MetadataRequest).Topics, func(topic kmsg.MetadataRequestTopic) bool {
					return topic.Topic != nil && *topic.Topic == otherTopic
				}) {
					requestCount.Add(1)
				}
				return nil, nil, false
			})
			g.Join(newFleetMember("a", client))
			g.Join(newFleetMember("b", client))

			assert.Nil(t, broker.Broker.TopicInfo(otherTopic), "it must not be created")
			g.RequireSingleWarning("a", fmt.Sprintf(livetest.MessageFleetTopicsFormat, otherTopic))
			if client.Name != livetest.StandaloneFranz.Name { // whose client sends the requests
				assert.Len(t, g.Tracker.Plans(), int(requestCount.Load()), "a retry would delay the plan")
			}
		}
	}
	cases.Run(t)
}

func TestFleetRebalancesWhenOtherTopicGrows(t *testing.T) {
	t.Parallel()
	// The other group's remainder partition is on one host, so this group's goes to the other.
	owners := []string{findInitialFleetOwner(t, 1), findInitialFleetOwner(t, 2)}
	require.NotEqual(t, owners[0], owners[1], "growth must require a move")

	testGrowth := func(t *testing.T, client live.Client, existsAtFirst bool) {
		broker, ctx := startBroker(t), livetest.NewTimeoutContext(t)
		g := newFleetGroup(t, broker)
		create := func() {
			_, err := broker.Admin().CreateTopic(ctx, 1, 1, nil, otherTopic)
			require.NoError(t, err)
		}
		if existsAtFirst {
			create()
		}
		for _, host := range []string{"a", "b"} {
			member := newFleetMember(host, client)
			member.MetadataRefreshInterval = 2 * livetest.HeartbeatInterval
			g.Join(member)
		}
		if !existsAtFirst {
			create()
			g.WaitWhile("the leader has not seen the topic", func() bool {
				return !slices.Contains(g.Events("a").Messages(slog.LevelInfo), livetest.MessageSkippedGoalsResolved)
			})
		}
		g.WaitForPartitionCounts(map[string]int{owners[0]: 1})

		_, err := broker.Admin().UpdatePartitions(ctx, 2, otherTopic)
		require.NoError(t, err)
		g.WaitForPartitionCounts(map[string]int{owners[1]: 1})
	}
	// A standalone balancer relies on franz-go's metadata refresh, which ignores a missing topic.
	cases := livetest.Cases{"grows/standalone-franz-go": func(t *testing.T) { testGrowth(t, livetest.StandaloneFranz, true) }}
	for _, client := range append(slices.Clone(live.Clients), livetest.SaramaFromClient) {
		cases["appears and grows/"+client.Name] = func(t *testing.T) { testGrowth(t, client, false) }
	}
	cases.Run(t)
}

// findInitialFleetOwner returns the host of a new group's partition when otherTopic has partitionCount partitions.
func findInitialFleetOwner(t *testing.T, partitionCount int) string {
	broker := startBroker(t, kfake.SeedTopics(int32(partitionCount), otherTopic))
	g := newFleetGroup(t, broker)
	defer g.Close()
	return g.Join(newFleetMember("a", live.Franz), newFleetMember("b", live.Franz)).Owners[live.Partition{Topic: "own"}]
}
