package lag

import (
	"cmp"
	"math"

	"github.com/kassign/kassign/internal/assign/model"
)

const (
	// minLagRecords is the least lag that counts. Transaction markers and aborted records
	// leave a few offsets that no commit covers.
	minLagRecords = 20
	// stallPeriods is the number of commit periods without a commit that make a stall.
	stallPeriods = 3
	// queuedStallFactor extends that for a partition whose owner reads its partitions in turn.
	queuedStallFactor = 40
	// unknownCommitPeriod applies until some commit has advanced.
	unknownCommitPeriod = 20
	// ageMargin covers the error of an interpolated age under smooth traffic.
	ageMargin = 0.25
	// ageHysteresis is how far below the threshold an age must fall to end being behind.
	ageHysteresis = 0.75
	// maxBatchPeriod is the longest pause in production that counts as the gap between batches.
	maxBatchPeriod = 12
)

type partitionState struct {
	owner     model.MemberIndex
	topicCost float64
	// factor is the learned cost of a record, from 1 to maxFactor. It decays from decayStart.
	factor, decayStart float64

	// batchPeriod is a decaying maximum of the pauses in production. The last pause began at produceTime.
	batchPeriod, produceTime float64

	committed int64
	// waitStart is when the commit last advanced or the partition last had no lag.
	waitStart float64
	// commitPeriod is the wait for the latest advance, or 0 before the first.
	commitPeriod float64
	baseline     ageBaseline
	// excessLag is the records beyond the steady lag. It is 0 unless the partition is behind.
	excessLag float64
	// excessAge is the age beyond the steady age, at the latest advance.
	excessAge float64

	// queuedLag is the lag of a partition that waits while its owner reads the others in turn.
	queuedLag float64

	// isRestoring is true from a move to the new owner's first commit.
	isStalled, isRestoring bool
	// isSuspect is true if its records may be costly: it moved, with a raised factor or with lag,
	// to a member that was keeping up, or markSuspectTopics has set isInSuspectTopic.
	isSuspect, isInSuspectTopic bool
}

func newPartitionState(topicCost, factor, decayStart float64) partitionState {
	return partitionState{owner: model.NoOwner, committed: -1, topicCost: topicCost, factor: factor, decayStart: decayStart}
}

// updatePartitions processes the latest snapshot, and returns the stalled partitions.
func (e *Estimator) updatePartitions() (stalled []int32) {
	latest := e.history.getRecent(0)
	// By member: the partitions that advanced, those that have lag and did not, and those
	// that advanced but are still more than an interval behind.
	counts := make([]struct{ advanced, waiting, late int }, len(e.members))
	var frequencySum, committingCount float64
	for p := range e.partitions {
		state := &e.partitions[p]
		end, committed, previous := latest.ends[p], latest.commits[p], state.committed
		if end < 0 || state.owner == model.NoOwner {
			continue
		}
		state.updateBatchPeriod(e.history.getRecent(1), latest, p)
		count := &counts[state.owner]
		switch state.committed = committed; {
		case previous < 0 || committed < previous:
			state.resetLag(e.now)
			state.isStalled = false
			count.waiting++
		case committed > previous:
			e.recordAdvance(p)
			if count.advanced++; e.history.getRecent(1).ends[p]-committed >= minLagRecords {
				count.late++
			}
		case end-committed < minLagRecords:
			state.waitStart, state.excessLag, state.excessAge, state.queuedLag = e.now, 0, 0, 0
			if state.isStalled, state.isRestoring = false, false; !state.baseline.isSet && end-committed <= 1 {
				state.baseline.reset(ageReading{time: e.now, end: end, committed: committed, hasAge: true}, false)
			}
		default:
			count.waiting++
		}
		if state.commitPeriod > 0 {
			frequencySum, committingCount = frequencySum+1/state.commitPeriod, committingCount+1
		}
	}
	for m, count := range counts {
		if latest.isCurrent[m] = count.advanced > 0 || count.waiting == 0; latest.isCurrent[m] {
			// A sample between two fetches sees no late partition, so one such sample proves nothing.
			member := &e.members[m]
			if member.onTimeCount++; count.late > 0 || count.advanced == 0 {
				member.onTimeCount = 0
			}
			isStarting, isContinuing := count.late > 0 && count.waiting >= count.advanced, member.readsInTurn && count.advanced <= 2
			member.readsInTurn = count.waiting > 0 && (isStarting || isContinuing && !member.isCaughtUp())
		}
	}
	if committingCount == 0 {
		return e.findStalledPartitions(unknownCommitPeriod)
	}
	return e.findStalledPartitions(committingCount / frequencySum)
}

func (s *partitionState) updateBatchPeriod(previous, latest *snapshot, p int) {
	const decayPerBatch = 0.95
	if previous != latest && previous.ends[p] == latest.ends[p] {
		if latest.time-s.produceTime > 2*s.batchPeriod+1 {
			s.batchPeriod = 0 // no further batch has come
		}
		return
	}
	if s.batchPeriod *= decayPerBatch; s.batchPeriod < 1 {
		s.batchPeriod = 0
	}
	if period := latest.time - s.produceTime; s.produceTime < previous.time && previous != latest && period <= maxBatchPeriod {
		s.batchPeriod = max(s.batchPeriod, period)
	}
	s.produceTime = latest.time
}

func (s *partitionState) resetLag(now float64) {
	s.waitStart, s.baseline, s.excessLag, s.excessAge, s.queuedLag = now, ageBaseline{}, 0, 0, 0
}

// getLag returns the records that count in the partition's weight.
func (s *partitionState) getLag() float64 { return max(s.excessLag, s.queuedLag) }

// findStalledPartitions also updates queuedLag.
func (e *Estimator) findStalledPartitions(groupCommitPeriod float64) (stalled []int32) {
	for p := range e.partitions {
		state := &e.partitions[p]
		end := e.history.getRecent(0).ends[p]
		if state.owner == model.NoOwner || state.committed < 0 || end < 0 || state.waitStart == e.now && !state.isRestoring {
			continue
		}
		timeout := stallPeriods*max(state.commitPeriod, groupCommitPeriod, 1) - 0.5
		if owner := &e.members[state.owner]; owner.readsInTurn && !state.isStalled {
			state.queuedLag, state.isRestoring = computeOffsetGrowth(state.committed, end), false
		} else if owner.isCaughtUp() && !state.isRestoring {
			state.queuedLag = 0
		}
		if state.queuedLag > 0 {
			timeout *= queuedStallFactor
		}
		if state.isStalled = state.isStalled || e.now-state.waitStart > timeout; state.isStalled {
			state.excessLag, state.excessAge, state.queuedLag = 0, 0, 0
			stalled = append(stalled, int32(p))
		}
	}
	return stalled
}

// recordAdvance updates partition p, whose commit has advanced.
func (e *Estimator) recordAdvance(p int) {
	state := &e.partitions[p]
	// The commit is no older than the previous sample, or than the commit period.
	staleness := max(min(e.now-e.history.getRecent(1).time, cmp.Or(state.commitPeriod, math.Inf(1))), 1)
	// A batch is not late until the next one is due, and an infrequent commit may itself take long.
	threshold := staleness + max(state.batchPeriod, (state.commitPeriod-1)/2, ageMargin)
	wait, wasQueued := e.now-state.waitStart, state.queuedLag > 0
	if state.isRestoring && !e.members[state.owner].readsInTurn {
		e.restoreTime = max(e.restoreTime, wait-state.commitPeriod)
		e.members[state.owner].restartWindow(e.now)
	} else if !wasQueued {
		state.commitPeriod = wait
		if state.isStalled {
			state.resetLag(e.now) // the stall may be the start of a constant delay
		}
	}
	state.waitStart, state.queuedLag, state.isStalled, state.isRestoring = e.now, 0, false, false

	current := ageReading{time: e.now, end: e.history.getRecent(0).ends[p], committed: state.committed}
	current.age, current.gap, current.hasAge = e.history.estimateAge(p, state.committed)
	switch baseline := &state.baseline; {
	case !baseline.isSet:
		baseline.reset(current, wasQueued && state.batchPeriod == 0)
	case !current.hasAge && state.batchPeriod > 0:
		threshold = max(threshold, maxBatchPeriod) // lag in records says little about the age of batches
		fallthrough
	default:
		if baseline.age > 2*staleness && !baseline.isBacklog {
			threshold++ // under a delay, both ages have an interpolation error
		}
		baseline.update(current, threshold, &e.members[state.owner], &e.backlogExpiry)
	}
	var excessLag float64
	excessLag, state.excessAge = state.baseline.computeExcess(current)
	if state.excessAge <= threshold && (state.excessLag == 0 || state.excessAge <= threshold-ageHysteresis) {
		excessLag = 0
	}
	state.excessLag = excessLag
}
