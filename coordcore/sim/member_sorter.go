package sim

import (
	"slices"
	"strings"

	"github.com/kassign/kassign/coordcore"
)

// memberSorter sorts a group's members by ID. A broker guarantees no order, and presorted
// input makes the leader's own sort cheap. It sorts incrementally, since few members change
// between generations.
type memberSorter struct {
	ids    []string // oldest first, as the coordinator lists them
	sorted []int    // indexes into ids
}

// sortByID returns the indexes of members in ID order, valid until the next call.
func (s *memberSorter) sortByID(members []coordcore.Member) []int {
	// Retained members keep their relative order, so one pass matches them. Members after a
	// renamed one are treated as added, which is slower but correct.
	retainedCount, newIndexes := 0, make([]int, len(s.ids))
	for old, id := range s.ids {
		newIndexes[old] = -1
		if retainedCount < len(members) && members[retainedCount].MemberID == id {
			newIndexes[old] = retainedCount
			retainedCount++
		}
	}
	retained := s.sorted[:0]
	for _, old := range s.sorted {
		if newIndexes[old] >= 0 {
			retained = append(retained, newIndexes[old])
		}
	}
	s.ids = s.ids[:0]
	for i := range members {
		s.ids = append(s.ids, members[i].MemberID)
	}

	byID := func(a, b int) int { return strings.Compare(s.ids[a], s.ids[b]) }
	var addedIndexes []int
	for i := retainedCount; i < len(members); i++ {
		addedIndexes = append(addedIndexes, i)
	}
	slices.SortFunc(addedIndexes, byID)
	s.sorted = make([]int, 0, len(members))
	for _, added := range addedIndexes {
		before, _ := slices.BinarySearchFunc(retained, added, byID)
		s.sorted, retained = append(append(s.sorted, retained[:before]...), added), retained[before:]
	}
	s.sorted = append(s.sorted, retained...)
	return s.sorted
}
