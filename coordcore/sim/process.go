package sim

import (
	"fmt"
	"time"

	"github.com/kassign/kassign/coordcore"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/kafka/wire"
)

const protocolType = "consumer"

// process is a consumer from start to stop. It has at most one pending event: its start, a
// reply, or its next heartbeat.
//
// Cache misses on processes dominate a large run, so the fields that every event reads come
// first, and frequently used values are copied here.
type process struct {
	sim      *Simulation
	group    *group
	bookmark coordcore.Bookmark

	nextTask                          task // run by handleEvent
	stopped, paused                   bool
	hasDeferredEvent                  bool // an event was due while it was paused
	stable, isLeader, rejoinRequested bool
	stateless                         bool // its assignor keeps no state between calls
	cooperative                       bool
	// coordinatorGeneration is the latest generation that the coordinator added it to. generation
	// is the latest that it has received, which lags while a reply is in flight or lost.
	generation, coordinatorGeneration int32
	dropRepliesUntil                  time.Duration
	nextHeartbeatDelay                time.Duration // the interval after the next heartbeat

	memberID, instanceID, protocol string
	client                         *offline.Client
	owned                          map[string][]int32
	assignor                       offline.Assignor
	class                          *memberClass

	// The reply in flight. joinReply is nil if coordinatorGeneration carries all its information,
	// as for most followers.
	joinReply  *coordcore.JoinReply
	syncCode   coordcore.Code
	assignment []byte

	consumer          *Consumer
	name, clientID    string
	resizeCountAtJoin int
	pausedUntil       time.Duration
	// checkInterval is the period of its traffic check as leader; 0 disables the check.
	checkInterval time.Duration
}

type task uint8

const (
	taskSendJoin task = iota
	taskHandleJoinReply
	taskHandleSyncReply
	taskSendHeartbeat
)

func (p *process) scheduleTask(delay time.Duration, next task) {
	p.nextTask = next
	p.sim.scheduleEvent(delay, p)
}

func (p *process) handleEvent() {
	switch {
	case p.stopped:
	case p.paused:
		p.hasDeferredEvent = true
	case p.nextTask == taskSendJoin:
		p.sendJoin()
	case p.nextTask == taskHandleJoinReply:
		p.handleJoinReply()
	case p.nextTask == taskHandleSyncReply:
		p.handleSyncReply()
	default:
		p.sendHeartbeat()
	}
}

// allocateToken returns the token for p's next request.
func (p *process) allocateToken() coordcore.Token {
	p.sim.lastToken++
	p.sim.pendingRequests[p.sim.lastToken] = p
	return p.sim.lastToken
}

func (p *process) shouldDropReply() bool {
	return p.sim.now() < p.dropRepliesUntil && p.sim.random.IntN(2) == 0
}

// scheduleReply schedules handler after the network latency. If the reply is dropped, the
// member detects a broken connection one heartbeat interval later and rejoins.
func (p *process) scheduleReply(handler task) {
	timing := &p.sim.scenario.Timing
	if p.shouldDropReply() {
		p.scheduleTask(timing.Heartbeat, taskSendJoin)
		return
	}
	p.scheduleTask(timing.Latency/2+p.sim.drawDuration(timing.Latency), handler)
}

func (p *process) recordError(operation string, err error) {
	p.sim.recordError(fmt.Errorf("member %q of group %q, %s: %w", p.name, p.group.name, operation, err))
}

func (p *process) sendJoin() {
	p.stable, p.rejoinRequested = false, false
	if !p.cooperative {
		p.revokeAllExcept(nil)
	}
	subscription, err := p.encodeSubscription()
	if err != nil {
		p.recordError("encoding the subscription", err)
		return
	}
	timing := &p.sim.scenario.Timing
	p.sim.protocolBuffer[0] = coordcore.Protocol{Name: p.protocol, Metadata: subscription}
	request := coordcore.JoinRequest{
		Version: p.client.JoinVersion, Group: p.group.name,
		ClientID: p.clientID, MemberID: p.memberID, InstanceID: p.instanceID,
		SessionTimeout: timing.SessionTimeout, RebalanceTimeout: timing.RebalanceTimeout,
		ProtocolType: protocolType, Protocols: p.sim.protocolBuffer[:], Bookmark: &p.bookmark,
	}
	p.sim.coordinator.Join(p.allocateToken(), request)
}

func (p *process) handleJoinReply() {
	reply := p.joinReply
	p.joinReply = nil
	if reply != nil && (reply.Code == coordcore.OK || reply.Code == coordcore.MemberIDRequired) {
		p.memberID = reply.MemberID
	}
	if reply != nil && reply.Code != coordcore.OK {
		p.handleErrorCode(reply.Code)
		return
	}
	if p.generation, p.isLeader = p.coordinatorGeneration, reply != nil && reply.Leader == p.memberID; p.isLeader {
		p.resizeCountAtJoin = p.group.resizeCount
	}
	request := coordcore.SyncRequest{
		Group: p.group.name, MemberID: p.memberID, InstanceID: p.instanceID, Generation: p.generation, Bookmark: &p.bookmark,
	}
	if p.isLeader && !reply.SkipAssignment {
		var err error
		if request.Assignments, err = p.computeAssignments(reply.Members); err != nil {
			p.recordError("computing the assignment", err)
			return
		}
	}
	p.sim.coordinator.Sync(p.allocateToken(), request)
}

func (p *process) handleSyncReply() {
	if p.syncCode != coordcore.OK {
		p.handleErrorCode(p.syncCode)
		return
	}
	assigned, err := p.decodeAssignment()
	if err != nil {
		p.recordError("decoding the assignment", err)
		return
	}
	p.sim.lastChange = p.sim.now()
	revoked := p.revokeAllExcept(assigned)
	p.acquirePartitions(assigned)
	if revoked > 0 {
		p.sendJoin()
		return
	}
	p.stable = true
	p.startRolloutTimer()
	if p.isLeader && p.checkInterval > 0 {
		p.startTrafficChecks()
	}
	// Real members' heartbeats are out of phase, so they detect a rebalance at different times.
	interval := p.sim.scenario.Timing.Heartbeat
	phase := p.sim.drawDuration(interval)
	if quick := p.client.PostSyncHeartbeatDelay; p.cooperative && quick > 0 && phase > quick {
		p.scheduleHeartbeat(quick, phase-quick)
	} else {
		p.scheduleHeartbeat(phase, interval)
	}
}

// scheduleHeartbeat schedules a heartbeat after delay, and the following one nextDelay later.
func (p *process) scheduleHeartbeat(delay, nextDelay time.Duration) {
	p.nextHeartbeatDelay = nextDelay
	p.scheduleTask(delay, taskSendHeartbeat)
}

func (p *process) sendHeartbeat() {
	code := p.sim.coordinator.Heartbeat(coordcore.HeartbeatRequest{
		Group: p.group.name, MemberID: p.memberID, InstanceID: p.instanceID, Generation: p.generation, Bookmark: &p.bookmark,
	})
	switch {
	case code != coordcore.OK && !p.shouldDropReply():
		p.handleErrorCode(code)
	case p.mustRejoin():
		p.sendJoin()
	default:
		p.scheduleHeartbeat(p.nextHeartbeatDelay, p.sim.scenario.Timing.Heartbeat)
	}
}

// mustRejoin reports whether a rejoin was requested, or p leads and a partition count has
// changed since it joined.
func (p *process) mustRejoin() bool {
	return p.rejoinRequested || p.isLeader && p.resizeCountAtJoin != p.group.resizeCount
}

func (p *process) handleErrorCode(code coordcore.Code) {
	switch code {
	case coordcore.MemberIDRequired, coordcore.RebalanceInProgress:
	case coordcore.UnknownMemberID:
		p.memberID = ""
		fallthrough
	case coordcore.IllegalGeneration:
		p.revokeAllExcept(nil)
		if p.client.ResetsGeneration {
			p.generation = wire.NoGeneration
		}
	default:
		p.recordError("handling a coordinator response", fmt.Errorf("error code %v", code))
		return
	}
	p.sendJoin()
}

func (p *process) stop(gracefully bool) {
	p.stopped = true
	p.group.runningCount--
	// An ownershipTracker may still reference p, so release the leader's cached plans.
	p.assignor, p.assignment = nil, nil
	p.revokeAllExcept(nil)
	if gracefully && !p.paused && p.instanceID == "" && p.memberID != "" {
		p.sim.coordinator.Leave(coordcore.LeaveRequest{Group: p.group.name, Members: []coordcore.Identity{{MemberID: p.memberID}}})
	}
}
