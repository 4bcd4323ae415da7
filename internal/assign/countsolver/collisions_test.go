package countsolver

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/model"
)

func TestColdStartAvoidsCollisions(t *testing.T) {
	for _, goals := range []Goals{{}, {Spread: true}} {
		for memberCount := 6; memberCount <= 40; memberCount++ {
			members := slices.Repeat([]memberSpec{{topics: []string{"x", "y", "z"}}}, memberCount)
			plan := model.NewPlan(buildFixture(t, map[string]int32{"x": 24, "y": 48, "z": 24}, members...).group, goals.Racks)
			require.NoError(t, Assign(plan, goals))
			owners, collisionCount := plan.TargetAssignment(), 0
			for number := range 48 {
				collisionCount += 3 - len(model.NewSortedSet([]model.MemberIndex{owners[number%24], owners[24+number], owners[72+number%24]}))
			}
			randomCount := 3 * 48 / memberCount // the expected count with random owners
			assert.LessOrEqual(t, collisionCount, randomCount/8, "spread %t, %d members", goals.Spread, memberCount)
		}
	}
}

// Swaps must preserve the costs of any plan, up to moves that they happen to undo.
func TestReduceCollisionsRaisesNoCost(t *testing.T) {
	swapCount := 0
	checkFixtures(t, mediumLimits, func(t *rapid.T, s fixture) {
		owners, subscribers := slices.Clone(s.group.PreviousOwners()), s.group.Subscribers(nil)
		for _, topic := range s.group.Topics() {
			members := subscribers.At(topic.SubscriberSet)
			for number := range int(topic.Len()) {
				if p := int(topic.Start) + number; owners[p] == model.NoOwner || number%2 == 0 {
					owners[p] = model.MemberIndex(members[number%len(members)])
				}
			}
		}
		before := slices.Clone(owners)
		reducer := collisionReducer{previous: s.group.PreviousOwners(), owners: owners, racks: &s.racks, budget: initialSwapBudget}
		for _, topic := range s.group.Topics() {
			reducer.reduceCollisions(topic.PartitionRange)
		}
		expected, actual := s.computeCosts(before), s.computeCosts(owners)
		require.Equal(t, expected[:4], actual[:4])
		require.LessOrEqual(t, actual[4], expected[4])
		if !slices.Equal(before, owners) {
			swapCount++
		}
	})
	assert.Positive(t, swapCount)
}
