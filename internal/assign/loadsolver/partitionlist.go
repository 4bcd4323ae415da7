package loadsolver

import (
	"math"
	"slices"
)

// partitionKey packs a float32 weight and a partition so that keys sort by weight. The
// partition index is hashed, so that a run of equal weights mixes topics.
type partitionKey uint64

// hashMultiplier * hashInverse = 1 modulo 2³².
const hashMultiplier, hashInverse = 0x9e3779b9, 0x144cbc89

func newPartitionKey(p int32, weight float64) partitionKey {
	return partitionKey(math.Float32bits(float32(weight)))<<32 | partitionKey(uint32(p)*hashMultiplier)
}

func (k partitionKey) partition() int32 { return int32(uint32(k) * hashInverse) }

// maxLinearLength is the length up to which linear scans and insertion sort are used.
const maxLinearLength = 16

// sortedPartitionList holds a bin's movable partitions. Most bins are never a source,
// so it is sorted lazily.
type sortedPartitionList struct {
	keys        []partitionKey
	sortedCount int
	// ineligibleBins caches the bins that subscribe to none of a long list's partitions.
	ineligibleBins map[int32]bool
}

func (l *sortedPartitionList) add(key partitionKey) {
	l.keys, l.ineligibleBins = append(l.keys, key), nil
}

func (l *sortedPartitionList) isIneligible(bin int32) bool {
	return l.ineligibleBins != nil && l.ineligibleBins[bin]
}

func (l *sortedPartitionList) markIneligible(bin int32) {
	if len(l.keys) > maxLinearLength {
		if l.ineligibleBins == nil {
			l.ineligibleBins = map[int32]bool{}
		}
		l.ineligibleBins[bin] = true
	}
}

// remove deletes key by shifting the shorter side of the list, and returns that side's length.
func (l *sortedPartitionList) remove(key partitionKey) (copyCount int) {
	i := findLowerBound(l.sortedKeys(), key)
	if l.sortedCount--; len(l.keys) > maxLinearLength && i < len(l.keys)/2 {
		copy(l.keys[1:], l.keys[:i])
		l.keys = l.keys[1:]
		return i
	}
	l.keys = slices.Delete(l.keys, i, i+1)
	return len(l.keys) - i
}

// sortedKeys returns the keys by ascending weight. They are valid until the next change.
func (l *sortedPartitionList) sortedKeys() []partitionKey {
	if l.sortedCount < len(l.keys) {
		l.sort()
	}
	return l.keys
}

func (l *sortedPartitionList) sort() {
	if len(l.keys)-l.sortedCount > maxLinearLength {
		slices.Sort(l.keys)
		l.sortedCount = len(l.keys)
	}
	for ; l.sortedCount < len(l.keys); l.sortedCount++ {
		key := l.keys[l.sortedCount]
		i := findLowerBound(l.keys[:l.sortedCount], key)
		copy(l.keys[i+1:], l.keys[i:l.sortedCount])
		l.keys[i] = key
	}
}

// findNearestKeys returns up to radius keys on each side of weight.
func (l *sortedPartitionList) findNearestKeys(weight float64, radius int) []partitionKey {
	middle := countLighterKeys(l.sortedKeys(), weight)
	return l.keys[max(middle-radius, 0):min(middle+radius, len(l.keys))]
}

// countLighterKeys counts the sorted keys below weight, which must not be negative.
func countLighterKeys(keys []partitionKey, weight float64) int {
	return findLowerBound(keys, newPartitionKey(0, weight))
}

// findLowerBound returns the number of sorted keys below limit. It is branchless, and
// twice as fast as slices.BinarySearch on short lists.
func findLowerBound[T partitionKey | loadKey](sorted []T, limit T) int {
	count := 0
	for remaining := len(sorted); remaining > 0; remaining /= 2 {
		mask := int(int64(sorted[count+remaining/2]-limit) >> 63) // all ones if below limit
		count += (remaining + 1) / 2 & mask
	}
	return count
}
