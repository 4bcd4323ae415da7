package coordcore

// Heartbeat restarts a member's session. The answer is [RebalanceInProgress]
// when the member must rejoin.
func (c *Coordinator) Heartbeat(req HeartbeatRequest) Code {
	g, m, code := c.findMemberInGeneration(req.Group, Identity{req.MemberID, req.InstanceID}, req.Generation, req.Bookmark)
	if code != OK {
		return code
	}
	g.restartSessionTimer(m)
	if g.state == PreparingRebalance {
		return RebalanceInProgress
	}
	return OK
}

// Leave removes members, and rebalances once for all of them.
func (c *Coordinator) Leave(req LeaveRequest) LeaveReply {
	if req.Group == "" {
		return LeaveReply{Code: InvalidGroupID}
	}
	g := c.groups[req.Group]
	codes := make([]Code, len(req.Members))
	anyLeft := false
	for i, identity := range req.Members {
		codes[i] = UnknownMemberID
		if g != nil {
			codes[i] = g.handleLeave(identity)
		}
		anyLeft = anyLeft || codes[i] == OK
	}
	// The broker rebalances even if only a pending ID left.
	if anyLeft && g.state != Empty {
		g.requestRebalance(CauseLeave)
	}
	return LeaveReply{Members: codes}
}

func (g *group) handleLeave(identity Identity) Code {
	if g.removePendingID(identity.MemberID) {
		return OK
	}
	if static := g.members.byInstance[identity.InstanceID]; static != nil && identity.MemberID == "" {
		identity = static.Identity
	}
	m, code := g.members.findMember(identity.MemberID, identity.InstanceID, nil)
	if code == OK {
		g.removeMember(m, CauseLeave)
	}
	return code
}

func (g *group) restartSessionTimer(m *member) {
	g.coordinator.clock.startTimer(&m.sessionTimer, m.sessionTimeout)
}

func (g *group) handleSessionTimeout(m *member) {
	if !m.isNew && (m.join.isPending || m.sync.isPending) {
		return // the reply will restart the session
	}
	g.removeMember(m, CauseSessionTimeout)
	if g.state != PreparingRebalance {
		g.prepareRebalance(CauseSessionTimeout)
	}
	g.tryCompleteJoinPhase()
}
