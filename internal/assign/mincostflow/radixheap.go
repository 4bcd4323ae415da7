package mincostflow

import "math/bits"

// radixHeap is a monotone priority queue of nodes: no pushed distance may be below
// lastDistance. An entry's bucket is the highest bit in which the two differ.
type radixHeap struct {
	lastDistance int64
	buckets      [64]int32 // linked lists: 1 + the index of the first entry, or 0
	entries      []heapEntry
}

type heapEntry struct {
	distance int64
	node     Node
	next     int32 // encoded as in buckets
}

func (q *radixHeap) reset() { *q = radixHeap{entries: q.entries[:0]} }

func (q *radixHeap) findBucket(distance int64) *int32 {
	return &q.buckets[bits.Len64(uint64(distance^q.lastDistance))&63]
}

func (q *radixHeap) push(v Node, distance int64) {
	bucket := q.findBucket(distance)
	q.entries = append(q.entries, heapEntry{distance, v, *bucket})
	*bucket = int32(len(q.entries))
}

// pop removes a node of minimum distance. ok is false if the heap is empty.
func (q *radixHeap) pop() (v Node, distance int64, ok bool) {
	if q.buckets[0] == 0 && !q.redistributeBucket() {
		return 0, 0, false
	}
	entry := q.entries[q.buckets[0]-1]
	q.buckets[0] = entry.next
	return entry.node, entry.distance, true
}

// redistributeBucket advances lastDistance to the minimum of the first non-empty
// bucket, and moves that bucket's entries to lower buckets.
func (q *radixHeap) redistributeBucket() bool {
	for b, first := range &q.buckets {
		if first == 0 {
			continue
		}
		q.buckets[b], q.lastDistance = 0, q.entries[first-1].distance
		for i := first; i != 0; i = q.entries[i-1].next {
			q.lastDistance = min(q.lastDistance, q.entries[i-1].distance)
		}
		for i := first; i != 0; {
			entry := &q.entries[i-1]
			bucket := q.findBucket(entry.distance)
			i, entry.next, *bucket = entry.next, *bucket, i
		}
		return true
	}
	return false
}
