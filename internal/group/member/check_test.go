package member

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// recordChecks gives the leader an OnCheck hook that appends to the result.
func (g *trafficGroup) recordChecks() *[]strategies.Check {
	checks := new([]strategies.Check)
	g.consumers[0].Options.OnCheck = func(check strategies.Check) { *checks = append(*checks, check) }
	return checks
}

func TestOnCheckReportsProgressTowardRebalance(t *testing.T) {
	g := newTrafficGroup(t, 0, slices.Repeat([]float64{100}, 12))
	g.addMembers(3)
	checks := g.recordChecks()
	g.runChecks(1)
	balanced := (*checks)[0]
	assert.Equal(t, "g", balanced.Group)
	assert.InDeltaSlice(t, []float64{1, 1}, []float64{balanced.Peak, balanced.Trough}, 0.01)
	assert.Zero(t, balanced.Violations)

	g.scaleMemberTraffic(1, 2)
	rebalances := g.runChecks(12)
	require.Len(t, rebalances, 1)
	trigger := (*checks)[rebalances[0]]
	assert.InDeltaSlice(t, []float64{1.5, 0.75}, []float64{trigger.Peak, trigger.Trough}, 0.01)
	assert.Equal(t, strategies.MemberCheck{ID: g.consumers[1].id, Host: "host-1", Load: trigger.Peak}, trigger.Members[1])
	assert.Equal(t, trigger.RequiredViolations, trigger.Violations)
	assert.Equal(t, trigger.Violations-1, (*checks)[rebalances[0]-1].Violations)

	g.logs.Failure = errors.New("the broker is down")
	g.runChecks(1)
	assert.ErrorIs(t, (*checks)[len(*checks)-1].Err, g.logs.Failure)
}

// stalledCommits commits every record, except that partition 5 stays at offset 10.
type stalledCommits struct{ *trafficGroup }

func (s stalledCommits) FetchCommittedOffsets(ctx context.Context, _ string, topics []model.Topic) (committed []int64, _ error) {
	ends, err := s.ListOffsets(ctx, topics, broker.LatestTimestamp)
	for _, end := range ends {
		committed = append(committed, end.Offset)
	}
	committed[5] = 10
	return committed, err
}

func TestOnCheckReportsStalledPartition(t *testing.T) {
	g := newTrafficGroup(t, 0, slices.Repeat([]float64{100}, 12))
	for _, id := range []string{"a", "b"} {
		g.addConsumer(id, strategies.LoadAware(strategies.Host(id)), onlyX, func(o *Options) {
			o.Client.Admin, o.Client.Clock, o.Client.ManualChecks = stalledCommits{g}, g.logs, true
		})
	}
	g.runUntilStable()
	checks := g.recordChecks()
	assert.Empty(t, g.runChecks(10))
	last := (*checks)[9]
	assert.Equal(t, map[string][]int32{"x": {5}}, last.StalledPartitions)
	assert.InEpsilon(t, 100*13*trafficInterval.Seconds(), last.Lag, 0.01)
	assert.False(t, last.Members[0].Saturated || last.Members[1].Saturated || last.LacksCapacity)
}

// slowCommits commits every record, except that one member consumes 40% of its traffic.
type slowCommits struct {
	*trafficGroup
	committed []int64
}

func (s *slowCommits) FetchCommittedOffsets(ctx context.Context, _ string, topics []model.Topic) ([]int64, error) {
	ends, err := s.ListOffsets(ctx, topics, broker.LatestTimestamp)
	isFirstCall := s.committed == nil
	if isFirstCall {
		s.committed = make([]int64, len(ends))
	}
	for p, end := range ends {
		if isFirstCall || s.listOwners()[int32(p)] != s.consumers[1] {
			s.committed[p] = end.Offset
		} else {
			s.committed[p] += int64(40 * trafficInterval.Seconds())
		}
	}
	return slices.Clone(s.committed), err
}

func TestReliefIsReportedToHooksAndInAssignments(t *testing.T) {
	g := newTrafficGroup(t, 0, slices.Repeat([]float64{100}, 24))
	commits := &slowCommits{trafficGroup: g}
	for _, id := range []string{"a", "b", "c", "d"} {
		g.addConsumer(id, strategies.LoadAware(strategies.Host(id)), onlyX, func(o *Options) {
			o.Client.Admin, o.Client.Clock, o.Client.ManualChecks = commits, g.logs, true
		})
	}
	hasLagStatus := func() bool {
		assignment, err := wire.DecodeAssignment(g.consumers[2].assignment)
		require.NoError(t, err)
		assert.Equal(t, wire.NoFingerprint, wire.DecodeFingerprint(assignment.UserData))
		_, isRollout := wire.DecodeRolloutStatus(assignment.UserData)
		assert.False(t, isRollout)
		return wire.IsLagStatus(assignment.UserData)
	}
	g.runUntilStable()
	require.False(t, hasLagStatus())
	checks := g.recordChecks()
	rebalances := g.runChecks(12)
	require.NotEmpty(t, rebalances)
	assert.True(t, (*checks)[rebalances[0]-1].Members[1].Saturated)
	assert.Equal(t, strategies.CauseLag, g.consumers[0].summaries[1].Cause)
	assert.True(t, hasLagStatus())
}
