package model

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

var smallIndexes = NewIndexRange(256)

// NewIndexRange returns the indexes below count, in a new slice.
func NewIndexRange(count int) []int32 {
	indexes := make([]int32, count)
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}

// getSharedIndexRange is NewIndexRange for a caller that does not modify the result.
func getSharedIndexRange(count int) []int32 {
	if count <= len(smallIndexes) {
		return smallIndexes[:count:count]
	}
	return NewIndexRange(count)
}

// NewSortedSet returns the distinct values of lists in ascending order, in a new slice.
func NewSortedSet[T cmp.Ordered](lists ...[]T) []T {
	values := slices.Concat(lists...)
	slices.Sort(values)
	return slices.Clip(slices.Compact(values))
}

// SortMembers returns the indexes of count members in order of ID, as a Builder
// requires. Of members with the same ID, only the first is included.
func SortMembers(count int, getID func(int32) string) ([]int32, error) {
	if count > MaxMembers {
		return nil, fmt.Errorf("the group has %d members; the limit is %d", count, MaxMembers)
	}
	return sortDistinctNames(count, getID), nil
}

// sortDistinctNames returns the first index of each distinct name, in order of name.
func sortDistinctNames(count int, getName func(int32) string) []int32 {
	previous := ""
	for i := range int32(count) {
		name := getName(i)
		if i > 0 && previous >= name {
			return sortByAbbreviatedKeys(count, getName)
		}
		previous = name
	}
	return getSharedIndexRange(count)
}

// sortByAbbreviatedKeys is sortDistinctNames for unsorted input. Long common prefixes make
// string comparisons slow, so it sorts integer keys, made of the five bytes after the
// common prefix and then the index, and compares whole names only where those bytes tie.
func sortByAbbreviatedKeys(count int, getName func(int32) string) []int32 {
	prefix := getName(0)
	for i := range int32(count) {
		for name := getName(i); !strings.HasPrefix(name, prefix); {
			prefix = prefix[:len(prefix)-1]
		}
	}
	const indexBits = 24
	keys := make([]uint64, count)
	for i := range keys {
		var head [8]byte
		copy(head[:], getName(int32(i))[len(prefix):])
		keys[i] = binary.BigEndian.Uint64(head[:])>>indexBits<<indexBits | uint64(i)
	}
	slices.Sort(keys)

	order := make([]int32, 0, count)
	for len(keys) > 0 {
		first := len(order)
		for head := keys[0] >> indexBits; len(keys) > 0 && keys[0]>>indexBits == head; keys = keys[1:] {
			order = append(order, int32(keys[0]&(1<<indexBits-1)))
		}
		if tied := order[first:]; len(tied) > 1 {
			slices.SortFunc(tied, func(a, b int32) int { return cmp.Or(strings.Compare(getName(a), getName(b)), int(a-b)) })
			order = order[:first+len(slices.CompactFunc(tied, func(a, b int32) bool { return getName(a) == getName(b) }))]
		}
	}
	return order
}
