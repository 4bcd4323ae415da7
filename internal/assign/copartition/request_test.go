package copartition_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
	_ "github.com/kassign/kassign/internal/testutil/seeded"
	"github.com/kassign/kassign/strategies"
)

var rangeRequest = copartition.Request{RangeCompatible: true}

// fixture is the input of strategies.NewGroup.
type fixture struct {
	members []strategies.Member
	topics  []strategies.Topic
}

func newFixture(partitionCounts map[string]int, subscriptions ...[]string) (f fixture) {
	for name, count := range partitionCounts {
		f.topics = append(f.topics, strategies.Topic{Name: name, Partitions: count})
	}
	for i, topics := range subscriptions {
		f.members = append(f.members, strategies.Member{ID: fmt.Sprint("m", i), Topics: topics})
	}
	return f
}

// drawFixture draws families of topics with equal partition counts and subscribers.
func drawFixture(t *rapid.T) fixture {
	f := newFixture(nil, make([][]string, rapid.IntRange(1, 7).Draw(t, "members"))...)
	for family := range rapid.IntRange(1, 4).Draw(t, "families") {
		partitionCount := rapid.IntRange(1, 13).Draw(t, "partitions")
		excluded := rapid.SliceOfN(rapid.IntRange(0, len(f.members)-1), 0, 4).Draw(t, "excluded members")
		for i := range rapid.SampledFrom([]int{1, 1, 2, 9}).Draw(t, "topics") {
			name := fmt.Sprintf("t%d-%d", family, i)
			f.topics = append(f.topics, strategies.Topic{Name: name, Partitions: partitionCount})
			for m := range f.members {
				if !slices.Contains(excluded, m) {
					f.members[m].Topics = append(f.members[m].Topics, name)
				}
			}
		}
	}
	return f
}

func (f fixture) buildGroup(t require.TestingT) *model.Group {
	group, err := strategies.NewGroup(f.members, f.topics)
	require.NoError(t, err)
	return (*model.Group)(group)
}

// runRound plans one round, and makes its assignment the members' owned partitions.
func (f fixture) runRound(t require.TestingT, s strategies.Strategy, request copartition.Request) *model.Plan {
	plan, err := strategies.Run(s, (*strategies.Group)(copartition.WithRequest(f.buildGroup(t), request)))
	require.NoError(t, err)
	assignments := plan.Assignments()
	for i, m := range f.members {
		f.members[i].Owned = assignments[m.ID]
	}
	return (*model.Plan)(plan)
}

func (f fixture) listLoads() []int {
	loads := make([]int, len(f.members))
	for i, m := range f.members {
		for _, partitions := range m.Owned {
			loads[i] += len(partitions)
		}
	}
	return loads
}

func (f fixture) listSubscribers(topic string) (indexes []int) {
	for i, m := range f.members {
		if slices.Contains(m.Topics, topic) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (f fixture) requireCoLocated(t require.TestingT, topics ...string) {
	for _, m := range f.members {
		for _, topic := range topics {
			require.Equal(t, m.Owned[topics[0]], m.Owned[topic], "%s and %s on %s", topics[0], topic, m.ID)
		}
	}
}

// computeRangePeak returns the most partitions that range gives one member, over all member orders.
func (f fixture) computeRangePeak() int {
	loads := make([]int, len(f.members))
	for _, topic := range f.topics {
		subscribers := f.listSubscribers(topic.Name)
		for _, m := range subscribers {
			loads[m] += (topic.Partitions + len(subscribers) - 1) / len(subscribers)
		}
	}
	return slices.Max(loads)
}

func countMoves(plan *model.Plan) int {
	return model.CountMoves(plan.Input().PreviousOwners(), plan.TargetAssignment())
}

func drawStrategy(t *rapid.T) strategies.Strategy {
	return rapid.SampledFrom([]strategies.Strategy{
		strategies.BalanceAware(), strategies.LoadAware(), wrapper{Strategy: strategies.BalanceAware()},
	}).Draw(t, "strategy")
}

// wrapper calls edit, if it is set, after the inner strategy.
type wrapper struct {
	strategies.Strategy
	edit func(*strategies.Plan)
}

func (w wrapper) Assign(group *strategies.Group, plan *strategies.Plan) error {
	err := w.Strategy.Assign(group, plan)
	if w.edit != nil {
		w.edit(plan)
	}
	return err
}

func TestRangeCompatibleKeepsRangeSetsWholeInEveryRound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, s := drawFixture(t), drawStrategy(t)
		f.runRound(t, rapid.SampledFrom([]strategies.Strategy{strategies.Range(), strategies.RoundRobin(), s}).Draw(t, "previous"), copartition.Request{})
		setByKey := map[string][]string{}
		for _, topic := range f.topics {
			if subscribers := f.listSubscribers(topic.Name); subscribers != nil {
				key := fmt.Sprint(topic.Partitions, subscribers)
				setByKey[key] = append(setByKey[key], topic.Name)
			}
		}
		for round := range 3 {
			plan := f.runRound(t, s, rangeRequest)
			var expectedSets [][]string
			for _, set := range setByKey {
				if f.requireCoLocated(t, set...); len(set) > 1 {
					expectedSets = append(expectedSets, set)
				}
			}
			actualSets, isKept := copartition.ListRangeSets(plan)
			require.ElementsMatch(t, expectedSets, actualSets)
			require.True(t, isKept)
			require.Empty(t, plan.Warnings())
			if round > 0 {
				require.Zero(t, countMoves(plan)+plan.WithheldCount(), "round %d", round)
			}
		}
	})
}

func TestImplicitSetsAreAsEvenAsRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFixture(t)
		f.runRound(t, drawStrategy(t), rangeRequest)
		require.LessOrEqual(t, slices.Max(f.listLoads()), f.computeRangePeak())
	})
}

func TestWideSetIsNotPiledOnMemberWithoutOtherTopics(t *testing.T) {
	partitionCounts, shared := map[string]int{"extra": 6}, []string{}
	for i := range 10 {
		shared = append(shared, fmt.Sprint("t", i))
		partitionCounts[shared[i]] = 6
	}
	for s, request := range map[strategies.Strategy]copartition.Request{
		strategies.BalanceAware(strategies.RackAware()):                        rangeRequest,
		strategies.LoadAware(strategies.RackAware(), strategies.CoPartition()): {},
	} {
		f := newFixture(partitionCounts, shared, append([]string{"extra"}, shared...))
		f.members[0].Rack, f.members[1].Rack = "east", "west"
		for i := range f.topics {
			f.topics[i].Racks = slices.Repeat([][]string{{"west"}, {"east"}}, 3)
		}
		f.runRound(t, s, request)
		f.requireCoLocated(t, shared...)
		assert.Equal(t, []int{30, 36}, f.listLoads())
		assert.Equal(t, []int32{1, 3, 5}, f.members[0].Owned["t0"], "rack-local units")

		f.members = append(f.members, strategies.Member{ID: "m2", Topics: shared})
		assert.Equal(t, 20, countMoves(f.runRound(t, s, request)), "only the new member's share moves")
	}
}

func TestRangeCompatibleMovesFewPartitionsWhenToggled(t *testing.T) {
	topics := []string{"x", "y"}
	f := newFixture(map[string]int{"x": 12, "y": 12}, slices.Repeat([][]string{topics}, 5)...)
	f.runRound(t, strategies.Range(), copartition.Request{})
	assert.Zero(t, countMoves(f.runRound(t, strategies.BalanceAware(), rangeRequest)), "from range")
	assert.Equal(t, 2, countMoves(f.runRound(t, strategies.BalanceAware(), copartition.Request{})), "from 6,6,4,4,4 to 5,5,5,5,4")
	f.runRound(t, strategies.BalanceAware(), copartition.Request{})
	assert.Equal(t, 2, countMoves(f.runRound(t, strategies.BalanceAware(), rangeRequest)), "and back")
}

func TestRangeCompatibleCoLocatesSinglePartitionTopics(t *testing.T) {
	topics := []string{"x", "y", "z"}
	f := newFixture(map[string]int{"x": 1, "y": 1, "z": 1}, topics, topics)
	f.runRound(t, strategies.BalanceAware(), rangeRequest)
	assert.ElementsMatch(t, []int{3, 0}, f.listLoads())
}

func TestRangeCompatibleDoesNotAllocateWithoutQualifyingTopics(t *testing.T) {
	group := newFixture(map[string]int{"x": 4, "y": 6, "z": 6}, []string{"x", "y", "z"}, []string{"x", "y"}).buildGroup(t)
	assert.Same(t, group, copartition.WithRequest(group, rangeRequest))
	assert.Zero(t, testing.AllocsPerRun(1, func() { copartition.WithRequest(group, rangeRequest) }))
}

func TestSplitRangeSetIsReportedButDoesNotFailPlan(t *testing.T) {
	topics := []string{"x", "y"}
	splitFirstUnit := wrapper{strategies.BalanceAware(), func(plan *strategies.Plan) { plan.Assign(0, 0, 0); plan.Assign(1, 0, 1) }}
	f := newFixture(map[string]int{"x": 3, "y": 3}, topics, topics)
	for _, s := range []strategies.Strategy{splitFirstUnit, strategies.RoundRobin()} {
		sets, isKept := copartition.ListRangeSets(f.runRound(t, s, rangeRequest))
		assert.Equal(t, [][]string{topics}, sets)
		assert.False(t, isKept)
	}
	request := copartition.Request{Sets: [][]string{topics}, RangeCompatible: true}
	_, err := strategies.Run(splitFirstUnit, (*strategies.Group)(copartition.WithRequest(f.buildGroup(t), request)))
	require.ErrorContains(t, err, "are co-partitioned", "a named set is still enforced")
	assert.False(t, copartition.IsRequestSatisfied(f.runRound(t, strategies.RoundRobin(), request)))
}

func TestRangeSetsComposeWithNamedSets(t *testing.T) {
	partitionCounts, topics := map[string]int{"a": 5, "b": 5, "c": 5, "d": 5}, []string{"a", "b", "c"}
	f := newFixture(partitionCounts, topics, topics, topics[1:])
	f.runRound(t, strategies.BalanceAware(), copartition.Request{Sets: [][]string{{"a", "b"}}, RangeCompatible: true})
	f.requireCoLocated(t, topics...)

	// No member could own the union of both named sets, so b and c are not merged.
	f = newFixture(partitionCounts, topics, []string{"b", "c", "d"})
	plan := f.runRound(t, strategies.BalanceAware(), copartition.Request{Sets: [][]string{{"a", "b"}, {"c", "d"}}, RangeCompatible: true})
	f.requireCoLocated(t, "a", "b")
	f.requireCoLocated(t, "c", "d")
	_, isKept := copartition.ListRangeSets(plan)
	assert.False(t, isKept)
}

func hashTopics(names ...string) (hashes []uint32) {
	for _, name := range names {
		hashes = append(hashes, copartition.HashTopic(name))
	}
	return hashes
}

func TestHashedSetsGiveSamePlanAsNamedSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFixture(t)
		var named, hashed copartition.Request
		for _, set := range rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`t[0-3]-[01]`), 1, 4), 1, 3).Draw(t, "sets") {
			named.Sets, hashed.HashedSets = append(named.Sets, set), append(hashed.HashedSets, hashTopics(set...))
		}
		other := fixture{slices.Clone(f.members), f.topics}
		plan := f.runRound(t, strategies.BalanceAware(), hashed)
		require.Equal(t, other.runRound(t, strategies.BalanceAware(), named).TargetAssignment(), plan.TargetAssignment())
		require.True(t, copartition.IsRequestSatisfied(plan))
	})
}

func TestHashCollisionDoesNotSplitSet(t *testing.T) {
	require.Equal(t, uint32(0xbf9cf968), copartition.HashTopic("foobar"), "the FNV-1a test vector")
	require.Equal(t, copartition.HashTopic("costarring"), copartition.HashTopic("liquid"))
	partitionCounts := map[string]int{"costarring": 5, "liquid": 5, "x": 5}
	request := copartition.Request{HashedSets: [][]uint32{hashTopics("liquid", "x", "unknown"), {}}}

	all := []string{"costarring", "liquid", "x"}
	f := newFixture(partitionCounts, all, all)
	f.runRound(t, strategies.BalanceAware(), request)
	f.requireCoLocated(t, all...)

	f = newFixture(partitionCounts, all[:1], all[1:], all[1:], all[2:])
	f.runRound(t, strategies.BalanceAware(), request)
	f.requireCoLocated(t, "liquid", "x")
}
