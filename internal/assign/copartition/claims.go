package copartition

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
	"github.com/kassign/kassign/internal/assign/model"
)

// mergeClaims computes each unit's previous owner, and whether it is owned. Most units
// have the same claim in all their partitions, so the claims are copied from the
// largest topic, and only units that differ in another topic are resolved one by one.
func (m *mergedGroup) mergeClaims() {
	topics, previousOwners, sourceOwned := m.source.Topics(), m.PreviousOwners(), m.source.OwnedPartitions()
	if m.copyFromLargestTopics(previousOwners, m.source.PreviousOwners()); !m.HasClaims() {
		return
	}
	var mismatches bitset.Set
	resolver := unitOwnerResolver{mergedGroup: m}
	for t, units := range m.Topics() {
		set := m.sets.topics.At(int32(t))
		largest := &topics[set[0]]
		for i := int32(0); sourceOwned != nil && i < units.Len(); i += 64 {
			m.OwnedPartitions().AddWord(units.Start+i, sourceOwned.ReadWord(largest.Start+i, units.Len()-i))
		}
		if len(set) == 1 {
			continue
		}
		resolver.hasPartialSubscribers = false
		mismatches = append(mismatches[:0], make(bitset.Set, bitset.WordCount(int(units.Len())))...)
		for _, other := range set[1:] {
			resolver.hasPartialSubscribers = resolver.hasPartialSubscribers || topics[other].SubscriberSet != largest.SubscriberSet
			markClaimMismatches(mismatches, m.source, largest, &topics[other])
		}
		for unit := units.Start; resolver.hasPartialSubscribers && unit < units.End; unit++ {
			if owner := previousOwners[unit]; owner != model.NoOwner && !m.IsSubscribed(owner, int32(t)) {
				previousOwners[unit] = model.NoOwner
			}
		}
		for number := range mismatches.All() {
			resolver.resolveOwner(int32(t), units.Start+number)
		}
	}
}

// markClaimMismatches marks the partition numbers whose claims differ in largest and topic.
func markClaimMismatches(mismatches bitset.Set, g *model.Group, largest, topic *model.Topic) {
	owners, owned := g.PreviousOwners(), g.OwnedPartitions()
	for p := findMismatch(owners, largest, topic, 0); p < topic.Len(); p = findMismatch(owners, largest, topic, p+1) {
		mismatches.Add(p)
	}
	for i := int32(0); owned != nil && i < topic.Len(); i += 64 {
		mismatches[i>>6] |= owned.ReadWord(topic.Start+i, topic.Len()-i) ^ owned.ReadWord(largest.Start+i, topic.Len()-i)
	}
}

// unitOwnerResolver resolves the units whose partitions have different claims.
type unitOwnerResolver struct {
	*mergedGroup
	// hasPartialSubscribers is true if some member subscribes to only part of the current set.
	hasPartialSubscribers bool
	partitions, owners    []int32
	// partitionCounts has each member's number of partitions in the current unit.
	partitionCounts []int32
}

// resolveOwner makes a unit's only candidate its previous owner, or else adds the unit to
// splitUnits. As for one partition, a current owner outranks a last assignment.
func (r *unitOwnerResolver) resolveOwner(topic, unit int32) {
	if r.partitionCounts == nil {
		r.partitionCounts = make([]int32, len(r.Members()))
	}
	r.partitions, r.owners = r.appendPartitions(r.partitions[:0], topic, unit), r.owners[:0]
	isOwned, hasIneligibleOwner := slices.ContainsFunc(r.partitions, r.source.IsOwned), false
	if isOwned {
		r.OwnedPartitions().Add(unit)
	}
	for _, p := range r.partitions {
		switch owner := r.source.PreviousOwners()[p]; {
		case isOwned && !r.source.IsOwned(p):
		case owner == model.NoOwner || r.hasPartialSubscribers && !r.IsSubscribed(owner, topic):
			hasIneligibleOwner = hasIneligibleOwner || isOwned
		default:
			if r.partitionCounts[owner]++; r.partitionCounts[owner] == 1 {
				r.owners = append(r.owners, int32(owner))
			}
		}
	}
	for i, owner := range r.owners {
		if r.partitionCounts[owner] > r.partitionCounts[r.owners[0]] {
			r.owners[0], r.owners[i] = owner, r.owners[0]
		}
	}
	for _, owner := range r.owners {
		r.partitionCounts[owner] = 0
	}
	r.PreviousOwners()[unit] = model.NoOwner
	if len(r.owners) == 1 && !hasIneligibleOwner {
		r.PreviousOwners()[unit] = model.MemberIndex(r.owners[0])
	} else if len(r.owners) > 0 {
		r.splitUnits = append(r.splitUnits, splitUnit{topic, unit})
		r.candidates.AppendItems(r.owners...)
		r.candidates.EndList()
	}
}
