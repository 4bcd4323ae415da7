package model

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/kassign/kassign/internal/testutil/seeded"
)

func TestSortMembersKeepsTheFirstOfEachID(t *testing.T) {
	id := rapid.StringMatching(`(billing-|search-service-)?[ab\x00é]{0,7}`)
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(0, 400).Draw(t, "count")
		ids := rapid.SliceOfN(id, count, count).Draw(t, "ids")
		expected := []int32{}
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			expected = append(expected, int32(slices.Index(ids, id)))
		}
		actual, err := SortMembers(len(ids), func(i int32) string { return ids[i] })
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	})
}
