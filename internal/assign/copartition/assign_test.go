package copartition_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

// Each topic is spread evenly but at random, so every unit can go to a previous
// owner, though only along long augmenting paths.
func TestAllSplitUnitsGoToPreviousOwnersInLargeGroups(t *testing.T) {
	for _, shape := range []struct{ members, unitCount int }{{3, 300_000}, {2_000, 8_000}} {
		random := rand.New(rand.NewPCG(1, 2))
		names := []string{"x", "y"}
		members := make([]strategies.Member, shape.members)
		for m := range members {
			members[m] = strategies.Member{ID: fmt.Sprint(m), Topics: names, Owned: map[string][]int32{}}
		}
		for _, name := range names {
			for i, p := range random.Perm(shape.unitCount) {
				owned := members[i%shape.members].Owned
				owned[name] = append(owned[name], int32(p))
			}
		}
		group, err := strategies.NewGroup(members, []strategies.Topic{{Name: "x", Partitions: shape.unitCount}, {Name: "y", Partitions: shape.unitCount}})
		require.NoError(t, err)
		plan, err := strategies.Run(strategies.BalanceAware(strategies.CoPartition()), group)
		require.NoError(t, err)

		score := plan.Score()
		assert.Zero(t, score.MemberSpread)
		assert.Positive(t, score.Moves)
		assert.Equal(t, score.Withheld, 2*score.Moves, "only one partition of each split unit moves")
	}
}

// A group that is stable under LoadAware adds CoPartition. Its units' weights differ,
// so not every unit can go to a previous owner, but by chance only one in five would.
func TestMostSplitUnitsGoToPreviousOwnersUnderLoadAware(t *testing.T) {
	const memberCount, unitCount = 10, 60
	names := []string{"x", "y", "z"}
	splitCount, retainedCount := 0, 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		var topics []strategies.Topic
		for _, name := range names {
			topic := strategies.Topic{Name: name, Partitions: unitCount}
			for range unitCount {
				topic.Weights = append(topic.Weights, math.Exp(0.7*random.NormFloat64()))
			}
			topics = append(topics, topic)
		}
		members := make([]strategies.Member, memberCount)
		for m := range members {
			members[m] = strategies.Member{ID: fmt.Sprint(m), Topics: names[:2+seed%2]}
		}
		runLoadAware := func(options ...strategies.Option) (*strategies.Group, *strategies.Plan) {
			group, err := strategies.NewGroup(members, topics)
			require.NoError(t, err)
			plan, err := strategies.Run(strategies.LoadAware(options...), group)
			require.NoError(t, err)
			return group, plan
		}
		_, independent := runLoadAware()
		for m := range members {
			members[m].Owned = independent.Assignments()[members[m].ID]
		}

		group, coPartitioned := runLoadAware(strategies.CoPartition("x", "y"))
		assert.LessOrEqual(t, coPartitioned.Score().Traffic.BusiestMember, 1+strategies.DefaultTolerance+1e-6)
		for p := range unitCount {
			x, _ := group.Previous(0, p)
			y, _ := group.Previous(1, p)
			if owner, _ := coPartitioned.Owner(0, p); x != y {
				splitCount++
				if owner == x || owner == y {
					retainedCount++
				}
			}
		}
	}
	t.Logf("%d of %d split units went to a previous owner", retainedCount, splitCount)
	assert.Greater(t, retainedCount, splitCount*2/3)
}
