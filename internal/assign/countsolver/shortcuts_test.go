package countsolver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/model"
)

// solveWithoutShortcuts solves with no shortcut.
func (s fixture) solveWithoutShortcuts(t *rapid.T) (planBounds, costVector) {
	byGoal := s.computeBoundsByGoal(t)
	w := byGoal[len(byGoal)-1]
	if s.goals.Spread {
		return w, s.computeCostsByTopic(t, w, explicitArcs, false)
	}
	counts, err := solveCountsBySubscriberSet(s.problem, w, s.racks)
	require.NoError(t, err)
	return w, s.computeCosts(s.assignAndValidate(t, counts))
}

func (s fixture) computeCostsByTopic(t *rapid.T, w planBounds, layout arcLayout, isLimited bool) costVector {
	start := newWarmStart(s.problem, s.racks)
	start.isUnlimited = !isLimited
	counts, err := solveCountsByTopic(s.problem, w, s.racks, layout, start)
	require.NoError(t, err)
	return s.computeCosts(s.assignAndValidate(t, counts))
}

func TestShortcutsPreserveCosts(t *testing.T) {
	reached := map[string]int{}
	checkFixtures(t, mediumLimits, func(t *rapid.T, s fixture) {
		w, expected := s.solveWithoutShortcuts(t)

		plan := model.NewPlan(s.group, s.goals.Racks)
		require.NoError(t, Assign(plan, s.goals))
		require.NoError(t, plan.Validate())
		require.Equal(t, expected, s.computeCosts(plan.TargetAssignment()))

		if isSeparable(s.group, s.goals, s.racks) {
			reached["separable"]++
		} else if ideal, mayBeFeasible := computeIdealBounds(s.problem); mayBeFeasible && s.isWithinBounds(ideal, plan.TargetAssignment()) {
			reached["ideal"]++
		}
		if !s.goals.Spread {
			return
		}
		if !newWarmStart(s.problem, s.racks).isUnlimited && s.group.HasClaims() {
			reached["warm start"]++
		}
		for _, layout := range []arcLayout{matrixPerSubscriberSet, singleMatrix} {
			require.Equal(t, expected, s.computeCostsByTopic(t, w, layout, false))
			require.Equal(t, expected, s.computeCostsByTopic(t, w, layout, true))
		}
	})
	for _, shortcut := range []string{"separable", "ideal", "warm start"} {
		assert.Positive(t, reached[shortcut], shortcut)
	}
}
