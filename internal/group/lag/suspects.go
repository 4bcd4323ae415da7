package lag

import "github.com/kassign/kassign/internal/assign/model"

// markSuspectTopics marks the partitions of each topic that is concentrated on the members
// that are behind, and returns, by member, whether it owns one. It needs several such
// members, but a minority: one may simply be slow, and a majority owns most of every topic.
func (e *Estimator) markSuspectTopics() (ownsSuspectTopic []bool) {
	const minConcentration = 0.75
	ownsSuspectTopic = make([]bool, len(e.members))
	isBehind := func(m model.MemberIndex) bool {
		return m != model.NoOwner && e.members[m].behindCount > 0 && e.members[m].hasExactAge
	}
	behindCount := 0
	for m := range e.members {
		if isBehind(model.MemberIndex(m)) {
			behindCount++
		}
	}
	if behindCount < 2 || 2*behindCount > len(e.members) {
		return ownsSuspectTopic
	}
	rates := e.computeProduceRates()
	for _, topic := range e.topics {
		var totalRate, behindRate float64
		firstOwner, hasSeveralOwners := model.NoOwner, false
		for p := topic.Start; p < topic.End; p++ {
			totalRate += rates[p]
			if owner := e.partitions[p].owner; isBehind(owner) {
				if behindRate += rates[p]; firstOwner == model.NoOwner {
					firstOwner = owner
				}
				hasSeveralOwners = hasSeveralOwners || owner != firstOwner
			}
		}
		for p := topic.Start; p < topic.End && hasSeveralOwners && behindRate > minConcentration*totalRate; p++ {
			if state := &e.partitions[p]; isBehind(state.owner) {
				state.isSuspect, state.isInSuspectTopic, ownsSuspectTopic[state.owner] = true, true, true
			}
		}
	}
	return ownsSuspectTopic
}

// attributeToSuspects raises only the factors of a member's suspect partitions, as far as
// they can explain its multiplier, and leaves the remainder in multipliers. Without this, a
// costly partition would look like its neighbours, and move from member to member.
func (e *Estimator) attributeToSuspects(multipliers []float64) {
	latest := e.history.getRecent(0)
	// visitSuspects passes the work per interval that each consumed, at its current factor.
	visitSuspects := func(visit func(state *partitionState, work float64)) {
		for p := range e.partitions {
			if state := &e.partitions[p]; state.isSuspect && state.owner != model.NoOwner && multipliers[state.owner] > 1 {
				window := &e.members[state.owner].window
				visit(state, state.topicCost*state.factor*computeOffsetGrowth(window.commits[p], latest.commits[p])/(e.now-window.time))
			}
		}
	}
	suspectWork, addedWork := make([]float64, len(e.members)), make([]float64, len(e.members))
	visitSuspects(func(state *partitionState, work float64) { suspectWork[state.owner] += work })
	visitSuspects(func(state *partitionState, work float64) {
		if m := state.owner; work > 0 {
			multiplier := min(1+(multipliers[m]-1)*e.members[m].work.consumed/suspectWork[m], maxFactor/state.factor)
			state.factor *= multiplier
			addedWork[m] += (multiplier - 1) * work
		}
	})
	for m, added := range addedWork {
		if work := &e.members[m].work; added > 0 {
			multiplier := 1 + added/work.consumed
			work.consumed, work.produced, multipliers[m] = work.consumed*multiplier, work.produced*multiplier, multipliers[m]/multiplier
		}
	}
}
