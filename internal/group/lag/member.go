package lag

import (
	"github.com/kassign/kassign/internal/assign/model"
)

const (
	// A member's rates are measured over minWindow to maxWindow intervals, extended to a commit.
	minWindow, maxWindow = 2, 3
	// behindCountToSaturate is the number of consecutive commits at which a member must be behind.
	behindCountToSaturate = 2
	// busyAge is the excess age above which a member is assumed to have no headroom.
	busyAge = 0.4
)

// workload is in records times topic cost times factor.
type workload struct {
	lag, consumed float64
	// produced is the lower rate of the last interval and the rest of the window, which excludes a burst.
	produced float64
}

type memberState struct {
	id           string
	capacity     float64
	subscription int32

	// windowStart is the earliest time that the rates may cover.
	windowStart float64
	// window is the start of the latest measurement. Its ends are nil if there is none.
	window snapshot
	work   workload

	lagRecords                       int64
	producedRecords, consumedRecords float64
	// behindCount is the consecutive commits at which it was behind, and needCount the
	// consecutive samples at which it needed relief.
	behindCount, needCount int
	// hasExactAge is true if the history covers the age of a partition that is behind.
	hasExactAge bool
	// backlogExpiry is steadyDuration after one of its partitions became a backlog.
	backlogExpiry float64
	// readsInTurn is true if it works through one large fetch at a time, so that most of its
	// commits stand still although it is busy.
	readsInTurn bool
	// onTimeCount is the consecutive commits that left no advancing partition an interval behind.
	onTimeCount int
	// wasOverloaded is true if the member was relieved for growing lag in this episode.
	isSaturated, isBusy, isLagGrowing, wasOverloaded bool
}

func (s *memberState) restartWindow(now float64) {
	s.windowStart, s.window, s.needCount = now, snapshot{}, 0
}

func (s *memberState) isCaughtUp() bool { return s.onTimeCount >= 2 }

func (s *memberState) isMeasured() bool { return s.window.ends != nil }

// selectWindow returns the snapshot at which member m's measurement starts, or nil.
func (e *Estimator) selectWindow(m int) (start *snapshot) {
	member := &e.members[m]
	// A longer window could begin before the member became saturated.
	length := float64(min(max(member.behindCount+1, minWindow), maxWindow))
	for i := len(e.history) - 2; i >= 0 && e.history[i].time >= member.windowStart; i-- {
		if age := e.now - e.history[i].time + 0.5; e.history[i].isCurrent[m] && age >= minWindow {
			if start = &e.history[i]; age >= length {
				break
			}
		}
	}
	return start
}

// updateMembers measures each member whose commits are current, and decides which are saturated.
func (e *Estimator) updateMembers() {
	latest, previous := e.history.getRecent(0), e.history.getRecent(1)
	type totals struct {
		hasExactAge                                                 bool
		window                                                      *snapshot
		lagRecords, excessRecords, producedRecords, consumedRecords float64
		maxAge, lag, consumed, produced, recentProduced             float64
	}
	sums := make([]totals, len(e.members))
	for m := range sums {
		if latest.isCurrent[m] {
			sums[m].window = e.selectWindow(m)
		}
	}
	for p := range e.partitions {
		state := &e.partitions[p]
		if state.owner == model.NoOwner {
			continue
		}
		sum, cost := &sums[state.owner], state.topicCost*state.factor
		sum.lagRecords += computeOffsetGrowth(latest.commits[p], latest.ends[p])
		sum.excessRecords += state.excessLag
		sum.maxAge = max(sum.maxAge, state.excessAge)
		sum.hasExactAge = sum.hasExactAge || state.baseline.hasAge && state.excessLag > 0
		sum.lag += cost * state.getLag()
		if sum.window == nil {
			continue
		}
		produced, consumed := computeOffsetGrowth(sum.window.ends[p], latest.ends[p]), computeOffsetGrowth(sum.window.commits[p], latest.commits[p])
		recentProduced := computeOffsetGrowth(previous.ends[p], latest.ends[p])
		sum.producedRecords += produced
		sum.consumedRecords += consumed
		// A partition that does not commit may still be processed, so it must not make its owner look slow.
		if state.committed < 0 || state.isStalled {
			consumed = produced
		}
		sum.consumed += cost * consumed
		sum.produced += cost * produced
		sum.recentProduced += cost * recentProduced
	}
	for m := range e.members {
		member, sum := &e.members[m], &sums[m]
		member.lagRecords, member.work.lag, member.isBusy = int64(sum.lagRecords), sum.lag, sum.maxAge > busyAge
		if sum.window != nil {
			length, recentLength := e.now-sum.window.time, e.now-previous.time
			member.window, member.producedRecords, member.consumedRecords = *sum.window, sum.producedRecords/length, sum.consumedRecords/length
			member.work.consumed, member.work.produced = sum.consumed/length, sum.recentProduced/recentLength
			if length > recentLength {
				member.work.produced = min(member.work.produced, (sum.produced-sum.recentProduced)/(length-recentLength))
			}
			member.isLagGrowing = sum.produced >= sum.consumed
		}
		switch {
		case sum.excessRecords < minLagRecords || !member.isSaturated && sum.excessRecords < member.consumedRecords/4:
			member.behindCount, member.isSaturated = 0, false
		case latest.isCurrent[m]:
			member.behindCount++
			member.isSaturated = member.isSaturated || member.behindCount >= behindCountToSaturate && member.isMeasured()
		}
		member.hasExactAge = sum.hasExactAge
	}
}
