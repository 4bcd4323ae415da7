package countsolver

import (
	"math/bits"

	"github.com/kassign/kassign/internal/assign/model"
)

// Producers hash a key to the same partition number in topics of equal size, and to
// congruent numbers if one size divides the other. A member that owns those partitions
// of several topics gets each hot key several times, which is a collision here.
// Collisions are avoided only by choices that change the cost of no goal.

const (
	// collisionWindow is the number of preceding topics that a topic is compared with.
	collisionWindow = 4
	// maxSizeRatio is the number of congruent partitions compared in a larger topic.
	maxSizeRatio = 4
	// maxSwapDistance is the number of partitions scanned for one swap.
	maxSwapDistance = 64
	// The budget for swaps is in partitions scanned. It bounds the work per partition
	// where collisions are unavoidable, as with fewer members than topics.
	initialSwapBudget, swapBudgetPerPartition = 1 << 12, 1
)

// rotatePartitions splits the partitions of topic t at a hashed offset. Visiting tail
// before head makes round-robin assignment start at another number in each topic.
func rotatePartitions(t int32, partitions model.PartitionRange) (tail, head model.PartitionRange) {
	split := partitions.Start + scaleHash(t, partitions.Len())
	return model.PartitionRange{Start: split, End: partitions.End}, model.PartitionRange{Start: partitions.Start, End: split}
}

// collisionReducer swaps partitions within each topic to reduce its collisions with
// the preceding topics.
type collisionReducer struct {
	previous, owners []model.MemberIndex
	racks            *model.RackClasses
	// window is a ring buffer of the owners of the last topics, by partition number.
	window             [collisionWindow][]model.MemberIndex
	topicCount, budget int
	topicSize          int // of the current topic
}

// reduceCollisions tries one swap for each moved partition of a topic that collides.
func (r *collisionReducer) reduceCollisions(topic model.PartitionRange) {
	previous, owners := r.previous[topic.Start:topic.End], r.owners[topic.Start:topic.End]
	if len(owners) == 1 {
		return
	}
	r.topicSize, r.budget = len(owners), r.budget+swapBudgetPerPartition*len(owners)
	for first := 0; first < len(owners) && r.budget > 0; first += 64 {
		block := owners[first:min(first+64, len(owners))]
		mask := findDifferences(block, previous[first:])
		if 2*bits.OnesCount64(mask) > len(block) {
			mask &= r.findCollisions(first, block) // cheaper than countCollisions on each
		}
		for ; mask != 0 && r.budget > 0; mask &= mask - 1 {
			if i := first + bits.TrailingZeros64(mask); owners[i] != previous[i] {
				r.trySwap(topic, i)
			}
		}
	}
	r.window[r.topicCount%collisionWindow] = owners
	r.topicCount++
}

// findDifferences returns a mask of the indexes at which block differs from other.
func findDifferences(block, other []model.MemberIndex) (mask uint64) {
	for i, owner := range other[:len(block)] {
		if owner != block[i] {
			mask |= 1 << (i & 63)
		}
	}
	return mask
}

// findCollisions returns a mask of the candidates for a collision in block, the owners
// of up to 64 partitions from number first.
func (r *collisionReducer) findCollisions(first int, block []model.MemberIndex) (mask uint64) {
	for _, owners := range r.window[:min(r.topicCount, collisionWindow)] {
		for start := first % len(owners); start < min(len(owners), maxSizeRatio*r.topicSize); start += r.topicSize {
			// Compare in runs that end where the other topic wraps around.
			for offset, run := 0, owners[start:]; offset < len(block); offset, run = offset+len(run), owners {
				for i, owner := range block[offset:][:min(len(block)-offset, len(run))] {
					if owner == run[i] {
						mask |= 1 << ((offset + i) & 63)
					}
				}
			}
		}
	}
	return mask
}

// countCollisions returns the number of partitions that member owns in the window and
// that share keys with partition number of the current topic.
func (r *collisionReducer) countCollisions(number int, member model.MemberIndex) (count int) {
	for _, owners := range r.window[:min(r.topicCount, collisionWindow)] {
		i := number
		if i >= len(owners) {
			i = int(uint32(i) % uint32(len(owners)))
		}
		for ; i < min(len(owners), maxSizeRatio*r.topicSize); i += r.topicSize {
			if owners[i] == member {
				count++
			}
		}
	}
	return count
}

// trySwap applies the first swap of moved partition i that reduces collisions, and
// keeps the numbers of moves and of cross-rack partitions.
func (r *collisionReducer) trySwap(topic model.PartitionRange, i int) {
	previous, owners := r.previous[topic.Start:topic.End], r.owners[topic.Start:topic.End]
	a, j := owners[i], i
	collisions := r.countCollisions(i, a)
	if collisions == 0 {
		return
	}
	for range min(len(owners)-1, maxSwapDistance) {
		if j++; j == len(owners) {
			j = 0
		}
		b := owners[j]
		r.budget--
		if a == b || b == previous[j] && b != previous[i] || !r.isRackNeutral(topic.Start+int32(i), topic.Start+int32(j)) {
			continue
		}
		if r.budget -= collisionWindow; r.countCollisions(i, b)+r.countCollisions(j, a) < collisions+r.countCollisions(j, b) {
			owners[i], owners[j] = b, a
			return
		}
	}
}

// isRackNeutral reports whether p and q have the same racks, or their owners do.
func (r *collisionReducer) isRackNeutral(p, q int32) bool {
	return r.racks.MemberClass(int32(r.owners[p])) == r.racks.MemberClass(int32(r.owners[q])) || r.racks.RackSetIndex(p) == r.racks.RackSetIndex(q)
}
