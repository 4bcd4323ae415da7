package traffic

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/testutil/traffictest"
	"github.com/kassign/kassign/strategies"
)

// lagFixture is a monitor of four members with eight partitions each, whose owners never change.
type lagFixture struct {
	*traffictest.Logs
	t       *testing.T
	monitor *Monitor
	group   *model.Group
	owners  []model.MemberIndex
	output  strings.Builder

	// consumeRates is by partition, in records per second.
	consumeRates []float64
	commits      []int64
	fetchErr     error
	fetchCount   int
}

const lagFixtureRate = 100

func newLagFixture(t *testing.T, options ...strategies.Option) *lagFixture {
	const memberCount, partitionCount = 4, 32
	f := &lagFixture{Logs: traffictest.New(time.Second), t: t, commits: make([]int64, partitionCount)}
	f.SetRates("orders", slices.Repeat([]float64{lagFixtureRate}, partitionCount)...)
	f.consumeRates = slices.Repeat([]float64{10 * lagFixtureRate}, partitionCount)
	var members []strategies.Member
	for m := range memberCount {
		members = append(members, strategies.Member{ID: fmt.Sprint("m", m), Host: fmt.Sprint("h", m), Topics: []string{"orders"}})
		f.owners = append(f.owners, slices.Repeat([]model.MemberIndex{model.MemberIndex(m)}, partitionCount/memberCount)...)
	}
	group, err := strategies.NewGroup(members, []strategies.Topic{{Name: "orders", Partitions: partitionCount}})
	require.NoError(t, err)
	f.group = (*model.Group)(group).ApplyAssignment(f.owners)
	f.monitor = NewMonitor(strategies.LoadAware(options...), f, f, &conditionlog.Logger{Output: slog.New(slog.NewTextHandler(&f.output, nil)), GroupID: "billing"})
	require.Empty(t, f.runChecks(6))
	return f
}

func (f *lagFixture) FetchCommittedOffsets(_ context.Context, groupID string, _ []model.Topic) ([]int64, error) {
	assert.Equal(f.t, "billing", groupID)
	f.fetchCount++
	return slices.Clone(f.commits), f.fetchErr
}

func (f *lagFixture) setConsumeRates(partitionCount int, rate float64) {
	copy(f.consumeRates, slices.Repeat([]float64{rate}, partitionCount))
}

// runChecks returns the reasons for a rebalance.
func (f *lagFixture) runChecks(count int) (reasons []string) {
	for range count {
		f.Advance(strategies.DefaultInterval)
		ends, err := f.ListOffsets(f.t.Context(), f.group.Topics(), broker.LatestTimestamp)
		require.NoError(f.t, err)
		for p, end := range ends {
			f.commits[p] = min(f.commits[p]+int64(f.consumeRates[p]*strategies.DefaultInterval.Seconds()), end.Offset)
		}
		if reason := f.monitor.Check(f.t.Context(), f.group, f.owners); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func (f *lagFixture) assertLoggedOnce(substring string) {
	assert.Equal(f.t, 1, strings.Count(f.output.String(), substring), "%q in:\n%s", substring, &f.output)
}

func (f *lagFixture) computeWeightRatio() float64 {
	weighted, err := f.monitor.ApplyWeights(f.t.Context(), f.group)
	require.NoError(f.t, err)
	return weighted.Weights()[0] / weighted.Weights()[len(f.owners)-1]
}

func TestSlowMemberStartsARebalanceAndIsLoggedOnce(t *testing.T) {
	f := newLagFixture(t)
	f.setConsumeRates(8, 0.6*lagFixtureRate)
	reasons := f.runChecks(6)
	require.NotEmpty(t, reasons)
	assert.Contains(t, reasons[0], "member m0 on h0")
	assert.True(t, f.monitor.HasSaturatedMember())
	assert.Greater(t, f.computeWeightRatio(), 1.5)
	assert.Equal(t, 12, f.fetchCount, "one request per check, and none per plan")

	assert.Less(t, len(f.runChecks(100)), 15, "rebalances that do not help back off")
	f.setConsumeRates(8, 100*lagFixtureRate)
	f.runChecks(5)
	f.assertLoggedOnce(`level=WARN msg="kassign: saturated, with lag beyond the commit delay: member m0 on h0"`)
	f.assertLoggedOnce("resolved: " + string(conditionSaturated))
}

func TestStallAndLackOfCapacityAreLoggedOnce(t *testing.T) {
	for _, test := range []struct {
		partitionCount int
		rate           float64
		message        string
		condition      conditionlog.Condition
	}{
		{1, 0, "stalled, with lag but no new commit: orders/0", conditionStalled},
		{32, 0.7 * lagFixtureRate, "the group lacks capacity", conditionCapacity},
	} {
		f := newLagFixture(t)
		f.setConsumeRates(test.partitionCount, test.rate)
		assert.Empty(t, f.runChecks(30))
		f.setConsumeRates(test.partitionCount, 100*lagFixtureRate)
		assert.Empty(t, f.runChecks(10))
		f.assertLoggedOnce(test.message)
		f.assertLoggedOnce("resolved: " + string(test.condition))
	}
}

func TestFailedCommitFetchLeavesThePlanToRates(t *testing.T) {
	f := newLagFixture(t)
	f.fetchErr = errors.New("GROUP_AUTHORIZATION_FAILED")
	f.setConsumeRates(8, 0.5*lagFixtureRate)
	assert.Empty(t, f.runChecks(20))
	assert.InDelta(t, 1, f.computeWeightRatio(), 0.01)
	f.assertLoggedOnce("GROUP_AUTHORIZATION_FAILED")
}

func TestLagExpiresWithoutSamples(t *testing.T) {
	f := newLagFixture(t)
	f.setConsumeRates(8, 0.5*lagFixtureRate)
	require.NotEmpty(t, f.runChecks(6))
	f.Advance(time.Hour)
	assert.Empty(t, f.monitor.LagFindings().Members)
	assert.Nil(t, f.monitor.computeReliefWeights(f.group))
}

func TestIgnoreLagAndWeightsFetchNoCommits(t *testing.T) {
	source := func(context.Context, map[string]int) (map[string][]float64, error) {
		return map[string][]float64{"orders": slices.Repeat([]float64{1}, 32)}, nil
	}
	for _, option := range []strategies.Option{strategies.IgnoreLag(), strategies.Weights(source)} {
		f := newLagFixture(t, option)
		f.setConsumeRates(8, 0.5*lagFixtureRate)
		assert.Empty(t, f.runChecks(20))
		assert.Zero(t, f.fetchCount)
	}
}
