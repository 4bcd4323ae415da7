package loadsolver_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/strategies"
)

// newKeyedFixture returns topics with the given partition counts and total rates, and no members.
// All topics have the same keys, with Zipf-distributed rates.
func newKeyedFixture(seed uint64, partitionCounts []int, rates []float64) (f fixture) {
	const keyCount = 2000
	for t, partitionCount := range partitionCounts {
		random, weights := rand.New(rand.NewPCG(seed, 0)), make([]float64, partitionCount)
		for key := range keyCount {
			weights[random.Uint32()%uint32(partitionCount)] += rates[t] / float64(key+5)
		}
		f.topics = append(f.topics, strategies.Topic{Name: fmt.Sprint("t", t), Partitions: partitionCount, Weights: weights})
	}
	return f
}

// scaleOut adds members that subscribe to every topic, and rebalances at each of memberCounts.
func (f *fixture) scaleOut(t *testing.T, memberCounts ...int) {
	for _, memberCount := range memberCounts {
		for len(f.members) < memberCount {
			member := f.addMember("")
			for _, topic := range f.topics {
				member.Topics = append(member.Topics, topic.Name)
			}
		}
		f.runUntilStable(t)
	}
}

// computePeak returns the highest member load divided by the mean, for the given partition cost.
func (f fixture) computePeak(computeCost func(topic int, weight float64) float64) float64 {
	loads, total := make([]float64, len(f.members)), 0.0
	for m, member := range f.members {
		for t, topic := range f.topics {
			for _, p := range member.Owned[topic.Name] {
				loads[m] += computeCost(t, topic.Weights[p])
			}
		}
		total += loads[m]
	}
	return slices.Max(loads) / total * float64(len(loads))
}

// The topic with the lowest rate has records that cost 5 times what its weights say.
func TestScaleOutBalancesCounts(t *testing.T) {
	for _, c := range []struct {
		partitionCounts []int
		rates           []float64
		memberCounts    []int
	}{
		{[]int{24, 48, 24}, []float64{10, 10, 1}, []int{1, 12}},
		{[]int{24, 48, 24}, []float64{10, 10, 1}, []int{3, 12}},
		{[]int{24, 48, 24}, []float64{10, 10, 1}, []int{1, 2, 3, 4, 6, 8, 10, 12}},
		{[]int{24, 48, 24}, []float64{10, 0.01, 10}, []int{1, 12}},
		{[]int{30, 30}, []float64{15, 1}, []int{2, 7}},
		{[]int{64, 32, 100, 50}, []float64{8, 6, 1.5, 9}, []int{1, 17}},
		{[]int{200, 120, 90}, []float64{12, 1, 7}, []int{5, 26}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			costlyTopic := slices.Index(c.rates, slices.Min(c.rates))
			computeCost := func(topic int, weight float64) float64 {
				if topic == costlyTopic {
					return 5 * weight
				}
				return weight
			}
			for seed := uint64(100); seed < 110; seed++ {
				f := newKeyedFixture(seed, c.partitionCounts, c.rates)
				f.scaleOut(t, c.memberCounts...)
				assert.LessOrEqual(t, f.computePeak(func(int, float64) float64 { return 1 }), 1.5+1e-9, "count peak, seed %d", seed)
				assert.LessOrEqual(t, f.computePeak(computeCost), 1.55, "cost peak, seed %d", seed)
				assert.LessOrEqual(t, f.buildGroup(t).Score().Traffic.BusiestMember, 1.06, "traffic peak, seed %d", seed)
			}
		})
	}
}

func TestScaleOutBalancesCountsAcrossSubscriptions(t *testing.T) {
	f := newKeyedFixture(1, []int{48, 48, 12}, []float64{10, 1, 1})
	f.addMember("", "t0", "t1")
	f.runUntilStable(t)
	f.scaleOut(t, 12)
	assert.LessOrEqual(t, f.computePeak(func(int, float64) float64 { return 1 }), 1.5)
}

func TestUnevenCountsAloneTriggerNoMove(t *testing.T) {
	weights := append(slices.Repeat([]float64{1}, 40), slices.Repeat([]float64{10}, 8)...)
	f := newSingleTopicFixture(weights, listPartitions(0, 40), listPartitions(40, 44), listPartitions(44, 48))
	assert.Zero(t, f.runUntilStable(t).Moves)
}

// The loads are even, but each topic has four partitions on a quarter of the members.
func TestOneJoinDoesNotCorrectEveryTopicCount(t *testing.T) {
	const memberCount, topicCount, runLength = 200, 100, 4
	var f fixture
	for range memberCount + 1 {
		f.addMember("").Owned = map[string][]int32{}
	}
	random := rand.New(rand.NewPCG(1, 0))
	for index := range topicCount {
		topic := strategies.Topic{Name: fmt.Sprint("t", index), Partitions: memberCount}
		for p := range memberCount {
			topic.Weights = append(topic.Weights, 1+random.Float64())
			owned := f.members[(p/runLength*runLength+index)%memberCount].Owned
			owned[topic.Name] = append(owned[topic.Name], int32(p))
		}
		f.topics = append(f.topics, topic)
		for m := range f.members {
			f.members[m].Topics = append(f.members[m].Topics, topic.Name)
		}
	}
	const shareCount = topicCount
	assert.LessOrEqual(t, f.computePlan(t).Score().Withheld, 4*shareCount)
	assert.LessOrEqual(t, f.runUntilStable(t).Traffic.BusiestMember, 1.1)
}
