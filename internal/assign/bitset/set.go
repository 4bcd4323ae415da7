// Package bitset provides a fixed-size bit set and a bit matrix. The operations on
// one element are inlinable.
package bitset

import (
	"iter"
	"math/bits"
)

// Set is a set of non-negative integers. Element i is bit i%64 of word i/64.
type Set []uint64

// New returns an empty set for the elements below size.
func New(size int) Set { return make(Set, WordCount(size)) }

// WordCount returns the length of a set for the elements below size.
func WordCount(size int) int { return (size + 63) / 64 }

// Add inserts i.
func (s Set) Add(i int32) { s[i>>6] |= 1 << (i & 63) }

// Remove deletes i.
func (s Set) Remove(i int32) { s[i>>6] &^= 1 << (i & 63) }

// Flip inserts i if it is absent, and deletes it otherwise.
func (s Set) Flip(i int32) { s[i>>6] ^= 1 << (i & 63) }

// Has reports whether i is in the set.
func (s Set) Has(i int32) bool { return s[i>>6]&(1<<(i&63)) != 0 }

// Count returns the number of elements.
func (s Set) Count() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

// All yields the elements in ascending order.
func (s Set) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for w, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(MinInWord(w, word)) {
					return
				}
			}
		}
	}
}

// MinInWord returns the smallest element of a non-zero word at wordIndex.
func MinInWord(wordIndex int, word uint64) int32 {
	return int32(wordIndex<<6 + bits.TrailingZeros64(word))
}

// ReadWord returns min(count, 64) bits, starting at element first.
func (s Set) ReadWord(first, count int32) uint64 {
	w, shift := first>>6, uint(first&63)
	word := s[w] >> shift
	if int(w)+1 < len(s) {
		word |= s[w+1] << (64 - shift)
	}
	return word & (1<<uint(count) - 1)
}

// AddWord inserts first+i for each bit i that is set in word.
func (s Set) AddWord(first int32, word uint64) {
	w, shift := first>>6, uint(first&63)
	s[w] |= word << shift
	if overflow := word >> (64 - shift); overflow != 0 {
		s[w+1] |= overflow
	}
}
