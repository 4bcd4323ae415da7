package loadsolver_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

func TestNoMovesAtTriggerRangeBounds(t *testing.T) {
	weights := slices.Repeat([]float64{1}, 300)
	weights[0], weights[1] = 0.5, 1.5
	assert.Zero(t, newSingleTopicFixture(weights, listPartitions(0, 110), listPartitions(110, 220), listPartitions(220, 300)).computePlan(t).Score().Moves)

	score := newSingleTopicFixture(weights, listPartitions(0, 111), listPartitions(111, 220), listPartitions(220, 300)).computePlan(t).Score()
	assert.LessOrEqual(t, score.Traffic.BusiestMember, 1.0501, "after a trigger, the target range applies")
	assert.GreaterOrEqual(t, score.Traffic.LightestMember, 0.8999)
	assert.LessOrEqual(t, score.Moves, 10)
}

func TestEqualWeightsMatchBalanceAware(t *testing.T) {
	for _, weight := range []float64{0, 7} {
		f := newSingleTopicFixture(slices.Repeat([]float64{weight}, 20), listPartitions(0, 11), listPartitions(11, 20), nil)
		byCount, err := strategies.Run(strategies.BalanceAware(), f.buildGroup(t))
		require.NoError(t, err)
		assert.Equal(t, byCount.Assignments(), f.computePlan(t).Assignments())
	}
}

func TestSwapBalancesWhenNoMoveDoes(t *testing.T) {
	score := newSingleTopicFixture([]float64{6, 6, 4, 4}, []int32{0, 1}, []int32{2, 3}).computePlan(t).Score()
	assert.Equal(t, 2, score.Moves)
	assert.InDelta(t, 1, score.Traffic.BusiestMember, 1e-6)
}

// A move or a swap of a partition of weight 70 would overload any destination.
func TestEjectionChainSeparatesTwoHotPartitions(t *testing.T) {
	weights := append([]float64{70, 70}, slices.Repeat([]float64{5}, 9*19)...)
	owned := [][]int32{{0, 1}}
	for m := range int32(9) {
		owned = append(owned, listPartitions(2+19*m, 2+19*(m+1)))
	}
	f := newSingleTopicFixture(weights, owned...)
	score := f.runUntilStable(t)
	assert.LessOrEqual(t, score.Traffic.BusiestMember, 1.06)
	assert.Less(t, score.Moves, 20)
}

// Exchanging the large partitions would only relocate the overload.
func TestNoMovesForNegligibleGain(t *testing.T) {
	for _, weights := range [][]float64{{1001, 1000, 999, 100, 100}, {73, 72, 70, 9, 8}, {5100, 5000, 4950, 300, 200}} {
		f := newSingleTopicFixture(weights, []int32{0, 1}, []int32{2, 3, 4})
		assert.Zero(t, f.runUntilStable(t).Moves, "weights %v", weights)
	}
}

func TestHeavyPartitionMovesToHighCapacityMember(t *testing.T) {
	weights := append([]float64{30}, slices.Repeat([]float64{1}, 40)...)
	f := newSingleTopicFixture(weights, []int32{0}, listPartitions(1, 27), listPartitions(27, 34), listPartitions(34, 41))
	f.members[1].Capacity = 4
	f.runUntilStable(t)
	assert.Contains(t, f.members[1].Owned["t"], int32(0))
	assert.LessOrEqual(t, f.buildGroup(t).Score().Traffic.BusiestMember, 1.05+1e-6)
}

func TestNoiseDoesNotSwapHeavyPartitions(t *testing.T) {
	for second, moves := range map[float64]int{97: 0, 100: 0, 103: 0, 150: 2} {
		f := newSingleTopicFixture([]float64{100, second, 1, 1}, []int32{0}, []int32{1}, []int32{2}, []int32{3})
		f.members[0].Capacity = 2
		assert.Equal(t, moves, f.runUntilStable(t).Moves, "with a weight of %v on the smaller member", second)
	}
}

func TestNegligiblePartitionsAreBalancedByCount(t *testing.T) {
	weights := append(slices.Repeat([]float64{0}, 12), 5, 5, 5, 5)
	skewed := newSingleTopicFixture(weights, listPartitions(0, 13), []int32{13}, []int32{14}, []int32{15})
	assert.Equal(t, 6, skewed.runUntilStable(t).Moves, "the first member may retain twice its even share of 3")

	unassigned := newSingleTopicFixture(weights, nil, nil, nil, nil)
	assert.Zero(t, unassigned.runUntilStable(t).MemberSpread)
}

func TestHostBalanceHasPriorityOverMemberBalance(t *testing.T) {
	f := fixture{topics: []strategies.Topic{
		{Name: "hot", Partitions: 2, Weights: []float64{60, 60}},
		{Name: "cold", Partitions: 28, Weights: slices.Repeat([]float64{10}, 28)},
	}}
	for host := range 4 {
		f.addMember(fmt.Sprint(host), "hot")
		f.addMember(fmt.Sprint(host), "cold").Owned = map[string][]int32{"cold": listPartitions(int32(7*host), int32(7*host+7))}
	}
	score := f.runUntilStable(t)
	assert.InDelta(t, 1, score.Traffic.BusiestHost, 1e-6)
	assert.Equal(t, 6, score.Moves)
}

func TestMembersAreBalancedWithinHost(t *testing.T) {
	f := newSingleTopicFixture([]float64{3, 3, 2, 2, 3, 3, 2, 2}, listPartitions(0, 4), nil, []int32{4, 6}, []int32{5, 7})
	for m, host := range []string{"a", "a", "b", "b"} {
		f.members[m].Host = host
	}
	score := f.runUntilStable(t)
	assert.InDelta(t, 1, score.Traffic.BusiestMember, 1e-6)
	assert.Equal(t, 2, score.Moves)
}

func TestLocalRacksArePreferredWithinTargetRange(t *testing.T) {
	racks := []string{"a", "b", "c"}
	f := newSingleTopicFixture(generateLogNormalWeights(600, 1), make([][]int32, 12)...)
	for m := range f.members {
		f.members[m].Rack = racks[m%3]
	}
	for p := range 600 {
		f.topics[0].Racks = append(f.topics[0].Racks, racks[p%3:p%3+1])
	}
	rackUnaware := f
	assert.Greater(t, rackUnaware.runUntilStable(t).OffRack, 300)
	assert.Zero(t, rackUnaware.runUntilStable(t, strategies.RackAware()).Moves, "cross-rack traffic alone triggers no move")

	score := f.runUntilStable(t, strategies.RackAware())
	assert.Less(t, score.OffRack, 60)
	assert.LessOrEqual(t, score.Traffic.BusiestMember, 1.0501)
	assert.GreaterOrEqual(t, score.Traffic.LightestMember, 0.8999)
}

func TestPlanIsInvariantToWeightScale(t *testing.T) {
	planScaled := func(exponent int) map[string]map[string][]int32 {
		weights := generateLogNormalWeights(40, 2)
		for p := range weights {
			weights[p] = math.Ldexp(weights[p], exponent)
		}
		return newSingleTopicFixture(weights, listPartitions(0, 30), listPartitions(30, 40), nil).computePlan(t).Assignments()
	}
	assert.Equal(t, planScaled(0), planScaled(150))
	assert.Equal(t, planScaled(0), planScaled(-900))
}

func TestExtremeWeightsDoNotOverflow(t *testing.T) {
	f := newSingleTopicFixture([]float64{1e50, 1, 1e-50, 1e-300, math.SmallestNonzeroFloat64, math.Copysign(0, -1)}, listPartitions(0, 6), nil, nil, nil)
	score := f.runUntilStable(t).Traffic
	assert.InDelta(t, 1, score.BusiestMember, 1e-6)
	for _, heavy := range score.TooHeavy {
		assert.False(t, math.IsInf(heavy.Weight, 0))
	}
}

// These groups are large enough to reach every bound of the step search.
func TestLargeGroupsConvergeToTargetRange(t *testing.T) {
	const members, topics = 400, 40
	isRandomlySubscribed := func(member, topic int) bool { return ((member+1)*(topic+7))%409%2 == 0 }
	for name, c := range map[string]struct {
		membersPerHost int
		isSubscribed   func(member, topic int) bool
	}{
		"equal":                  {2, func(int, int) bool { return true }},
		"two classes":            {2, func(member, topic int) bool { return topic%3 != member%2 }},
		"random":                 {1, isRandomlySubscribed},
		"random on shared hosts": {2, isRandomlySubscribed},
	} {
		t.Run(name, func(t *testing.T) {
			var f fixture
			for topic := range topics {
				f.topics = append(f.topics, strategies.Topic{Name: fmt.Sprint("t", topic), Partitions: 150, Weights: generateLogNormalWeights(150, uint64(topic))})
			}
			for m := range members {
				if m == members*9/10 {
					f.runUntilStable(t)
				}
				member := f.addMember(fmt.Sprint(m / c.membersPerHost))
				for topic := range topics {
					if c.isSubscribed(m, topic) {
						member.Topics = append(member.Topics, f.topics[topic].Name)
					}
				}
			}
			score := f.runUntilStable(t)
			assert.LessOrEqual(t, score.Traffic.BusiestHost, 1.06)
			assert.GreaterOrEqual(t, score.Traffic.LightestHost, 0.89)
			assert.Less(t, score.Moves, 600, "even counts would move a tenth")
		})
	}
}
