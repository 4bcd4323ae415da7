package sim

import "time"

// eventHandler is the target of a scheduled event.
type eventHandler interface{ handleEvent() }

// eventFunc adapts a function to eventHandler.
type eventFunc func()

func (f eventFunc) handleEvent() { f() }

type event struct {
	at       time.Duration
	sequence uint64
	handler  eventHandler
}

func (e *event) isBefore(other *event) bool {
	return e.at < other.at || e.at == other.at && e.sequence < other.sequence
}

// eventQueue is a binary min-heap by time, FIFO among equal times. It is the hot path of a
// large run, so it avoids the interface calls of container/heap.
type eventQueue struct {
	events    []event
	pushCount uint64
}

func (q *eventQueue) push(at time.Duration, handler eventHandler) {
	q.pushCount++
	q.events = append(q.events, event{})
	q.siftUp(len(q.events)-1, event{at, q.pushCount, handler})
}

// siftUp stores e at the vacant index, or at the ancestor that restores the heap order.
func (q *eventQueue) siftUp(index int, e event) {
	for ; index > 0 && e.isBefore(&q.events[(index-1)/2]); index = (index - 1) / 2 {
		q.events[index] = q.events[(index-1)/2]
	}
	q.events[index] = e
}

// peekTime returns the time of the first event, or false if the queue is empty.
func (q *eventQueue) peekTime() (time.Duration, bool) {
	if len(q.events) == 0 {
		return 0, false
	}
	return q.events[0].at, true
}

// pop removes the first event, which must exist.
func (q *eventQueue) pop() eventHandler {
	handler, last, vacant := q.events[0].handler, len(q.events)-1, 0
	for child := 1; child < last; vacant, child = child, 2*child+1 {
		if q.events[child+1].isBefore(&q.events[child]) {
			child++
		}
		q.events[vacant] = q.events[child]
	}
	q.siftUp(vacant, q.events[last])
	q.events = q.events[:last]
	return handler
}
