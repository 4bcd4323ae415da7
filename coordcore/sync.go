package coordcore

// Sync handles a SyncGroup request. Its reply appears in [Output.Syncs], immediately or when
// the leader's assignments arrive. They are not validated.
func (c *Coordinator) Sync(token Token, req SyncRequest) {
	g, m, code := c.findMemberInGeneration(req.Group, Identity{req.MemberID, req.InstanceID}, req.Generation, req.Bookmark)
	switch {
	case code != OK:
	case isMismatch(req.ProtocolType, g.protocolType) || isMismatch(req.Protocol, g.protocol):
		code = InconsistentGroupProtocol
	case g.state == PreparingRebalance:
		code = RebalanceInProgress
	default:
		g.handleSync(m, token, req.Assignments)
		return
	}
	c.output.Syncs = append(c.output.Syncs, SyncReply{Token: token, Code: code})
}

func isMismatch(a, b string) bool { return a != "" && b != "" && a != b }

func (g *group) handleSync(m *member, token Token, assignments []Assignment) {
	m.sync = pendingRequest{token: token, isPending: true}
	g.clearExpectedSync(m)
	if g.pendingSyncCount == 0 {
		g.coordinator.clock.stopTimer(&g.syncTimer)
	}
	switch {
	case g.state == Stable:
		g.completePendingSync(m, OK, m.assignment)
	case m == g.leader:
		g.distributeAssignments(assignments)
	}
}

// clearExpectedSync stops the generation from waiting for m's sync.
func (g *group) clearExpectedSync(m *member) {
	if m.isSyncExpected {
		m.isSyncExpected = false
		g.pendingSyncCount--
	}
}

func (g *group) distributeAssignments(assignments []Assignment) {
	members := g.members.listMembers()
	for _, m := range members {
		m.assignment = nil
	}
	for _, a := range assignments {
		if m := g.members.byID[a.MemberID]; m != nil {
			m.assignment = a.Data
		}
	}
	for _, m := range members {
		g.finishMemberSync(m, OK, m.assignment)
	}
	g.state = Stable
	g.emitEvent(GroupStabilized, "", "")
}

// finishMemberSync stores m's assignment and replies to its pending sync. A member cannot
// heartbeat while a sync is pending, so its session timer restarts.
func (g *group) finishMemberSync(m *member, code Code, assignment []byte) {
	m.assignment = assignment
	if m.sync.isPending {
		g.restartSessionTimer(m)
	}
	g.completePendingSync(m, code, assignment)
}

// completePendingSync replies to m's pending sync, if any.
func (g *group) completePendingSync(m *member, code Code, assignment []byte) {
	if m.sync.isPending {
		g.coordinator.output.Syncs = append(g.coordinator.output.Syncs, SyncReply{Token: m.sync.token, Code: code, Assignment: assignment})
		m.sync = pendingRequest{}
	}
}

// handleSyncTimeout removes the members that have not sent SyncGroup, static ones included,
// even if the group is Stable.
func (g *group) handleSyncTimeout() {
	for _, m := range g.members.listMembers() {
		if m.isSyncExpected {
			g.removeMember(m, CauseSyncTimeout)
		}
	}
	g.requestRebalance(CauseSyncTimeout)
}
