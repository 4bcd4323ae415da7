package member

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/rollout"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// rolloutState is a member's part in a rolling deploy.
type rolloutState struct {
	// group is from the member's last plan or, on a follower, from its last assignment.
	group rollout.State
	// waitStart is when the member began to wait, or zero. A new leader cannot know it.
	waitStart time.Time
	// wasWaiting is true if the last assignment told the member to wait.
	wasWaiting bool
	// deadline is when the member must start a rebalance, or zero.
	deadline time.Time
	// refusesToWait is sent in joins, from the end of the member's timeout until the rollout ends.
	refusesToWait bool
}

// declareRevision adds the constant rollout fields to a member's metadata.
func declareRevision(metadata *wire.MemberMetadata, needs *strategies.RolloutNeeds) {
	if needs != nil {
		metadata.Revision, metadata.RefusesToWait = rollout.HashRevision(cmp.Or(needs.Revision, rollout.DetectRevision())), needs.Timeout == 0
	}
}

// defersBalancing reports whether the assignor tracks rollouts, which needs a client that can start
// the closing rebalance.
func (a *Assignor) defersBalancing() bool {
	return a.needs.Rollout != nil && a.needs.Rollout.Timeout > 0 && !a.Protocol.Standard && !a.isStandalone()
}

func (a *Assignor) readClock() time.Time {
	return cmp.Or[broker.Clock](a.Options.Client.Clock, broker.WallClock{}).Now()
}

// rolloutRound is the rollout's part of a Round.
type rolloutRound struct {
	revisions     []rollout.Revision // by member; nil if all equal firstRevision
	firstRevision rollout.Revision
	// hasRefusal is true if a member refuses to wait.
	hasRefusal bool

	state     rollout.State
	planner   *rollout.Planner // nil unless the strategy plans an active rollout
	wasActive bool
	endReason string
	summary   strategies.RolloutSummary
}

// addMember takes members in order of index.
func (r *rolloutRound) addMember(index, memberCount int, revision rollout.Revision, refusesToWait bool) {
	if r.hasRefusal = r.hasRefusal || refusesToWait; index == 0 {
		r.firstRevision = revision
	} else if revision != r.firstRevision {
		if r.revisions == nil {
			r.revisions = slices.Repeat([]rollout.Revision{r.firstRevision}, memberCount)
		}
		r.revisions[index] = revision
	}
}

// advanceRollout returns the group that the strategy is to plan. isReplay is true in the second
// round of a transfer, which repeats the first round's plan.
func (r *Round) advanceRollout(m *member, group *model.Group, isReplay bool) *model.Group {
	if !m.defersBalancing() {
		return group
	}
	o := rollout.Observation{Group: group, Revisions: r.rollout.revisions, Now: m.readClock(), Timeout: m.needs.Rollout.Timeout}
	round, previous := &r.rollout, m.loadState().rollout.group
	round.state, round.planner, round.wasActive = previous, nil, previous.IsActive
	if isReplay {
		if round.hasRefusal {
			round.state.Deadline = o.Now
		}
		return group
	}
	switch round.state = previous.Advance(o); {
	case round.revisions == nil:
		if round.endReason = "all members have one revision"; round.state.IsClosing {
			return group.WithSolverWrapper(rollout.SolveClosing)
		}
	case !round.state.IsActive:
		round.endReason = "RolloutTimeout has passed"
	case m.hasSaturatedMember():
		round.state, round.endReason = round.state.End(), "a member is behind"
	case round.hasRefusal:
		round.state, round.endReason = round.state.End(), "a member's RolloutTimeout has passed or is 0"
	default:
		round.planner = rollout.NewPlanner(round.state, o)
		return group.WithSolverWrapper(round.planner.Solve)
	}
	return group
}

func (m *member) hasSaturatedMember() bool { return m.monitor != nil && m.monitor.HasSaturatedMember() }

// filterTrafficReason replaces the result of a traffic check during a rollout. The imbalance is
// deliberate then, and only a member that falls behind justifies a rebalance.
func (m *member) filterTrafficReason(reason string) string {
	switch {
	case !m.loadState().rollout.group.IsActive:
		return reason
	case m.hasSaturatedMember():
		return "a member is behind during a rollout"
	}
	return ""
}

// recordRollout stores the rollout's state after a plan, and puts it in the members' assignments.
func (r *Round) recordRollout(m *member, result Result) {
	round := &r.rollout
	if !m.defersBalancing() {
		return
	}
	if round.state.IsActive && (result.isRecovery || round.revisions == nil || round.planner != nil && !round.planner.IsUsed) {
		round.state, round.endReason = round.state.End(), "the plan is not from BalanceAware or LoadAware"
	}
	switch {
	case round.state.IsActive:
		round.summary = strategies.RolloutSummary{Phase: strategies.RolloutInProgress, Revisions: countRevisions(round.revisions)}
		if !round.wasActive {
			round.summary.Phase = strategies.RolloutStarted
		}
		r.addRolloutStatuses(result.Plan)
	case round.wasActive:
		round.summary = strategies.RolloutSummary{Phase: strategies.RolloutEnded, Revisions: countRevisions(round.revisions)}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.rollout.group = round.state
}

func countRevisions(revisions []rollout.Revision) int {
	return max(len(slices.Compact(slices.Sorted(slices.Values(revisions)))), 1)
}

// addRolloutStatuses replaces the fingerprints, except those of static members that have work.
func (r *Round) addRolloutStatuses(plan *model.Plan) {
	round := &r.rollout
	isWaiting := rollout.FindWaitingMembers(plan, round.revisions)
	round.state = round.state.RecordWaitingMembers(isWaiting, r.assignor.needs.Rollout.Timeout)
	fingerprints := r.fingerprints.prepareStatuses(len(isWaiting))
	for m, fingerprint := range fingerprints {
		if isWaiting[m] {
			round.summary.WaitingMembers++
		}
		if isWaiting[m] || fingerprint == wire.NoFingerprint {
			fingerprints[m] = wire.RolloutStatus{
				IsWaiting: isWaiting[m], IsNewRevision: round.revisions[m] == round.state.NewRevision,
				InitialSize: round.state.InitialSize, MinSize: round.state.MinSize,
			}.Encode()
		}
	}
}

func (r *Round) logRollout() {
	switch a, summary := r.assignor, r.rollout.summary; summary.Phase {
	case strategies.RolloutStarted:
		a.Log.Log(slog.LevelInfo, "rollout started: balancing is deferred while members have different revisions",
			slog.Int("revisions", summary.Revisions), slog.Int("waiting_members", summary.WaitingMembers), slog.Duration("timeout", a.needs.Rollout.Timeout))
	case strategies.RolloutEnded:
		a.Log.Log(slog.LevelInfo, "rollout ended: "+r.rollout.endReason, slog.Int("revisions", summary.Revisions))
	}
}

// handleRolloutStatus processes an assignment's user data, and reports whether the member waits.
func (a *Assignor) handleRolloutStatus(assignment wire.Assignment) (isWaiting bool) {
	status, isActive := wire.DecodeRolloutStatus(assignment.UserData)
	if !a.defersBalancing() {
		return status.IsWaiting && !a.Protocol.Standard
	}
	m := &a.primary
	isLeader := m.findCurrentPlan() != nil
	m.mu.Lock()
	s := &m.state.rollout
	if !isLeader && isActive {
		s.group = rollout.InheritState(status.InitialSize, status.MinSize, a.metadata.Revision, status.IsNewRevision)
	} else if !isLeader {
		s.group = rollout.State{}
	}
	startsWaiting := status.IsWaiting && s.waitStart.IsZero()
	if startsWaiting {
		s.waitStart = a.readClock()
	} else if !status.IsWaiting && (!s.wasWaiting || !assignment.Partitions.IsEmpty()) {
		// Until then its partitions may be withheld, and a join may restart the rollout before they arrive.
		s.waitStart = time.Time{}
	}
	s.wasWaiting, s.refusesToWait = status.IsWaiting, s.refusesToWait && status.IsWaiting
	if s.deadline = (time.Time{}); status.IsWaiting && !s.refusesToWait {
		s.deadline = s.waitStart.Add(a.needs.Rollout.Timeout)
	}
	if isLeader && s.group.IsActive && (s.deadline.IsZero() || s.group.Deadline.Before(s.deadline)) {
		s.deadline = s.group.Deadline
	}
	m.mu.Unlock()
	if startsWaiting {
		a.Log.Log(slog.LevelInfo, "waiting with no partitions until a member of another revision leaves", slog.Duration("timeout", a.needs.Rollout.Timeout))
	}
	return status.IsWaiting
}

// FindRolloutDelay returns the time until the member must call ExpireRollout, unless it joins
// first. ok is false if it need not.
func (a *Assignor) FindRolloutDelay() (delay time.Duration, ok bool) {
	deadline := a.primary.loadState().rollout.deadline
	if deadline.IsZero() {
		return 0, false
	}
	return max(deadline.Sub(a.readClock()), 0), true
}

// ExpireRollout starts the rebalance that ends a rollout.
func (a *Assignor) ExpireRollout() {
	m := &a.primary
	m.mu.Lock()
	s := &m.state.rollout
	s.deadline, s.refusesToWait = time.Time{}, s.wasWaiting
	m.mu.Unlock()
	m.requestRebalance(strategies.CauseRollout, "RolloutTimeout has passed")
}

// watchRollout calls ExpireRollout at the member's deadline, unless ctx ends first.
func (a *Assignor) watchRollout(ctx context.Context) {
	if delay, ok := a.FindRolloutDelay(); ok && (broker.WallClock{}).Sleep(ctx, delay) == nil {
		a.ExpireRollout()
	}
}
