package member

import (
	"log/slog"
	"time"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// assignmentTimeout is how long a standalone assignor waits for an assignment before it
// concludes that the group selected another protocol. It is twice the Go clients'
// default rebalance timeout.
const assignmentTimeout = 2 * time.Minute

// maxRedundantAssignmentSize bounds, in bytes, a last assignment that is sent although the
// subscription may list the same partitions. The broker limits the size of a group's record.
const maxRedundantAssignmentSize = 128

// Join returns the user data and the generation field of a subscription. generation is
// that of the last join, or wire.NoGeneration if the client does not pass it.
func (a *Assignor) Join(topics []string, generation int32) ([]byte, int32) {
	a.joinCount.Add(1)
	metadata, join := a.metadata, a.findMember(topics, forJoin).recordJoin(topics, generation)
	metadata.LastAssignment, generation = join.lastAssignment, join.lastAssignment.Generation
	metadata.RefusesToWait = metadata.RefusesToWait || join.refusesToWait
	if a.isAssignmentRedundant(metadata.LastAssignment.Partitions) {
		metadata.LastAssignment.Partitions = nil
	}
	if a.Protocol.UserDataFormat == wire.FormatOpaque && !join.rebalanceRequested {
		// The broker rebalances for a follower only if its bytes change, so only a member
		// that requests a rebalance sends its generation.
		if metadata.LastAssignment.Generation = wire.NoGeneration; !a.SendsUserData() {
			return a.Options.Client.UserData, generation
		}
	}
	metadata.CustomData = a.fetchCustomData()
	return metadata.EncodeAs(a.Protocol.UserDataFormat), generation
}

// joinState is the part of the user data that changes between joins.
type joinState struct {
	lastAssignment     wire.LastAssignment
	rebalanceRequested bool
	refusesToWait      bool
}

func (m *member) recordJoin(topics []string, generation int32) joinState {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.state
	s.stopChecks()
	if !s.hasAssignment && !m.Protocol.Standard {
		s.topicsHash = wire.HashTopics(topics)
	}
	if m.isStandalone() && !m.Options.Client.HidesAssignment && s.assignmentTimer == nil && m.Log.IsEnabled(slog.LevelWarn) {
		s.assignmentTimer = time.AfterFunc(assignmentTimeout, func() {
			m.Log.Warn(conditionActive, "strategy is probably not active: no assignment within "+assignmentTimeout.String()+
				" of the join, so some member may not list it; to detect this and fall back safely, "+m.Options.Client.RemediationHint)
		})
	}
	// A stored assignment keeps its generation, or a failed sync would make it look newer.
	if s.isGenerationPending || !m.storesLastAssignment() {
		s.lastAssignment.Generation = generation
	}
	if !s.repeatsJoin || s.rebalanceRequested {
		s.lastJoin = joinState{s.lastAssignment, s.rebalanceRequested, s.rollout.refusesToWait}
	}
	s.isGenerationPending, s.isJoining, s.repeatsJoin, s.runsChecks = false, true, false, false
	return s.lastJoin
}

// storesLastAssignment reports whether the client can omit it from a join.
func (a *Assignor) storesLastAssignment() bool {
	format := a.Protocol.UserDataFormat
	return a.Options.Client.HidesJoinState || format == wire.FormatLastAssignment || format == wire.FormatMemberMetadata && !a.IsCooperative()
}

// isAssignmentRedundant reports whether the user data omits the last assignment. If the
// subscription omits it too, the leader restores it from its cached plan.
func (a *Assignor) isAssignmentRedundant(partitions wire.PartitionList) bool {
	if a.Protocol.UserDataFormat != wire.FormatMemberMetadata {
		return a.Protocol.UserDataFormat == wire.FormatOpaque
	}
	if listsOwned := a.Options.Client.ListsOwnedPartitions; listsOwned != nil {
		return listsOwned()
	}
	return a.IsCooperative() && len(partitions) > maxRedundantAssignmentSize
}

// SendsUserData reports whether the assignor replaces ClientConfig.UserData.
func (a *Assignor) SendsUserData() bool {
	if a.Protocol.UserDataFormat != wire.FormatOpaque {
		return true
	}
	_, hasCustomData := strategies.As[strategies.UserDataStrategy](a.Strategy)
	// An instance ID only affects member order, so the application's data takes precedence.
	return hasCustomData || (a.metadata.InstanceID != "" || a.metadata.Rack != "") && a.Options.Client.UserData == nil
}

// fetchCustomData returns nil if the strategy panics, since no client lets a join fail here.
func (a *Assignor) fetchCustomData() []byte {
	strategy, ok := strategies.As[strategies.UserDataStrategy](a.Strategy)
	if !ok {
		return a.Options.Client.UserData
	}
	defer func() {
		if cause := recover(); cause != nil {
			a.Log.Warn(conditionUserData, "UserData panicked; joining without it", slog.Any("panic", cause))
		}
	}()
	data := strategy.UserData()
	a.Log.Resolve(conditionUserData)
	return data
}
