package countsolver

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/mincostflow"
	"github.com/kassign/kassign/internal/assign/model"
)

type memberSpec struct {
	host   string
	topics []string
	owned  map[string][]int32
}

func buildFixture(t *testing.T, sizes map[string]int32, members ...memberSpec) fixture {
	builder := model.NewBuilder(len(members))
	for m, c := range members {
		subscription, err := builder.AddSubscription(c.topics)
		require.NoError(t, err)
		_, err = builder.AddMember(fmt.Sprintf("%05d", m), subscription)
		require.NoError(t, err)
		builder.SetHost(c.host, 1)
	}
	group, err := builder.Build(func(topic string) int32 { return sizes[topic] })
	require.NoError(t, err)
	claims := group.NewClaimResolver()
	for m, c := range members {
		claims.BeginMember(m, true)
		for topic, partitions := range c.owned {
			claims.Add(topic, partitions)
		}
	}
	claims.ResolveClaims()
	return fixture{aggregateProblem(group, Goals{Spread: true}), computeRackClasses(group, model.IgnoreRacks)}
}

func TestPackageDocExample(t *testing.T) {
	both := []string{"x", "y"}
	s := buildFixture(t, map[string]int32{"x": 3, "y": 4},
		memberSpec{"one", both, map[string][]int32{"x": {0, 1}, "y": {0, 1}}},
		memberSpec{"one", both, map[string][]int32{"x": {2}, "y": {2, 3}}},
		memberSpec{"two", both, nil})
	assert.Len(t, s.memberClasses, 1)
	assert.Len(t, s.topicClasses, 2)

	w, err := computeOptimalBounds(s.problem)
	require.NoError(t, err)
	for plan := range s.enumeratePlans() {
		if s.isWithinBounds(w, plan) {
			require.Equal(t, planCounts{[][]int32{{1, 1, 1}, {1, 1, 2}}, []int32{2, 2, 3}, []int32{4, 3}}, s.countPlan(plan))
		}
	}
	counts, _ := solveCounts(s.problem, w, s.racks)
	owners := s.assignAndValidate(t, counts)
	assert.True(t, s.isWithinBounds(w, owners))
	assert.EqualValues(t, 3, s.computeCosts(owners)[4])
}

// Either subscriber of x can reach the ideal load, but not both.
func TestSolveFallsBackWhenIdealBoundsAreInfeasible(t *testing.T) {
	s := buildFixture(t, map[string]int32{"x": 1, "y": 4},
		memberSpec{topics: []string{"x"}}, memberSpec{topics: []string{"x"}}, memberSpec{topics: []string{"y"}}, memberSpec{topics: []string{"y"}})
	ideal, mayBeFeasible := computeIdealBounds(s.problem)
	require.True(t, mayBeFeasible)
	_, err := solveCounts(s.problem, ideal, s.racks)
	require.ErrorIs(t, err, mincostflow.ErrInfeasible)

	counts, err := solveProblem(s.problem, s.racks)
	require.NoError(t, err)
	assert.ElementsMatch(t, []int32{0, 1, 2, 2}, s.countPlan(s.assignAndValidate(t, counts)).loads)
}

// buildDisjointFixture returns count components with disjoint subscriptions.
func buildDisjointFixture(t *testing.T, count, memberCount, topics int) fixture {
	sizes, members := map[string]int32{}, []memberSpec{}
	for component := range count {
		var names []string
		for topic := range topics {
			names = append(names, fmt.Sprint(component, "/", topic))
			sizes[names[topic]] = 1
		}
		for range memberCount {
			members = append(members, memberSpec{topics: names})
		}
	}
	return buildFixture(t, sizes, members...)
}

func TestChooseLayoutSelectsEachLayout(t *testing.T) {
	for name, c := range map[string]struct {
		fixture  fixture
		layout   arcLayout
		matrices int
	}{
		"few components":               {buildDisjointFixture(t, 5, 8, 4), singleMatrix, 1},
		"many components":              {buildDisjointFixture(t, 200, 8, 4), matrixPerSubscriberSet, 200},
		"many components of one topic": {buildDisjointFixture(t, 200, 8, 1), matrixPerSubscriberSet, 0},
	} {
		s := c.fixture
		require.Equal(t, c.layout, chooseLayout(s.problem), name)
		w, _ := computeIdealBounds(s.problem)
		n := newTopicNetwork(s.problem, w, s.racks, c.layout, newWarmStart(s.problem, s.racks))
		matrices := map[*columnSet]bool{}
		for _, rows := range n.remainderArcs.topics {
			if rows.first < rows.end {
				matrices[rows.columns] = true
			}
		}
		assert.Len(t, matrices, c.matrices, name)
	}
}

// countScaleOutMoves returns the total moves of a scale-out to 80 members in steps of
// 10.
func countScaleOutMoves(t *testing.T, isLimited bool) (moves int64) {
	sizes := map[string]int32{"w": 40, "x": 10, "y": 80, "z": 20}
	var members []memberSpec
	for range 8 {
		members = append(members, slices.Repeat([]memberSpec{{topics: []string{"w", "x", "y", "z"}}}, 10)...)
		s := buildFixture(t, sizes, members...)
		w, _ := computeIdealBounds(s.problem)
		start := newWarmStart(s.problem, s.racks)
		start.isUnlimited = !isLimited
		counts, _ := solveCountsByTopic(s.problem, w, s.racks, singleMatrix, start)
		owners := s.assignAndValidate(t, counts)
		moves += s.computeCosts(owners)[4]
		for m := range members {
			members[m].owned = map[string][]int32{}
		}
		for _, topic := range s.group.Topics() {
			for partition, m := range owners[topic.Start:topic.End] {
				members[m].owned[topic.Name] = append(members[m].owned[topic.Name], int32(partition))
			}
		}
	}
	return moves
}

func TestWarmStartReducesScaleOutMoves(t *testing.T) {
	assert.Less(t, countScaleOutMoves(t, true), countScaleOutMoves(t, false))
}
