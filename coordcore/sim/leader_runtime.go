package sim

import (
	"context"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// epoch is the arbitrary wall-clock time at virtual time 0.
var epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// leaderRuntime implements the clock and the ListOffsets API for a leader that measures
// traffic.
type leaderRuntime struct {
	sim *Simulation
	// sleepOffset is the total Sleep duration within the current assignment or check. Those take
	// no virtual time, so the leader's clock is ahead by sleepOffset until they return.
	sleepOffset time.Duration
}

func (r *leaderRuntime) virtualTime() time.Duration { return r.sim.now() + r.sleepOffset }

// Now implements [broker.Clock].
func (r *leaderRuntime) Now() time.Time { return epoch.Add(r.virtualTime()) }

// Sleep implements [broker.Clock].
func (r *leaderRuntime) Sleep(_ context.Context, duration time.Duration) error {
	r.sleepOffset += duration
	return nil
}

// MarkSequential implements [broker.SequentialClock], because ListOffsets updates the traffic's checkpoints.
func (*leaderRuntime) MarkSequential() {}

// ListOffsets implements [broker.OffsetLister], for logs with unlimited retention and exact
// timestamps.
func (r *leaderRuntime) ListOffsets(_ context.Context, topics []model.Topic, timestamp int64) ([]broker.ListedOffset, error) {
	offsets := make([]broker.ListedOffset, broker.CountPartitions(topics))
	if timestamp == broker.EarliestTimestamp {
		return offsets, nil
	}
	for _, topic := range topics {
		history := r.sim.cluster.traffic[topic.Name]
		for partition := range topic.Len() {
			offset := history.computeEndOffset(partition, r.virtualTime())
			if timestamp != broker.LatestTimestamp {
				end := offset
				if offset = history.computeEndOffset(partition, time.UnixMilli(timestamp).Sub(epoch)); offset >= end {
					offset = -1 // no record at or after timestamp
				}
			}
			offsets[topic.Start+partition] = broker.ListedOffset{Offset: offset, Timestamp: timestamp}
		}
	}
	return offsets, nil
}

// trafficCheck runs the leader's traffic check every checkInterval, from its assignment until
// its next join. The check may request a rebalance.
type trafficCheck struct {
	leader *process
	// restored is true if the assignment came from the scenario. The leader then has no plan to
	// check, and rejoins instead of running its first check.
	restored bool
}

func (p *process) startTrafficChecks() {
	p.group.trafficCheck = &trafficCheck{p, p.sim.restoring}
	p.sim.scheduleEvent(p.checkInterval, p.group.trafficCheck)
}

func (c *trafficCheck) handleEvent() {
	p := c.leader
	switch {
	case p.group.trafficCheck != c || p.stopped || !p.stable:
		return
	case p.paused || p.sim.restoring:
	case c.restored:
		p.rejoinRequested = true
	default:
		offline.CheckTraffic(context.Background(), p.assignor)
		p.sim.runtime.sleepOffset = 0
	}
	p.sim.scheduleEvent(p.checkInterval, c)
}
