package bitset

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetMatchesMap(t *testing.T) {
	const size = 200
	random := rand.New(rand.NewPCG(1, 1))
	actual, expected := New(size), map[int32]bool{}
	for range 1000 {
		i := random.Int32N(size)
		require.Equal(t, expected[i], actual.Has(i))
		switch random.IntN(3) {
		case 0:
			actual.Add(i)
			expected[i] = true
		case 1:
			actual.Remove(i)
			expected[i] = false
		default:
			actual.Flip(i)
			expected[i] = !expected[i]
		}
		maps.DeleteFunc(expected, func(_ int32, isPresent bool) bool { return !isPresent })
		require.Equal(t, slices.Sorted(maps.Keys(expected)), slices.Collect(actual.All()))
		require.Equal(t, len(expected), actual.Count())
	}
}

func TestReadWordAndAddWordCopyUnalignedRanges(t *testing.T) {
	const size = 192
	random := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		source, actual, expected := Set{random.Uint64(), random.Uint64(), random.Uint64()}, New(size), New(size)
		from, to := random.Int32N(size), random.Int32N(size)
		count := random.Int32N(size - max(from, to) + 1)
		actual.AddWord(to, source.ReadWord(from, count))
		for i := range min(count, 64) {
			if source.Has(from + i) {
				expected.Add(to + i)
			}
		}
		require.Equal(t, expected, actual)
	}
}
