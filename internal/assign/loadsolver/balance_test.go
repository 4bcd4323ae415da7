package loadsolver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/strategies"
)

func TestFairShareExcludesOversizedPartitions(t *testing.T) {
	// The mean is 31, so only 100 is oversized at first. The remaining mean is 8, so 12 is oversized too.
	score := newSingleTopicFixture([]float64{12, 100, 4, 4, 4}, []int32{0}, []int32{1}, []int32{2, 3}, []int32{4}).buildGroup(t).Score().Traffic
	assert.InDelta(t, 8.0/6, score.BusiestMember, 1e-6)
	assert.InDelta(t, 4.0/6, score.LightestHost, 1e-6)
	if assert.Len(t, score.TooHeavy, 2) {
		assert.Equal(t, int32(1), score.TooHeavy[0].Partition)
		assert.InDelta(t, 100.0/6, score.TooHeavy[0].Weight, 1e-6)
		assert.Equal(t, int32(0), score.TooHeavy[1].Partition)
	}
}

func TestFairShareIsProportionalToCapacity(t *testing.T) {
	f := newSingleTopicFixture([]float64{3, 1, 1, 1}, []int32{0}, []int32{1, 2}, []int32{3})
	f.members[0].Capacity, f.members[0].Host, f.members[1].Host = 4, "big", "big"
	balance := f.computeBalance(t)
	assert.InDeltaSlice(t, []float64{0.75, 2, 1}, balance.Members, 1e-6)
	assert.InDeltaSlice(t, []float64{1, 1}, balance.Hosts, 1e-6)
	assert.Empty(t, balance.OversizedPartitions, "weight 3 fits in capacity 4")
}

func TestIsInTriggerRange(t *testing.T) {
	for expected, weights := range map[string][]float64{
		"": {55, 55, 55, 55, 40, 40, 50, 50},
		`member "m000" has 1.11 times its fair share of the traffic, outside the band of 0.80 to 1.10`: {55, 56, 50, 50, 45, 44, 50, 50},
		`member "m002" has 0.78 times its fair share of the traffic, outside the band of 0.80 to 1.10`: {55, 55, 55, 55, 39, 39, 51, 51},
	} {
		ok, reason := newSingleTopicFixture(weights, []int32{0, 1}, []int32{2, 3}, []int32{4, 5}, []int32{6, 7}).computeBalance(t).IsInTriggerRange(0.1)
		assert.Equal(t, expected == "", ok)
		assert.Equal(t, expected, reason)
	}
}

func TestIsInTriggerRangeWithIdleMembers(t *testing.T) {
	for _, weights := range [][]float64{{0, 0, 0}, {7, 0, 0}, {7, 1, 0}} {
		ok, reason := newSingleTopicFixture(weights, []int32{0}, []int32{1}, []int32{2}).computeBalance(t).IsInTriggerRange(0.1)
		assert.True(t, ok, reason)
	}
	ok, _ := newSingleTopicFixture([]float64{7, 1, 0}, []int32{0, 1}, nil, []int32{2}).computeBalance(t).IsInTriggerRange(0.1)
	assert.False(t, ok, "each active partition could have its own member")
}

func TestMixedSubscriptionHostsAreEvaluatedByHost(t *testing.T) {
	f := fixture{topics: []strategies.Topic{{Name: "x", Partitions: 1, Weights: []float64{6}}, {Name: "y", Partitions: 3, Weights: []float64{2, 2, 2}}}}
	f.addMember("a", "x").Owned = map[string][]int32{"x": {0}}
	f.addMember("a", "y")
	f.addMember("b", "x")
	f.addMember("b", "y").Owned = map[string][]int32{"y": {0, 1, 2}}
	ok, reason := f.computeBalance(t).IsInTriggerRange(0.1)
	assert.True(t, ok, reason)

	f.members[1].Owned, f.members[3].Owned = map[string][]int32{"y": {0}}, map[string][]int32{"y": {1, 2}}
	_, reason = f.computeBalance(t).IsInTriggerRange(0.1)
	assert.Contains(t, reason, `host "a" has 1.33 times`)
}

func TestMemberRangeAppliesUnlessUnreachable(t *testing.T) {
	for _, otherHost := range []string{"a", "b"} {
		f := fixture{topics: []strategies.Topic{
			{Name: "x", Partitions: 4, Weights: []float64{1, 1, 1, 2}},
			{Name: "y", Partitions: 4, Weights: []float64{1, 1, 1, 2}},
		}}
		f.addMember("a", "x").Owned = map[string][]int32{"x": listPartitions(0, 4)}
		f.addMember("a", "y")
		f.addMember(otherHost, "x")
		f.addMember(otherHost, "y").Owned = map[string][]int32{"y": listPartitions(0, 4)}
		_, reason := f.computeBalance(t).IsInTriggerRange(0.1)
		assert.Contains(t, reason, `member "m000" has 2.00 times`)
		assert.InDelta(t, 1.2, f.runUntilStable(t).Traffic.BusiestMember, 1e-6)
	}
}

func TestScoreWithoutWeightsHasNoTraffic(t *testing.T) {
	f := newSingleTopicFixture([]float64{1, 2}, nil)
	f.topics[0].Weights = nil
	assert.Nil(t, f.computePlan(t).Score().Traffic)
}

func TestScoreReportsMovedTrafficFraction(t *testing.T) {
	score := newSingleTopicFixture([]float64{5, 4, 3, 3, 2, 1}, []int32{0, 1, 2}, []int32{3, 4}).computePlan(t).Score()
	assert.Equal(t, 1, score.Moves)
	assert.InDelta(t, 3.0/18, score.Traffic.Moved, 1e-6, "the partition that had no owner does not count")
}
