package main

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// linearOffsets models "orders" with constant rates, in records per second by partition.
// Each partition has initialLag at the start.
type linearOffsets struct {
	produced, consumed [6]float64
	initialLag         int64
}

func (c fakeCluster) stubLinearOffsets(offsets linearOffsets) fakeCluster {
	const startOffset = 100 * logEndOffset
	start := time.Now()
	computeOffset := func(rate float64, at time.Time) int64 { return startOffset + int64(rate*at.Sub(start).Seconds()) }
	c.stubResponse(kmsg.OffsetFetch, func(r kmsg.Response) {
		topic := kmsg.OffsetFetchResponseTopic{Topic: "orders"}
		for p, rate := range offsets.consumed {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition{Partition: int32(p), Offset: computeOffset(rate, time.Now()) - offsets.initialLag})
		}
		r.(*kmsg.OffsetFetchResponse).Topics = []kmsg.OffsetFetchResponseTopic{topic}
	})
	return c.stubListOffsets(func(_ string, requested kmsg.ListOffsetsRequestTopicPartition, listed *kmsg.ListOffsetsResponseTopicPartition) {
		switch rate := offsets.produced[requested.Partition]; {
		case requested.Timestamp == -1:
			listed.Offset = computeOffset(rate, time.Now())
		case requested.Timestamp >= 0:
			listed.Offset, listed.Timestamp = computeOffset(rate, time.UnixMilli(requested.Timestamp)), requested.Timestamp
		}
	})
}

func TestDiagnosis(t *testing.T) {
	t.Parallel()
	uniform := [6]float64{2000, 2000, 2000, 2000, 2000, 2000}
	var waitGroup sync.WaitGroup
	for _, test := range []struct {
		name             string
		offsets          linearOffsets
		kind             inspect.VerdictKind
		remedy, expected string
	}{
		{"healthy", linearOffsets{uniform, uniform, 100}, inspect.VerdictKeepingUp, "", "keeps up"},
		{"constant delay", linearOffsets{uniform, uniform, 1e6}, inspect.VerdictKeepingUp, "", "keeps up"},
		{"slow member", linearOffsets{uniform, [6]float64{2000, 2000, 1000, 1000, 2000, 2000}, 1e6}, inspect.VerdictSlowMember, strategies.LoadAwareName, `member "pod-b" on b`},
		{"stalled partition", linearOffsets{uniform, [6]float64{2000, 2000, 2000, 0, 2000, 2000}, 100}, inspect.VerdictStalledPartition, "", "1 (orders[3])"},
		{"hot partition", linearOffsets{[6]float64{2000, 2000, 2000, 2000, 20000, 2000}, [6]float64{2000, 2000, 2000, 2000, 6000, 2000}, 100}, inspect.VerdictHotPartition, "", "has a hot partition: orders[4]"},
		{"lack of capacity", linearOffsets{uniform, [6]float64{1000, 1000, 1000, 1000, 1000, 1000}, 100}, inspect.VerdictLacksCapacity, "", "add members"},
		{"uneven traffic", linearOffsets{[6]float64{5000, 5000, 2000, 2000, 2000, 2000}, [6]float64{3000, 3000, 2000, 2000, 2000, 2000}, 100}, inspect.VerdictOverloadedMember, strategies.LoadAwareName, `member "pod-a" on a`},
		{"backlog", linearOffsets{uniform, [6]float64{6000, 6000, 2000, 2000, 2000, 2000}, 1e6}, inspect.VerdictBacklog, "", `member "pod-a" on a`},
		{"no commits", linearOffsets{produced: uniform, initialLag: 100}, inspect.VerdictNotDiagnosed, "", "committed nothing in 3s"},
	} {
		for _, assignor := range []string{strategies.RangeName, strategies.LoadAwareName} {
			// Each case mostly sleeps, so all run at once regardless of -parallel.
			waitGroup.Go(func() {
				t.Run(test.name+" under "+assignor, func(t *testing.T) {
					c := newFakeCluster(t).stubGroups(newTwoPartitionsPerMemberGroup("g", assignor, wire.StrategyConfig{})).stubLinearOffsets(test.offsets)
					verdicts := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--diagnose=3s", "--timeout=1m")...).Verdicts
					require.Equal(t, test.kind, verdicts[0].Kind, verdicts)
					assert.Equal(t, test.remedy, verdicts[0].Remedy)
					assert.Contains(t, verdicts[0].Summary, test.expected)
					assert.Contains(t, []inspect.VerdictKind{inspect.VerdictBalanced, inspect.VerdictUnbalanced}, verdicts[1].Kind, "there is one cause")
				})
			})
		}
	}
	waitGroup.Wait()
}

func TestTrafficDiagnosesOnlyBackloggedGroups(t *testing.T) {
	t.Parallel()
	rates := [6]float64{100, 100, 100, 100, 100, 100}
	for initialLag, expected := range map[int64]inspect.VerdictKind{500: inspect.VerdictBalanced, 5000: inspect.VerdictKeepingUp} {
		c := newFakeCluster(t).stubGroups(newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{})).stubLinearOffsets(linearOffsets{rates, rates, initialLag})
		options := inspect.Options{Groups: []string{"g"}, Traffic: true, Window: inspect.DefaultWindow, DiagnosisDuration: time.Second}
		options.Connection.Brokers, options.Connection.Timeout = []string{c.address}, time.Minute
		result, err := inspect.Run(t.Context(), options, func(string) {})
		require.NoError(t, err)
		assert.Equal(t, expected, result.Report.(*inspect.Inspection).Verdicts[0].Kind)
	}
	assertFailure(t, "--diagnose is 1ms", newFakeCluster(t).buildInspectArgs("g", "--diagnose=1ms")...)
}

func TestRebalanceInvalidatesDiagnosis(t *testing.T) {
	t.Parallel()
	rates := [6]float64{100, 100, 100, 100, 100, 100}
	c := newFakeCluster(t).stubLinearOffsets(linearOffsets{rates, rates, 100})
	var requestCount atomic.Int32
	c.stubResponse(kmsg.DescribeGroups, func(r kmsg.Response) {
		group := newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{})
		if requestCount.Add(1) > 1 {
			group.Members[0].MemberID = "restarted"
		}
		r.(*kmsg.DescribeGroupsResponse).Groups = []kmsg.DescribeGroupsResponseGroup{group}
	})
	assert.Regexp(t, `^Group "g" is not diagnosed: it rebalanced`, requireSuccess(t, c.buildInspectArgs("g", "--diagnose=1s")...))
}

func TestMaxLagAppliesAfterSampling(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t).stubGroups(newTwoPartitionsPerMemberGroup("g", "custom", wire.StrategyConfig{}))
	c.stubLinearOffsets(linearOffsets{produced: [6]float64{1000}})
	assert.Contains(t, requireCheckProblems(t, c.buildInspectArgs("g", "--diagnose=1s", "--max-lag=900")...)[0], "over --max-lag 900")
}
