package mincostflow

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRadixHeapPopsMinimumDistance(t *testing.T) {
	checkProperty(t, func(t *rapid.T, random *rand.Rand) {
		var q radixHeap
		var distances, queued []int64 // by node, and of the nodes not yet popped
		for last := int64(0); len(distances) < 100; {
			for range random.IntN(3) {
				distance := last + random.Int64N(1<<random.IntN(50))
				q.push(Node(len(distances)), distance)
				distances, queued = append(distances, distance), append(queued, distance)
			}
			v, distance, ok := q.pop()
			if require.Equal(t, len(queued) > 0, ok); ok {
				slices.Sort(queued)
				require.Equal(t, []int64{queued[0], queued[0]}, []int64{distance, distances[v]})
				last, queued = distance, queued[1:]
			}
		}
	})
}
