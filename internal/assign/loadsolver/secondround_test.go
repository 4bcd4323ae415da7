package loadsolver_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/strategies"
)

// In this group the second-round simulation cycles, and most partitions that it
// would move have no current owner, so they cannot be withheld.
func TestSecondRoundSimulationTerminates(t *testing.T) {
	f := fixture{topics: []strategies.Topic{
		{Name: "x", Partitions: 3, Weights: []float64{31, 78, 29}},
		{Name: "y", Partitions: 7, Weights: []float64{48, 17, 10, 101, 99, 156, 189}},
	}}
	f.addMember("b", "y").Owned = map[string][]int32{"y": {0}}
	f.addMember("b", "x").Owned = map[string][]int32{"x": {2}}
	f.addMember("c", "y")
	f.addMember("c", "y")
	f.addMember("a", "y").Owned = map[string][]int32{"y": {3, 4, 5, 6}}
	f.addMember("b", "x", "y")
	score := f.runUntilStable(t)
	assert.LessOrEqual(t, score.Traffic.BusiestHost, 1.1)
	assert.InDelta(t, score.Traffic.BusiestHost, f.buildGroup(t).Score().Traffic.BusiestHost, 1e-9, "the final peak equals the first round's target")
}

// With one consumer per topic on each host, the second round often revokes further partitions.
func TestExtraRoundsAreAnnouncedAndEnd(t *testing.T) {
	t.Parallel()
	extraRoundCount := 0
	for size := 200; size < 240; size += 4 {
		f := hardShapes["per-topic"].buildFixture(size)
		var isAnnounced []bool
		for withheldCount := 1; withheldCount > 0; {
			require.Less(t, len(isAnnounced), 12, "rounds for size %d", size)
			plan := f.runRound(t)
			withheldCount, isAnnounced = plan.Score().Withheld, append(isAnnounced, slices.Contains(plan.Skipped(), loadsolver.ExtraRoundWarning))
		}
		for round := 0; round+2 < len(isAnnounced); round++ {
			extraRoundCount++
			assert.True(t, isAnnounced[round], "size %d, round %d", size, round+1)
		}
	}
	assert.Positive(t, extraRoundCount)
}
