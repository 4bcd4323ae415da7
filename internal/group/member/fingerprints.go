package member

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/wire"
)

// fingerprintTable holds the wire.ConfigFingerprint of each member of a round.
type fingerprintTable struct {
	byMember     []wire.ConfigFingerprint // nil if no member is static
	topicsHashes map[int32]uint32         // by subscription
	hasStatuses  bool
}

// addStaticMember takes the member's topics either encoded or decoded.
func (t *fingerprintTable) addStaticMember(member, memberCount int, subscription int32, encoded wire.TopicList, decoded []string, metadata *wire.MemberMetadata) {
	if t.byMember == nil {
		t.byMember, t.topicsHashes = slices.Repeat([]wire.ConfigFingerprint{wire.NoFingerprint}, memberCount), map[int32]uint32{}
	}
	hash, found := t.topicsHashes[subscription]
	if !found {
		hash = wire.HashTopics(encoded.AppendNames(slices.Clip(decoded)))
		t.topicsHashes[subscription] = hash
	}
	t.byMember[member] = wire.ComputeFingerprint(hash, metadata)
}

// prepareStatuses returns byMember, for statuses to be written to it.
func (t *fingerprintTable) prepareStatuses(memberCount int) []wire.ConfigFingerprint {
	if t.hasStatuses = true; t.byMember == nil {
		t.byMember = slices.Repeat([]wire.ConfigFingerprint{wire.NoFingerprint}, memberCount)
	}
	return t.byMember
}

// addLagStatuses gives wire.LagStatus to each member that has no other user data.
func (t *fingerprintTable) addLagStatuses(memberCount int) {
	for m, fingerprint := range t.prepareStatuses(memberCount) {
		if fingerprint == wire.NoFingerprint {
			t.byMember[m] = wire.LagStatus
		}
	}
}

// FindStatuses is for a client whose assignor cannot set assignment user data. Between a plan
// with statuses and the leader's own assignment it returns them by member ID, and otherwise nil.
func (a *Assignor) FindStatuses() map[string]wire.ConfigFingerprint {
	current := a.primary.findCurrentPlan()
	if current == nil || current.statuses == nil || !a.primary.loadState().isJoining {
		return nil
	}
	statuses := make(map[string]wire.ConfigFingerprint, len(current.statuses))
	for m, member := range current.group.Members() {
		statuses[member.ID] = current.statuses[m]
	}
	return statuses
}

// Fingerprints returns each member's fingerprint or status, or nil if all have wire.NoFingerprint.
func (r *Round) Fingerprints() []wire.ConfigFingerprint { return r.fingerprints.byMember }

// markLeaderFingerprint makes a static leader that monitors traffic or a rollout request a
// rebalance after a restart. The broker would otherwise keep it as leader without a plan to check.
func (r *Round) markLeaderFingerprint(group *model.Group) {
	instanceID := r.assignor.instanceID()
	if instanceID == "" || r.assignor.needs.Traffic == nil && !r.rollout.state.IsActive {
		return
	}
	for m, fingerprint := range r.fingerprints.byMember {
		if group.InstanceID(int32(m)) == instanceID {
			r.fingerprints.byMember[m] = fingerprint.MarkLeader()
		}
	}
}
