package model

import "strings"

// Member is one consumer.
type Member struct {
	ID       string
	Capacity int32
	// Generation ranks the member's claims against those of other members.
	Generation int32
	// Subscription indexes [Group.Subscriptions].
	Subscription int32
}

// MemberDetails are a member's optional fields.
type MemberDetails struct{ InstanceID, Host, Rack, UserData string }

// memberTable stores each optional field in a column that is nil until it has a value.
type memberTable struct {
	members                             []Member
	instanceIDs, hosts, racks, userData []string
}

func getDetail(column []string, member int) string {
	if column == nil {
		return ""
	}
	return column[member]
}

// setDetail sets a field of the last member.
func (t *memberTable) setDetail(column *[]string, value string) {
	if value == "" {
		return
	}
	if *column == nil {
		*column = make([]string, cap(t.members))
	}
	(*column)[len(t.members)-1] = value
}

// cloneDetails copies the optional fields, which may alias the join response, into
// one allocation.
func (t *memberTable) cloneDetails() {
	columns, size := [...][]string{t.instanceIDs, t.hosts, t.racks, t.userData}, 0
	for _, column := range columns {
		for _, value := range column {
			size += len(value)
		}
	}
	var buffer strings.Builder
	buffer.Grow(size)
	for _, column := range columns {
		for m, value := range column {
			buffer.WriteString(value)
			column[m] = buffer.String()[buffer.Len()-len(value):]
		}
	}
}

// AddMember adds the next member in order of ID, and returns it so that the caller can
// set its Generation. subscription is an index from AddSubscription.
func (b *Builder) AddMember(id string, subscription int32) (m *Member, err error) {
	b.members = b.members[:len(b.members)+1]
	m = &b.members[len(b.members)-1]
	m.ID, m.Capacity, m.Subscription = id, 1, subscription
	if b.subscribedPairCount += len(b.subscriptions.At(subscription)); b.subscribedPairCount > MaxSubscribedPairs {
		err = errTooManyPairs
	}
	return m, err
}

// MemberCount returns the number of members added so far.
func (b *Builder) MemberCount() int { return len(b.members) }

// SetHost sets the last member's host and capacity, which is clamped to [1, MaxCapacity].
func (b *Builder) SetHost(host string, capacity int32) {
	b.setDetail(&b.hosts, host)
	b.members[len(b.members)-1].Capacity = min(max(capacity, 1), MaxCapacity)
}

// SetInstanceIDAndRack sets the last member's instance ID and rack.
func (b *Builder) SetInstanceIDAndRack(instanceID, rack string) {
	b.setDetail(&b.instanceIDs, instanceID)
	b.setDetail(&b.racks, rack)
}

// SetUserData sets the last member's custom user data.
func (b *Builder) SetUserData(data string) { b.setDetail(&b.userData, data) }

// Members returns the members in order of ID.
func (g *Group) Members() []Member { return g.members }

// MemberDetails returns the optional fields of member m.
func (g *Group) MemberDetails(m int) MemberDetails {
	_ = g.members[m] // a nil column has no bounds check
	return MemberDetails{getDetail(g.instanceIDs, m), getDetail(g.hosts, m), getDetail(g.racks, m), getDetail(g.userData, m)}
}

// InstanceID returns a static member's instance ID, or "".
func (g *Group) InstanceID(member int32) string { return getDetail(g.instanceIDs, int(member)) }

// HasMemberRacks reports whether some member has a rack.
func (g *Group) HasMemberRacks() bool { return g.racks != nil }

// IndexHosts indexes the hosts in order of their first member. A member without a
// host name is a host by itself.
func (g *Group) IndexHosts() (hostByMember []int32, hostCount int) {
	if g.hosts == nil {
		return getSharedIndexRange(len(g.members)), len(g.members)
	}
	hostByMember = make([]int32, len(g.members))
	firstMembers := newStringIndex(len(g.members))
	for m, name := range g.hosts[:len(g.members)] {
		if name != "" {
			first := firstMembers.findSlot(g.hosts, name)
			if *first != 0 {
				hostByMember[m] = hostByMember[*first-1]
				continue
			}
			*first = int32(m + 1)
		}
		hostByMember[m] = int32(hostCount)
		hostCount++
	}
	return hostByMember, hostCount
}
