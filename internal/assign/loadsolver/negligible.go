package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// A partition is negligible if its weight is at most tolerance/10 times the mean weight.
// Its traffic may increase later, so such partitions are balanced by count, and no step
// moves them. A member may own twice an even share, rounded up, of those of each topic
// and of each subscriber set. Their total weight is then below tolerance/3.

// maxNegligibleRatio is that limit as a multiple of an even share.
const maxNegligibleRatio = 2

// negligibleSet holds the negligible partitions of one subscriber set.
type negligibleSet struct {
	subscriberSet  int32
	byTopic        [][]int32
	partitionCount int
}

// findNegligiblePartitions sets meanWeight, maxNegligibleWeight and negligibleSets.
func (s *solver) findNegligiblePartitions() {
	weights := s.memberBins.weights
	s.meanWeight = sum(s.memberBins.capacity) / float64(len(weights))
	s.maxNegligibleWeight = s.tolerance / 10 * s.meanWeight
	if !slices.ContainsFunc(weights, func(w float64) bool { return w <= s.maxNegligibleWeight }) {
		return
	}
	setTopics := s.group.TopicsBySubscriberSet()
	var buffer []int32
	for subscriberSet := range int32(setTopics.Len()) {
		set := negligibleSet{subscriberSet: subscriberSet}
		for _, t := range setTopics.At(subscriberSet) {
			topic, start := &s.group.Topics()[t], len(buffer)
			for p := topic.Start; p < topic.End; p++ {
				if s.isNegligible(p) {
					buffer = append(buffer, p)
				}
			}
			if len(buffer) > start {
				set.byTopic, set.partitionCount = append(set.byTopic, buffer[start:]), set.partitionCount+len(buffer)-start
			}
		}
		if set.partitionCount > 0 {
			s.negligibleSets = append(s.negligibleSets, set)
		}
	}
}

func (s *solver) isNegligible(p int32) bool { return s.memberBins.weights[p] <= s.maxNegligibleWeight }

// negligibleBalancer counts each member's negligible partitions: in total, in the
// current subscriber set and in the current topic.
type negligibleBalancer struct {
	*solver
	totalCounts, setCounts, topicCounts []int32
	// setCapacity is the total capacity of the current subscriber set.
	setCapacity int
	// limitRatio is the limit as a multiple of an even share.
	limitRatio float64
	// racks lists the racks of the current subscriber set by first member, which does not depend on the input's order.
	racks   []int32
	sampler sampler
}

// tightenNegligibleLimits applies maxTotalCountRatio, for a plan that moves partitions anyway.
func (s *solver) tightenNegligibleLimits() {
	if len(s.negligibleSets) > 0 {
		s.balanceNegligiblePartitions(maxTotalCountRatio)
		for _, b := range s.binSets {
			b.orderValid = false
		}
	}
}

// balanceNegligiblePartitions unassigns the negligible partitions above a member's
// limits, unless isNewMember is set, and assigns all that have no owner.
func (s *solver) balanceNegligiblePartitions(limitRatio float64) {
	if len(s.negligibleSets) == 0 {
		return
	}
	count := len(s.members)
	buffer := make([]int32, 3*count)
	n := negligibleBalancer{solver: s, limitRatio: limitRatio, totalCounts: buffer[:count], setCounts: buffer[count : 2*count], topicCounts: buffer[2*count:]}
	for _, set := range s.negligibleSets {
		for _, partitions := range set.byTopic {
			n.addToOwnerCounts(n.totalCounts, partitions, +1)
		}
	}
	for _, set := range s.negligibleSets {
		subscribers := s.group.Subscribers(nil).At(set.subscriberSet)
		s.work.charge(set.partitionCount + len(subscribers)/2)
		n.setCapacity = 0
		for _, m := range subscribers {
			n.setCapacity += int(s.members[m].Capacity)
			n.setCounts[m] = 0
		}
		if n.unassignExcess(set) {
			n.assignUnowned(set, subscribers)
		}
	}
}

func (n *negligibleBalancer) addToOwnerCounts(counts, partitions []int32, delta int32) {
	for _, p := range partitions {
		if m := n.owners[p]; m != model.NoOwner {
			counts[m] += delta
		}
	}
}

// isBelowShare reports whether counts[m] is less than m's proportional share of total.
func (n *negligibleBalancer) isBelowShare(counts []int32, m model.MemberIndex, total float64) bool {
	return float64(int(counts[m])*n.setCapacity) < total*float64(n.members[m].Capacity)
}

// unassignExcess unassigns the partitions above their owner's limits, and reports
// whether any partition of set has no owner afterwards.
func (n *negligibleBalancer) unassignExcess(set negligibleSet) (hasUnowned bool) {
	for _, partitions := range set.byTopic {
		for _, p := range partitions {
			switch m := n.owners[p]; {
			case m == model.NoOwner:
				hasUnowned = true
			case n.isNewMember != nil || n.isBelowShare(n.topicCounts, m, n.limitRatio*float64(len(partitions))) && n.isBelowShare(n.setCounts, m, n.limitRatio*float64(set.partitionCount)):
				n.topicCounts[m]++
				n.setCounts[m]++
			default:
				n.totalCounts[m]--
				n.clearInitialOwner(p)
				hasUnowned = true
			}
		}
		n.addToOwnerCounts(n.topicCounts, partitions, -1)
	}
	return hasUnowned
}

// rackQueue orders the subscribers in one rack by their count of negligible partitions.
type rackQueue struct {
	active minHeap
	// deferred holds the members that have reached the limit for the current topic.
	deferred []loadKey
}

// assignUnowned assigns each unowned partition of set to the subscriber with the lowest
// total count. The members at either limit have less than half of setCapacity, so
// some member is below both.
func (n *negligibleBalancer) assignUnowned(set negligibleSet, subscribers []int32) {
	queues := make([]rackQueue, 1)
	if n.locality != nil {
		queues = make([]rackQueue, n.locality.RackCount)
	}
	n.racks = n.racks[:0]
	for _, m := range subscribers {
		rack := n.classifyMember(int(m)).rack
		if len(queues[rack].active) == 0 {
			n.racks = append(n.racks, rack)
		}
		queues[rack].active.push(n.computeCountKey(m))
	}
	n.work.charge(2*len(subscribers) + len(queues) + len(n.racks)*len(set.byTopic))
	for _, partitions := range set.byTopic {
		n.addToOwnerCounts(n.topicCounts, partitions, +1)
		// Passes 0 and 1 are rack-local. Even passes stop at an even share of the topic, odd ones at the limit.
		for pass, topicRatio := range [...]float64{1, maxNegligibleRatio, 1, maxNegligibleRatio} {
			for _, p := range partitions {
				if n.owners[p] == model.NoOwner {
					n.assignToLowestCount(p, queues, pass >= 2, topicRatio*float64(len(partitions)), maxNegligibleRatio*float64(set.partitionCount))
				}
			}
			for _, i := range n.racks {
				for _, key := range queues[i].deferred {
					queues[i].active.push(key)
				}
				queues[i].deferred = queues[i].deferred[:0]
			}
		}
		n.addToOwnerCounts(n.topicCounts, partitions, -1)
	}
}

func (n *negligibleBalancer) computeCountKey(m int32) loadKey {
	const scale = model.MaxPartitions/maxRatio + 1 // maps any count into the range of a ratio
	return newLoadKey(float64(n.totalCounts[m]+1)/float64(n.members[m].Capacity)/scale, m)
}

// assignToLowestCount assigns p if some member is below its share of both topicTotal and setTotal.
func (n *negligibleBalancer) assignToLowestCount(p int32, queues []rackQueue, allowCrossRack bool, topicTotal, setTotal float64) {
	var best *rackQueue
	consider := func(rack int32) {
		n.work.charge(2)
		q := &queues[rack]
		for len(q.active) > 0 {
			m := model.MemberIndex(q.active[0].index())
			if n.isBelowShare(n.setCounts, m, setTotal) {
				if n.isBelowShare(n.topicCounts, m, topicTotal) {
					break
				}
				q.deferred = append(q.deferred, q.active[0])
			}
			q.active.pop()
		}
		if len(q.active) > 0 && (best == nil || q.active[0] < best.active[0]) {
			best = q
		}
	}
	if !allowCrossRack && n.locality != nil && n.locality.RackSetIndex(p) != 0 {
		consider(model.NoRack)
		for _, rack := range n.locality.RackSets.At(n.locality.RackSetIndex(p)) {
			consider(rack)
		}
	} else {
		// With many racks, any window of them that has an eligible member will do.
		start := n.sampler.nextIndex(len(n.racks))
		for i := 0; i < len(n.racks) && (best == nil || i < maxCandidateCount); i++ {
			consider(n.racks[(start+i)%len(n.racks)])
		}
	}
	if best != nil {
		m := best.active[0].index()
		n.setInitialOwner(p, model.MemberIndex(m))
		n.totalCounts[m]++
		n.setCounts[m]++
		n.topicCounts[m]++
		best.active.siftDown(0, n.computeCountKey(m))
	}
}
