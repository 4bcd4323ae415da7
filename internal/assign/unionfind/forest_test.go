package unionfind

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestForestMatchesRelabeling(t *testing.T) {
	const size = 50
	random := rand.New(rand.NewPCG(1, 1))
	forest := New(size)
	expectedRoots := slices.Clone(forest)
	for range 2 * size {
		a, b := random.Int32N(size), random.Int32N(size)
		forest.Union(a, b)
		newRoot, oldRoot := expectedRoots[a], expectedRoots[b]
		for i := range int32(size) {
			if expectedRoots[i] == oldRoot {
				expectedRoots[i] = newRoot
			}
			require.Equal(t, expectedRoots[i], forest.Find(i))
		}
	}
}
