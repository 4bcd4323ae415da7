package coordcore

import (
	"slices"
	"time"
)

const (
	memberIDRequiredVersion = 4 // KIP-394
	skipAssignmentVersion   = 9 // KIP-814

	// newMemberTimeout replaces the session timeout until a member's first generation. It is a
	// constant in the broker.
	newMemberTimeout = 5 * time.Minute
)

// Join handles a JoinGroup request. Its reply appears in [Output.Joins], at
// once or when the group's join phase ends.
func (c *Coordinator) Join(token Token, req JoinRequest) {
	g := c.groups[req.Group]
	switch {
	case req.Group == "":
		c.enqueueJoinReply(token, newJoinErrorReply(InvalidGroupID, req.MemberID))
	case req.SessionTimeout < c.config.MinSessionTimeout || req.SessionTimeout > c.config.MaxSessionTimeout:
		c.enqueueJoinReply(token, newJoinErrorReply(InvalidSessionTimeout, req.MemberID))
	case g != nil:
		g.handleJoin(token, req)
	case req.MemberID != "":
		c.enqueueJoinReply(token, newJoinErrorReply(UnknownMemberID, req.MemberID))
	default:
		g = newGroup(c, req.Group)
		c.groups[req.Group] = g
		g.handleJoin(token, req)
	}
}

func (g *group) handleJoin(token Token, req JoinRequest) {
	switch {
	case !g.hasCapacityFor(req.MemberID):
		g.rejectGroupFull(token, req.MemberID)
	case !g.hasCompatibleProtocol(req):
		g.coordinator.enqueueJoinReply(token, newJoinErrorReply(InconsistentGroupProtocol, req.MemberID))
	case req.MemberID == "":
		g.handleJoinWithoutID(token, req)
	case g.pendingIDs[req.MemberID] == nil:
		g.handleRejoin(token, req)
	case req.InstanceID != "":
		// Static members are never given a pending ID; the broker throws.
		g.coordinator.enqueueJoinReply(token, newJoinErrorReply(UnknownServerError, ""))
	default:
		g.removePendingID(req.MemberID)
		g.addMember(req.MemberID, token, req)
	}
}

// hasCapacityFor applies MaxGroupSize. In PreparingRebalance only members that have joined
// count, so a new member can displace one that has not rejoined.
func (g *group) hasCapacityFor(memberID string) bool {
	limit := g.coordinator.config.MaxGroupSize
	if g.members.memberCount() < limit {
		return true
	}
	m := g.members.byID[memberID]
	switch g.state {
	case Empty:
		return true
	case PreparingRebalance:
		return g.members.joinedCount < limit || m != nil && m.join.isPending
	default:
		return m != nil
	}
}

func (g *group) rejectGroupFull(token Token, memberID string) {
	g.removePendingID(memberID)
	if m := g.members.byID[memberID]; m != nil {
		g.removeMember(m, CauseGroupFull)
	}
	g.coordinator.enqueueJoinReply(token, newJoinErrorReply(GroupMaxSizeReached, ""))
}

func (g *group) hasCompatibleProtocol(req JoinRequest) bool {
	if g.state == Empty {
		return req.ProtocolType != "" && len(req.Protocols) > 0
	}
	return req.ProtocolType == g.protocolType && slices.ContainsFunc(req.Protocols, g.members.isSupportedByAll)
}

func (g *group) handleJoinWithoutID(token Token, req JoinRequest) {
	switch m := g.members.byInstance[req.InstanceID]; {
	case m != nil:
		g.replaceStaticMember(m, token, req)
	case req.InstanceID != "":
		g.addMember(g.coordinator.generateMemberID(req.InstanceID), token, req)
	case req.Version < memberIDRequiredVersion:
		g.addMember(g.coordinator.generateMemberID(req.ClientID), token, req)
	default:
		g.issuePendingID(token, req)
	}
}

func (g *group) issuePendingID(token Token, req JoinRequest) {
	memberID := g.coordinator.generateMemberID(req.ClientID)
	expiry := &timer{callback: func() {
		g.removePendingID(memberID)
		g.tryCompleteJoinPhase()
	}}
	g.pendingIDs[memberID] = expiry
	g.coordinator.clock.startTimer(expiry, req.SessionTimeout)
	g.coordinator.enqueueJoinReply(token, newJoinErrorReply(MemberIDRequired, memberID))
}

func (g *group) addMember(memberID string, token Token, req JoinRequest) {
	m := &member{Identity: Identity{memberID, req.InstanceID}, clientID: req.ClientID, isNew: true}
	m.sessionTimer.callback = func() { g.handleSessionTimeout(m) }
	if g.members.memberCount() == 0 {
		g.leader, g.protocolType = m, req.ProtocolType
	}
	if g.isInitialRebalance {
		g.memberAddedDuringDelay = true
	}
	g.members.addMember(m)
	g.members.storePendingJoin(m, token, req)
	g.coordinator.clock.startTimer(&m.sessionTimer, newMemberTimeout)
	g.emitEvent(MemberAdded, memberID, "")
	g.requestRebalance(CauseNewMember)
}

func (g *group) handleRejoin(token Token, req JoinRequest) {
	m, code := g.members.findMember(req.MemberID, req.InstanceID, req.Bookmark)
	switch {
	case code != OK:
		g.coordinator.enqueueJoinReply(token, newJoinErrorReply(code, req.MemberID))
	case g.state == Stable && m == g.leader:
		// A leader rejoins to report a change that only it monitors, such as added partitions.
		g.members.storePendingJoin(m, token, req)
		g.requestRebalance(CauseLeaderRejoined)
	case g.state == PreparingRebalance || !slices.EqualFunc(m.protocols, req.Protocols, hasSameNameAndMetadata):
		g.members.storePendingJoin(m, token, req)
		g.requestRebalance(CauseMetadataChanged)
	default:
		g.coordinator.enqueueJoinReply(token, g.buildJoinReply(m))
	}
}

// replaceStaticMember fences m's member ID, and transfers its list position, assignment and
// leadership to the sender of req (KIP-345).
func (g *group) replaceStaticMember(m *member, token Token, req JoinRequest) {
	oldID := m.MemberID
	sameProtocolNames := slices.EqualFunc(m.protocols, req.Protocols, hasSameName)
	g.completePendingJoin(m, newJoinErrorReply(FencedInstanceID, oldID))
	g.completePendingSync(m, FencedInstanceID, nil)

	// As on the broker, a sync expected from oldID stays in pendingSyncCount, so the group
	// rebalances at the sync timeout.
	g.members.changeMemberID(m, g.coordinator.generateMemberID(m.InstanceID))
	g.emitEvent(MemberRemoved, oldID, CauseStaticRestart)
	g.emitEvent(MemberAdded, m.MemberID, "")
	m.isNew, m.isSyncExpected = false, false
	g.restartSessionTimer(m) // with the old process's timeout, as on the broker
	g.members.storePendingJoin(m, token, req)

	if g.state != Stable || !sameProtocolNames && g.members.selectProtocol() != g.protocol {
		g.requestRebalance(CauseStaticRestart)
		return
	}
	reply := g.buildJoinReply(m)
	switch {
	case m != g.leader:
	case req.Version >= skipAssignmentVersion:
		reply.SkipAssignment = true
	default:
		// An older client would compute an assignment that is never distributed, so the reply makes it
		// a follower.
		reply.Leader, reply.Members = oldID, nil
	}
	g.completePendingJoin(m, reply)
}

// buildJoinReply returns m's successful reply for the current generation.
func (g *group) buildJoinReply(m *member) JoinReply {
	reply := JoinReply{
		MemberID:   m.MemberID,
		Generation: g.generation,
		Protocol:   g.protocol,
		Leader:     g.leader.MemberID,
	}
	if m == g.leader {
		reply.Members = make([]Member, g.members.memberCount())
		for i, other := range g.members.listMembers() {
			reply.Members[i] = other.toMember(g.protocol)
		}
	}
	return reply
}

func newJoinErrorReply(code Code, memberID string) JoinReply {
	return JoinReply{Code: code, MemberID: memberID, Generation: -1}
}

// completePendingJoin replies to m's pending join, if any.
func (g *group) completePendingJoin(m *member, reply JoinReply) {
	if token, isPending := g.members.takePendingJoin(m); isPending {
		g.coordinator.enqueueJoinReply(token, reply)
	}
}

func (c *Coordinator) enqueueJoinReply(token Token, reply JoinReply) {
	reply.Token = token
	c.output.Joins = append(c.output.Joins, reply)
}
