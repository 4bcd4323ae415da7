package loadsolver

import (
	"iter"
	"math"
	"slices"
)

// buildLoadOrder sorts the bins by their current ratios.
func (b *binSet) buildLoadOrder() {
	if b.byLoad == nil {
		b.byLoad, b.history = make([]loadKey, b.binCount()), make([]searchHistory, b.binCount())
	}
	for bin := range b.binCount() {
		b.byLoad[bin] = b.loadKey(bin)
	}
	slices.Sort(b.byLoad)
	b.orderValid = true
}

// replaceLoadKey repositions one bin in byLoad, and returns the number of keys that it copied.
func (b *binSet) replaceLoadKey(oldKey, newKey loadKey) (copyCount int) {
	keys := b.byLoad
	from, to := findLowerBound(keys, oldKey), findLowerBound(keys, newKey)
	if to > from {
		to--
		copy(keys[from:to], keys[from+1:])
	} else {
		copy(keys[to+1:], keys[to:from])
	}
	keys[to] = newKey
	return max(to-from, from-to)
}

// candidateIterator enumerates the destinations or the sources for a step of one bin.
//
// It follows the load order from its far end. Narrow subscriptions can make most of those bins
// ineligible, so after maxRejectionWork it continues with a sample of the eligible ones.
type candidateIterator struct {
	solver   *solver
	bins     *binSet
	bin      int32
	isSource bool // bin is the source, and the candidates are destinations
	// remainingWork is what rejections may still use. usedBefore is the work used before the current candidate.
	remainingWork, usedBefore int
}

const (
	maxRejectionWork = 256
	// eligibleSampleSize is the number of eligible bins drawn, with repetition.
	eligibleSampleSize = 64
)

func (s *solver) newCandidateIterator(b *binSet, bin int32, isSource bool) candidateIterator {
	it := candidateIterator{solver: s, bins: b, bin: bin, isSource: isSource, remainingWork: maxRejectionWork}
	if b.binCount() <= maxCandidateCount {
		it.remainingWork = math.MaxInt
	}
	return it
}

// all yields the candidates, from the furthest ratio. No load may change during the iteration.
func (it *candidateIterator) all() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		work, isSampled := &it.solver.work, false
		for keys := it.bins.byLoad; len(keys) > 0; {
			key := keys[0]
			if it.isSource {
				keys = keys[1:]
			} else {
				key, keys = keys[len(keys)-1], keys[:len(keys)-1]
			}
			it.usedBefore = work.used
			if work.charge(1); key.index() != it.bin && !yield(key.index()) {
				return
			}
			if it.remainingWork <= 0 && !isSampled {
				keys, isSampled = it.sampleEligibleBins(key), true
			}
		}
	}
}

// rejectCurrent records that the current candidate shares no movable partition with the bin.
func (it *candidateIterator) rejectCurrent() {
	it.remainingWork -= it.solver.work.used - it.usedBefore
}

// sampleEligibleBins returns, in load order, a sample of the bins between lastKey and the bin's own
// key that subscribe to one of its partitions or, for a destination, own one that it subscribes to.
func (it *candidateIterator) sampleEligibleBins(lastKey loadKey) []loadKey {
	s, b, g := it.solver, it.bins, it.solver.group
	ownKey := b.loadKey(it.bin)
	// The seed depends on the assignment only, as applyTriggerStep requires.
	random := sampler(ownKey)
	keys := slices.Grow(s.candidateBuffer[:0], eligibleSampleSize)
	for range eligibleSampleSize {
		var member int32
		if it.isSource {
			p := random.selectElement(b.partitions[it.bin].sortedKeys()).partition()
			member = random.selectElement(g.Subscribers(nil).At(s.subscriberSet(p)))
		} else {
			topics := g.Subscriptions().At(s.members[random.selectElement(b.binMembers.At(it.bin))].Subscription)
			if len(topics) == 0 {
				continue
			}
			topic := &g.Topics()[random.selectElement(topics)]
			member = int32(random.selectElement(s.owners[topic.Start:topic.End]))
		}
		if key := b.loadKey(b.memberBin[member]); min(lastKey, ownKey) < key && key < max(lastKey, ownKey) {
			keys = append(keys, key)
		}
	}
	s.work.charge(3*eligibleSampleSize + 3*len(keys))
	slices.Sort(keys)
	s.candidateBuffer = keys
	return slices.Compact(keys)
}
