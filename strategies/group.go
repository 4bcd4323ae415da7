package strategies

import "github.com/kassign/kassign/internal/assign/model"

// Group is a consumer group as a strategy sees it. It never changes.
//
// Members are numbered from zero in order of ID, and topics in order of name.
// Only topics with partitions and subscribers are present. Methods panic on a
// number that is out of range.
type Group model.Group

func (g *Group) toModel() *model.Group { return (*model.Group)(g) }

// Members returns the number of members.
func (g *Group) Members() int { return len(g.toModel().Members()) }

// Topics returns the number of topics.
func (g *Group) Topics() int { return len(g.toModel().Topics()) }

// MemberID returns the ID that the broker gave a member.
func (g *Group) MemberID(member int) string { return g.toModel().Members()[member].ID }

// InstanceID returns a static member's instance ID, or "".
func (g *Group) InstanceID(member int) string { return g.toModel().MemberDetails(member).InstanceID }

// Host returns the machine that a member runs on, or "" if it sent none.
func (g *Group) Host(member int) string { return g.toModel().MemberDetails(member).Host }

// Rack returns a member's rack, or "".
func (g *Group) Rack(member int) string { return g.toModel().MemberDetails(member).Rack }

// Capacity returns a member's capacity, from 1 to [MaxCapacity].
func (g *Group) Capacity(member int) int { return int(g.toModel().Members()[member].Capacity) }

// UserData returns a copy of what a member's [UserDataStrategy] sent. It comes
// from another process, so it may be missing or malformed.
func (g *Group) UserData(member int) []byte {
	return []byte(g.toModel().MemberDetails(member).UserData)
}

// TopicName returns a topic's name.
func (g *Group) TopicName(topic int) string { return g.toModel().Topics()[topic].Name }

// Partitions returns a topic's number of partitions, which is at least one.
func (g *Group) Partitions(topic int) int { return int(g.toModel().Topics()[topic].Len()) }

// Subscribes reports whether a member subscribes to a topic.
func (g *Group) Subscribes(member, topic int) bool {
	_, _ = g.toModel().Members()[member], g.toModel().Topics()[topic] // bounds checks before the conversions
	return g.toModel().IsSubscribed(model.MemberIndex(member), int32(topic))
}

// Subscribers returns a new, ascending list of the members that subscribe to a topic.
// There is at least one.
func (g *Group) Subscribers(topic int) []int {
	subscribers := g.toModel().Subscribers(nil).At(g.toModel().Topics()[topic].SubscriberSet)
	members := make([]int, len(subscribers))
	for i, m := range subscribers {
		members[i] = int(m)
	}
	return members
}

// Previous returns the member that last owned a partition, if exactly one has
// the newest claim to it and still subscribes to the topic.
func (g *Group) Previous(topic, partition int) (member int, ok bool) {
	return convertOwner(g.toModel().PreviousOwners()[g.getPartitionIndex(topic, partition)])
}

// getPartitionIndex panics if topic or partition is out of range.
func (g *Group) getPartitionIndex(topic, partition int) int32 {
	t := &g.toModel().Topics()[topic]
	_ = g.toModel().PreviousOwners()[t.Start:t.End][partition]
	return t.Start + int32(partition)
}

func convertOwner(m model.MemberIndex) (member int, ok bool) {
	if m == model.NoOwner {
		return -1, false
	}
	return int(m), true
}

// ReplicaRacks returns the racks of a partition's replicas, preferred leader
// first, with "" for a broker without one. It is empty if they are unknown; the
// adapters look them up only when some member has a rack, and [Needs.Racks] is
// not [IgnoreRacks].
func (g *Group) ReplicaRacks(topic, partition int) []string {
	p, racks := g.getPartitionIndex(topic, partition), g.toModel().ReplicaRacks()
	if racks == nil {
		return nil
	}
	var names []string
	for _, rack := range racks.Replicas(p) {
		names = append(names, racks.Names()[rack])
	}
	return names
}

// Weight returns a partition's traffic, in units that are the same for the whole
// group. The adapters measure it for a strategy whose [Needs.Traffic] is set.
//
// It reports false if there are no weights, if the measurement failed, or if it
// counted too few records to move partitions for. The weight is then the best one
// known, or zero.
func (g *Group) Weight(topic, partition int) (weight float64, measured bool) {
	p, weights := g.getPartitionIndex(topic, partition), g.toModel().Weights()
	if weights == nil {
		return 0, false
	}
	return weights[p], !g.toModel().IsUnmeasured()
}
