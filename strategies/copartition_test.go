package strategies_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

var (
	xAndY               = []string{"x", "y"}
	coPartitionXY       = strategies.CoPartition(xAndY...)
	kassignConstructors = []func(...strategies.Option) strategies.Strategy{strategies.BalanceAware, strategies.LoadAware}
)

func newTopics(partitions int, names ...string) (topics []strategies.Topic) {
	for _, name := range names {
		topics = append(topics, strategies.Topic{Name: name, Partitions: partitions})
	}
	return topics
}

// newSubscribers returns members a, b and so on, which read x and y and own what is given.
func newSubscribers(ownedByMember ...partitionsByTopic) (members []strategies.Member) {
	for i, owned := range ownedByMember {
		members = append(members, strategies.Member{ID: string(rune('a' + i)), Topics: xAndY, Owned: owned})
	}
	return members
}

func newUnits(partitions ...int32) partitionsByTopic {
	return partitionsByTopic{"x": partitions, "y": partitions}
}

// formatOwners lists the members that a topic's partitions end with, such as "aab".
func formatOwners(plan *strategies.Plan, topic, partitions int) (ids string) {
	for p := range partitions {
		member, _ := plan.Owner(topic, p)
		ids += string(rune('a' + member))
	}
	return ids
}

func TestCoPartitionRejectsInvalidSets(t *testing.T) {
	coPartition := strategies.CoPartition
	for expected, options := range map[string][]strategies.Option{
		`has topic "y" in two sets; list the topics of both in one`:  {coPartitionXY, coPartition("y", "z")},
		`with no topics joins them all, so it cannot be given twice`: {coPartition(), coPartitionXY},
		`joins them all`:             {coPartitionXY, coPartition()},
		`has a topic without a name`: {coPartition("x", "")},
	} {
		_, err := strategies.ByName(strategies.BalanceAwareName, options...)
		require.ErrorContains(t, err, expected)
	}
	for _, name := range []string{strategies.RangeName, strategies.RoundRobinName, strategies.StickyName, strategies.CooperativeStickyName} {
		_, err := strategies.ByName(name, coPartitionXY)
		require.EqualError(t, err, fmt.Sprintf("kassign: option CoPartition does not apply to strategy %q", name))
	}
	needs := strategies.NeedsOf(strategies.LoadAware(coPartition("y", "x", "y"), coPartition("v", "w")))
	assert.Equal(t, [][]string{xAndY, {"v", "w"}}, needs.Joined)
}

func TestUnitsStayWholeAsMembersJoin(t *testing.T) {
	for _, build := range kassignConstructors {
		var ownedByMember []partitionsByTopic
		for size := 1; size <= 13; size++ {
			ownedByMember = append(ownedByMember, nil)
			first := runStrategy(t, build(coPartitionXY), newSubscribers(ownedByMember...), newTopics(12, xAndY...)...)
			if size > 1 {
				assert.Equal(t, 2*(12/size), first.Score().Moves, "only the new member's share moves")
			}
			for range 2 {
				assignments := runStrategy(t, build(coPartitionXY), newSubscribers(ownedByMember...), newTopics(12, xAndY...)...).Assignments()
				for i, m := range newSubscribers(ownedByMember...) {
					ownedByMember[i] = assignments[m.ID]
					assert.Equal(t, ownedByMember[i]["x"], ownedByMember[i]["y"])
				}
			}
			assert.Empty(t, first.Skipped())
		}
	}
}

func TestSplitUnitIsWithheldWholeUnderAnyWrapper(t *testing.T) {
	inner := strategies.BalanceAware(coPartitionXY)
	members := newSubscribers(partitionsByTopic{"x": {0, 1}, "y": {0}}, partitionsByTopic{"x": {2}, "y": {2}}, partitionsByTopic{"y": {1}})
	for _, s := range []strategies.Strategy{inner, transparentWrapper{inner}, opaqueWrapper{inner}, strategyFunc(inner.Assign)} {
		plan := runStrategy(t, s, members, newTopics(3, xAndY...)...)
		assert.Equal(t, map[string]partitionsByTopic{"a": newUnits(0), "b": newUnits(2), "c": {}}, plan.Assignments())
		assert.Equal(t, "acb", formatOwners(plan, 0, 3))
		assert.Equal(t, 2, plan.Score().Withheld)
	}
}

func TestSplitUnitsGoToPreviousOwners(t *testing.T) {
	// Unit 0 must go to b, because unit 1 can only go to a once c keeps unit 2.
	chain := newSubscribers(partitionsByTopic{"x": {0, 1}}, partitionsByTopic{"y": {0}}, partitionsByTopic{"x": {2}, "y": {1, 2}}, nil)
	for _, build := range kassignConstructors {
		assert.Equal(t, "bacd", formatOwners(runStrategy(t, build(coPartitionXY), chain, newTopics(4, xAndY...)...), 0, 4))
		remainderPlan := runStrategy(t, build(coPartitionXY), newSubscribers(nil, nil, partitionsByTopic{"x": {0}}, partitionsByTopic{"y": {0}}), newTopics(1, xAndY...)...)
		assert.Contains(t, "cd", formatOwners(remainderPlan, 0, 1))
	}
	weighted := newTopics(4, xAndY...)
	weighted[0].Weights = []float64{10, 10.1, 10.2, 10.3}
	assert.Equal(t, "bacd", formatOwners(runStrategy(t, strategies.LoadAware(coPartitionXY), chain, weighted...), 0, 4))
}

func TestNewPartitionJoinsItsUnitAtOnce(t *testing.T) {
	plan := runStrategy(t, strategies.BalanceAware(coPartitionXY), newSubscribers(partitionsByTopic{"x": {1}}, partitionsByTopic{"x": {0}}), newTopics(2, xAndY...)...)
	assert.Equal(t, map[string]partitionsByTopic{"a": newUnits(1), "b": newUnits(0)}, plan.Assignments())
}

// coPartitioningStrategy declares sets for a strategy that knows nothing of them.
type coPartitioningStrategy struct {
	strategies.Strategy
	sets [][]string
}

func (j coPartitioningStrategy) Needs() strategies.Needs { return strategies.Needs{Joined: j.sets} }

func TestStrategyThatSplitsAUnitFails(t *testing.T) {
	group, err := strategies.NewGroup(newSubscribers(nil, nil), newTopics(3, xAndY...))
	require.NoError(t, err)
	const expected = `topics "x" and "y" are co-partitioned, but partition 0 of one goes to member "a", and of the other to member "b"`
	_, err = strategies.Run(coPartitioningStrategy{strategyFunc(strategies.RoundRobin().Assign), [][]string{{}}}, group)
	require.ErrorContains(t, err, expected)

	splittingWrapper := strategyFunc(func(g *strategies.Group, p *strategies.Plan) error {
		err := strategies.BalanceAware(coPartitionXY).Assign(g, p)
		p.Assign(0, 0, 0)
		p.Assign(1, 0, 1)
		return err
	})
	_, err = strategies.Run(splittingWrapper, group)
	require.ErrorContains(t, err, expected)

	members := newSubscribers(partitionsByTopic{"x": {0}}, partitionsByTopic{"y": {0}})
	plan := runStrategy(t, coPartitioningStrategy{strategyFunc(strategies.Range().Assign), [][]string{xAndY}}, members, newTopics(2, xAndY...)...)
	assert.Equal(t, map[string]partitionsByTopic{"a": {}, "b": newUnits(1)}, plan.Assignments(), "its units are withheld whole too")
}

func TestUnitOwnerSubscribesToWholeSet(t *testing.T) {
	members := newSubscribers(partitionsByTopic{"x": {0, 1}}, nil)
	members[0].Topics = []string{"x", "z"}
	plan := runStrategy(t, strategies.BalanceAware(coPartitionXY), members, newTopics(2, "x", "y", "z")...)
	assert.Equal(t, "bbbbaa", formatOwners(plan, 0, 2)+formatOwners(plan, 1, 2)+formatOwners(plan, 2, 2))
	assert.Equal(t, map[string]partitionsByTopic{"a": {"z": {0, 1}}, "b": {}}, plan.Assignments())

	members = append(newSubscribers(nil, nil), strategies.Member{ID: "c", Topics: []string{"z"}})
	plan = runStrategy(t, strategies.BalanceAware(strategies.CoPartition()), members, newTopics(3, "x", "y", "z")...)
	assert.Equal(t, formatOwners(plan, 0, 3), formatOwners(plan, 1, 3))
	assert.Equal(t, "ccc", formatOwners(plan, 2, 3))
	assert.Equal(t, []string{"co-partitioned topics are kept together only where they have the same subscribers, " +
		`because no member reads all of ("x", "y", "z")`}, plan.Skipped())
}

func TestInapplicableSetsAreReported(t *testing.T) {
	members := newSubscribers(nil, nil)
	members[0].Topics = []string{"x", "y", "z", "later"}
	s := strategies.BalanceAware(strategies.CoPartition("x", "y", "later"), strategies.CoPartition("z"))
	plan := runStrategy(t, s, members, slices.Concat(newTopics(3, "x", "z"), newTopics(7, "y"))...)
	assert.Equal(t, formatOwners(plan, 0, 3), formatOwners(plan, 1, 3))
	assert.Contains(t, formatOwners(plan, 1, 7), "b", "a topic that does not exist is not needed")
	assert.Equal(t, []string{
		`CoPartition leaves out topics that do not exist or that no member reads: "later"`,
		`CoPartition joins nothing when it is given one topic, so name all the topics of a join in one call: "z"`,
		`co-partitioned topics differ in size, so they are aligned by partition number but equal keys may not meet: "x" has 3 partitions and "y" has 7`,
	}, plan.Skipped())
}

func TestUnitGoesToMajorityRack(t *testing.T) {
	all := []string{"x", "y", "z"}
	members := []strategies.Member{{ID: "a", Topics: all, Rack: "east"}, {ID: "b", Topics: all, Rack: "west"}}
	east, west, empty := []string{"east", "west"}, []string{"west", "east"}, []string{"north"}
	topics := newTopics(4, all...)
	topics[0].Racks = [][]string{east, west, empty, empty}
	topics[1].Racks = [][]string{west, east, empty, east}
	topics[2].Racks = [][]string{west, east, west, empty}
	for _, build := range kassignConstructors {
		assert.Equal(t, "baba", formatOwners(runStrategy(t, build(strategies.CoPartition(), strategies.RackAware()), members, topics...), 0, 4))
	}
}

func TestFleetQuotasAreScaledToUnits(t *testing.T) {
	// The subscribers are identical, so any six can have a second unit. The hosts' quotas of 12
	// and 24 partitions must count as 6 and 12 units.
	var members []strategies.Member
	for i := range 4 {
		members = append(members, strategies.Member{ID: fmt.Sprint("small-", i), Host: "small", Topics: xAndY})
	}
	for i := range 8 {
		members = append(members, strategies.Member{ID: fmt.Sprint("large-", i), Host: "large", Topics: xAndY})
	}
	members = append(members, strategies.Member{ID: "large-idle", Host: "large", Capacity: 2})
	fleet := strategies.Fleet("own", map[string][]string{"own": xAndY})
	assignments := runStrategy(t, strategies.BalanceAware(coPartitionXY, fleet), members, newTopics(18, xAndY...)...).Assignments()
	smallHostCount := 0
	for _, m := range members[:4] {
		smallHostCount += len(assignments[m.ID]["x"])
	}
	assert.Equal(t, 6, smallHostCount)
}

func TestIndependentTopicsIsDeclaredAndExcludesCoPartition(t *testing.T) {
	independent := strategies.IndependentTopics()
	for _, build := range kassignConstructors {
		assert.False(t, strategies.NeedsOf(build()).IndependentTopics)
		assert.True(t, strategies.NeedsOf(transparentWrapper{build(independent)}).IndependentTopics)
		const expected = "kassign: options CoPartition and IndependentTopics exclude each other"
		assert.PanicsWithValue(t, expected, func() { build(independent, coPartitionXY) })
		assert.PanicsWithValue(t, expected, func() { build(strategies.CoPartition(), independent) })
	}
	require.ErrorContains(t, strategies.CheckUnwrap(opaqueWrapper{strategies.BalanceAware(independent)}), "hides IndependentTopics")
	_, err := strategies.ByName(strategies.StickyName, independent)
	require.EqualError(t, err, `kassign: option IndependentTopics does not apply to strategy "sticky"`)
}

func TestCoPartitionWithoutTopicsSeparatesSubscriberSets(t *testing.T) {
	for extraPartitionCount, expected := range map[int][]int{1: {4, 4, 5}, 6: {6, 6, 6}} {
		for _, build := range kassignConstructors {
			members := newSubscribers(nil, nil, nil)
			members[2].Topics = []string{"x", "y", "z"}
			plan := runStrategy(t, build(strategies.CoPartition()), members, append(newTopics(6, xAndY...), newTopics(extraPartitionCount, "z")...)...)
			var loads []int
			for _, m := range members {
				assigned := plan.Assignments()[m.ID]
				assert.Equal(t, assigned["x"], assigned["y"])
				loads = append(loads, len(assigned["x"])+len(assigned["y"])+len(assigned["z"]))
			}
			assert.Equal(t, expected, loads)
			assert.Empty(t, plan.Skipped())
		}
	}
}
