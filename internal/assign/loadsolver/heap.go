package loadsolver

// loadKey packs a ratio and a 16-bit index so that keys sort by ratio, then by index.
type loadKey uint64

func newLoadKey(ratio float64, index int32) loadKey {
	const fixedPointScale = 1 << 27 // the load of the largest group does not overflow
	return loadKey(int64(ratio*fixedPointScale))<<16 | loadKey(index)
}

func (k loadKey) index() int32 { return int32(uint16(k)) }

// minHeap is a binary heap. It is updated once per assigned partition, where the
// interface calls of container/heap are too slow.
type minHeap []loadKey

func (h minHeap) heapify() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.siftDown(i, h[i])
	}
}

// siftDown replaces the key at index i and restores the heap order below it.
func (h minHeap) siftDown(i int, key loadKey) {
	for child := 2*i + 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) {
			child += int(uint64(h[child+1]-h[child]) >> 63) // branchless choice of the smaller child
		}
		if key <= h[child] {
			break
		}
		h[i], i = h[child], child
	}
	h[i] = key
}

func (h *minHeap) pop() {
	last := (*h)[len(*h)-1]
	if *h = (*h)[:len(*h)-1]; len(*h) > 0 {
		h.siftDown(0, last)
	}
}

func (h *minHeap) push(key loadKey) {
	*h = append(*h, key)
	for i := len(*h) - 1; i > 0 && (*h)[(i-1)/2] > key; i = (i - 1) / 2 {
		(*h)[i], (*h)[(i-1)/2] = (*h)[(i-1)/2], key
	}
}
