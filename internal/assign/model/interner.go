package model

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// stringIndex is an open-addressing hash table of indexes into a list of strings, which
// is smaller and faster than a map. A slot holds 1 + the index, or 0 if it is empty.
type stringIndex []int32

var hashSeed = maphash.MakeSeed()

func newStringIndex(count int) stringIndex { return make(stringIndex, 2<<bits.Len(uint(count))) }

// findSlot returns the slot that refers to value in list, or the empty slot for it.
func (x stringIndex) findSlot(list []string, value string) *int32 {
	for i := maphash.String(hashSeed, value); ; i++ {
		if slot := &x[i&uint64(len(x)-1)]; *slot == 0 || list[*slot-1] == value {
			return slot
		}
	}
}

// stringInterner indexes distinct strings in order of insertion.
type stringInterner struct {
	values []string
	index  stringIndex
	arena  []byte // backs the most recent values
}

func (s *stringInterner) findIndex(value string) (int32, bool) {
	if s.index == nil {
		return -1, false
	}
	slot := *s.index.findSlot(s.values, value)
	return slot - 1, slot > 0
}

// internString returns the index of value, and copies value if it is new. pendingCount
// is a capacity hint: the number of strings about to be interned, including this one.
func (s *stringInterner) internString(value string, pendingCount int) int32 {
	if 2*len(s.values) >= len(s.index) {
		s.values, s.index = slices.Grow(s.values, pendingCount), newStringIndex(len(s.values)+pendingCount)
		for i, existing := range s.values {
			*s.index.findSlot(s.values, existing) = int32(i + 1)
		}
	}
	slot := s.index.findSlot(s.values, value)
	if *slot == 0 {
		if cap(s.arena)-len(s.arena) < len(value) {
			const maxArenaSize = 16 << 10
			s.arena = make([]byte, 0, min(len(value)*(len(s.values)+pendingCount), max(len(value), maxArenaSize)))
		}
		s.arena = append(s.arena, value...)
		s.values = append(s.values, AliasAsString(s.arena[len(s.arena)-len(value):]))
		*slot = int32(len(s.values))
	}
	return *slot - 1
}
