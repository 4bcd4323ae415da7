package fleetquota

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/kassign/kassign/internal/testutil/seeded"
)

// computeAllQuotas returns each group's quotas, for groups of one topic each.
func computeAllQuotas(partitionCounts map[string]int32, hosts []Host) map[string][]int32 {
	topics, all := map[string][]string{}, map[string][]int32{}
	for group := range partitionCounts {
		topics[group] = []string{group}
	}
	for group := range partitionCounts {
		all[group] = New(group, topics).ComputeQuotas(hosts, func(topic string) int32 { return partitionCounts[topic] })
	}
	return all
}

func newHosts(capacities ...int32) (hosts []Host) {
	for i, capacity := range capacities {
		hosts = append(hosts, Host{fmt.Sprint("host-", i), capacity})
	}
	return hosts
}

// Leaders of different releases must agree on these, so they never change.
func TestQuotasMatchGoldenVectors(t *testing.T) {
	assert.Equal(t, uint64(0x2dec58dd0ba96487), hashGroupAndHost("orders", "host-0"))
	partitionCounts := map[string]int32{"audit": 3, "billing": 3, "orders": 13, "clicks": 9}
	assert.Equal(t, map[string][]int32{
		"audit":   {1, 0, 1, 0, 1},
		"billing": {0, 1, 0, 1, 1},
		"clicks":  {2, 2, 2, 2, 1},
		"orders":  {3, 3, 3, 2, 2},
	}, computeAllQuotas(partitionCounts, newHosts(1, 1, 1, 1, 1)))
	assert.Equal(t, map[string][]int32{
		"audit":   {0, 1, 1, 0, 1},
		"billing": {1, 0, 1, 0, 1},
		"clicks":  {0, 2, 4, 1, 2},
		"orders":  {2, 2, 4, 1, 4},
	}, computeAllQuotas(partitionCounts, newHosts(1, 2, 4, 1, 3)))
}

func TestEqualHostLoadsDifferByAtMostOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		partitionCounts := rapid.MapOfN(rapid.StringMatching("[a-z]{1,3}"), rapid.Int32Range(0, 200), 1, 8).Draw(t, "groups")
		hosts := newHosts(slices.Repeat([]int32{rapid.Int32Range(1, 16).Draw(t, "capacity")}, rapid.IntRange(1, 40).Draw(t, "hosts"))...)
		loads := make([]int32, len(hosts))
		forward := computeAllQuotas(partitionCounts, hosts)
		slices.Reverse(hosts)
		for group, backward := range computeAllQuotas(partitionCounts, hosts) {
			slices.Reverse(backward)
			require.Equal(t, forward[group], backward, "the order of hosts matters")
			require.LessOrEqual(t, slices.Max(backward)-slices.Min(backward), int32(1))
			total := int32(0)
			for i, quota := range backward {
				loads[i], total = loads[i]+quota, total+quota
			}
			require.Equal(t, partitionCounts[group], total)
		}
		require.LessOrEqual(t, slices.Max(loads)-slices.Min(loads), int32(1))
	})
}

// computeReferenceQuotas follows the rule literally: it hashes and sorts every host.
func computeReferenceQuotas(f *Fleet, hosts []Host, countPartitions func(string) int32) []int32 {
	var capacity, totalPartitions int64
	for _, host := range hosts {
		capacity += int64(host.Capacity)
	}
	loads, quotas := make([]int64, len(hosts)), make([]int32, len(hosts))
	for _, g := range f.sortGroupsUpToOwn(countPartitions) {
		totalPartitions += g.partitionCount
		remainder := g.partitionCount
		var candidates []int
		for i, host := range hosts {
			share := g.partitionCount * int64(host.Capacity) / capacity
			quotas[i], loads[i], remainder = int32(share), loads[i]+share, remainder-share
			if share*capacity != g.partitionCount*int64(host.Capacity) {
				candidates = append(candidates, i)
			}
		}
		computeSurplus := func(i int) int64 { return loads[i]*capacity - totalPartitions*int64(hosts[i].Capacity) }
		slices.SortFunc(candidates, func(a, b int) int {
			return cmp.Or(cmp.Compare(computeSurplus(a), computeSurplus(b)), cmp.Compare(hashGroupAndHost(g.name, hosts[a].Name), hashGroupAndHost(g.name, hosts[b].Name)))
		})
		for _, i := range candidates[:remainder] {
			quotas[i]++
			loads[i]++
		}
	}
	return quotas
}

func TestCachedQuotasMatchReferenceAsHostsChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		partitionCounts := rapid.MapOfN(rapid.StringN(1, 3, -1), rapid.Int32Range(0, 90), 1, 6).Draw(t, "sizes")
		topics := map[string][]string{}
		for group := range partitionCounts {
			topics[group] = []string{group}
		}
		f := New(rapid.SampledFrom(slices.Sorted(maps.Keys(partitionCounts))).Draw(t, "own"), topics)
		countPartitions := func(topic string) int32 { return partitionCounts[topic] }
		all := newHosts(rapid.SliceOfN(rapid.Int32Range(1, 3), 1, 40).Draw(t, "capacities")...)
		for range 3 {
			hosts := rapid.Permutation(all).Draw(t, "order")[:rapid.IntRange(1, len(all)).Draw(t, "hosts")]
			require.Equal(t, computeReferenceQuotas(f, hosts, countPartitions), f.ComputeQuotas(hosts, countPartitions))
		}
	})
}

func TestHashTiesAreBrokenByName(t *testing.T) {
	hosts := []Host{{Name: "c"}, {Name: "a"}, {Name: "b"}, {Name: "z"}}
	lowest := selectLowestHashes([]candidate{{host: 0, hash: 7}, {host: 1, hash: 7}, {host: 2, hash: 7}, {host: 3, hash: 6}}, 2, hosts)
	assert.ElementsMatch(t, []candidate{{host: 3, hash: 6}, {host: 1, hash: 7}}, lowest)
}
