package member

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/strategies"
)

// describeChanges fills in the fields of summary that compare the plan with the previous generation.
func (r Result) describeChanges(summary *strategies.Summary) {
	previous := r.findPrecedingPlan(summary.Generation)
	summary.Cause = r.inferCause(previous, summary.Generation)
	group := r.Group()
	if r.round.claims == nil {
		// The protocol reports no owners, so they come from the previous plan.
		group = group.ApplyAssignment(model.NewUnassignedOwners(group.PartitionCount()))
		if summary.MovesUnknown = previous == nil && summary.Generation != 1; previous != nil {
			members := make([]int, len(group.Members()))
			for m := range members {
				members[m] = m
			}
			previous.restorePreviousOwners(group, members)
		}
		summary.Moves = model.CountMoves(group.PreviousOwners(), r.TargetAssignment())
	}
	if r.member.Options.ListMoves && !summary.MovesUnknown && (summary.Generation != 1 || group.HasClaims()) {
		summary.Moved, summary.OwnerChanges = listMoves(group, r.TargetAssignment(), previous)
	}
}

// findPrecedingPlan returns the plan of the generation before, if this member made it. If the
// client hides generations, that is taken to be the plan before the member's latest join.
func (r Result) findPrecedingPlan(generation int32) *cachedPlan {
	if r.cached == nil {
		return nil
	}
	r.cached.generation.Store(generation)
	switch {
	case r.replaced == nil:
	case generation > 1 && r.replaced.generation.Load() == generation-1,
		generation == strategies.UnknownGeneration && r.replaced.joinCount == r.cached.joinCount-1:
		return r.replaced
	}
	return nil
}

func (r Result) inferCause(previous *cachedPlan, generation int32) strategies.Cause {
	group := r.Group()
	hasMemberNotIn := func(group, other *model.Group) bool {
		return slices.ContainsFunc(group.Members(), func(m model.Member) bool { return FindMemberByID(other, m.ID) < 0 })
	}
	switch state := r.member.loadState(); {
	case state.rebalanceRequested:
		return state.requestedCause
	case generation == 1:
		return strategies.CauseNewGroup
	case previous == nil:
		return strategies.CauseNewLeader
	case hasMemberNotIn(previous.group, group):
		return strategies.CauseMemberLeft
	case hasMemberNotIn(group, previous.group):
		return strategies.CauseMemberJoined
	case !previous.hasSameTopology(group):
		return strategies.CauseTopics
	case previous.plan.WithheldCount() > 0:
		return strategies.CauseSecondRound
	}
	return strategies.CauseRejoin
}

// listMoves returns Summary.Moved and Summary.OwnerChanges. previous may be nil.
func listMoves(group *model.Group, target []model.MemberIndex, previous *cachedPlan) (moved, ownerChanges []strategies.Move) {
	describeMember := func(group *model.Group, m model.MemberIndex) (id, host string) {
		return group.Members()[m].ID, group.MemberDetails(int(m)).Host
	}
	for _, topic := range group.Topics() {
		plannedOwners := previous.findTopicTarget(topic.Name)
		for p := topic.Start; p < topic.End; p++ {
			owner := group.PreviousOwners()[p]
			if owner == target[p] {
				continue
			}
			move := strategies.Move{Topic: topic.Name, Partition: p - topic.Start}
			if move.To, move.ToHost = describeMember(group, target[p]); group.Weights() != nil {
				move.Weight = group.Weights()[p]
			}
			// Without a previous plan, a partition that nobody claims is taken to be a leaver's.
			isChange := previous == nil
			if int(move.Partition) < len(plannedOwners) {
				move.From, move.FromHost = describeMember(previous.group, plannedOwners[move.Partition])
				isChange = move.From != move.To
			}
			if owner != model.NoOwner {
				move.From, move.FromHost = describeMember(group, owner)
				moved = append(moved, move)
			}
			if isChange {
				ownerChanges = append(ownerChanges, move)
			}
		}
	}
	return moved, ownerChanges
}

// findTopicTarget returns nil if c is nil or lacks the topic.
func (c *cachedPlan) findTopicTarget(name string) []model.MemberIndex {
	if c == nil {
		return nil
	}
	t, exists := c.group.FindTopicByName(name)
	if !exists {
		return nil
	}
	return c.plan.TargetAssignment()[c.group.Topics()[t].Start:c.group.Topics()[t].End]
}
