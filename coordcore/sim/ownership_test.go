package sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/internal/harness/offline"
)

func newFranzStockAssignor(balancer kgo.GroupBalancer) Assignor {
	return Assignor{client: Franz, newStockAssignor: func(*offline.Client, string) offline.Assignor { return &offline.Franz{Balancer: balancer} }}
}

// nonWithholdingBalancer claims to be cooperative but withholds no transferred partition.
type nonWithholdingBalancer struct{ kgo.GroupBalancer }

func (nonWithholdingBalancer) IsCooperative() bool { return true }

func TestDuplicateOwnershipViolatesInvariant(t *testing.T) {
	faulty := newFranzStockAssignor(nonWithholdingBalancer{kgo.RoundRobinBalancer()})
	scenario := Rollout(LayoutA)

	result, err := Run(t.Context(), scenario, faulty)
	require.NoError(t, err, "a stock assignor's violation is only counted")
	assert.Positive(t, result.Total.Violations)

	s, err := New(t.Context(), scenario, faulty)
	require.NoError(t, err)
	s.strict = true
	err = s.Do(t.Context(), scenario.Steps...)
	require.ErrorIs(t, err, ErrInvariant)
	assert.ErrorContains(t, err, "stage 2 (start 11-20)")
}

// topicDroppingBalancer drops one topic from every assignment.
type topicDroppingBalancer struct{ kgo.GroupBalancer }

func (f topicDroppingBalancer) ParseSyncAssignment(assignment []byte) (map[string][]int32, error) {
	assigned, err := f.GroupBalancer.ParseSyncAssignment(assignment)
	delete(assigned, "topic-10")
	return assigned, err
}

func TestUnownedPartitionViolatesInvariant(t *testing.T) {
	faulty := newFranzStockAssignor(topicDroppingBalancer{kgo.RangeBalancer()})
	s, err := New(t.Context(), Rollout(LayoutA), faulty)
	require.NoError(t, err)
	require.NoError(t, s.Do(t.Context(), Step{Action: Start, Machines: 3}))

	result, err := s.Finish(t.Context())
	require.NoError(t, err, "a stock assignor's violation is only counted")
	require.Len(t, result.Stages, 2)
	assert.Equal(t, 10, result.Stages[1].Unowned)

	s.strict = true
	_, err = s.Finish(t.Context())
	assert.ErrorIs(t, err, ErrInvariant)
}

// alwaysRevokingBalancer revokes its partition at every assignment, and so always rejoins.
type alwaysRevokingBalancer struct {
	nonWithholdingBalancer
	partition int32
}

func (f *alwaysRevokingBalancer) ParseSyncAssignment([]byte) (map[string][]int32, error) {
	f.partition = 1 - f.partition
	return map[string][]int32{"topic-10": {f.partition}}, nil
}

func TestUnstableGroupFailsRun(t *testing.T) {
	scenario := Rollout(LayoutA)
	scenario.Steps = []Step{{Action: Start, Machines: 1}, {Action: Rebalance}}
	_, err := Run(t.Context(), scenario, newFranzStockAssignor(&alwaysRevokingBalancer{nonWithholdingBalancer: nonWithholdingBalancer{kgo.RangeBalancer()}}))
	assert.ErrorContains(t, err, "are not stable")
}
