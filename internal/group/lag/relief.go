package lag

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

const (
	// assumedUtilization converts the consumed work of a member without lag to a capacity.
	assumedUtilization = 0.8
	// minWorkRatio is the least ratio of two members' work that is not measurement error.
	minWorkRatio = 1.1
	// persistentNeedCount is the number of samples after which a need that lag alone has not
	// relieved raises the factors, even of a member that consumes as much as its peers.
	persistentNeedCount = 3
	// rateMargin is the hysteresis of Findings.LacksCapacity, as a fraction of the produced work.
	rateMargin = 0.03
	// minHorizon is the least time over which lag is spread in a weight.
	minHorizon = 10
	// A member that drains within minDrainTime, or within minDrainGain of the group, needs no relief.
	minDrainTime, minDrainGain = 5, 2
	// restorePenalty is the drain time that one interval of restoring adds, at assumedUtilization.
	restorePenalty = 1 / (1 - assumedUtilization)
)

// episodeState describes the period from the first need for relief until no lag is left.
type episodeState struct {
	isActive, lacksCapacity bool
	// horizon is the time that the group needs to drain its lag, at least minHorizon.
	horizon float64
	// holdDuration is the delay before a factor decays.
	holdDuration float64
	// hasDecayed is true if a factor has decayed since the last episode.
	hasDecayed bool
	// reference is the peer capacity at the latest increase of a factor.
	reference float64
}

// peerStatistics holds medians per unit of declared capacity.
type peerStatistics struct{ consumed, capacity, saturatedCapacity float64 }

// estimateCapacity returns the work that the member can consume in an interval.
func (s *memberState) estimateCapacity() float64 {
	if s.isSaturated || s.isBusy {
		return s.work.consumed
	}
	return s.work.consumed / assumedUtilization
}

// computePeerStatistics returns the statistics by member. Peers have the same subscription,
// since the records of other topics may cost more. A member without peers gets the group's.
func (e *Estimator) computePeerStatistics() []peerStatistics {
	const wholeGroup = -1
	type values struct{ consumed, capacity, saturatedCapacity []float64 }
	bySubscription := map[int32]values{}
	for m := range e.members {
		member := &e.members[m]
		if !member.isMeasured() {
			continue
		}
		for _, key := range [...]int32{member.subscription, wholeGroup} {
			v := bySubscription[key]
			v.consumed = append(v.consumed, member.work.consumed/member.capacity)
			v.capacity = append(v.capacity, member.estimateCapacity()/member.capacity)
			if member.isSaturated {
				v.saturatedCapacity = append(v.saturatedCapacity, member.work.consumed/member.capacity)
			}
			bySubscription[key] = v
		}
	}
	medians := make(map[int32]peerStatistics, len(bySubscription))
	for key, v := range bySubscription {
		if len(v.consumed) > 1 || key == wholeGroup {
			medians[key] = peerStatistics{computeMedian(v.consumed), computeMedian(v.capacity), computeMedian(v.saturatedCapacity)}
		}
	}
	statistics := make([]peerStatistics, len(e.members))
	for m := range e.members {
		var hasPeers bool
		if statistics[m], hasPeers = medians[e.members[m].subscription]; !hasPeers {
			statistics[m] = medians[wholeGroup]
		}
	}
	return statistics
}

// computeDrainTime returns +Inf if there is no headroom.
func computeDrainTime(lag, headroom float64) float64 {
	if headroom <= 0 {
		return math.Inf(1)
	}
	return lag / headroom
}

// estimateGroupDrainTime returns the drain time under an ideal assignment, and updates
// lacksCapacity. ok is false if most members are unmeasured.
func (e *Estimator) estimateGroupDrainTime(peers []peerStatistics) (drainTime float64, ok bool) {
	var total workload
	var measuredCount, busyCount, saturatedCount int
	for m := range e.members {
		member := &e.members[m]
		if !member.isMeasured() {
			continue
		}
		measuredCount++
		capacity := member.estimateCapacity()
		if member.isSaturated {
			saturatedCount++
			total.lag += member.work.lag
		} else {
			capacity = max(capacity, peers[m].saturatedCapacity*member.capacity)
		}
		if member.isSaturated || member.isBusy {
			busyCount++
		}
		total.consumed += capacity
		total.produced += member.work.produced
	}
	if 2*measuredCount <= len(e.members) {
		return 0, false
	}
	headroom, margin := total.consumed-total.produced, rateMargin*total.produced
	if e.episode.lacksCapacity {
		e.episode.lacksCapacity = saturatedCount > 0 && headroom < margin
	} else {
		e.episode.lacksCapacity = 2*saturatedCount > measuredCount && headroom < -margin
	}
	if headroom <= 0 && 2*busyCount <= measuredCount {
		return minHorizon, true // the majority has more headroom than assumed, or will show that it has none
	}
	return computeDrainTime(total.lag, headroom), true
}

// updateEpisode updates the horizon and the factors, and reports whether a member needs relief.
func (e *Estimator) updateEpisode() (needsRelief bool) {
	episode, peers := &e.episode, e.computePeerStatistics()
	if episode.isActive && !slices.ContainsFunc(e.members, func(s memberState) bool { return s.behindCount > 0 }) {
		e.finishEpisode()
	}
	groupDrainTime, ok := e.estimateGroupDrainTime(peers)
	if !ok {
		return false
	}
	episode.horizon = max(groupDrainTime, minHorizon)
	multipliers, isRelieved := make([]float64, len(e.members)), make([]bool, len(e.members))
	ownsSuspectTopic := e.markSuspectTopics()
	for m := range e.members {
		member, peer := &e.members[m], peers[m]
		if multipliers[m] = 1; !member.isSaturated || !member.isMeasured() || member.work.consumed == 0 {
			member.needCount = 0
			continue
		}
		consumed := member.work.consumed / member.capacity
		// The second term is two standard deviations of a count of records of random cost.
		isSlower := peer.consumed > consumed*(minWorkRatio+2/math.Sqrt(max(member.consumedRecords*minWindow, 1)))
		drainTime := computeDrainTime(member.work.lag, member.work.consumed-member.work.produced)
		isRelieved[m] = drainTime > minDrainTime &&
			(isSlower || drainTime > 1.05*groupDrainTime+minDrainGain+restorePenalty*e.restoreTime)
		if member.needCount++; !isRelieved[m] {
			member.needCount = 0
		}
		isLikelySlower := (member.needCount >= persistentNeedCount || ownsSuspectTopic[m]) && member.hasExactAge && peer.capacity > minWorkRatio*consumed
		reference := max(peer.capacity, episode.reference)
		switch {
		case isRelieved[m] && (isSlower || isLikelySlower):
			multipliers[m], episode.reference = peer.capacity/consumed, peer.capacity
		case consumed > minWorkRatio*reference:
			multipliers[m] = reference / consumed
		}
		needsRelief = needsRelief || isRelieved[m]
		member.wasOverloaded = member.wasOverloaded || isRelieved[m] && member.isLagGrowing
	}
	if needsRelief && !episode.isActive {
		episode.start()
	}
	e.attributeToSuspects(multipliers)
	e.updateFactors(multipliers, isRelieved)
	return needsRelief
}

// start doubles holdDuration if the episode follows a decay, which was therefore premature.
func (s *episodeState) start() {
	if s.hasDecayed {
		s.holdDuration *= 2
	}
	s.isActive, s.hasDecayed, s.holdDuration = true, false, min(max(s.holdDuration, minHoldDuration), maxHoldDuration)
}

// finishEpisode raises the factors of each relieved member until its load is near its share.
// Otherwise it would be refilled as soon as its lag left the weights.
func (e *Estimator) finishEpisode() {
	const minLoadRatio = 0.95
	loads, multipliers, isRaised := make([]float64, len(e.members)), make([]float64, len(e.members)), make([]bool, len(e.members))
	var totalLoad, totalCapacity float64
	for p, rate := range e.computeProduceRates() {
		if state := &e.partitions[p]; state.owner != model.NoOwner {
			loads[state.owner] += rate * state.topicCost * state.factor
		}
	}
	for m := range e.members {
		totalLoad, totalCapacity = totalLoad+loads[m], totalCapacity+e.members[m].capacity
	}
	for m := range e.members {
		member := &e.members[m]
		if multipliers[m] = 1; member.wasOverloaded && loads[m] > 0 {
			multipliers[m], isRaised[m] = max(minLoadRatio*member.capacity*totalLoad/totalCapacity/loads[m], 1), true
		}
		member.wasOverloaded = false
	}
	e.updateFactors(multipliers, isRaised)
	e.episode.isActive = false
}
