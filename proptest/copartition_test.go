package proptest

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/proptest/internal/oracle"
	"github.com/kassign/kassign/strategies"
)

// setChoices are for generated groups, whose topics are t0, t1 and so on. One with
// few topics lacks some of those named.
var setChoices = [][][]string{
	{{}},
	{{"t0", "t1"}},
	{{"t0", "t2"}},
	{{"t0", "t1", "t2"}},
	{{"t0", "t1"}, {"t2", "t3"}},
	{{"t1", "t2", "t5"}, {"t0", "t3", "t4"}},
}

func drawCoPartitioningStrategy(t *rapid.T, b builtIn) (strategies.Strategy, []Promise) {
	var sets []strategies.Option
	for _, set := range rapid.SampledFrom(setChoices).Draw(t, "sets") {
		sets = append(sets, strategies.CoPartition(set...))
	}
	s, promises := builtIn{func(options ...strategies.Option) strategies.Strategy {
		return b.newStrategy(append(options, sets...)...)
	}, b.promises}.drawRackMode(t)
	if rapid.IntRange(0, 3).Draw(t, "mode") == 3 {
		s = eagerWrapper{s}
	}
	return s, promises
}

type eagerWrapper struct{ strategies.Strategy }

func (eagerWrapper) Eager() bool                   { return true }
func (e eagerWrapper) Unwrap() strategies.Strategy { return e.Strategy }

var coPartitioningBuiltIns = []builtIn{{strategies.BalanceAware, balanceAwarePromises}, {strategies.LoadAware, []Promise{EvenTraffic}}}

// Independent claims split nearly every unit. alignMostClaims gives the members the same
// claims in every topic as in the first, apart from one partition number in five.
func alignMostClaims(g Group) {
	for _, m := range g.Members {
		for _, topic := range g.Topics[1:] {
			if m.Owned != nil {
				own := slices.DeleteFunc(slices.Clone(m.Owned[topic.Name]), func(p int32) bool { return p%5 != 1 })
				copied := slices.DeleteFunc(slices.Clone(m.Owned[g.Topics[0].Name]), func(p int32) bool { return p%5 == 1 })
				m.Owned[topic.Name] = append(own, copied...)
			}
		}
	}
}

// The largest size has topics that span several words of the planner's bit sets.
var unitSizes = rapid.SampledFrom([]Size{{3, 2, 3}, {4, 3, 6}, {6, 4, 6}, {10, 6, 12}, {4, 3, 140}})

func checkCoPartitioningBuiltIns(t *testing.T, draw func(t *rapid.T, weighted bool) History) {
	for _, b := range coPartitioningBuiltIns {
		t.Run(b.newStrategy().Name(), func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				s, promises := drawCoPartitioningStrategy(t, b)
				history := draw(t, strategies.NeedsOf(s).Traffic != nil)
				if rapid.Bool().Draw(t, "aligned") {
					alignMostClaims(history.Start)
				}
				require.NoError(t, CheckHistory(s, history, promises...), "with the sets %q", strategies.NeedsOf(s).Joined)
			})
		})
	}
}

func TestCoPartitionGroups(t *testing.T) {
	checkCoPartitioningBuiltIns(t, func(t *rapid.T, weighted bool) History {
		if weighted {
			return History{Start: WeightedGroups(unitSizes.Draw(t, "size")).Draw(t, "group")}
		}
		return History{Start: Groups(unitSizes.Draw(t, "size")).Draw(t, "group")}
	})
}

func TestCoPartitionHistories(t *testing.T) {
	checkCoPartitioningBuiltIns(t, func(t *rapid.T, weighted bool) History {
		if weighted {
			return WeightedHistories(Size{6, 4, 8}, 4).Draw(t, "history")
		}
		return Histories(Size{6, 4, 8}, 4).Draw(t, "history")
	})
}

// countRetainedSplitUnits checks that the first round's plan is optimal. It returns how many
// split units go to a previous owner, and the maximum that the goals allow.
func countRetainedSplitUnits(t require.TestingT, s strategies.Strategy, start Group, promises []Promise) (actual, maxCount int) {
	group, err := strategies.NewGroup(start.Members, start.Topics)
	require.NoError(t, err)
	plan, err := strategies.Run(s, group)
	require.NoError(t, err)
	stable := start.clone()
	for i := range stable.Members {
		stable.Members[i].Owned = map[string][]int32{}
	}
	for topic := range group.Topics() {
		for p := range group.Partitions(topic) {
			m, _ := plan.Owner(topic, p)
			owned := stable.findMember(group.MemberID(m)).Owned
			owned[group.TopicName(topic)] = append(owned[group.TopicName(topic)], int32(p))
		}
	}
	from, to, promises := convertToUnits(start, stable, strategies.NeedsOf(s), promises)
	problem := newProblem(from.Group, promises)
	problem.IsGoalEnabled[oracle.GoalSplitUnits] = true
	for i, unit := range from.listPartitions() {
		for m, member := range from.Members {
			if slices.Contains(from.splitOwners[unit], member.ID) {
				problem.Partitions[i].SplitOwners = append(problem.Partitions[i].SplitOwners, m)
			}
		}
	}
	cost, minCost := problem.ComputeCost(from.findOwnerIndexes(to.Group)), problem.SolveByMinCostFlow()
	require.Equal(t, minCost[:oracle.GoalSplitUnits], cost[:oracle.GoalSplitUnits], "split units must not worsen a goal, with the sets %q in %v", strategies.NeedsOf(s).Joined, start)
	return len(from.splitOwners) - int(cost.Unscale(oracle.GoalSplitUnits)), len(from.splitOwners) - int(minCost.Unscale(oracle.GoalSplitUnits))
}

// The solver knows of one previous owner, so a heuristic selects it for each split unit.
// That is not always optimal, but it never worsens a goal.
func TestCoPartitionRetainsMostSplitUnits(t *testing.T) {
	t.Parallel()
	var actual, maxCount int
	rapid.Check(t, func(t *rapid.T) {
		s, promises := drawCoPartitioningStrategy(t, coPartitioningBuiltIns[0])
		for _, start := range rapid.SliceOfN(Groups(Size{8, 5, 12}), 5, 5).Draw(t, "groups") {
			retainedCount, maxRetainedCount := countRetainedSplitUnits(t, s, start, promises)
			actual, maxCount = actual+retainedCount, maxCount+maxRetainedCount
		}
	})
	t.Logf("%d split units went to a previous owner, of %d that could", actual, maxCount)
	assert.Greater(t, float64(actual), 0.95*float64(maxCount))
}

func TestCoPartitionRetainsMaxSplitUnitsWithIdenticalMembers(t *testing.T) {
	t.Parallel()
	groups := rapid.Custom(func(t *rapid.T) Group {
		gen := newGenerator(t, Size{12, 4, 20})
		gen.classes, gen.racks, gen.hostCount, gen.capacities = [][]string{gen.topicNames}, nil, 0, []int{1}
		return gen.drawGroup()
	})
	rapid.Check(t, func(t *rapid.T) {
		actual, maxCount := countRetainedSplitUnits(t, strategies.BalanceAware(strategies.CoPartition()), groups.Draw(t, "group"), balanceAwarePromises)
		require.Equal(t, maxCount, actual)
	})
}

// coPartitionStrategy adds a co-partitioned set to any strategy's Needs.
type coPartitionStrategy struct {
	strategies.Strategy
	set []string
}

func (d coPartitionStrategy) Needs() strategies.Needs {
	return strategies.Needs{Joined: [][]string{d.set}}
}

func TestCheckUsesTheNamesOfTheSets(t *testing.T) {
	t.Parallel()
	set := []string{"orders", "payments"}
	require.NoError(t, Check(strategies.BalanceAware(strategies.CoPartition(set...)), balanceAwarePromises...))
	shifted := funcStrategy(func(g *strategies.Group, topic, partition int) int {
		return selectSubscriberModulo(g, topic, topic+partition)
	})
	require.ErrorContains(t, Check(coPartitionStrategy{shifted, set}), `are co-partitioned, but partition`)
}

func TestCheckAcceptsEvenSpreadOnlyForImplicitSets(t *testing.T) {
	shared := []string{"w", "x", "y"}
	group := Group{Members: []strategies.Member{{ID: "A", Topics: shared}, {ID: "B", Topics: append([]string{"z"}, shared...)}}}
	for _, name := range group.Members[1].Topics {
		group.Topics = append(group.Topics, strategies.Topic{Name: name, Partitions: 6})
	}
	require.NoError(t, CheckGroup(strategies.BalanceAware(strategies.CoPartition()), group, balanceAwarePromises...))
	evenSpread := funcStrategy(selectSubscriberModulo)
	require.NoError(t, CheckGroup(coPartitionStrategy{evenSpread, nil}, group, EvenMembers))
	require.ErrorContains(t, CheckGroup(coPartitionStrategy{evenSpread, shared}, group, EvenMembers), "goal of even members")
	lastSubscriber := funcStrategy(func(*strategies.Group, int, int) int { return 1 })
	require.ErrorContains(t, CheckGroup(coPartitionStrategy{lastSubscriber, nil}, group, EvenMembers), "goal of even members")
}

func TestCheckEvaluatesGoalsInUnits(t *testing.T) {
	both := []string{"x", "y"}
	group := Group{
		Members: []strategies.Member{{ID: "A", Topics: both}, {ID: "B", Topics: both}},
		Topics:  []strategies.Topic{{Name: "x", Partitions: 2}, {Name: "y", Partitions: 6}},
	}
	// Each member gets four partitions, but one has two units and the other four.
	byPartitions := coPartitionStrategy{funcStrategy(func(_ *strategies.Group, _, partition int) int { return min(partition/2, 1) }), both}
	require.ErrorContains(t, CheckGroup(byPartitions, group, EvenMembers), "goal of even members")

	group.Members[1].Topics = both[1:]
	require.ErrorContains(t, CheckGroup(byPartitions, group, EvenMembers), "subscribes to only a part of its set")
}

func TestCheckRoundRejectsSplitUnits(t *testing.T) {
	type ownedPartitions = map[string][]int32
	both := []string{"x", "y"}
	group := Group{
		Members: []strategies.Member{{ID: "A", Topics: both, Owned: ownedPartitions{"x": {0}}}, {ID: "B", Topics: both}},
		Topics:  []strategies.Topic{{Name: "x", Partitions: 1}, {Name: "y", Partitions: 1}},
	}
	for expected, assigned := range map[string]assignments{
		`"y" goes to ["B"], but the co-partitioned partition 0 of topic "x" goes to ["A"]`: {"A": {"x": {0}}, "B": {"y": {0}}},
		`"y" goes to ["B"], but the co-partitioned partition 0 of topic "x" goes to []`:    {"B": {"y": {0}}},
	} {
		_, err := checkRound(group, assigned, true, both)
		require.ErrorContains(t, err, expected)
	}
	needsRejoin, err := checkRound(group, assignments{}, true, both)
	require.NoError(t, err, "an unowned partition is withheld with its unit")
	assert.True(t, needsRejoin)
}

// A fleet's quotas are in partitions, as the other groups compute them. With equal
// capacities the nearest plan in units is the nearest to those.
func TestCoPartitionMeetsFleetQuotas(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		gen := newGenerator(t, Size{10, 4, 12})
		gen.capacities = []int{1}
		start := gen.drawGroup()
		start.Topics = append(start.Topics, strategies.Topic{Name: "other", Partitions: gen.drawInt(30, "other group")})
		topicsByGroup := map[string][]string{"own": {"t0", "t1", "t2", "t3"}, "other": {"other"}}
		s := strategies.BalanceAware(strategies.Fleet("own", topicsByGroup), strategies.CoPartition("t0", "t1"))
		stable := start.clone()
		require.NoError(t, (&checker{strategy: s}).rebalanceAndCheck(&stable))

		from, to, _ := convertToUnits(start, stable, strategies.NeedsOf(s), nil)
		problem := newProblem(from.Group, balanceAwarePromises)
		problem.Quotas = computeFleetQuotas(problem, start, topicsByGroup)
		require.Equal(t, problem.SolveByMinCostFlow(), problem.ComputeCost(from.findOwnerIndexes(to.Group)))
	})
}

// With each topic co-partitioned with an idle copy, the units are the plain group's partitions.
// So whatever the solver does with those, even withholding one that stays with its
// owner, must happen to both copies.
func TestCoPartitionWithIdleCopiesMatchesPlainPlan(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		requireSamePlanWithIdleCopies(t, WeightedGroups(Size{6, 3, 8}).Draw(t, "group"))
	})
	// That is rare, so here is a group in which it happens.
	requireSamePlanWithIdleCopies(t, Group{
		Members: []strategies.Member{
			{ID: "B1", Owned: map[string][]int32{"t1": {1}}},
			{ID: "Q2", Topics: []string{"t1"}, Owned: map[string][]int32{"t0": {1}, "t1": {2, 4}}},
			{ID: "N3", Topics: []string{"t1"}},
			{ID: "P4", Topics: []string{"t0"}, Owned: map[string][]int32{"t0": {0}, "t1": {0, 3}}},
		},
		Topics: []strategies.Topic{
			{Name: "t0", Partitions: 2, Weights: []float64{100, 101}},
			{Name: "t1", Partitions: 5, Weights: []float64{90, 107, 108, 92, 94}},
		},
	})
}

func requireSamePlanWithIdleCopies(t require.TestingT, plain Group) {
	withCopies := plain.clone()
	var sets []strategies.Option
	for _, topic := range plain.Topics {
		copyName := topic.Name + "-copy"
		sets = append(sets, strategies.CoPartition(topic.Name, copyName))
		withCopies.Topics = append(withCopies.Topics, strategies.Topic{Name: copyName, Partitions: topic.Partitions})
		for i, m := range withCopies.Members {
			if slices.Contains(m.Topics, topic.Name) {
				withCopies.Members[i].Topics = append(withCopies.Members[i].Topics, copyName)
			}
			if m.Owned != nil {
				m.Owned[copyName] = m.Owned[topic.Name]
			}
		}
	}
	expected, err := planDirectly(strategies.LoadAware(), plain)
	require.NoError(t, err)
	for _, assigned := range expected {
		for topic, partitions := range maps.Clone(assigned) {
			assigned[topic+"-copy"] = partitions
		}
	}
	actual, err := planDirectly(strategies.LoadAware(sets...), withCopies)
	require.NoError(t, err)
	require.Equal(t, expected, actual, "in %v", plain)
}
