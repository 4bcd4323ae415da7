// Package coordcore is Kafka's classic group coordinator as a deterministic
// state machine. It has no I/O, goroutine or clock: requests and time go in,
// replies and events come out, and the same calls always give the same output.
// Where Kafka's two coordinators differ, it follows the one in Kafka 4.
//
// A caller repeats three steps:
//
//  1. [Coordinator.Advance] to the time of its next request, or to
//     [Coordinator.NextDeadline] if that is sooner.
//  2. Make the request. A heartbeat or leave returns its reply. The reply to a
//     join or sync may be deferred, so those take a [Token] that the reply carries.
//  3. [Coordinator.Drain] the replies and events.
//
// Metadata and assignments are opaque. The coordinator retains and returns the caller's slices
// without copying, so they must not be modified.
package coordcore

import (
	"math"
	"strconv"
	"time"
)

// Config holds the broker's settings. Start from [DefaultConfig].
type Config struct {
	// InitialRebalanceDelay is group.initial.rebalance.delay.ms.
	InitialRebalanceDelay time.Duration
	// MinSessionTimeout is group.min.session.timeout.ms.
	MinSessionTimeout time.Duration
	// MaxSessionTimeout is group.max.session.timeout.ms.
	MaxSessionTimeout time.Duration
	// MaxGroupSize is group.max.size.
	MaxGroupSize int
}

// DefaultConfig returns the settings of an unconfigured broker.
func DefaultConfig() Config {
	return Config{
		InitialRebalanceDelay: 3 * time.Second,
		MinSessionTimeout:     6 * time.Second,
		MaxSessionTimeout:     30 * time.Minute,
		MaxGroupSize:          math.MaxInt32,
	}
}

// Coordinator runs any number of groups on one virtual clock, which starts at
// zero. It is not safe for concurrent use.
type Coordinator struct {
	config        Config
	clock         clock
	groups        map[string]*group
	issuedIDCount int
	output        Output
}

// New returns a coordinator with no groups.
func New(config Config) *Coordinator {
	return &Coordinator{config: config, groups: map[string]*group{}}
}

// Now returns the virtual time.
func (c *Coordinator) Now() time.Duration { return c.clock.now }

// NextDeadline returns when the next timer is due, or false if none is running.
// A timer with no delay is due at [Coordinator.Now], and waits for Advance like
// any other.
func (c *Coordinator) NextDeadline() (time.Duration, bool) {
	return c.DeadlineBy(math.MaxInt64)
}

// DeadlineBy is like NextDeadline, but returns false if no timer is due by limit.
// It is much faster for a caller that asks before every heartbeat.
func (c *Coordinator) DeadlineBy(limit time.Duration) (time.Duration, bool) {
	if t := c.clock.peekDueTimer(limit); t != nil {
		return t.dueKey.deadline, true
	}
	return 0, false
}

// Advance moves the clock to now and fires, each at its own time, the timers
// that are due by then. The clock never moves back.
func (c *Coordinator) Advance(now time.Duration) { c.clock.advanceTo(now) }

// Output holds the coordinator's replies and events, each in chronological order.
type Output struct {
	Joins  []JoinReply
	Syncs  []SyncReply
	Events []Event
}

// Drain returns the output since the last call. The caller owns the three
// lists, and may make further requests while reading them.
func (c *Coordinator) Drain() Output {
	out := c.output
	c.output = Output{}
	return out
}

// DrainInto is like Drain, but reuses the memory of an earlier output, which it
// replaces.
func (c *Coordinator) DrainInto(out *Output) {
	out.Joins, c.output.Joins = swapBuffers(c.output.Joins, out.Joins)
	out.Syncs, c.output.Syncs = swapBuffers(c.output.Syncs, out.Syncs)
	out.Events, c.output.Events = swapBuffers(c.output.Events, out.Events)
}

// swapBuffers returns pending as drained, and the emptied recycled slice as the next buffer.
func swapBuffers[T any](pending, recycled []T) (drained, next []T) {
	clear(recycled) // releases the replies' byte slices
	if len(pending) == 0 {
		return recycled[:0], pending
	}
	return pending, recycled[:0]
}

// generateMemberID appends a serial number to prefix. A broker appends a random UUID.
func (c *Coordinator) generateMemberID(prefix string) string {
	c.issuedIDCount++
	return prefix + "-" + strconv.Itoa(c.issuedIDCount)
}
