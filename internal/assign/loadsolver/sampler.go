package loadsolver

import "iter"

// sampler is a linear congruential generator. Sampling bounds the search of a long
// list, and fixed seeds keep plans deterministic.
type sampler uint64

// nextIndex returns a pseudorandom index below length.
func (s *sampler) nextIndex(length int) int {
	*s = *s*6364136223846793005 + 1442695040888963407
	return int(uint64(*s) >> 32 * uint64(length) >> 32)
}

func (s *sampler) selectElement[T any](values []T) T { return values[s.nextIndex(len(values))] }

// sample yields maxCount elements of values, or each of them once if there are no more than that.
func (s *sampler) sample(values []int32, maxCount int) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		index := s.nextIndex(len(values))
		for range min(len(values), maxCount) {
			if !yield(values[index]) {
				return
			}
			if index++; len(values) > maxCount {
				index = s.nextIndex(len(values))
			} else if index == len(values) {
				index = 0
			}
		}
	}
}
