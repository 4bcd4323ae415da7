package coordcore

import (
	"slices"
	"time"
)

// pendingRequest is a join or sync whose reply is deferred.
type pendingRequest struct {
	token     Token
	isPending bool
}

type member struct {
	Identity
	registry       *memberRegistry // nil once it is removed
	sessionTimer   timer
	sessionTimeout time.Duration
	join, sync     pendingRequest
	isNew          bool // has not yet been part of a generation
	isSyncExpected bool // has not sent SyncGroup in this generation

	// protocols is a copy of those in the last join. inlineProtocols backs it in the usual case of
	// one protocol, to avoid an allocation.
	protocols        []Protocol
	inlineProtocols  [1]Protocol
	rebalanceTimeout time.Duration
	assignment       []byte
	clientID         string
}

// memberRegistry holds a group's members, with the indexes and counters that make a request
// O(1) in the member count.
type memberRegistry struct {
	byID           map[string]*member
	byInstance     map[string]*member
	byAge          []*member      // includes removed members until the next listMembers
	protocolCounts map[string]int // number of members that support each protocol
	joinedCount    int            // number of members with a pending join
}

func newMemberRegistry() memberRegistry {
	return memberRegistry{
		byID:           map[string]*member{},
		byInstance:     map[string]*member{},
		protocolCounts: map[string]int{},
	}
}

func (r *memberRegistry) memberCount() int { return len(r.byID) }

// listMembers returns the members, oldest first. removeMember is safe while ranging over the
// result.
func (r *memberRegistry) listMembers() []*member {
	if len(r.byAge) != r.memberCount() {
		r.byAge = slices.DeleteFunc(r.byAge, func(m *member) bool { return m.registry == nil })
	}
	return r.byAge
}

// findMember returns the member with memberID and instanceID, or an error code.
func (r *memberRegistry) findMember(memberID, instanceID string, bookmark *Bookmark) (*member, Code) {
	if bookmark != nil {
		if m := bookmark.member; m != nil && m.registry == r && m.Identity == (Identity{memberID, instanceID}) {
			return m, OK
		}
	}
	index, key := r.byID, memberID
	if instanceID != "" {
		index, key = r.byInstance, instanceID
	}
	m := index[key]
	switch {
	case m == nil:
		return nil, UnknownMemberID
	case m.MemberID != memberID:
		return nil, FencedInstanceID
	}
	if bookmark != nil {
		bookmark.member = m
	}
	return m, OK
}

func (r *memberRegistry) addMember(m *member) {
	m.registry, m.protocols = r, m.inlineProtocols[:0]
	r.byID[m.MemberID] = m
	if m.InstanceID != "" {
		r.byInstance[m.InstanceID] = m
	}
	r.byAge = append(r.byAge, m)
}

// removeMember removes m, which must have no pending join.
func (r *memberRegistry) removeMember(m *member) {
	r.updateProtocolCounts(m.protocols, -1)
	delete(r.byID, m.MemberID)
	delete(r.byInstance, m.InstanceID)
	m.registry = nil
}

func (r *memberRegistry) changeMemberID(m *member, memberID string) {
	delete(r.byID, m.MemberID)
	m.MemberID = memberID
	r.byID[memberID] = m
}

// storePendingJoin copies req's protocols and timeouts to m, and defers the reply to token.
func (r *memberRegistry) storePendingJoin(m *member, token Token, req JoinRequest) {
	if !slices.EqualFunc(m.protocols, req.Protocols, hasSameName) {
		r.updateProtocolCounts(m.protocols, -1)
		r.updateProtocolCounts(req.Protocols, +1)
	}
	m.protocols = append(m.protocols[:0], req.Protocols...)
	m.sessionTimeout = req.SessionTimeout
	m.rebalanceTimeout = req.RebalanceTimeout
	if !m.join.isPending {
		r.joinedCount++
	}
	m.join = pendingRequest{token: token, isPending: true}
}

// takePendingJoin clears m's pending join and returns its token, or false if there is none.
func (r *memberRegistry) takePendingJoin(m *member) (Token, bool) {
	join := m.join
	m.join = pendingRequest{}
	if join.isPending {
		r.joinedCount--
	}
	return join.token, join.isPending
}

// maxRebalanceTimeout returns the maximum of the members' rebalance timeouts.
func (r *memberRegistry) maxRebalanceTimeout() time.Duration {
	var maxTimeout time.Duration
	for _, m := range r.listMembers() {
		maxTimeout = max(maxTimeout, m.rebalanceTimeout)
	}
	return maxTimeout
}
