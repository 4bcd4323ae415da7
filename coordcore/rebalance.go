package coordcore

import (
	"slices"
	"time"
)

// requestRebalance starts a join phase if none is in progress, and completes it if all members
// have joined. It never shortens the initial delay.
func (g *group) requestRebalance(cause Cause) {
	if g.state != PreparingRebalance {
		g.prepareRebalance(cause)
	}
	if !g.isInitialRebalance {
		g.tryCompleteJoinPhase()
	}
}

func (g *group) prepareRebalance(cause Cause) {
	if g.state == CompletingRebalance {
		for _, m := range g.members.listMembers() {
			g.finishMemberSync(m, RebalanceInProgress, nil)
		}
	}
	g.coordinator.clock.stopTimer(&g.syncTimer)

	g.isInitialRebalance = g.state == Empty
	g.state = PreparingRebalance
	g.emitEvent(RebalanceStarted, "", cause)
	if g.isInitialRebalance {
		delay := g.coordinator.config.InitialRebalanceDelay
		g.scheduleInitialDelay(delay, g.members.maxRebalanceTimeout()-delay)
	} else {
		g.scheduleRebalanceTimeout()
	}
}

// scheduleInitialDelay starts one period of the initial delay. Another follows if a member was
// added during it and remaining, the unused rebalance timeout, is positive.
func (g *group) scheduleInitialDelay(delay, remaining time.Duration) {
	g.joinTimer.callback = func() {
		if !g.memberAddedDuringDelay || remaining <= 0 {
			g.completeJoinPhase()
			return
		}
		g.memberAddedDuringDelay = false
		g.scheduleInitialDelay(min(g.coordinator.config.InitialRebalanceDelay, remaining), remaining-delay)
	}
	g.coordinator.clock.startTimer(&g.joinTimer, delay)
}

func (g *group) scheduleRebalanceTimeout() {
	g.joinTimer.callback = g.completeJoinPhase
	// This timer can restart itself, so a zero delay would loop forever.
	g.coordinator.clock.startTimer(&g.joinTimer, max(g.members.maxRebalanceTimeout(), time.Millisecond))
}

func (g *group) tryCompleteJoinPhase() {
	if g.state == PreparingRebalance && g.members.joinedCount == g.members.memberCount() && len(g.pendingIDs) == 0 {
		g.completeJoinPhase()
	}
}

// completeJoinPhase ends the join phase. Static members that have not joined remain members,
// but a generation needs at least one that has.
func (g *group) completeJoinPhase() {
	g.coordinator.clock.stopTimer(&g.joinTimer)
	g.isInitialRebalance = false
	for _, m := range g.members.listMembers() {
		if !m.join.isPending && m.InstanceID == "" {
			g.removeMember(m, CauseRebalanceTimeout)
		}
	}
	switch {
	case g.members.memberCount() == 0:
		g.generation++
		g.state, g.protocol = Empty, ""
		g.emitEvent(GroupEmptied, "", "")
	case g.members.joinedCount == 0:
		g.scheduleRebalanceTimeout()
	default:
		g.startGeneration()
	}
}

func (g *group) startGeneration() {
	members := g.members.listMembers()
	if g.leader == nil || !g.leader.join.isPending {
		g.leader = members[slices.IndexFunc(members, func(m *member) bool { return m.join.isPending })]
		g.emitEvent(LeaderReplaced, g.leader.MemberID, "")
	}
	g.generation++
	g.state, g.protocol = CompletingRebalance, g.members.selectProtocol()
	g.emitEvent(GenerationStarted, g.leader.MemberID, "")
	for _, m := range members {
		g.completePendingJoin(m, g.buildJoinReply(m))
		g.restartSessionTimer(m)
		m.isNew, m.isSyncExpected = false, true
	}
	g.pendingSyncCount = len(members)
	g.coordinator.clock.startTimer(&g.syncTimer, g.members.maxRebalanceTimeout())
}
