package member

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// cachedPlan is the last plan that a member made as leader.
type cachedPlan struct {
	group *model.Group // the input, with weights before topic costs
	plan  *model.Plan
	// newestGeneration is the highest that a member reported in the plan's round.
	newestGeneration int32
	joinCount        int64
	statuses         []wire.ConfigFingerprint // by member; nil if the plan has none
	// generation is the plan's own, or 0 until an OnPlan summary has it.
	generation atomic.Int32
}

func (m *member) swapPlan(plan *cachedPlan) (replaced *cachedPlan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	replaced, m.state.cachedPlan = m.state.cachedPlan, plan
	return replaced
}

func (m *member) loadPlan() *cachedPlan {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.cachedPlan
}

// findCurrentPlan returns the plan made since the latest join, or nil on a follower.
func (m *member) findCurrentPlan() *cachedPlan {
	if cached := m.loadPlan(); cached != nil && cached.joinCount == m.joinCount.Load() {
		return cached
	}
	return nil
}

// findPreviousPlan returns the cached plan if it is for an earlier round of the same group.
// A round that is planned twice therefore gets the same plan.
func (m *member) findPreviousPlan(group *model.Group, newestGeneration int32) *cachedPlan {
	cached := m.loadPlan()
	if cached == nil {
		return nil
	}
	isEarlier := cached.newestGeneration < newestGeneration || newestGeneration == wire.NoGeneration && cached.joinCount != m.joinCount.Load()
	if !isEarlier || !slices.ContainsFunc(cached.group.Members(), func(member model.Member) bool { return FindMemberByID(group, member.ID) >= 0 }) {
		return nil
	}
	return cached
}

// FindMemberByID returns a member's index, or -1.
func FindMemberByID(group *model.Group, id string) int {
	if index, found := slices.BinarySearchFunc(group.Members(), id, func(m model.Member, id string) int { return strings.Compare(m.ID, id) }); found {
		return index
	}
	return -1
}

// hasPendingTransfers reports whether the plan withheld partitions, and group is unchanged.
func (c *cachedPlan) hasPendingTransfers(group *model.Group) bool {
	return c.plan.WithheldCount() > 0 && c.hasSameTopology(group)
}

// hasSameTopology compares members, subscriptions and partitions.
func (c *cachedPlan) hasSameTopology(group *model.Group) bool {
	before, after := c.group.Subscriptions(), group.Subscriptions()
	isSame := before.Len() == after.Len() && slices.Equal(c.group.Topics(), group.Topics()) &&
		slices.EqualFunc(c.group.Members(), group.Members(), func(a, b model.Member) bool {
			return a.ID == b.ID && a.Subscription == b.Subscription && a.Capacity == b.Capacity
		})
	for i := int32(0); isSame && int(i) < before.Len(); i++ {
		isSame = slices.Equal(before.At(i), after.At(i))
	}
	return isSame
}

// replayStrategy repeats the first round's target in the second round. The strategy itself
// could move more partitions, because the weights changed or it is not idempotent.
type replayStrategy struct {
	strategies.Strategy
	firstRound *model.Plan
}

func (s replayStrategy) Unwrap() strategies.Strategy { return s.Strategy }

func (s replayStrategy) Assign(_ *strategies.Group, plan *strategies.Plan) error {
	(*model.Plan)(plan).CopyFrom(s.firstRound)
	return nil
}

// restorePreviousOwners makes each listed member the previous owner of the unclaimed
// partitions that the plan gave it, matching by member ID or else by instance ID.
func (c *cachedPlan) restorePreviousOwners(group *model.Group, membersWithoutHistory []int) {
	var newIndexes []model.MemberIndex // by index in the cached group
	var indexByInstanceID map[string]int
	for _, m := range membersWithoutHistory {
		oldIndex := FindMemberByID(c.group, group.Members()[m].ID)
		if instanceID := group.InstanceID(int32(m)); oldIndex < 0 && instanceID != "" {
			if indexByInstanceID == nil {
				indexByInstanceID = map[string]int{}
				for i := range c.group.Members() {
					indexByInstanceID[c.group.InstanceID(int32(i))] = i + 1
				}
			}
			oldIndex = indexByInstanceID[instanceID] - 1
		}
		if oldIndex >= 0 {
			if newIndexes == nil {
				newIndexes = model.NewUnassignedOwners(int32(len(c.group.Members())))
			}
			newIndexes[oldIndex] = model.MemberIndex(m)
		}
	}
	if newIndexes == nil {
		return
	}
	for _, topic := range c.group.Topics() {
		t, exists := group.FindTopicByName(topic.Name)
		for partition, owner := range c.plan.RoundAssignment()[topic.Start:topic.End] {
			if exists && owner != model.NoOwner && newIndexes[owner] != model.NoOwner {
				group.SetPreviousOwnerIfUnclaimed(t, int32(partition), newIndexes[owner])
			}
		}
	}
}
