package rollout

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// inferFromClaims estimates what a new leader has not inherited. isChanged is false if the
// claims show neither a join nor a leave, as after a static leader's restart.
func (s State) inferFromClaims(o Observation, isMixed bool) (_ State, isChanged bool) {
	g := o.Group
	s.size, s.start = len(g.Members()), o.Now
	hasUnowned := g.HasClaims() && slices.Contains(g.PreviousOwners(), model.NoOwner)
	if !hasUnowned && !isMixed {
		return s, s.IsActive
	}
	isIdle := findIdleMembers(g, g.PreviousOwners(), o.Revisions)
	s.size = estimatePreviousSize(g, isIdle)
	if s.InitialSize == 0 || s.MinSize == 0 {
		s.InitialSize, s.MinSize = s.size, s.size
	}
	if isMixed && (!s.IsActive || s.hasOldRevision) {
		// New members are idle until they replace an old one.
		idleFractions, counts := map[Revision]float64{}, map[Revision]float64{}
		for m, revision := range o.Revisions {
			if counts[revision]++; isIdle[m] {
				idleFractions[revision]++
			}
		}
		for revision, count := range counts {
			idleFractions[revision] /= count
		}
		if s.hasOldRevision {
			idleFractions[s.oldRevision] = -1
		}
		s.NewRevision = findMaxRevision(idleFractions)
	}
	return s, s.IsActive || hasUnowned || slices.Contains(isIdle, true)
}

// estimatePreviousSize counts the members that are not idle, and adds as many as the unowned
// partitions would occupy at the mean load.
func estimatePreviousSize(g *model.Group, isIdle []bool) int {
	activeCount, weights := 0.0, selectWeights(g, true)
	for _, idle := range isIdle {
		if !idle {
			activeCount++
		}
	}
	meanLoad := 0.0
	for p, owner := range g.PreviousOwners() {
		if owner != model.NoOwner {
			meanLoad += weights[p] / activeCount
		}
	}
	if meanLoad == 0 {
		return len(isIdle)
	}
	size := activeCount
	for p, owner := range g.PreviousOwners() {
		if owner == model.NoOwner {
			size += min(weights[p]/meanLoad, 1)
		}
	}
	return int(math.Round(size))
}

// findIdleMembers marks the members that own nothing. One whose process may own partitions
// through another consumer is not idle: that consumer has the same host and revision, and
// another subscription. revisions may be nil.
func findIdleMembers(g *model.Group, owners []model.MemberIndex, revisions []Revision) []bool {
	type processKey struct {
		host     int32
		revision Revision
	}
	hosts, _ := g.IndexHosts()
	keys, isIdle := make([]processKey, len(hosts)), slices.Repeat([]bool{true}, len(hosts))
	for _, owner := range owners {
		if owner != model.NoOwner {
			isIdle[owner] = false
		}
	}
	const severalSubscriptions = -1
	ownerSubscriptions := map[processKey]int32{}
	for m, member := range g.Members() {
		if keys[m].host = hosts[m]; revisions != nil {
			keys[m].revision = revisions[m]
		}
		if other, found := ownerSubscriptions[keys[m]]; !isIdle[m] && found && other != member.Subscription {
			ownerSubscriptions[keys[m]] = severalSubscriptions
		} else if !isIdle[m] {
			ownerSubscriptions[keys[m]] = member.Subscription
		}
	}
	for m, member := range g.Members() {
		if subscription, found := ownerSubscriptions[keys[m]]; found && subscription != member.Subscription {
			isIdle[m] = false
		}
	}
	return isIdle
}

// FindWaitingMembers marks the idle members of a plan, unless no member or host has a second
// partition that a balanced plan could give them.
func FindWaitingMembers(plan *model.Plan, revisions []Revision) []bool {
	g := plan.Group()
	owners := plan.TargetAssignment()
	if aggregator := g.Aggregator(); aggregator != nil {
		if aggregate, aggregateOwners, _ := aggregator.Aggregate(g, owners); aggregate != nil {
			g, owners = aggregate, aggregateOwners
		}
	}
	isIdle := findIdleMembers(g, owners, revisions)
	hosts, hostCount := g.IndexHosts()
	memberCounts, hostCounts := make([]int32, len(hosts)), make([]int32, hostCount)
	for _, owner := range owners {
		memberCounts[owner]++
		hostCounts[hosts[owner]]++
	}
	hasSpareOnMember, hasSpareOnHost := slices.Max(memberCounts) > 1, slices.Max(hostCounts) > 1
	for m := range isIdle {
		isIdle[m] = isIdle[m] && (hasSpareOnMember || hasSpareOnHost && hostCounts[hosts[m]] == 0)
	}
	return isIdle
}
