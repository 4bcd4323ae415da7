package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func TestLagExcludesDeletedRecords(t *testing.T) {
	c := newFakeCluster(t).commitLags(t, 990, 990).stubGroups(newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{}))
	c.stubListOffsets(func(_ string, requested kmsg.ListOffsetsRequestTopicPartition, listed *kmsg.ListOffsetsResponseTopicPartition) {
		switch {
		case requested.Timestamp >= 0:
			listed.Offset = -1
		case requested.Timestamp == -2 && requested.Partition == 1:
			listed.Offset = logEndOffset - 7
		default:
			listed.Offset = logEndOffset
		}
	})
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--max-lag=7", "--window=300ms")...)
	assert.Equal(t, new(int64(7)), inspection.Groups[0].Traffic.Lag, "partition 0 has no record left, and partition 1 has 7")
}

func TestTransactionMarkerLagIsOnlyNoted(t *testing.T) {
	c := newFakeCluster(t).commitLags(t, 1, 1, 1, 1, 0, 0).stubGroups(newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{})).stubRates(skewedRates)
	assert.Contains(t, requireSuccess(t, c.buildInspectArgs("g", "--max-lag=0")...), "may be a transaction marker")
}

func TestCheckFailsCoPartitionSetWithUnequalCounts(t *testing.T) {
	newCluster := func(sets ...[]string) fakeCluster {
		metadata := wire.MemberMetadata{StrategyConfig: wire.StrategyConfig{CoPartitionSets: sets}.Encode()}
		member := newMember("a", "orders", "x", "y").withMetadata(metadata).withAssignment(map[string][]int32{"orders": {0, 1, 2, 3, 4, 5}, "x": {0, 1, 2, 3}, "y": {0, 1, 2, 3}})
		return newFakeCluster(t).stubGroups(newStableGroup("g", strategies.BalanceAwareName, member))
	}
	const expected = `group "g" has co-partitioned topics with different partition counts (orders: 6, x: 4), so equal keys map to different partitions`
	c := newCluster([]string{"orders", "x", "y"})
	assert.Equal(t, []string{expected}, requireCheckProblems(t, c.buildInspectArgs("g", "--check")...))
	assert.Contains(t, runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g")...).Warnings, expected+".")
	requireSuccess(t, newCluster([]string{"x", "y", "audit", "absent"}).buildInspectArgs("g", "--check")...)
}

func TestMaxPeakAndMaxLag(t *testing.T) {
	group := newTwoPartitionsPerMemberGroup("g", strategies.BalanceAwareName, wire.StrategyConfig{})
	c := newFakeCluster(t).commitLags(t, 5, 5, 9000, 1000, 5, 5).stubGroups(group).stubRates(skewedRates)
	for _, selector := range []string{"g", "*"} {
		requireSuccess(t, c.buildInspectArgs(selector, "--check", "--max-peak=1.5", "--max-lag=10000")...)
		assert.Equal(t, []string{
			`group "g" is over --max-peak 1.4: its traffic peak is 1.50`,
			`group "g" is over --max-lag 9999: member "pod-b" on b is 10000 records behind`,
		}, requireCheckProblems(t, c.buildInspectArgs(selector, "--check", "--max-peak=1.4", "--max-lag=9999")...))
	}
	for flag, expected := range map[string]string{"--max-peak=0.5": "at least 1", "--max-peak=NaN": "at least 1", "--max-lag=-1": "0 or more"} {
		assertFailure(t, expected, c.buildInspectArgs("g", flag)...)
	}

	uncommitted := newFakeCluster(t).stubGroups(group).stubRates(skewedRates)
	denied := newFakeCluster(t).stubGroups(group).stubRates(skewedRates)
	denied.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	for expected, c := range map[string]fakeCluster{"has no committed offsets": uncommitted, "GROUP_AUTHORIZATION_FAILED": denied} {
		result := runKassign(t, c.buildInspectArgs("g", "--max-lag=10")...)
		assert.Equal(t, exitFailure, result.status)
		assert.Contains(t, result.stderr, expected)
		assert.Regexp(t, "^Check failed", result.stdout)
	}
}

func TestListingShowsBusiestMemberBehindOneAddress(t *testing.T) {
	group := newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{})
	for i := range group.Members {
		group.Members[i].ClientHost = "/192.0.2.1"
	}
	tables := requireSuccess(t, newFakeCluster(t).stubGroups(group).stubRates(skewedRates).buildInspectArgs("--traffic")...)
	assert.Regexp(t, `\ng +300.0 +- +1.50 +1.00 +2\n`, tables)
}

func TestLoadAwareGroupLeadsWithTraffic(t *testing.T) {
	group := newStableGroup("g", strategies.LoadAwareName, newMember("a", "orders").withPartitions(0), newMember("b", "orders").withPartitions(1, 2, 3, 4, 5))
	c := newFakeCluster(t).stubGroups(group).stubRates(ratesByTopic{"orders": {100, 20, 20, 20, 20, 20}})
	const expected = `Group "g" needs no traffic rebalance: the peak is 1.00.

Traffic           Actual  LoadAware
`
	page := filepath.Join(t.TempDir(), "page.html")
	output := requireSuccess(t, c.buildInspectArgs("g", "--html", page)...)
	assert.True(t, strings.HasPrefix(output, expected), output)
	assert.NotRegexp(t, "Best|BalanceAware", output)
	assert.True(t, strings.HasPrefix(requireSuccess(t, c.buildInspectArgs("g", "--check")...), "Check passed.\n"+expected))
	assert.Regexp(t, "^Check passed.\n\nGroup ", requireSuccess(t, c.buildInspectArgs("--check")...))
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.NotRegexp(t, `<i class="s[1-4]" title`, string(html), "uneven counts are not shaded")

	offline := newFakeCluster(t).stubGroups(group).stubRates(nil)
	assert.Contains(t, requireSuccess(t, offline.buildInspectArgs("g")...), "is not checked for balance", "traffic was not requested, so its error is a warning")
}

func TestBusiestMemberAtOtherGroupSizes(t *testing.T) {
	predict := func(group kmsg.DescribeGroupsResponseGroup, rates ratesByTopic, extraArgs ...string) []inspect.GroupSize {
		c := newFakeCluster(t).stubGroups(group).stubRates(rates)
		return runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs(append(extraArgs, "g", "--traffic")...)...).Groups[0].Traffic.Sizes
	}
	// Range gives the first member 3, 2, 2, 2 and 1 of the partitions, which descend in rate.
	rangeGroup := newTwoPartitionsPerMemberGroup("g", strategies.RangeName, wire.StrategyConfig{})
	sizes := predict(rangeGroup, skewedRates)
	require.Len(t, sizes, 5)
	for i, expected := range []struct{ byCount, optimum float64 }{{200, 150}, {150, 100}, {150, 80}, {150, 80}, {80, 80}} {
		assert.Equal(t, i+2, sizes[i].Members)
		assert.InDelta(t, expected.byCount, sizes[i].ByCount, 1e-6)
		assert.InEpsilon(t, expected.optimum, sizes[i].LoadAware, strategies.DefaultTolerance)
	}
	assert.InDelta(t, 400, predict(rangeGroup, skewedRates, "--topic-cost=orders=2")[0].ByCount, 1e-6)

	consumerPerTopic := newStableGroup("g", "custom", newMember("a", "x").withPartitions(0, 1, 2, 3), newMember("a", "y").withPartitions(0, 1, 2, 3))
	assert.Equal(t, []inspect.GroupSize{{Members: 2, ByCount: 200, LoadAware: 200}, {Members: 4, ByCount: 100, LoadAware: 100}},
		predict(consumerPerTopic, ratesByTopic{"x": {50, 50, 50, 50}, "y": {10, 10, 10, 10}}))
}
