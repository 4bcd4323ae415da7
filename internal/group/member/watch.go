package member

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// startChecks starts the background checks that run from an assignment to the next join.
func (m *member) startChecks() {
	client := &m.Options.Client
	if m.isStandalone() || client.ManualChecks {
		return
	}
	isLeader := m.findCurrentPlan() != nil
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state.stopChecks(); !m.state.runsChecks {
		return
	}
	var ctx context.Context
	ctx, m.state.cancelChecks = context.WithCancel(context.Background())
	if isLeader && m.monitor != nil {
		go runPeriodically(ctx, m.needs.Traffic.Interval, m.CheckTraffic)
	}
	if counts := m.state.fleetPartitionCounts; isLeader && counts != nil {
		go m.watchPartitionCounts(ctx, counts)
	}
	if !m.state.rollout.deadline.IsZero() {
		go m.watchRollout(ctx)
	}
	if m.state.isInherited && client.InstanceID != "" {
		go m.checkUnassignedPartitions(ctx)
	}
}

func (s *memberState) stopChecks() {
	if s.cancelChecks != nil {
		s.cancelChecks()
		s.cancelChecks = nil
	}
}

// runPeriodically calls check once per period until ctx ends.
func runPeriodically(ctx context.Context, period time.Duration, check func(context.Context)) {
	for period > 0 && (broker.WallClock{}).Sleep(ctx, period) == nil {
		runWithTimeout(ctx, period, check)
	}
}

func runWithTimeout(ctx context.Context, timeout time.Duration, check func(context.Context)) {
	const minTimeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, max(timeout, minTimeout))
	defer cancel()
	check(ctx)
}

// isCanceled distinguishes a check that a join stopped from one that timed out.
func isCanceled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// CheckTraffic takes one traffic sample if the member leads, and starts a rebalance if
// the samples justify one.
func (a *Assignor) CheckTraffic(ctx context.Context) {
	m := &a.primary
	current := m.findCurrentPlan()
	if m.monitor == nil || current == nil || current.plan.WithheldCount() > 0 || current.group.PartitionCount() == 0 {
		return
	}
	reason := m.filterTrafficReason(m.monitor.Check(ctx, current.group, current.plan.TargetAssignment()))
	if hook := a.Options.OnCheck; hook != nil && !isCanceled(ctx) {
		a.callHookWithRecover("OnCheck", hook, m.monitor.DescribeLastCheck())
	}
	if reason != "" && !isCanceled(ctx) && !a.isStandalone() {
		cause := strategies.CauseTraffic
		if m.monitor.LagFindings().NeedsRelief {
			cause = strategies.CauseLag
		}
		m.requestRebalance(cause, reason)
	}
}

// logCheckResult reports whether the response of a check is usable.
func (a *Assignor) logCheckResult(ctx context.Context, err error) bool {
	switch {
	case isCanceled(ctx):
		return false
	case err != nil:
		a.Log.Warn(conditionChecks, "check for unassigned partitions failed", slog.Any("error", err))
		return false
	}
	a.Log.Resolve(conditionChecks)
	return true
}

// checkUnassignedPartitions runs on a static member that may have replaced another process
// without a rebalance. That process may have stopped between the two rounds of a transfer,
// subscribed to other topics, or been the leader that watched the partition counts.
func (m *member) checkUnassignedPartitions(ctx context.Context) {
	// A transfer in progress starts its second round within a heartbeat, which cancels ctx.
	const heartbeatCount, minDelay = 3, time.Second
	client := &m.Options.Client
	retryCtx, stopRetries := context.WithCancel(ctx)
	defer stopRetries()
	counts := map[string]int32{}
	runPeriodically(retryCtx, max(heartbeatCount*client.HeartbeatInterval, minDelay), func(ctx context.Context) {
		members, err := client.Admin.DescribeGroup(ctx, client.GroupID)
		if !m.logCheckResult(ctx, err) || len(members) == 0 {
			return
		}
		assigned := collectAssignedPartitions(members)
		topics := model.NewSortedSet(slices.Collect(maps.Keys(assigned)), m.needs.OtherTopics)
		metadata, err := client.Admin.FetchMetadata(ctx, topics)
		if !m.logCheckResult(ctx, err) {
			return
		}
		for _, topic := range topics {
			if counts[topic] = metadata.PartitionCount(topic); assigned[topic] != nil && int(counts[topic]) > len(assigned[topic]) {
				m.requestRebalance(strategies.CauseStaticRestart, "some partitions have no owner", slog.String("topic", topic))
				return
			}
		}
		stopRetries()
	})
	m.watchPartitionCounts(ctx, counts)
}

// collectAssignedPartitions returns, for each subscribed topic, the partitions assigned to
// a subscriber. Undecodable bytes count as empty.
func collectAssignedPartitions(members []broker.GroupMember) map[string]map[int32]bool {
	assigned := map[string]map[int32]bool{}
	for _, member := range members {
		var subscription wire.Subscription
		if _, err := subscription.Decode(member.Subscription, nil); err != nil {
			continue
		}
		assignment, _ := wire.DecodeAssignment(member.Assignment)
		owned := assignment.Partitions.ToMap()
		for _, topic := range subscription.Topics.AppendNames(nil) {
			if assigned[topic] == nil {
				assigned[topic] = map[int32]bool{}
			}
			for _, partition := range owned[topic] {
				assigned[topic][partition] = true
			}
		}
	}
	return assigned
}
