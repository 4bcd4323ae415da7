package coordcore

// State is the phase that a group is in, under Kafka's name for it.
type State string

const (
	// Empty is a group with no members.
	Empty State = "Empty"
	// PreparingRebalance is a group that waits for its members to join.
	PreparingRebalance State = "PreparingRebalance"
	// CompletingRebalance is a group that waits for the leader's assignment.
	CompletingRebalance State = "CompletingRebalance"
	// Stable is a group whose assignment is active.
	Stable State = "Stable"
	// Dead is a group that was deleted, or never existed.
	Dead State = "Dead"
)

type group struct {
	coordinator  *Coordinator
	id           string
	state        State
	generation   int32
	protocolType string
	protocol     string
	members      memberRegistry
	leader       *member // nil from the leader's removal until the next generation

	pendingIDs       map[string]*timer // issued with MemberIDRequired, not yet used
	pendingSyncCount int               // member IDs that have not sent SyncGroup in this generation
	joinTimer        timer
	syncTimer        timer

	isInitialRebalance     bool // the current rebalance began in Empty
	memberAddedDuringDelay bool
}

func newGroup(c *Coordinator, id string) *group {
	g := &group{
		coordinator: c,
		id:          id,
		state:       Empty,
		members:     newMemberRegistry(),
		pendingIDs:  map[string]*timer{},
	}
	g.syncTimer.callback = g.handleSyncTimeout
	return g
}

// findMemberInGeneration validates the group, member and generation of a sync or heartbeat.
func (c *Coordinator) findMemberInGeneration(groupID string, identity Identity, generation int32, bookmark *Bookmark) (*group, *member, Code) {
	g := c.groups[groupID]
	switch {
	case groupID == "":
		return nil, nil, InvalidGroupID
	case g == nil:
		return nil, nil, UnknownMemberID
	}
	m, code := g.members.findMember(identity.MemberID, identity.InstanceID, bookmark)
	if code == OK && generation != g.generation {
		code = IllegalGeneration
	}
	return g, m, code
}

// removeMember removes m from the group. The caller decides whether to rebalance.
func (g *group) removeMember(m *member, cause Cause) {
	g.completePendingJoin(m, newJoinErrorReply(UnknownMemberID, ""))
	g.coordinator.clock.stopTimer(&m.sessionTimer)
	g.members.removeMember(m)
	g.clearExpectedSync(m)
	if g.leader == m {
		g.leader = nil
	}
	g.emitEvent(MemberRemoved, m.MemberID, cause)
}

// removePendingID cancels memberID's expiry timer, and reports whether memberID was pending.
func (g *group) removePendingID(memberID string) bool {
	expiry, pending := g.pendingIDs[memberID]
	if pending {
		g.coordinator.clock.stopTimer(expiry)
		delete(g.pendingIDs, memberID)
	}
	return pending
}
