package broker

import (
	"context"
	"time"
)

// Clock is replaced by a virtual one in the simulator.
type Clock interface {
	Now() time.Time
	// Sleep returns early, with its error, if ctx ends.
	Sleep(ctx context.Context, duration time.Duration) error
}

// SequentialClock is the Clock of a single-threaded simulation. Requests must be sent one at a
// time and in a fixed order, so that a run is reproducible.
type SequentialClock interface {
	Clock
	MarkSequential()
}

// WallClock is the real time.
type WallClock struct{}

// Now implements Clock.
func (WallClock) Now() time.Time { return time.Now() }

// Sleep implements Clock.
func (WallClock) Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err()
}
