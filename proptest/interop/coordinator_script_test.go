//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kassign/kassign/coordcore"
)

const (
	// requestInterval separates requests, so that the broker processes them in order although each has its own
	// connection.
	requestInterval = 250 * time.Millisecond
	// timingTolerance is the maximum difference between the broker's timing and coordcore's. No request is sent within
	// it of a timer deadline.
	timingTolerance = 500 * time.Millisecond

	longTimeout = 4 * time.Minute // a timeout that no script reaches
)

// A script runs clients against coordcore on virtual time, and records frames to replay against the broker.
type script struct {
	model   *coordcore.Coordinator
	clients []*client
	senders map[coordcore.Token]*client
	frames  []frame
}

// A frame is one step of a script. Its index is the token of its request.
type frame struct {
	at       time.Duration
	request  request // nil if the frame only observes
	expected observation
	// leaderIsArbitrary is true if the broker may elect a different leader.
	leaderIsArbitrary bool
}

// A client is the state of one consumer process. Scripts modify its fields to send invalid requests.
type client struct {
	script *script
	coordcore.JoinRequest
	generation int32
	protocol   string
	peers      []coordcore.Member

	isJoinPending    bool
	syncedGeneration int32
}

// scriptGroup is the placeholder for the unique group name of each replay.
const scriptGroup = "group"

func newScript(config coordcore.Config) *script {
	return &script{model: coordcore.New(config), senders: map[coordcore.Token]*client{}}
}

func (s *script) addDynamicClient(name string) *client {
	c := &client{script: s,
		Version:          coordcore.LatestJoinVersion,
		Group:            scriptGroup,
		ClientID:         name,
		SessionTimeout:   longTimeout,
		RebalanceTimeout: longTimeout,
		ProtocolType:     "consumer"}
	s.clients = append(s.clients, c)
	return c.setProtocols("v1", "range")
}

func (s *script) addStaticClient(name string) *client {
	c := s.addDynamicClient(name)
	c.InstanceID = name
	return c
}

func (c *client) setProtocols(metadata string, names ...string) *client {
	c.Protocols = nil
	for _, name := range names {
		c.Protocols = append(c.Protocols, coordcore.Protocol{Name: name, Metadata: []byte(name + "/" + metadata)})
	}
	return c
}

func (c *client) setTimeouts(session, rebalance time.Duration) *client {
	c.SessionTimeout, c.RebalanceTimeout = session, rebalance
	return c
}

func (c *client) sendRequest(req request) {
	s := c.script
	s.waitUntil(s.model.Now() + requestInterval)
	token := coordcore.Token(len(s.frames))
	s.senders[token] = c
	sentAt, immediate := s.model.Now(), req.applyToModel(s.model, token)
	s.fireImminentTimers()
	s.recordFrame(sentAt, req, immediate)
}

func (c *client) join() {
	c.isJoinPending = true
	c.sendRequest(joinRequest(c.JoinRequest))
}

// joinAsNewMember joins without a member ID, and again with the ID if the coordinator requires one.
func (c *client) joinAsNewMember() {
	c.MemberID = ""
	c.join()
	if c.InstanceID == "" && c.MemberID != "" {
		c.join()
	}
}

func (c *client) sync() {
	c.syncedGeneration = c.generation
	req := syncRequest{
		Group: c.Group, MemberID: c.MemberID, InstanceID: c.InstanceID,
		Generation: c.generation,
	}
	// On the wire, a sync has both of these or neither.
	if c.ProtocolType != "" && c.protocol != "" {
		req.ProtocolType, req.Protocol = c.ProtocolType, c.protocol
	}
	for i, peer := range c.peers {
		data := fmt.Appendf(nil, "plan%d/%d", c.generation, i)
		req.Assignments = append(req.Assignments, coordcore.Assignment{MemberID: peer.MemberID, Data: data})
	}
	c.sendRequest(req)
}

func (c *client) heartbeat() {
	c.sendRequest(heartbeatRequest{Group: c.Group, MemberID: c.MemberID, InstanceID: c.InstanceID, Generation: c.generation})
}

func (c *client) leave(others ...coordcore.Identity) {
	self := coordcore.Identity{MemberID: c.MemberID, InstanceID: c.InstanceID}
	c.sendRequest(leaveRequest{Group: c.Group, Members: append(others, self)})
}

func (c *client) deleteGroup() { c.sendRequest(deleteRequest{}) }

// formGroup brings new clients to a Stable group that the first one leads.
func (s *script) formGroup(clients ...*client) {
	for _, c := range clients {
		c.joinAsNewMember()
	}
	s.waitForJoinPhase()
	for _, c := range clients {
		c.sync()
	}
}

func (s *script) waitForJoinPhase() {
	for s.model.Describe(scriptGroup).State == coordcore.PreparingRebalance {
		deadline, _ := s.model.NextDeadline()
		s.waitUntil(deadline)
	}
}

func (s *script) advanceTime(d time.Duration) {
	s.waitUntil(s.model.Now() + d)
	s.recordObservation()
}

// waitUntil advances to the first time at or after target that is timingTolerance before every timer. It observes the
// group before and after each timer, to detect an early or late one.
func (s *script) waitUntil(target time.Duration) {
	for {
		deadline, running := s.model.NextDeadline()
		if !running || deadline >= target+timingTolerance {
			s.model.Advance(target)
			return
		}
		if before := deadline - timingTolerance; before >= s.model.Now()+requestInterval {
			s.model.Advance(before)
			s.recordObservation()
		}
		s.model.Advance(deadline)
		s.fireImminentTimers()
		s.recordObservation()
		target = max(target, s.model.Now()+requestInterval)
	}
}

// fireImminentTimers fires the timers that expire within timingTolerance.
func (s *script) fireImminentTimers() {
	for {
		deadline, running := s.model.NextDeadline()
		if !running || deadline >= s.model.Now()+timingTolerance {
			return
		}
		s.model.Advance(deadline)
	}
}

func (s *script) recordObservation() { s.recordFrame(s.model.Now(), nil, nil) }

// recordFrame appends a frame and delivers join replies to their clients.
func (s *script) recordFrame(at time.Duration, req request, immediate []reply) {
	out := s.model.Drain()
	f := frame{at: at, request: req}
	f.expected = observation{replies: immediate, group: s.model.Describe(scriptGroup)}
	for _, join := range out.Joins {
		f.expected.replies = append(f.expected.replies, joinReply(join))
		s.senders[join.Token].handleJoinReply(join)
	}
	for _, sync := range out.Syncs {
		f.expected.replies = append(f.expected.replies, syncReply(sync))
	}
	f.leaderIsArbitrary = slices.ContainsFunc(out.Events, func(e coordcore.Event) bool {
		return e.Kind == coordcore.LeaderReplaced
	})
	s.frames = append(s.frames, f)
}

func (c *client) handleJoinReply(join coordcore.JoinReply) {
	c.isJoinPending = false
	switch join.Code {
	case coordcore.OK:
		c.MemberID, c.generation, c.protocol, c.peers = join.MemberID, join.Generation, join.Protocol, join.Members
	case coordcore.MemberIDRequired:
		c.MemberID = join.MemberID
	}
}

// formatTranscript formats frames for a failure message.
func formatTranscript(frames []frame) string {
	var b strings.Builder
	for token, f := range frames {
		if f.request != nil {
			fmt.Fprintf(&b, "%v: #%d %v\n", f.at, token, f.request)
		} else {
			fmt.Fprintf(&b, "%v:\n", f.at)
		}
		b.WriteString(f.expected.String())
	}
	return b.String()
}
