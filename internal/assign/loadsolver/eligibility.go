package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
	"github.com/kassign/kassign/internal/assign/model"
)

// eligibility answers subscription and rack queries for (member, partition) pairs.
type eligibility struct {
	members        []model.Member
	subscriberSets model.CSRLists
	// partitionSet is each partition's subscriber set, or nil if there is one subscription.
	partitionSet []int32
	// matrix has a bit per (subscriber set, subscription), or has no words if it would be too sparse.
	matrix            bitset.Matrix
	subscriptionCount int
	locality          *model.Locality
}

func newEligibility(g *model.Group, racks model.RackMode) eligibility {
	e := eligibility{members: g.Members(), subscriberSets: g.SubscriberSets(), subscriptionCount: g.Subscriptions().Len()}
	// Incomplete metadata, as during a broker restart, must not move partitions between racks.
	if replicas := g.ReplicaRacks(); replicas != nil && !replicas.Incomplete {
		e.locality = g.ComputeLocality(racks)
	}
	if e.subscriptionCount == 1 {
		return e
	}
	e.partitionSet = make([]int32, g.PartitionCount())
	for _, topic := range g.Topics() {
		for p := topic.Start; p < topic.End; p++ {
			e.partitionSet[p] = topic.SubscriberSet
		}
	}
	if e.subscriberSets.Len()*e.subscriptionCount/64 < e.subscriberSets.ItemCount() {
		e.matrix = bitset.NewMatrix(e.subscriberSets.Len(), e.subscriptionCount)
		for set := range int32(e.subscriberSets.Len()) {
			for _, subscription := range e.subscriberSets.At(set) {
				e.matrix.Row(set).Add(subscription)
			}
		}
	}
	return e
}

func (e *eligibility) subscriberSet(p int32) int32 {
	if e.partitionSet == nil {
		return 0
	}
	return e.partitionSet[p]
}

// isSubscribed and isBinSubscribed are small enough to be inlined.
func (e *eligibility) isSubscribed(m model.MemberIndex, p int32) bool {
	return e.partitionSet == nil || e.isInSubscriberSet(m, p)
}

func (s *solver) isBinSubscribed(b *binSet, bin, p int32) bool {
	return s.partitionSet == nil || s.isAnyMemberSubscribed(b, bin, p)
}

func (e *eligibility) isInSubscriberSet(m model.MemberIndex, p int32) bool {
	set, subscription := e.partitionSet[p], e.members[m].Subscription
	if e.matrix.Words != nil {
		return e.matrix.Has(set, subscription)
	}
	_, found := slices.BinarySearch(e.subscriberSets.At(set), subscription)
	return found
}

func (s *solver) isAnyMemberSubscribed(b *binSet, bin, p int32) bool {
	if b == s.memberBins {
		return s.isInSubscriberSet(model.MemberIndex(bin), p)
	}
	if b.subscribedSets.Words != nil {
		return b.subscribedSets.Has(bin, s.partitionSet[p])
	}
	members := b.binMembers.At(bin)
	s.work.charge(len(members))
	return slices.ContainsFunc(members, func(m int32) bool { return s.isInSubscriberSet(model.MemberIndex(m), p) })
}

// buildSubscribedSets fills in hosts.subscribedSets, once.
func (s *solver) buildSubscribedSets(hosts *binSet) {
	const maxBitCount = 1 << 26
	setCount := s.subscriberSets.Len()
	if s.partitionSet == nil || hosts.subscribedSets.Words != nil || len(hosts.load)*setCount > maxBitCount {
		return
	}
	hosts.subscribedSets = bitset.NewMatrix(len(hosts.load), setCount)
	topics := s.group.Topics()
	for m, member := range s.members {
		row := hosts.subscribedSets.Row(hosts.memberBin[m])
		for _, t := range s.group.Subscriptions().At(member.Subscription) {
			row.Add(topics[t].SubscriberSet)
		}
	}
}

// isCrossRack reports whether member m would fetch partition p from another rack.
func (e *eligibility) isCrossRack(m model.MemberIndex, p int32) bool {
	return e.locality != nil && e.locality.IsCrossRack(e.locality.RackSetIndex(p), e.locality.MemberRack[m])
}
