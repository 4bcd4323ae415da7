package coordcore

// Description is a snapshot of a group. Unlike Kafka's DescribeGroups, it includes the
// generation and the leader, and is complete during a rebalance.
type Description struct {
	State        State
	Generation   int32
	ProtocolType string
	Protocol     string              // of the current generation
	Leader       string              // empty from the leader's removal until the next generation
	Members      []MemberDescription // oldest first
}

// MemberDescription is a snapshot of a member.
type MemberDescription struct {
	Member
	ClientID   string
	Assignment []byte // from the leader's latest SyncGroup; cleared by a failed sync phase
}

// Describe returns a snapshot of a group, in time linear in its size. An
// unknown group is [Dead].
func (c *Coordinator) Describe(groupID string) Description {
	g := c.groups[groupID]
	if g == nil {
		return Description{State: Dead}
	}
	d := Description{State: g.state, Generation: g.generation, ProtocolType: g.protocolType, Protocol: g.protocol}
	if g.leader != nil {
		d.Leader = g.leader.MemberID
	}
	for _, m := range g.members.listMembers() {
		d.Members = append(d.Members, MemberDescription{m.toMember(g.protocol), m.clientID, m.assignment})
	}
	return d
}

// Size returns a group's state and its number of members. Unlike
// [Coordinator.Describe], it takes constant time.
func (c *Coordinator) Size(groupID string) (State, int) {
	if g := c.groups[groupID]; g != nil {
		return g.state, g.members.memberCount()
	}
	return Dead, 0
}

// Delete removes an Empty group. groupID can then be reused, from generation 0.
func (c *Coordinator) Delete(groupID string) Code {
	g := c.groups[groupID]
	switch {
	case g == nil:
		return GroupIDNotFound
	case g.state != Empty:
		return NonEmptyGroup
	}
	for memberID := range g.pendingIDs {
		g.removePendingID(memberID)
	}
	delete(c.groups, groupID)
	return OK
}
