package countsolver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/model"
)

func TestGreedySolverIsOptimalOrDeclines(t *testing.T) {
	countByIsSolved := map[bool]int{}
	for _, limits := range []groupLimits{{8, 6, 8}, mediumLimits} {
		checkFixtures(t, limits, func(t *rapid.T, s fixture) {
			goals := Goals{Spread: true, Racks: model.IgnoreRacks, Fleet: s.goals.Fleet}
			s = fixture{aggregateProblem(s.group, goals), computeRackClasses(s.group, goals.Racks)}
			optimal, expected := s.solveWithoutShortcuts(t)
			candidates := []planBounds{optimal}
			if ideal, mayBeFeasible := computeIdealBounds(s.problem); mayBeFeasible {
				candidates = append(candidates, ideal) // if infeasible, it must decline
			}
			for _, w := range candidates {
				counts := trySolveGreedily(s.problem, w, s.racks)
				if countByIsSolved[counts != nil]++; counts != nil {
					require.Equal(t, expected, s.computeCosts(s.assignAndValidate(t, counts)))
				}
			}
		})
	}
	assert.Positive(t, countByIsSolved[true])
	assert.Positive(t, countByIsSolved[false])
}
