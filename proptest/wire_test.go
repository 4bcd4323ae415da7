package proptest

import (
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// forEachCooperativeClient omits eager-only clients, which decode only subscription version 0.
func forEachCooperativeClient(t *testing.T, test func(*testing.T, *offline.Client)) {
	for _, client := range offline.Clients {
		if !client.EagerOnly {
			t.Run(client.Name, func(t *testing.T) { test(t, client) })
		}
	}
}

// forEachStrategy runs a test on every client, for each of some strategies that it can run.
func forEachStrategy(t *testing.T, all []strategies.Strategy, test func(*testing.T, *offline.Client, strategies.Strategy)) {
	for _, client := range offline.Clients {
		for _, s := range all {
			if client.SupportsStrategy(s) {
				t.Run(client.Name+"/"+s.Name(), func(t *testing.T) { test(t, client, s) })
			}
		}
	}
}

func newAssignor(c *offline.Client, s strategies.Strategy, cluster *offline.Cluster) offline.Assignor {
	return c.NewKassignAssignor(s, offline.MemberConfig{Member: &strategies.Member{}, Cluster: cluster})
}

// newOldestVersionAssignor makes sarama send subscription version 1.
func newOldestVersionAssignor(c *offline.Client, s strategies.Strategy, cluster *offline.Cluster) offline.Assignor {
	return c.NewKassignAssignor(s, offline.MemberConfig{Member: &strategies.Member{}, Cluster: cluster, UseOldestVersion: true})
}

// planFromSubscriptions plans one round from raw subscriptions, for members A, B and so on.
func planFromSubscriptions(c *offline.Client, s strategies.Strategy, partitions int32, subscriptions ...[]byte) (assignments, error) {
	var joined []offline.JoinMember
	for i, subscription := range subscriptions {
		joined = append(joined, offline.JoinMember{MemberID: string(rune('A' + i)), ProtocolMetadata: subscription})
	}
	cluster := &offline.Cluster{Partitions: map[string]int32{"t": partitions}}
	entries, err := offline.PlanAsLeader(newAssignor(c, s, cluster), joined, cluster, 9)
	assigned := assignments{}
	for _, entry := range entries {
		if assigned[entry.MemberID], err = kgo.ParseConsumerSyncAssignment(entry.MemberAssignment); err != nil {
			break
		}
	}
	return assigned, err
}

func decodeHex(t *testing.T, text string) []byte {
	decoded, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return decoded
}

func encodeSubscription(version int16, userData []byte, generation int32, owned ...int32) []byte {
	metadata := kmsg.ConsumerMemberMetadata{Version: version, Topics: []string{"t"}, UserData: userData, Generation: generation}
	if owned != nil {
		metadata.OwnedPartitions = []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: "t", Partitions: owned}}
	}
	return metadata.AppendTo(nil)
}

func TestMalformedAndFutureSubscriptions(t *testing.T) {
	forEachStrategy(t, allStrategies, func(t *testing.T, c *offline.Client, s strategies.Strategy) {
		assigned, err := planFromSubscriptions(c, s, 1, decodeHex(t, "0001 00000001 0001 74 ffffffff"))
		require.NoError(t, err, "truncated version 1")
		assert.Equal(t, assignments{"A": {"t": {0}}}, assigned)
	})
	for _, s := range allStrategies {
		// The other clients reject these two themselves, before they call a strategy.
		assigned, err := planFromSubscriptions(offline.FranzClient, s, 1, decodeHex(t, "0004 00000001 0001 74 ffffffff 00000000 00000007 ffff abcd"))
		require.NoError(t, err, "a future version")
		assert.Equal(t, assignments{"A": {"t": {0}}}, assigned)

		_, err = planFromSubscriptions(offline.FranzClient, s, 1, encodeSubscription(0, nil, 0), decodeHex(t, "0000 00000002 0001 74"))
		assert.EqualError(t, err, `kassign: the subscription of member "B": topic array is truncated (version=0, length=9)`)
	}
}

func TestForeignUserDataNeverFailsARebalance(t *testing.T) {
	userData := rapid.OneOf(
		rapid.SampledFrom([][]byte{nil, {}, []byte("hi")}),
		rapid.SliceOf(rapid.Byte()),
		rapid.Map(rapid.SliceOf(rapid.ByteMax(8)), func(fields []byte) []byte { return append([]byte("\xcbAS\x01"), fields...) }))
	for _, client := range offline.Clients {
		maxVersion := int16(3)
		if client.EagerOnly {
			maxVersion = 0
		}
		t.Run(client.Name, rapid.MakeCheck(func(t *rapid.T) {
			foreign := encodeSubscription(rapid.Int16Range(0, maxVersion).Draw(t, "version"), userData.Draw(t, "user data"), -1)
			for _, s := range allStrategies {
				if client.SupportsStrategy(s) {
					assigned, err := planFromSubscriptions(client, s, 2, foreign, encodeSubscription(maxVersion, nil, -1))
					require.NoError(t, err)
					require.ElementsMatch(t, []int32{0, 1}, append(assigned["A"]["t"], assigned["B"]["t"]...))
				}
			}
		}))
	}
}

// The newer claim must win however each client encodes its generation.
func TestGenerationsInEveryEncoding(t *testing.T) {
	encodings := map[string]func(generation int32) []byte{
		"in the field": func(g int32) []byte { return encodeSubscription(2, nil, g, 0) },
		"as user data": func(g int32) []byte { return encodeSubscription(1, []byte{0, 0, 0, byte(g)}, 0, 0) },
		"after a list": func(g int32) []byte {
			list := kmsg.StickyMemberMetadata{Generation: g, CurrentAssignment: []kmsg.StickyMemberMetadataCurrentAssignment{{Topic: "t", Partitions: []int32{0}}}}
			return encodeSubscription(3, list.AppendTo(nil), -1, 0)
		},
	}
	forEachCooperativeClient(t, func(t *testing.T, c *offline.Client) {
		for older, encodeOlder := range encodings {
			for newer, encodeNewer := range encodings {
				assigned, err := planFromSubscriptions(c, strategies.CooperativeSticky(), 1, encodeOlder(4), encodeNewer(5))
				require.NoError(t, err)
				assert.Equal(t, assignments{"A": {}, "B": {"t": {0}}}, assigned, "older %s, newer %s", older, newer)
			}
		}
	})
}

// addMembersAndCountMoves adds four members one at a time, and returns the revocations of all rounds.
func addMembersAndCountMoves(t *testing.T, leader offline.Assignor, newMemberAssignor func() offline.Assignor) (moveCount int) {
	group := offline.Group{Leader: leader, Cluster: &offline.Cluster{Partitions: map[string]int32{"t": 12}}}
	for _, id := range []string{"D", "C", "B", "A"} {
		group.Members = append(group.Members, &offline.Member{Member: strategies.Member{ID: id, Topics: []string{"t"}, Generation: -1}, Assignor: newMemberAssignor()})
		_, err := offline.RunUntilStable(2, func() (bool, error) {
			before := group.SnapshotMembers()
			needsRejoin, err := group.RunRound()
			for i, m := range group.Members {
				moveCount += offline.CountRevokedPartitions(before[i].Owned, m.Owned)
			}
			return needsRejoin, err
		})
		require.NoError(t, err)
	}
	for _, m := range group.Members {
		assert.Len(t, m.Owned["t"], 3)
	}
	return moveCount
}

func TestMembersOfEveryKindStaySticky(t *testing.T) {
	const minMoveCount = 6 + 4 + 3
	forEachCooperativeClient(t, func(t *testing.T, c *offline.Client) {
		for _, s := range stickyStrategies {
			cluster := &offline.Cluster{}
			members := map[string]func() offline.Assignor{
				"franz-go":         func() offline.Assignor { return newAssignor(offline.FranzClient, s, nil) },
				"sarama version 1": func() offline.Assignor { return newOldestVersionAssignor(offline.SaramaClient, s, cluster) },
			}
			if offline.KafkaGoClient.SupportsStrategy(s) {
				members["kafka-go"] = func() offline.Assignor { return newAssignor(offline.KafkaGoClient, s, cluster) }
			}
			switch s.Name() {
			case strategies.StickyName:
				members["stock sarama"] = func() offline.Assignor {
					return &offline.Sarama{Strategy: sarama.NewBalanceStrategySticky(), Version: 1}
				}
			case strategies.CooperativeStickyName:
				members["stock franz-go"] = func() offline.Assignor { return &offline.Franz{Balancer: kgo.CooperativeStickyBalancer()} }
				members["stock sarama"] = func() offline.Assignor {
					return &offline.Sarama{Strategy: sarama.NewBalanceStrategyCooperativeSticky(), Version: 1}
				}
			default:
				members["sarama beside an eager assignor"] = func() offline.Assignor {
					member := newOldestVersionAssignor(offline.SaramaClient, s, cluster).(*offline.Sarama)
					member.Eager = true
					return member
				}
			}
			for kind, newMemberAssignor := range members {
				assert.Equal(t, minMoveCount, addMembersAndCountMoves(t, newAssignor(c, s, cluster), newMemberAssignor), "%s on %s", s.Name(), kind)
			}
		}
	})
}

func TestSubscriptionEncodingIsDeterministic(t *testing.T) {
	forEachStrategy(t, allStrategies, func(t *testing.T, c *offline.Client, s strategies.Strategy) {
		seen := map[string]bool{}
		for range 20 {
			m := strategies.Member{Topics: []string{"x", "y", "z"}, Generation: 1, Owned: map[string][]int32{"x": {0}, "y": {0}, "z": {0}}}
			member, err := offline.NewMember(m, newOldestVersionAssignor(c, s, &offline.Cluster{}))
			require.NoError(t, err)
			joined, err := member.Join()
			require.NoError(t, err)
			seen[string(joined.ProtocolMetadata)] = true
		}
		assert.Len(t, seen, 1)
	})
}

// One adapter value serves all members of several groups, concurrently.
func TestAdapterSharedBetweenGroups(t *testing.T) {
	for _, s := range allStrategies {
		franz := newAssignor(offline.FranzClient, s, nil)
		strategy := newOldestVersionAssignor(offline.SaramaClient, s, &offline.Cluster{}).(*offline.Sarama).Strategy
		var kafkaGo []offline.Assignor
		if offline.KafkaGoClient.SupportsStrategy(s) {
			kafkaGo = append(kafkaGo, newAssignor(offline.KafkaGoClient, s, nil))
		}
		var groups sync.WaitGroup
		for i := range int32(3) {
			for _, assignor := range append(kafkaGo, franz, &offline.Sarama{Strategy: strategy, Version: 1}) {
				groups.Go(func() { assert.NoError(t, runRoundsWithJoins(assignor, 100*i), s.Name()) })
			}
		}
		groups.Wait()
	}
}

func runRoundsWithJoins(shared offline.Assignor, generation int32) error {
	topics := []strategies.Topic{{Name: "t", Partitions: 17}}
	group := offline.Group{Cluster: offline.NewClusterFromTopics(topics), Generation: generation}
	for round := range 40 {
		if round%2 == 0 {
			group.Members = append(group.Members, &offline.Member{Member: strategies.Member{ID: fmt.Sprint(round), Topics: []string{"t"}}, Assignor: shared})
		}
		before := Group{group.SnapshotMembers(), topics}
		if _, err := group.RunRound(); err != nil {
			return err
		}
		if _, err := checkRound(before, Group{Members: group.SnapshotMembers()}.collectOwned(), shared.Cooperative()); err != nil {
			return err
		}
	}
	return nil
}

func TestRacksAreSkippedWhileABrokerIsMissing(t *testing.T) {
	g := parseGroup(t, "t=2", "A@1:t0 B@1:t1")
	g.Topics[0].Racks = [][]string{{"1", "3"}, {"2", "3"}}
	g.Members[0].Rack, g.Members[1].Rack = "2", "1"
	rackAware := []strategies.Strategy{strategies.Sticky(strategies.RackAware()), strategies.BalanceAware(strategies.RackAware())}
	forEachStrategy(t, rackAware, func(t *testing.T, c *offline.Client, s strategies.Strategy) {
		for name, removeMetadata := range map[string]func(*offline.Cluster){
			"a follower's broker": func(c *offline.Cluster) { delete(c.BrokerRacks, c.Replicas["t"][0][1]) },
			"a partition":         func(c *offline.Cluster) { c.Replicas["t"] = c.Replicas["t"][:1] },
		} {
			cluster := offline.NewClusterFromTopics(g.Topics)
			removeMetadata(cluster)
			assigned, err := planThroughAdapter(c, s, g, cluster, 2)
			require.NoError(t, err)
			assert.Equal(t, g.collectOwned(), assigned, "without %s", name)
		}
	})
}
