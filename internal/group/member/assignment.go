package member

import (
	"log/slog"
	"slices"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// HandleAssignment processes an assignment made under the assignor's own protocol, and
// copies what it keeps. generation is wire.NoGeneration if the client does not pass it.
func (a *Assignor) HandleAssignment(assignment wire.Assignment, generation int32) {
	// franz-go and sarama write version 0, and kafka-go version 1. Java writes 1 up to release
	// 3.3, but leads only under a standard name. A KIP-848 broker writes later versions.
	client := &a.Options.Client
	isActive := assignment.Version == 0 || assignment.Version == 1 && (client.IsKafkaGo || client.EagerOnly && !a.Protocol.Standard)
	switch {
	case isActive:
		a.Log.Resolve(conditionActive)
	case a.Protocol.Standard:
		a.Log.Warn(conditionActive, "strategy is not active: the leader is a Java or kafka-go member, or "+convertedToKIP848)
	default:
		a.Log.Warn(conditionActive, "strategy is not active: "+convertedToKIP848)
	}
	m, isFirst := a.recordAssignment(assignment.Partitions, generation)
	a.reportAssignment(a.Protocol.Name, isActive, a.handleRolloutStatus(assignment), assignment.Partitions, generation)
	if m == nil || isFirst && m.findCurrentPlan() == nil && m.checkFingerprint(wire.DecodeFingerprint(assignment.UserData)) {
		return
	}
	if isActive {
		m.mu.Lock()
		// sarama rejoins without a rebalance whenever the application ends a session.
		m.state.runsChecks, m.state.isInherited = true, generation == m.state.firstGeneration
		m.mu.Unlock()
		m.startChecks()
	}
}

const convertedToKIP848 = "a member with group.protocol=consumer converted the group to KIP-848, under which the broker assigns"

// recordAssignment returns the assignee, if it can be identified, and whether this is
// its first assignment.
func (a *Assignor) recordAssignment(partitions wire.PartitionList, generation int32) (m *member, isFirst bool) {
	a.checkCoPartitioning(partitions)
	if m = a.findAssignee(partitions); m == nil {
		return nil, false
	}
	m.mu.Lock()
	s := &m.state
	// Two assignments with no join between them belong to two consumers.
	isShared := s.hasAssignment && !s.isJoining && a.isStandalone() && a.storesLastAssignment()
	if isFirst = !s.hasAssignment; isFirst {
		s.firstGeneration = generation
	}
	if s.assignmentTimer != nil {
		s.assignmentTimer.Stop()
	}
	s.hasAssignment, s.isJoining, s.rebalanceRequested, s.assignmentTimer = true, false, false, nil
	if a.storesLastAssignment() {
		s.lastAssignment = wire.LastAssignment{Partitions: slices.Clone(partitions), Generation: generation}
		s.isGenerationPending = generation == wire.NoGeneration
	}
	m.mu.Unlock()
	if isShared {
		a.Log.Warn("shared assignor", "several consumers of the same topics share one adapter value, so their last assignments "+
			"overwrite each other and partitions move needlessly; create one per consumer, or "+a.Options.Client.RemediationHint)
	}
	return m, isFirst
}

func (a *Assignor) reportAssignment(protocol string, isActive, isWaiting bool, partitions wire.PartitionList, generation int32) {
	if a.Log.IsEnabled(slog.LevelDebug) {
		a.Log.Log(slog.LevelDebug, "assigned", slog.String("protocol", protocol), slog.Bool("in_force", isActive), slog.Int("generation", int(generation)))
	}
	if hook := a.Options.OnAssignment; hook != nil {
		a.callHookWithRecover("OnAssignment", hook, strategies.Assignment{
			Group: a.Options.Client.GroupID, Generation: generation, Protocol: protocol, InForce: isActive, Waiting: isWaiting, Partitions: partitions.ToMap(),
		})
	}
}

// checkFingerprint reports whether the assignment of a restarted static member is
// outdated, and then requests the rebalance that the broker does not start.
func (m *member) checkFingerprint(fingerprint wire.ConfigFingerprint) (isOutdated bool) {
	if fingerprint == wire.NoFingerprint {
		return false
	}
	switch expected := wire.ComputeFingerprint(m.loadState().topicsHash, &m.metadata); {
	case fingerprint == expected || fingerprint == expected.MarkLeader() && m.isStandalone():
		return false
	case m.isStandalone():
		m.Log.Warn("restart", "static member restarted with other topics or options, which take effect at the next rebalance; "+
			"to start one automatically, "+m.Options.Client.RemediationHint)
	case fingerprint == expected.MarkLeader():
		m.requestRebalance(strategies.CauseStaticRestart, "the leader restarted, and needs a plan to resume traffic checks")
	default:
		m.requestRebalance(strategies.CauseStaticRestart, "static member restarted with other topics or options")
	}
	return true
}

func (m *member) requestRebalance(cause strategies.Cause, reason string, attrs ...slog.Attr) {
	m.Log.Log(slog.LevelInfo, "starting a rebalance: "+reason, attrs...)
	m.mu.Lock()
	m.state.rebalanceRequested, m.state.requestedCause = true, cause
	m.mu.Unlock()
	m.Options.Client.Consumer.RequestRebalance()
}
