package proptest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/strategies"
)

// drawLoadAware returns LoadAware with one of several tolerances, in any rack mode.
func drawLoadAware(t *rapid.T) (strategies.Strategy, []Promise) {
	tolerance := strategies.Tolerance(rapid.SampledFrom([]float64{0.1, 0.1, 0.01, 0.3, 1}).Draw(t, "tolerance"))
	newStrategy := func(options ...strategies.Option) strategies.Strategy {
		return strategies.LoadAware(append(options, tolerance)...)
	}
	return builtIn{newStrategy, []Promise{EvenTraffic}}.drawRackMode(t)
}

func TestLoadAwareGroups(t *testing.T) {
	t.Parallel()
	sizes := rapid.SampledFrom([]Size{{3, 2, 3}, {6, 4, 6}, {10, 6, 12}, {30, 8, 16}, {8, 3, 60}, {90, 4, 40}})
	rapid.Check(t, func(t *rapid.T) {
		s, promises := drawLoadAware(t)
		require.NoError(t, CheckGroup(s, WeightedGroups(sizes.Draw(t, "size")).Draw(t, "group"), promises...))
	})
}

func TestLoadAwareHistories(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s, promises := drawLoadAware(t)
		require.NoError(t, CheckHistory(s, WeightedHistories(Size{8, 4, 10}, 6).Draw(t, "history"), promises...))
	})
}

func TestCheckAcceptsLoadAware(t *testing.T) {
	t.Parallel()
	require.NoError(t, Check(strategies.LoadAware(strategies.RackAware()), EvenTraffic, NearLeader))
}

// trafficStrategy adds TrafficNeeds with a tolerance to any strategy.
type trafficStrategy struct {
	strategies.Strategy
	tolerance float64
}

func (w trafficStrategy) Needs() strategies.Needs {
	return strategies.Needs{Racks: strategies.LeaderRack, Traffic: &strategies.TrafficNeeds{Tolerance: w.tolerance}}
}

// keepOwnerStrategy leaves every partition with its previous owner, or else its first subscriber.
var keepOwnerStrategy = funcStrategy(func(g *strategies.Group, topic, partition int) int {
	if m, owned := g.Previous(topic, partition); owned {
		return m
	}
	return g.Subscribers(topic)[0]
})

// newWeightedGroup returns a group of one topic, in which each member owns the given partitions.
func newWeightedGroup(weights []float64, owned ...[]int32) Group {
	g := Group{Topics: []strategies.Topic{{Name: "t", Partitions: len(weights), Weights: weights}}}
	for m, partitions := range owned {
		g.Members = append(g.Members, strategies.Member{ID: string(rune('A' + m)), Topics: []string{"t"}, Owned: map[string][]int32{"t": partitions}})
	}
	return g
}

func TestEvenTrafficRejectsInvalidStrategies(t *testing.T) {
	twoHosts := newWeightedGroup([]float64{2, 2, 2, 1, 1, 1, 1, 1, 1}, []int32{0, 3, 4}, []int32{1, 5, 6}, []int32{2}, []int32{7, 8})
	for m, host := range []string{"x", "x", "y", "y"} {
		twoHosts.Members[m].Host = host
	}
	withRacks := newWeightedGroup(append(slices.Repeat([]float64{1}, 99), 2), nil, nil)
	withRacks.Members[0].Rack, withRacks.Members[1].Rack = "a", "b"
	withRacks.Topics[0].Racks = slices.Repeat([][]string{{"a"}}, 100)

	for name, c := range map[string]struct {
		strategy strategies.Strategy
		group    Group
		expected string
	}{
		"moves within the tolerance": {strategies.BalanceAware(), newWeightedGroup([]float64{3, 1, 1, 1}, []int32{0}, []int32{1, 2, 3}),
			`partition \d of topic "t" moves to member "A", although every load was within the tolerance`},
		"leaves a member overloaded": {strategies.BalanceAware(), newWeightedGroup([]float64{4, 4, 4, 1, 1, 1}, []int32{0, 1, 2}, []int32{3, 4, 5}),
			`members "A" and "B" end at 1.600 and 0.400 of their shares`},
		"leaves a host overloaded": {keepOwnerStrategy, twoHosts, `hosts "x" and "y" end at 1.333 and 0.667 of their shares`},
		"pairs two heavy partitions": {keepOwnerStrategy, newWeightedGroup([]float64{9, 9, 1, 1}, []int32{0, 1}, []int32{2}, []int32{3}),
			`member "A" has a load of 18; its share, the tolerance and the heaviest partition add up to 11.2`},
		"concentrates idle partitions": {keepOwnerStrategy, newWeightedGroup([]float64{1, 1, 1, 0, 0, 0}, []int32{0, 3, 4, 5}, []int32{1}, []int32{2}),
			`member "A" has 3 of the 3 negligible partitions of topic "t"; the limit is 2`},
		"is uneven with equal weights": {keepOwnerStrategy, newWeightedGroup([]float64{1, 1}, []int32{0, 1}, nil), `with equal weights, the goal of even members`},
		"ignores racks":                {strategies.LoadAware(), withRacks, `goes to member "B" in another rack, although the tolerance allows member "A"`},
	} {
		t.Run(name, func(t *testing.T) {
			err := CheckGroup(trafficStrategy{c.strategy, 0.1}, c.group, EvenTraffic, NearLeader)
			require.Error(t, err)
			assert.Regexp(t, c.expected, err.Error())
			assert.NoError(t, CheckGroup(strategies.LoadAware(strategies.RackAware()), c.group, EvenTraffic, NearLeader))
		})
	}
}

func TestEvenTrafficUsesStrategyTolerance(t *testing.T) {
	group := newWeightedGroup([]float64{10, 1, 1, 1, 1, 5, 5}, []int32{0, 1, 2, 3, 4}, []int32{5, 6})
	require.NoError(t, CheckGroup(trafficStrategy{keepOwnerStrategy, 0.2}, group, EvenTraffic))
	require.ErrorContains(t, CheckGroup(trafficStrategy{keepOwnerStrategy, 0.1}, group, EvenTraffic), "would improve")
}

func TestCheckRejectsAWrapperThatHidesOptions(t *testing.T) {
	type wrapper struct{ strategies.Strategy }
	require.ErrorContains(t, Check(wrapper{strategies.LoadAware()}), "give it an Unwrap method")
}

func TestLoadAwareIsNearTheOptimum(t *testing.T) {
	t.Parallel()
	groups := 200
	if os.Getenv("RAPID_CHECKS") != "" {
		groups = 5_000
	}
	gap, err := CompareWithOptimum(strategies.LoadAware(), groups)
	require.NoError(t, err)
	t.Log(gap)
	assert.Equal(t, groups, gap.Groups)
	assert.Less(t, gap.Mean, 0.02)

	byCount, err := CompareWithOptimum(trafficStrategy{strategies.BalanceAware(), 0.1}, 50)
	require.NoError(t, err)
	assert.Greater(t, byCount.Mean, 0.05, "balancing by count must show a larger gap")
}

func TestCheckAcceptsAnnouncedExtraRound(t *testing.T) {
	group := Group{Topics: []strategies.Topic{
		{Name: "x", Partitions: 6, Weights: []float64{29, 19, 64, 64, 23, 98}},
		{Name: "y", Partitions: 4, Weights: []float64{49, 71, 88, 60}},
	}}
	for m := range 6 {
		group.Members = append(group.Members, strategies.Member{ID: fmt.Sprint("m", m), Host: fmt.Sprint(m / 2), Topics: []string{group.Topics[m%2].Name}})
	}
	group.Members[0].Owned, group.Members[1].Owned = map[string][]int32{"x": {0, 1, 2, 3, 4, 5}}, map[string][]int32{"y": {0, 1, 2, 3}}
	require.True(t, isExtraRoundAnnounced(strategies.LoadAware(), group))
	require.NoError(t, CheckGroup(strategies.LoadAware(), group, EvenTraffic))
}

// rebalanceWithWeights runs rounds until nothing is withheld, and reports whether any moved a partition.
func rebalanceWithWeights(t *testing.T, members []strategies.Member, topics []strategies.Topic) (hasMoved bool) {
	for range 2 + maxExtraRoundCount {
		group, err := strategies.NewGroup(members, topics)
		require.NoError(t, err)
		plan, err := strategies.Run(strategies.LoadAware(), group)
		require.NoError(t, err)
		assigned, score := plan.Assignments(), plan.Score()
		for m := range members {
			members[m].Owned, members[m].Generation = assigned[members[m].ID], 1
		}
		if hasMoved = hasMoved || score.Moves > 0; score.Withheld == 0 {
			return hasMoved
		}
	}
	require.FailNow(t, "the rebalance does not end")
	return hasMoved
}

// Noise may push a group at a bound of its range over it once or twice. A group keeps
// moving if at least 3 of 30 rebalances move a partition.
func TestLoadAwareIsStableUnderNoise(t *testing.T) {
	t.Parallel()
	const groupCount, rebalanceCount, noise = 1000, 30, 0.01
	sizes := []Size{{3, 2, 3}, {6, 4, 6}, {10, 6, 12}, {30, 8, 16}, {8, 3, 60}}
	var unstableSeeds []int
	for seed := 100_000; seed < 100_000+groupCount; seed++ {
		group, random := WeightedGroups(sizes[seed%len(sizes)]).Example(seed), rand.New(rand.NewPCG(uint64(seed), 0))
		rebalanceWithWeights(t, group.Members, group.Topics)
		movingCount := 0
		for range rebalanceCount {
			topics := slices.Clone(group.Topics)
			for i := range topics {
				topics[i].Weights = slices.Clone(topics[i].Weights)
				for p := range topics[i].Weights {
					topics[i].Weights[p] *= math.Exp(noise * random.NormFloat64())
				}
			}
			if rebalanceWithWeights(t, group.Members, topics) {
				movingCount++
			}
		}
		if movingCount >= 3 {
			unstableSeeds = append(unstableSeeds, seed)
		}
	}
	assert.Less(t, len(unstableSeeds), groupCount/200, "seeds %v", unstableSeeds)
	t.Log("unstable seeds:", unstableSeeds)
}
