package loadsolver_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/strategies"
)

// generateOneHotWeights returns one weight of 12 followed by coldCount weights of 1.
func generateOneHotWeights(coldCount int) []float64 {
	return append([]float64{12}, slices.Repeat([]float64{1}, coldCount)...)
}

func TestUnmeasuredGroupRetainsOwners(t *testing.T) {
	for _, hasLastKnownWeights := range []bool{false, true} {
		plan, _ := newSingleTopicFixture(generateOneHotWeights(24), listPartitions(0, 20), []int32{20}, listPartitions(21, 25)).planUnmeasured(t, hasLastKnownWeights)
		assert.Zero(t, model.CountMoves(plan.Input().PreviousOwners(), plan.TargetAssignment()))
	}
}

func TestUnmeasuredGroupDistributesUnownedPartitionsEvenly(t *testing.T) {
	_, counts := newSingleTopicFixture(generateOneHotWeights(36), []int32{0}, listPartitions(1, 13), listPartitions(13, 25)).planUnmeasured(t, false)
	assert.Equal(t, []int{5, 16, 16}, counts)
}

func TestUnmeasuredNewMemberReplacesDepartedMember(t *testing.T) {
	for _, hasLastKnownWeights := range []bool{false, true} {
		plan, counts := newSingleTopicFixture(generateOneHotWeights(36), []int32{0}, listPartitions(1, 13), listPartitions(13, 25), nil).planUnmeasured(t, hasLastKnownWeights)
		assert.Zero(t, model.CountMoves(plan.Input().PreviousOwners(), plan.TargetAssignment()))
		assert.GreaterOrEqual(t, counts[3], 9)
	}
}

func TestUnmeasuredNewMemberReceivesFairShare(t *testing.T) {
	for _, hasLastKnownWeights := range []bool{false, true} {
		plan, counts := newSingleTopicFixture(generateOneHotWeights(36), []int32{0}, listPartitions(1, 19), listPartitions(19, 37), nil).planUnmeasured(t, hasLastKnownWeights)
		assert.Equal(t, 1, counts[0])
		assert.GreaterOrEqual(t, counts[3], 9)
		assert.Equal(t, counts[3], model.CountMoves(plan.Input().PreviousOwners(), plan.TargetAssignment()))
	}
}

func TestUnmeasuredNewMemberReceivesShareOfItsComponent(t *testing.T) {
	f := fixture{topics: []strategies.Topic{{Name: "x", Partitions: 2}, {Name: "y", Partitions: 40}}}
	f.addMember("", "x").Owned = map[string][]int32{"x": {0, 1}}
	f.addMember("", "y").Owned = map[string][]int32{"y": listPartitions(0, 40)}
	f.addMember("", "x")
	f.addMember("", "y")
	_, counts := f.planUnmeasured(t, false)
	assert.Equal(t, []int{1, 22, 1, 18}, counts)
}

func TestUnmeasuredMovesGoOnlyToNewMembers(t *testing.T) {
	moves := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		owned, weights := make([][]int32, 2+random.IntN(8)), generateLogNormalWeights(1+random.IntN(60), seed)
		ownerCount := 1 + random.IntN(len(owned))
		for p := range weights {
			if m := random.IntN(ownerCount + 1); m < ownerCount {
				owned[m] = append(owned[m], int32(p))
			}
			weights[p] *= float64(random.IntN(3))
		}
		f := newSingleTopicFixture(weights, owned...)
		for m := range f.members {
			f.members[m].Capacity = 1 + random.IntN(1+int(seed%3))
		}
		plan, _ := f.planUnmeasured(t, seed%2 == 0)
		for p, previous := range plan.Group().PreviousOwners() {
			if m := plan.TargetAssignment()[p]; previous != model.NoOwner && m != previous {
				moves++
				require.Empty(t, owned[m], "seed %d", seed)
			}
		}
	}
	assert.Positive(t, moves)
}
