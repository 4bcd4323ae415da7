package offline

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/kassign/kassign/strategies"
)

// RunUntilStable calls runRound until it needs no further round, and returns the number of
// calls. It fails if runRound does, or if maxRounds calls are not enough.
func RunUntilStable(maxRounds int, runRound func() (needsRejoin bool, err error)) (roundCount int, err error) {
	for round := range maxRounds {
		if needsRejoin, err := runRound(); err != nil || !needsRejoin {
			return round + 1, err
		}
	}
	return maxRounds, fmt.Errorf("the group is not stable after %d rounds", maxRounds)
}

// Member is a consumer that takes part in every round of its Group.
type Member struct {
	strategies.Member
	Assignor Assignor
}

// NewMember returns a member whose assignor has already received m.Owned.
func NewMember(m strategies.Member, assignor Assignor) (*Member, error) {
	if m.Owned == nil {
		m.Generation = -1
		return &Member{m, assignor}, nil
	}
	_, err := assignor.Receive(encodeAssignment(0, m.Owned, nil), m.Generation)
	return &Member{m, assignor}, err
}

// Join returns the member's entry in the leader's JoinGroup response.
func (m *Member) Join() (entry JoinMember, err error) {
	owned := m.Owned
	if !m.Assignor.Cooperative() {
		owned = nil
	}
	if entry.MemberID = m.ID; m.InstanceID != "" {
		entry.InstanceID = &m.InstanceID
	}
	entry.ProtocolMetadata, err = m.Assignor.Subscribe(m.Topics, owned, m.Generation)
	return entry, err
}

// Group is a consumer group whose members join and sync in lockstep.
type Group struct {
	Members []*Member
	// Leader plans each round. If nil, the assignor of Members[0] does.
	Leader  Assignor
	Cluster *Cluster
	// Generation is that of the last completed round.
	Generation int32
}

// PrepareRound joins all members, and returns the next round with its JoinGroup response.
func (g *Group) PrepareRound() (round Round, response []JoinMember, err error) {
	response = make([]JoinMember, len(g.Members))
	for i, m := range g.Members {
		if response[i], err = m.Join(); err != nil {
			return nil, nil, fmt.Errorf("member %q: %w", m.ID, err)
		}
	}
	leader := g.Leader
	if leader == nil {
		leader = g.Members[0].Assignor
	}
	round, err = leader.Prepare(response, g.Cluster, g.Generation+1)
	return round, response, err
}

// RunRound is PrepareRound, Plan and SyncRound. It fails if Plan modifies a subscription.
func (g *Group) RunRound() (needsRejoin bool, err error) {
	round, response, err := g.PrepareRound()
	if err != nil {
		return false, err
	}
	var subscriptions [][]byte
	for _, entry := range response {
		subscriptions = append(subscriptions, bytes.Clone(entry.ProtocolMetadata))
	}
	if err := round.Plan(); err != nil {
		return false, err
	}
	for i, entry := range response {
		if !bytes.Equal(subscriptions[i], entry.ProtocolMetadata) {
			return false, fmt.Errorf("planning modified the subscription of member %q", entry.MemberID)
		}
	}
	return g.SyncRound(round)
}

// SyncRound delivers the round's assignments, and reports whether a cooperative member revoked
// a partition.
func (g *Group) SyncRound(round Round) (needsRejoin bool, err error) {
	g.Generation++
	assignments := map[string][]byte{}
	for _, entry := range round.Assignments() {
		assignments[entry.MemberID] = entry.MemberAssignment
	}
	for _, m := range g.Members {
		if len(assignments[m.ID]) == 0 {
			return false, fmt.Errorf("member %q has no assignment", m.ID)
		}
		owned, err := m.Assignor.Receive(assignments[m.ID], g.Generation)
		if err != nil {
			return false, fmt.Errorf("member %q: %w", m.ID, err)
		}
		needsRejoin = needsRejoin || m.Assignor.Cooperative() && CountRevokedPartitions(m.Owned, owned) > 0
		m.Owned, m.Generation = owned, g.Generation
	}
	return needsRejoin, nil
}

// Rebalance runs at most maxRounds rounds, until the group is stable. moveCount is the number
// of partitions that a member owned before and does not own afterwards.
func (g *Group) Rebalance(maxRounds int) (roundCount, moveCount int, err error) {
	before := g.SnapshotMembers()
	roundCount, err = RunUntilStable(maxRounds, g.RunRound)
	for i, m := range g.Members {
		moveCount += CountRevokedPartitions(before[i].Owned, m.Owned)
	}
	return roundCount, moveCount, err
}

// SnapshotMembers returns the current state of each member.
func (g *Group) SnapshotMembers() (members []strategies.Member) {
	for _, m := range g.Members {
		members = append(members, m.Member)
	}
	return members
}

// CountRevokedPartitions counts the partitions of before that are not in after, whose lists
// must be sorted.
func CountRevokedPartitions(before, after map[string][]int32) (count int) {
	for topic, partitions := range before {
		for _, partition := range partitions {
			if _, found := slices.BinarySearch(after[topic], partition); !found {
				count++
			}
		}
	}
	return count
}
