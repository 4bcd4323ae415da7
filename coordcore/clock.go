package coordcore

import (
	"container/heap"
	"math"
	"time"
)

// A timer is embedded in its owner, so restarting it does not allocate.
//
// Every heartbeat postpones a session timer. A postponed timer keeps its heapKey, and is
// reinserted under dueKey only when it reaches the top of the heap.
type timer struct {
	callback        func()
	dueKey, heapKey timerKey
	heapIndex       int // 1-based; 0 when stopped
}

// timerKey orders timers by deadline, then in the order they were started.
type timerKey struct {
	deadline time.Duration
	sequence uint64
}

func (m timerKey) isBefore(other timerKey) bool {
	return m.deadline < other.deadline || m.deadline == other.deadline && m.sequence < other.sequence
}

// clock holds the virtual time and the running timers.
type clock struct {
	now        time.Duration
	startCount uint64
	timers     timerHeap
}

// startTimer schedules t to fire after delay, replacing any earlier deadline.
func (c *clock) startTimer(t *timer, delay time.Duration) {
	c.startCount++
	t.dueKey = timerKey{c.now + min(max(delay, 0), math.MaxInt64-c.now), c.startCount}
	if t.heapIndex == 0 || t.dueKey.isBefore(t.heapKey) {
		c.stopTimer(t)
		t.heapKey = t.dueKey
		heap.Push(&c.timers, t)
	}
}

func (c *clock) stopTimer(t *timer) {
	if t.heapIndex != 0 {
		heap.Remove(&c.timers, t.heapIndex-1)
	}
}

// peekDueTimer returns the earliest timer, or nil if none is due by limit.
func (c *clock) peekDueTimer(limit time.Duration) *timer {
	for len(c.timers) > 0 && c.timers[0].heapKey.deadline <= limit {
		t := c.timers[0]
		if t.heapKey == t.dueKey {
			return t
		}
		t.heapKey = t.dueKey
		heap.Fix(&c.timers, 0)
	}
	return nil
}

func (c *clock) advanceTo(now time.Duration) {
	now = max(now, c.now)
	for t := c.peekDueTimer(now); t != nil; t = c.peekDueTimer(now) {
		c.stopTimer(t)
		c.now = t.dueKey.deadline
		t.callback()
	}
	c.now = now
}

// timerHeap implements [heap.Interface].
type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool { return h[i].heapKey.isBefore(h[j].heapKey) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	*h = append(*h, t)
	t.heapIndex = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	t.heapIndex = 0
	return t
}
