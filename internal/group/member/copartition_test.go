package member

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/strategies"
)

func newCoPartitionedStrategy() strategies.Strategy {
	return strategies.BalanceAware(strategies.CoPartition(xAndY...))
}

// withoutUnwrap hides a strategy's options from the adapter.
type withoutUnwrap struct{ strategies.Strategy }

func (g *testGroup) requireWholeUnits() {
	for _, c := range g.consumers {
		require.Equal(g.t, c.owned["x"], c.owned["y"], "member %s", c.id)
	}
}

// newSplitUnitGroup has five members of which some hold units apart, as plain BalanceAware leaves them.
func newSplitUnitGroup(t *testing.T, newStrategy func(member int) strategies.Strategy) *testGroup {
	g := newTestGroup(t, map[string]int{"x": 12, "y": 12})
	for i := range 5 {
		g.addConsumer(fmt.Sprint("m", i), strategies.BalanceAware(), xAndY)
	}
	g.runUntilStable()
	for i, old := range g.consumers {
		next := g.newConsumer(old.id, newStrategy(i), xAndY)
		next.owned, next.generation, g.consumers[i] = old.owned, old.generation, next
	}
	return g
}

func TestLeaderAppliesFollowerCoPartitionSets(t *testing.T) {
	g := newSplitUnitGroup(t, func(member int) strategies.Strategy {
		if member == 3 {
			return newCoPartitionedStrategy()
		}
		return strategies.BalanceAware()
	})
	require.True(t, g.runRound(), "some units were apart")
	g.requireWholeUnits()
	require.False(t, g.runRound())
	g.requireWholeUnits()
	assert.ElementsMatch(t, []int{6, 6, 4, 4, 4}, g.countPartitionsByMember())
	leader := g.consumers[0].log
	assert.Equal(t, 1, leader.countOccurrences("the plan includes them"))
	assert.Zero(t, g.consumers[3].log.countOccurrences("the assignment splits"))

	g.consumers = append(g.consumers[:3], g.consumers[4])
	g.runUntilStable()
	assert.Equal(t, 1, leader.countOccurrences("resolved: the members have the same CoPartition sets"))
}

// nonCoPartitioningStrategy is a strategy of the same name as a built-in one, that knows of no units.
type nonCoPartitioningStrategy struct{ strategies.Strategy }

func (nonCoPartitioningStrategy) Name() string { return strategies.BalanceAwareName }

func TestLeaderAndFollowerLogSplitUnits(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 5, "y": 5})
	leader, requester := g.addConsumer("a", nonCoPartitioningStrategy{strategies.RoundRobin()}, xAndY), g.addConsumer("b", newCoPartitionedStrategy(), xAndY)
	g.runUntilStable()
	assert.Equal(t, 1, leader.log.countOccurrences("the leader's strategy splits"))
	assert.Equal(t, 1, requester.log.countOccurrences(`example="y/0 without x/0"`))

	g.consumers = []*testConsumer{requester}
	g.runUntilStable()
	assert.Equal(t, 1, requester.log.countOccurrences("resolved: this member's co-partitioned topics are aligned"))
}

func TestLeaderAppliesHashedSets(t *testing.T) {
	topics := slices.Clone(xAndY)
	for i := range 100 {
		topics = append(topics, fmt.Sprint("topic-", i))
	}
	g := newSplitUnitGroup(t, func(member int) strategies.Strategy {
		if member == 3 {
			return strategies.BalanceAware(strategies.CoPartition(topics...))
		}
		return strategies.BalanceAware()
	})
	g.runUntilStable()
	g.requireWholeUnits()
	assert.Zero(t, g.consumers[0].log.countOccurrences("too long to send"))
}

func TestLeaderLogsTruncatedSetsWithoutHashes(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 2})
	leader := g.addConsumer("a", strategies.BalanceAware(), onlyX)
	g.addConsumer("b", strategies.BalanceAware(), onlyX).metadata.StrategyConfig = []byte{5, 4, 1, 2, 3, 4}
	g.runUntilStable()
	assert.Equal(t, 1, leader.log.countOccurrences("too long to send"))
}

func TestListingRangeCoPartitionsByDefault(t *testing.T) {
	listRange := func(o *Options) { o.Client.ListsRange = true }
	for name, c := range map[string]struct {
		options  []strategies.Option
		expected []int
		logCount int
	}{
		"default":           {nil, []int{6, 6, 4, 4, 4}, 1},
		"CoPartition":       {[]strategies.Option{strategies.CoPartition(xAndY...)}, []int{6, 6, 4, 4, 4}, 0},
		"IndependentTopics": {[]strategies.Option{strategies.IndependentTopics()}, []int{5, 5, 5, 5, 4}, 0},
	} {
		g := newTestGroup(t, map[string]int{"x": 12, "y": 12})
		leader := g.addConsumer("leader", strategies.BalanceAware(), xAndY)
		for i := range 4 {
			g.addConsumer(fmt.Sprint("m", i), strategies.BalanceAware(c.options...), xAndY, listRange)
			g.runUntilStable()
		}
		if name != "IndependentTopics" {
			g.requireWholeUnits()
		}
		assert.ElementsMatch(t, c.expected, g.countPartitionsByMember(), name)
		assert.Equal(t, c.logCount, leader.log.countOccurrences("because a member lists range"), name)
	}
}

func TestSecondRoundWithholdsWholeUnits(t *testing.T) {
	for _, strategy := range []strategies.Strategy{newCoPartitionedStrategy(), withoutUnwrap{newCoPartitionedStrategy()}} {
		g := newTestGroup(t, map[string]int{"x": 2, "y": 2})
		slow := g.addConsumer("a", strategy, xAndY)
		g.runUntilStable()
		newMember := g.addConsumer("b", strategy, xAndY)
		require.True(t, g.runRound())
		slow.owned["y"] = []int32{0, 1} // it has let go of only half the unit
		require.True(t, g.runRound())
		assert.Empty(t, newMember.owned)
		require.False(t, g.runRound())
		g.requireWholeUnits()
		assert.Equal(t, []int{2, 2}, g.countPartitionsByMember())
	}
}

func TestSecondRoundAssignsSplitUnitsToPartialOwners(t *testing.T) {
	g := newSplitUnitGroup(t, func(int) strategies.Strategy { return newCoPartitionedStrategy() })
	owned := map[*testConsumer][]int32{}
	for _, c := range g.consumers {
		owned[c] = append(append(owned[c], c.owned["x"]...), c.owned["y"]...)
	}
	require.Equal(t, 2, g.runUntilStable())
	g.requireWholeUnits()
	for _, c := range g.consumers {
		assert.Subset(t, owned[c], c.owned["x"])
	}
}

func TestFindSplitUnit(t *testing.T) {
	for expected, owned := range map[string]map[string][]int32{
		"":                {"x": {1}, "y": {7, 1}}, // x may be the smaller topic
		"x/0 without y/0": {"x": {0, 1}, "y": {1, 2}},
		"y/1 without x/1": {"x": {0, 2}, "y": {0, 1, 2, 3}},
		"y/2 without x/2": {"x": {1, 3}, "y": {1, 2, 3}},
	} {
		assert.Equal(t, expected, findSplitUnit(owned, xAndY))
	}
	assert.Empty(t, findSplitUnit(nil, xAndY))
}

func TestTriggerAggregatesTrafficByUnit(t *testing.T) {
	g := newTrafficGroup(t, 0, slices.Repeat([]float64{100}, 6), strategies.CoPartition(xAndY...))
	setRates := func(byUnit ...float64) {
		for _, topic := range xAndY {
			g.logs.SetRates(topic, byUnit...)
			g.setPartitionCount(topic, len(byUnit))
		}
	}
	setRates(slices.Repeat([]float64{100}, 6)...)
	g.logs.Advance(traffic.WindowIntervals * trafficInterval)
	for _, host := range []string{"a", "b", "c"} {
		g.addMemberOnHost(host, xAndY)
	}
	g.runUntilStable()
	leader := g.consumers[0]

	// Each partition of the hot unit is under a member's share, and the two are over it.
	rates, hot := slices.Repeat([]float64{100}, 6), leader.owned["x"][0]
	rates[hot] = 800
	setRates(rates...)
	require.Len(t, g.runChecks(30), 1, "the unit gets a member to itself, and then no plan can do better")
	g.requireWholeUnits()
	assert.ElementsMatch(t, []int{2, 4, 6}, g.countPartitionsByMember())
	assert.Equal(t, 1, leader.log.countOccurrences(fmt.Sprintf(`partitions="x/%d y/%d"`, hot, hot)))
}
