package countsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/mincostflow"
)

// computeIdealBounds returns the bounds in which member, topic and host counts each
// differ by at most 1. If they are feasible they are optimal. mayBeFeasible is false
// if a necessary condition fails.
func computeIdealBounds(p *problem) (w planBounds, mayBeFeasible bool) {
	if !p.hasEqualCapacities() || p.goals.Fleet != nil {
		return planBounds{}, false
	}
	members := len(p.classByMember)
	load := computeEvenBounds(p.group.PartitionCount(), int32(members))
	w.shares = make([]bounds, p.shareCount)
	attainable := make([]bounds, len(p.memberClasses)) // the load range that a member's shares allow
	for _, b := range p.topicClasses {
		subscribers := p.countSubscribers(b)
		if computeEvenBounds(b.partitionCount(), subscribers).High > load.High {
			return planBounds{}, false
		}
		share, classShare := bounds{High: mincostflow.Unbounded}, bounds{High: b.topicSize}
		if p.goals.Spread {
			share = computeEvenBounds(b.topicSize, subscribers)
			classShare = multiplyBounds(share, b.topicCount)
		}
		for s, c := range p.subscriberClasses(b) {
			w.shares[int(b.firstShare)+s], attainable[c] = share, addBounds(attainable[c], classShare)
		}
	}
	if !allIntersect(attainable, load) {
		return planBounds{}, false
	}
	w.loads = slices.Repeat([]bounds{load}, members)
	if !p.hasHostObjective() {
		return w, true
	}
	attainable = make([]bounds, p.hostCount)
	for _, host := range p.hostByMember {
		attainable[host] = addBounds(attainable[host], load)
	}
	hostLoad := computeEvenBounds(p.group.PartitionCount(), int32(p.hostCount))
	w.hosts = slices.Repeat([]bounds{hostLoad}, p.hostCount)
	return w, allIntersect(attainable, hostLoad)
}

// computeEvenBounds returns the floor and the ceiling of total/parts.
func computeEvenBounds(total, parts int32) bounds {
	return bounds{Low: total / parts, High: (total + parts - 1) / parts}
}

func allIntersect(all []bounds, w bounds) bool {
	return !slices.ContainsFunc(all, func(v bounds) bool { return v.High < w.Low || w.High < v.Low })
}
