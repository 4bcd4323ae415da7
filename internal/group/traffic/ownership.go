package traffic

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// ownership summarizes the previous owners of a group. They are the only trace of the
// weights that an earlier leader measured.
type ownership struct {
	group *model.Group
	// partitionCounts is indexed by member.
	partitionCounts          []int
	ownerCount, unownedCount int
}

func newOwnership(group *model.Group) ownership {
	o := ownership{group: group, partitionCounts: make([]int, len(group.Members()))}
	for _, owner := range group.PreviousOwners() {
		if owner == model.NoOwner {
			o.unownedCount++
		} else if o.partitionCounts[owner]++; o.partitionCounts[owner] == 1 {
			o.ownerCount++
		}
	}
	return o
}

// isColdStart reports whether so few members own a partition that most partitions must move.
func (o ownership) isColdStart() bool {
	return 2*o.ownerCount < min(len(o.partitionCounts), int(o.group.PartitionCount()))
}

// hasEvenCounts reports whether the owners' partition counts differ by at most 1.
func (o ownership) hasEvenCounts() bool {
	counts := slices.DeleteFunc(slices.Clone(o.partitionCounts), func(count int) bool { return count == 0 })
	return len(counts) == 0 || slices.Max(counts)-slices.Min(counts) <= 1
}

// inferWeights returns weights under which each owner's load equals its capacity, on the
// assumption that the previous plan was balanced. Unowned partitions fill the members that
// own nothing, so a replacement gets exactly those of its predecessor. rates may be
// nil, and only apportions each owner's load.
func (o ownership) inferWeights(rates []float64, getCost func(topic string) float64) []float64 {
	members, owners := o.group.Members(), o.group.PreviousOwners()
	weights := slices.Repeat([]float64{1}, len(owners))
	if mean := computeSum(rates) / float64(len(owners)); mean > 0 {
		for p, rate := range rates {
			weights[p] = (rate + mean) / 2 // a short probe reads 0 for many active partitions
		}
	}
	// The last entry of loads and targets stands for the unowned partitions.
	loads, targets := make([]float64, len(members)+1), make([]float64, len(members)+1)
	findEntry := func(p int) int {
		if owners[p] == model.NoOwner {
			return len(members)
		}
		return int(owners[p])
	}
	for _, topic := range o.group.Topics() {
		for p := int(topic.Start); p < int(topic.End); p++ {
			loads[findEntry(p)] += getCost(topic.Name) * weights[p]
		}
	}
	var ownerCapacity, newCapacity float64
	for m, member := range members {
		if o.partitionCounts[m] == 0 {
			newCapacity += float64(member.Capacity)
		} else {
			targets[m], ownerCapacity = float64(member.Capacity), ownerCapacity+float64(member.Capacity)
		}
	}
	unownedLoad, ownedLoad := loads[len(members)], computeSum(loads[:len(members)])
	if ownedLoad == 0 {
		return weights
	}
	targets[len(members)] = ownerCapacity * unownedLoad / ownedLoad
	// Beyond this many shares per new member, more members left than joined, or a topic is new.
	const maxSharesPerNewMember = 1.75
	shareCount, newCount := float64(o.ownerCount)*unownedLoad/ownedLoad, float64(len(members)-o.ownerCount)
	if shareCount > 0 && shareCount < maxSharesPerNewMember*newCount {
		targets[len(members)] = newCapacity / newCount * min(max(math.Round(shareCount), 1), newCount)
	}
	scale := computeSum(loads) / computeSum(targets)
	for p := range weights {
		if entry := findEntry(p); loads[entry] > 0 {
			weights[p] *= scale * targets[entry] / loads[entry]
		}
	}
	return weights
}
