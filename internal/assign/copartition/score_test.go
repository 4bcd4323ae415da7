package copartition_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

func TestTrafficIsScoredInUnits(t *testing.T) {
	// No partition is above a member's share of 14/3, but the first unit is.
	topics := []string{"x", "y"}
	group, err := strategies.NewGroup(
		[]strategies.Member{
			{ID: "a", Topics: topics, Owned: map[string][]int32{"x": {0}, "y": {0}}},
			{ID: "b", Topics: topics, Owned: map[string][]int32{"x": {1}, "y": {1, 2}}},
			{ID: "c", Topics: topics, Owned: map[string][]int32{"x": {2}}},
		},
		[]strategies.Topic{{Name: "x", Partitions: 3, Weights: []float64{4, 1, 2}}, {Name: "y", Partitions: 3, Weights: []float64{4, 2, 1}}})
	require.NoError(t, err)
	plan, err := strategies.Run(strategies.LoadAware(strategies.CoPartition()), group)
	require.NoError(t, err)

	score := plan.Score().Traffic
	assert.InDelta(t, 1, score.BusiestMember, 1e-6)
	assert.InDelta(t, 1, score.LightestMember, 1e-6)
	assert.InDelta(t, 1.0/14, score.Moved, 1e-6)
	require.Len(t, score.TooHeavy, 2)
	for i, oversized := range score.TooHeavy {
		assert.Equal(t, topics[i], oversized.Topic)
		assert.Zero(t, oversized.Partition)
		assert.InDelta(t, 8.0/3, oversized.Weight, 1e-6)
	}
}
