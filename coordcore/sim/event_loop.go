package sim

import (
	"context"
	"fmt"
	"time"

	"github.com/kassign/kassign/coordcore"
)

// maxStabilizationRounds bounds the rebalances, and the timeout periods, that a group may take
// to become stable after the last fault.
const maxStabilizationRounds = 100

func (s *Simulation) now() time.Duration { return s.coordinator.Now() }

func (s *Simulation) scheduleEvent(delay time.Duration, handler eventHandler) {
	s.events.push(s.now()+delay, handler)
}

// drawDuration returns a uniformly random duration in [0, limit].
func (s *Simulation) drawDuration(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit) + 1))
}

// runUntil runs the members' events and the coordinator's timers in order of time.
func (s *Simulation) runUntil(ctx context.Context, end time.Duration) {
	for s.err == nil {
		s.dispatchReplies()
		next, pending := s.events.peekTime()
		if !pending {
			next = end + 1
		}
		deadline, isTimerDue := s.coordinator.DeadlineBy(min(next, end))
		switch {
		case ctx.Err() != nil:
			s.recordError(ctx.Err())
		case isTimerDue:
			s.advanceClock(deadline)
		case next <= end:
			s.advanceClock(next)
			s.events.pop().handleEvent()
		default:
			s.advanceClock(end)
			return
		}
	}
}

func (s *Simulation) advanceClock(to time.Duration) {
	s.recordSamplesUntil(to)
	s.cost.Unconsumed += float64(s.unconsumedCount) * (to - s.now()).Seconds()
	s.coordinator.Advance(to)
}

// dispatchReplies drains the coordinator and schedules the delivery of its replies.
func (s *Simulation) dispatchReplies() {
	out := &s.output
	s.coordinator.DrainInto(out)
	for _, e := range out.Events {
		s.lastChange = s.now()
		if e.Kind == coordcore.GenerationStarted {
			s.groups[e.Group].generation = e.Generation
			s.cost.Rebalances++
		}
	}
	for i := range out.Joins {
		reply := &out.Joins[i]
		p := s.pendingRequests[reply.Token]
		delete(s.pendingRequests, reply.Token)
		if reply.Code == coordcore.OK {
			p.coordinatorGeneration = reply.Generation
		}
		p.joinReply = nil
		if reply.Code != coordcore.OK || reply.MemberID != p.memberID || reply.Leader == p.memberID {
			p.joinReply = new(*reply)
		}
		p.scheduleReply(taskHandleJoinReply)
	}
	for _, reply := range out.Syncs {
		p := s.pendingRequests[reply.Token]
		delete(s.pendingRequests, reply.Token)
		p.syncCode, p.assignment = reply.Code, reply.Assignment
		p.scheduleReply(taskHandleSyncReply)
	}
}

// runUntilStable advances the time, one heartbeat interval at a time, until isStable.
func (s *Simulation) runUntilStable(ctx context.Context) {
	timing := s.scenario.Timing
	s.runUntil(ctx, max(s.disruptionEnd, s.now()))
	deadline := s.now() + timing.InitialDelay + maxStabilizationRounds*(timing.SessionTimeout+timing.RebalanceTimeout)
	rebalances := s.cost.Rebalances
	for s.err == nil && !s.isStable() {
		if rebalanceCount := s.cost.Rebalances - rebalances; rebalanceCount > maxStabilizationRounds*len(s.groups) || s.now() > deadline {
			s.recordError(fmt.Errorf("the groups are not stable after %d rebalances; a cooperative strategy must converge", rebalanceCount))
		}
		s.runUntil(ctx, s.now()+timing.Heartbeat)
	}
}

// isStable reports whether the coordinator and the members agree on the generation, no member
// must rejoin, and no fault is active.
func (s *Simulation) isStable() bool {
	for name, g := range s.groups {
		if state, members := s.coordinator.Size(name); members != g.runningCount || members > 0 && state != coordcore.Stable {
			return false
		}
	}
	for p := range s.allProcesses {
		if !p.stable || p.paused || p.generation != p.group.generation || p.mustRejoin() {
			return false
		}
	}
	return s.now() >= s.disruptionEnd
}
