package proptest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// rebalanceResult is a large group's stable state.
type rebalanceResult struct {
	members                 []strategies.Member
	sumOfSquares, moveCount int
}

// rebalanceLargeGroup fails if the rebalance takes more than two rounds.
func rebalanceLargeGroup(t *testing.T, topics []strategies.Topic, start []strategies.Member, newAssignor func(*strategies.Member) offline.Assignor) rebalanceResult {
	group := offline.Group{Cluster: offline.NewClusterFromTopics(topics), Generation: 4}
	for _, m := range start {
		member, err := offline.NewMember(m, newAssignor(&m))
		require.NoError(t, err)
		group.Members = append(group.Members, member)
	}
	_, moveCount, err := group.Rebalance(2)
	require.NoError(t, err)
	r := rebalanceResult{members: group.SnapshotMembers(), moveCount: moveCount}
	for _, m := range r.members {
		load := 0
		for _, partitions := range m.Owned {
			load += len(partitions)
		}
		r.sumOfSquares += load * load
	}
	return r
}

func newStockCooperativeSticky(*strategies.Member) offline.Assignor {
	return &offline.Franz{Balancer: kgo.CooperativeStickyBalancer()}
}

// Groups too large for the oracles are compared with franz-go's exact assignor,
// from an assignment that it made.
func TestLargeGroups(t *testing.T) {
	workloads := slices.Concat(bench.Workloads(bench.Sizing{Members: 0.7, Topics: 0.6, Partitions: 1, Seed: 7})[:7],
		bench.Workloads(bench.Sizing{Members: 0.15, Topics: 0.1, Partitions: 0.4, Seed: 8})[7:],
		bench.Shapes(bench.Sizing{Members: 0.1, Topics: 0.2, Partitions: 1, Seed: 9}))
	for _, w := range workloads {
		for _, event := range append(bench.Events(), bench.Hoard) {
			t.Run(w.Name+"/"+string(event), func(t *testing.T) {
				t.Parallel()
				before, after := w.Split(event)
				after = slices.Clone(after)
				if len(before) > 0 {
					owned := Group{Members: rebalanceLargeGroup(t, w.Topics, before, newStockCooperativeSticky).members}.collectOwned()
					for i := range after {
						after[i].Owned, after[i].Generation = owned[after[i].ID], 4
					}
				}
				expected := rebalanceLargeGroup(t, w.Topics, after, newStockCooperativeSticky)
				for _, s := range stickyStrategies {
					actual := rebalanceLargeGroup(t, w.Topics, after, func(m *strategies.Member) offline.Assignor {
						return offline.FranzClient.NewKassignAssignor(s, offline.MemberConfig{Member: m})
					})
					assert.Equal(t, expected.sumOfSquares, actual.sumOfSquares, s.Name())
					if s.Name() != strategies.BalanceAwareName {
						assert.Equal(t, expected.moveCount, actual.moveCount, s.Name())
					}
					requireCompleteAndBalanced(t, s, Group{actual.members, w.Topics})
				}
			})
		}
	}
}

func requireCompleteAndBalanced(t *testing.T, s strategies.Strategy, g Group) {
	owners := indexOwners(g.collectOwned())
	all := g.listPartitions()
	require.Len(t, owners, len(all))
	require.False(t, slices.ContainsFunc(all, func(p topicPartition) bool { return len(owners[p]) != 1 }), "a partition has no sole owner")

	if slices.ContainsFunc(g.Members, func(m strategies.Member) bool { return len(m.Topics) < len(g.Topics) }) {
		return
	}
	group, err := strategies.NewGroup(g.Members, g.Topics)
	require.NoError(t, err)
	score := group.Score()
	assert.LessOrEqual(t, score.MemberSpread, 1)
	if s.Name() == strategies.BalanceAwareName {
		assert.LessOrEqual(t, score.TopicSpread, 1)
		assert.LessOrEqual(t, score.HostSpread, 1)
	}
}
