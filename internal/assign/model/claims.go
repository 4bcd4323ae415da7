package model

import "github.com/kassign/kassign/internal/assign/bitset"

// ClaimResolver derives a group's previous owners from its members' claims. Add all
// claims on owned partitions before any from a last assignment, then call ResolveClaims.
type ClaimResolver struct {
	group *Group
	// invalidated has the partitions whose newest claim is tied, or comes from a member
	// that no longer subscribes to the topic. They have no previous owner.
	invalidated bitset.Set
	// nextTopic predicts a claim's topic from that of the claim before, which saves a hash
	// lookup, since adjacent members tend to own the same topics. lastTopic indexes it.
	nextTopic []int32
	lastTopic int32 // 1 + the topic of the member's last claim, or 0

	member                     MemberIndex
	isOwner, isSubscribedToAll bool
}

// NewClaimResolver returns a resolver that modifies g.
func (g *Group) NewClaimResolver() ClaimResolver { return ClaimResolver{group: g} }

// BeginMember selects the member whose claims follow. isOwner is true if it is still
// consuming the partitions, and false if they are only its last assignment.
func (c *ClaimResolver) BeginMember(member int, isOwner bool) {
	g := c.group
	c.member, c.isOwner, c.lastTopic = MemberIndex(member), isOwner, 0
	c.isSubscribedToAll = len(g.subscriptions.At(g.members[member].Subscription)) == len(g.topics)
}

// Add claims partitions of a topic. Those that do not exist are ignored.
func (c *ClaimResolver) Add(topicName string, partitions []int32) {
	g, topics := c.group, c.group.topics
	if len(partitions) == 0 || len(topics) == 0 {
		return
	}
	if c.nextTopic == nil {
		c.nextTopic = make([]int32, len(topics)+1)
	}
	t := c.nextTopic[c.lastTopic]
	if topics[t].Name != topicName {
		var found bool
		if t, found = g.FindTopicByName(topicName); !found {
			return
		}
		c.nextTopic[c.lastTopic] = t
	}
	if c.isOwner && g.owned == nil {
		g.owned = bitset.New(len(g.previousOwners))
	}
	g.hasClaims, c.lastTopic = true, t+1
	topic, isSubscribed := topics[t].PartitionRange, c.isSubscribedToAll || g.IsSubscribed(c.member, t)
	for _, partition := range partitions {
		if uint32(partition) >= uint32(topic.Len()) {
			continue
		}
		p := topic.Start + partition
		if g.previousOwners[p] == NoOwner && isSubscribed {
			g.previousOwners[p] = c.member
		} else {
			c.resolveConflict(p, isSubscribed)
		}
		if c.isOwner {
			g.owned.Add(p)
		}
	}
}

func (c *ClaimResolver) resolveConflict(p int32, isSubscribed bool) {
	g := c.group
	otherClaimant := g.previousOwners[p]
	if otherClaimant == c.member || !c.isOwner && g.IsOwned(p) {
		return
	}
	if c.invalidated == nil {
		c.invalidated = bitset.New(len(g.previousOwners))
	}
	switch generation := g.members[c.member].Generation; {
	case otherClaimant == NoOwner || generation > g.members[otherClaimant].Generation:
		g.previousOwners[p] = c.member
		if c.invalidated.Remove(p); !isSubscribed {
			c.invalidated.Add(p)
		}
	case generation == g.members[otherClaimant].Generation:
		c.invalidated.Add(p)
	}
}

// ResolveClaims finalizes the group's previous owners.
func (c *ClaimResolver) ResolveClaims() {
	for p := range c.invalidated.All() {
		c.group.previousOwners[p] = NoOwner
	}
}

// SetPreviousOwnerIfUnclaimed makes a subscriber the previous owner of a partition that
// has none and is not being consumed. Call it after ResolveClaims.
func (g *Group) SetPreviousOwnerIfUnclaimed(topic, partition int32, member MemberIndex) {
	p := g.topics[topic].Start + partition
	if p < g.topics[topic].End && g.previousOwners[p] == NoOwner && !g.IsOwned(p) && g.IsSubscribed(member, topic) {
		g.previousOwners[p], g.hasClaims = member, true
	}
}
