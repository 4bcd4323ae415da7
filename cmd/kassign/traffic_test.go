package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/cli/scenariofile"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// ratesByTopic is each partition's records per second, by topic.
type ratesByTopic = map[string][]int64

// logEndOffset is the end offset of every partition under stubRates.
const logEndOffset = 1_000_000

// stubRates serves the offsets of logs that grew at these rates over the default window. An
// omitted topic fails with KAFKA_STORAGE_ERROR.
func (c fakeCluster) stubRates(traffic ratesByTopic) fakeCluster {
	return c.stubListOffsets(func(topic string, requested kmsg.ListOffsetsRequestTopicPartition, listed *kmsg.ListOffsetsResponseTopicPartition) {
		switch {
		case traffic[topic] == nil:
			listed.ErrorCode = kerr.KafkaStorageError.Code
		case requested.Timestamp == -1:
			listed.Offset = logEndOffset
		case requested.Timestamp >= 0:
			listed.Offset, listed.Timestamp = logEndOffset-traffic[topic][requested.Partition]*int64(inspect.DefaultWindow.Seconds()), requested.Timestamp
		}
	})
}

func (c fakeCluster) stubListOffsets(fill func(string, kmsg.ListOffsetsRequestTopicPartition, *kmsg.ListOffsetsResponseTopicPartition)) fakeCluster {
	c.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		for _, topic := range request.(*kmsg.ListOffsetsRequest).Topics {
			partitions := make([]kmsg.ListOffsetsResponseTopicPartition, len(topic.Partitions))
			for i, requested := range topic.Partitions {
				partitions[i].Partition = requested.Partition
				fill(topic.Topic, requested, &partitions[i])
			}
			response.Topics = append(response.Topics, kmsg.ListOffsetsResponseTopic{Topic: topic.Topic, Partitions: partitions})
		}
		return response, nil, true
	})
	return c
}

// commitLags gives group "g" these lags on the first partitions of "orders".
func (c fakeCluster) commitLags(t *testing.T, lags ...int64) fakeCluster {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(c.address))
	require.NoError(t, err)
	defer admin.Close()
	var offsets kadm.Offsets
	for p, lag := range lags {
		offsets.AddOffset("orders", int32(p), logEndOffset-lag, -1)
	}
	require.NoError(t, admin.CommitAllOffsets(t.Context(), "g", offsets))
	return c
}

// newTwoPartitionsPerMemberGroup has three machines with two partitions of "orders" each.
func newTwoPartitionsPerMemberGroup(name, assignor string, config wire.StrategyConfig) kmsg.DescribeGroupsResponseGroup {
	metadata := wire.MemberMetadata{StrategyConfig: config.Encode()}
	return newStableGroup(name, assignor,
		newMember("a", "orders").withMetadata(metadata).withPartitions(0, 1), newMember("b", "orders").withMetadata(metadata).withPartitions(2, 3), newMember("c", "orders").withMetadata(metadata).withPartitions(4, 5))
}

var skewedRates = ratesByTopic{"orders": {80, 70, 50, 50, 30, 20}}

func TestTrafficTables(t *testing.T) {
	c := newFakeCluster(t).commitLags(t, 900, 100, 7).stubGroups(newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{})).stubRates(skewedRates)
	page, snapshot := filepath.Join(t.TempDir(), "page.html"), filepath.Join(t.TempDir(), "snapshot.json")
	summary, tables, _ := strings.Cut(requireSuccess(t, c.buildInspectArgs("g", "--traffic", "--html", page, "--save", snapshot)...), "c            2       2\n\n")
	assert.Equal(t, `Traffic           Actual  LoadAware
----------------  ------  ---------
Busiest machine     1.50       1.00
Lightest machine    0.50       1.00
Busiest member      1.50       1.00
Lightest member     0.50       1.00

Machine  Records/s  Share   Lag  LoadAware
-------  ---------  -----  ----  ---------
a            150.0  50.0%  1000      33.3%
b            100.0  33.3%     7      33.3%
c             50.0  16.7%     -      33.3%

Hot partition  Machine  Records/s  Share  Lag
-------------  -------  ---------  -----  ---
orders[0]      a             80.0  26.7%  900
orders[1]      a             70.0  23.3%  100
orders[2]      b             50.0  16.7%    7
orders[3]      b             50.0  16.7%    -
orders[4]      c             30.0  10.0%    -

Busiest member (records/s)   Current  LoadAware
                            assignor
--------------------------  --------  ---------
2 members                      180.0      150.0
3 members (now)                150.0      100.0
4 members                      150.0       80.0
5 members                      150.0       80.0
6 members                       80.0       80.0

A spread is the maximum partition count minus the minimum, ignoring capacity.
Moves that BalanceAware would need: 0.
Busiest and lightest are ratios to the fair share; 1.00 is even.
Moves that LoadAware would need to balance the traffic: 2.
Group "g": assignor "custom", members: 3.
`, tables)

	assert.Contains(t, summary, "has balanced partition counts.\nGroup \"g\" has uneven traffic: the peak is 1.50, and LoadAware would reach 1.00")

	content, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(content), "orders[0]")
	saved, err := scenariofile.Read(snapshot)
	require.NoError(t, err)
	assert.InDeltaSlice(t, skewedRates["orders"], saved.Scenario.Topics[0].Traffic, 1e-9)
	requireSuccess(t, "simulate", snapshot, balanceAwareFlag, "--deploy=none")
}

func TestOversizedPartitionIsReported(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{})).stubRates(ratesByTopic{"orders": {10, 10, 10, 900, 10, 10}})
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--traffic")...)
	hot := inspection.Groups[0].Traffic.Hot
	require.Len(t, hot, 5)
	assert.Equal(t, []any{int32(3), "b", true, false}, []any{hot[0].Partition, hot[0].Machine, hot[0].IsOversized, hot[1].IsOversized})
	assert.Contains(t, inspection.Warnings[0], "more traffic than a member's fair share: 1 (orders[3])")
}

func TestCheckUsesTrafficUnderLoadAware(t *testing.T) {
	check := func(config wire.StrategyConfig, traffic ratesByTopic) []string {
		return newFakeCluster(t).stubGroups(newTwoPartitionsPerMemberGroup("g", strategies.LoadAwareName, config)).stubRates(traffic).buildInspectArgs("g", "--check")
	}
	assert.Regexp(t, `less even than it could be: .* has 1.50 times its fair share.*2 moves$`, requireCheckProblems(t, check(wire.StrategyConfig{}, skewedRates)...)[0])
	requireSuccess(t, check(wire.StrategyConfig{}, ratesByTopic{"orders": {54, 54, 50, 50, 46, 46}})...)

	t.Run("counts do not matter", func(t *testing.T) {
		group := newStableGroup("g", strategies.LoadAwareName, newMember("a", "orders").withPartitions(0), newMember("b", "orders").withPartitions(1, 2, 3, 4, 5))
		requireSuccess(t, newFakeCluster(t).stubGroups(group).stubRates(ratesByTopic{"orders": {100, 20, 20, 20, 20, 20}}).buildInspectArgs("g", "--check")...)
		idle := newFakeCluster(t).stubGroups(group).stubRates(ratesByTopic{"orders": make([]int64, 6)})
		assert.Contains(t, requireSuccess(t, idle.buildInspectArgs("g", "--check")...), "below the minimum")
	})
	t.Run("imbalance is reported despite racks", func(t *testing.T) {
		rackLocal, crossRack := newMember("a", "x").withMetadata(wire.MemberMetadata{Rack: "krack"}), newMember("b", "x").withMetadata(wire.MemberMetadata{Rack: "elsewhere"})
		group := newStableGroup("g", strategies.LoadAwareName, rackLocal.withPartitions(0, 1, 2), crossRack.withPartitions(3))
		requireCheckProblems(t, newFakeCluster(t).stubGroups(group).stubRates(ratesByTopic{"x": {50, 51, 52, 53}}).buildInspectArgs("g", "--check")...)
	})
	t.Run("no plan would help", func(t *testing.T) {
		group := newStableGroup("g", strategies.LoadAwareName, newMember("a", "x").withPartitions(0, 1), newMember("b", "x").withPartitions(2), newMember("c", "x").withPartitions(3))
		requireSuccess(t, newFakeCluster(t).stubGroups(group).stubRates(ratesByTopic{"x": {50, 51, 52, 53}}).buildInspectArgs("g", "--check")...)
	})
	t.Run("declared options apply", func(t *testing.T) {
		requireSuccess(t, check(wire.StrategyConfig{Tolerance: 0.6}, skewedRates)...)
		requireSuccess(t, append(check(wire.StrategyConfig{}, skewedRates), "--tolerance=0.6")...)
		assert.Contains(t, requireSuccess(t, check(wire.StrategyConfig{HasWeightSource: true}, skewedRates)...), "is not checked")

		newTwoTopicCluster := func(config wire.StrategyConfig) fakeCluster {
			metadata := wire.MemberMetadata{StrategyConfig: config.Encode()}
			return newFakeCluster(t).stubRates(ratesByTopic{"x": {10, 10, 10, 10}, "y": {50, 50, 50, 50}}).stubGroups(newStableGroup("g", strategies.LoadAwareName,
				newMember("a", "x", "y").withMetadata(metadata).withAssignment(map[string][]int32{"x": {0, 1, 2, 3}}),
				newMember("b", "x", "y").withMetadata(metadata).withAssignment(map[string][]int32{"y": {0, 1, 2, 3}})))
		}
		requireCheckProblems(t, newTwoTopicCluster(wire.StrategyConfig{}).buildInspectArgs("g", "--check")...)
		requireSuccess(t, newTwoTopicCluster(wire.StrategyConfig{}).buildInspectArgs("g", "--check", "--topic-cost=x=5")...)
		requireSuccess(t, newTwoTopicCluster(wire.StrategyConfig{TopicCost: map[string]float64{"x": 5}}).buildInspectArgs("g", "--check")...)
	})
}

func TestBackfillRateUsesEndOffsets(t *testing.T) {
	var requestCount atomic.Int64
	c := newFakeCluster(t).stubGroups(newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{}))
	c.stubListOffsets(func(_ string, requested kmsg.ListOffsetsRequestTopicPartition, listed *kmsg.ListOffsetsResponseTopicPartition) {
		if requested.Timestamp >= 0 {
			listed.Offset = -1
		} else if requested.Timestamp == -1 && requested.Partition == 4 {
			listed.Offset = requestCount.Add(logEndOffset)
		}
	})
	hot := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--traffic", "--window=300ms")...).Groups[0].Traffic.Hot
	require.Len(t, hot, 1)
	assert.EqualValues(t, 4, hot[0].Partition)
}

func TestTrafficErrorIsPerGroup(t *testing.T) {
	c := newFakeCluster(t).stubRates(ratesByTopic{"orders": skewedRates["orders"], "y": {9, 9, 9, 9}}).stubGroups(
		newTwoPartitionsPerMemberGroup("hot", "custom", wire.StrategyConfig{}),
		newStableGroup("even", "custom", newMember("a", "y").withPartitions(0, 1), newMember("b", "y").withPartitions(2, 3)),
		newStableGroup("offline", strategies.LoadAwareName, newMember("a", "x").withPartitions(0, 1, 2, 3)))
	tables := requireSuccess(t, c.buildInspectArgs("--traffic")...)
	assert.Contains(t, tables, `
Group  Records/s  Lag  Busiest  LoadAware  Moves
-----  ---------  ---  -------  ---------  -----
hot        300.0    -     1.50       1.00      2
even        36.0    -     1.00       1.00      0
`)
	assert.Contains(t, tables, `the traffic of group "offline" cannot be measured`)
	assert.Equal(t, exitFailure, runKassign(t, c.buildInspectArgs("--check")...).status)
}

func TestInvalidTrafficFlags(t *testing.T) {
	c := newFakeCluster(t)
	for flag, expected := range map[string]string{
		"--window=0s": "--window is 0s", "--tolerance=10": "such as 0.1", "--tolerance=0": "above 0",
		"--topic-cost=x": "NAME=NUMBER", "--topic-cost=x=-1": "the cost -1", "--topic-cost=x=NaN": "the cost NaN",
	} {
		assertFailure(t, expected, c.buildInspectArgs("g", "--traffic", flag)...)
	}
}
