package loadsolver

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// greedyAssigner finds the least loaded subscriber of a partition while loads only increase.
//
// Members that differ only in load form a class. A class has a heap of its hosts, and
// for each host a heap of members, so its best member is found in constant time.
type greedyAssigner struct {
	*solver
	classes             []memberClass
	memberHeaps         []minHeap // one per (class, host)
	subscriptionClasses model.CSRLists
	// bestRatios holds the current ratio of each class's best member.
	bestRatios []float64
	// classHeap is nil unless there are at least minHeapClassCount classes that differ only in
	// subscription. A key is stale (too low) if its class was last selected by a linear scan.
	classHeap minHeap
	// selectedIndex is the index in classHeap of the last class selected from it.
	selectedIndex int
	// remainingVisits bounds the nodes that the current search of classHeap visits.
	remainingVisits int
	sampler         sampler
}

type memberClass struct {
	// queue holds indexes into memberHeaps, or members if there are no host bins.
	queue           minHeap
	bestMember      model.MemberIndex
	inverseCapacity float64
}

const (
	minHeapClassCount = 33
	// maxClassScanLength bounds the classes compared for one partition. Beyond it they are sampled.
	maxClassScanLength = 64
)

// memberClassKey holds the attributes that the members of a class share.
type memberClassKey struct {
	subscription, capacity, rack, hostCapacity int32
}

// assignLongestFirst applies the longest-processing-time rule: it assigns partitions by
// descending weight, each to the subscriber with the lowest resulting ratio.
func (s *solver) assignLongestFirst(partitions []int32) {
	if len(partitions) == 0 {
		return
	}
	s.work.charge(8*len(partitions) + 4*len(s.members))
	a := s.newGreedyAssigner()
	for _, key := range sortByDescendingWeight(partitions, s.priorityBins().weights) {
		p := int32(uint32(key))
		c := a.selectClass(p)
		s.setInitialOwner(p, a.classes[c].bestMember)
		a.updateHeaps(c)
	}
}

func (s *solver) newGreedyAssigner() *greedyAssigner {
	memberClasses := make([]int32, len(s.members))
	var keys []memberClassKey
	classByKey := map[memberClassKey]int32{}
	for m := range memberClasses {
		key := s.classifyMember(m)
		if m > 0 && key == keys[memberClasses[m-1]] {
			memberClasses[m] = memberClasses[m-1]
			continue
		}
		c, found := classByKey[key]
		if !found {
			c, keys = int32(len(keys)), append(keys, key)
			classByKey[key] = c
		}
		memberClasses[m] = c
	}
	a := &greedyAssigner{solver: s, classes: make([]memberClass, len(keys)), bestRatios: make([]float64, len(keys))}
	a.subscriptionClasses = model.GroupBy(s.subscriptionCount, len(keys), func(c int32) int32 { return keys[c].subscription })

	// In host order, the members of each (class, host) are contiguous.
	byHost := s.priorityBins().binMembers.Items()
	byClass := model.GroupBy(len(keys), len(byHost), func(i int32) int32 { return memberClasses[byHost[i]] })
	buffer := make(minHeap, 0, len(byHost))
	for c, key := range keys {
		start := len(buffer)
		for _, i := range byClass.At(int32(c)) {
			buffer = append(buffer, s.memberBins.loadKey(byHost[i]))
		}
		a.classes[c] = memberClass{queue: a.buildClassQueue(buffer[start:]), inverseCapacity: 1 / float64(key.hostCapacity)}
		a.classes[c].queue.heapify()
		a.updateBestMember(int32(c))
	}
	if len(keys) >= minHeapClassCount && s.hostBins == nil && s.locality == nil && s.memberBins.hasEqualCapacities {
		for c, ratio := range a.bestRatios {
			a.classHeap.push(newLoadKey(ratio, int32(c)))
		}
	}
	return a
}

func (s *solver) classifyMember(m int) memberClassKey {
	hosts := s.priorityBins()
	key := memberClassKey{subscription: s.members[m].Subscription, capacity: s.members[m].Capacity, hostCapacity: int32(hosts.capacity[hosts.memberBin[m]])}
	if s.locality != nil {
		key.rack = s.locality.MemberRack[m]
	}
	return key
}

// buildClassQueue splits a class's members into one heap per host, and returns the class's queue.
func (a *greedyAssigner) buildClassQueue(members minHeap) minHeap {
	if a.hostBins == nil {
		return members
	}
	queue := make(minHeap, 0, len(members))
	for len(members) > 0 {
		host, size := a.hostBins.memberBin[members[0].index()], 1
		for size < len(members) && a.hostBins.memberBin[members[size].index()] == host {
			size++
		}
		members[:size].heapify()
		queue = append(queue, newLoadKey(a.hostBins.ratio(host), int32(len(a.memberHeaps))))
		a.memberHeaps, members = append(a.memberHeaps, members[:size]), members[size:]
	}
	return queue
}

// updateBestMember recomputes the best member of class c. Assignments to other classes
// may have made its host keys stale.
func (a *greedyAssigner) updateBestMember(c int32) {
	class := &a.classes[c]
	if a.hostBins == nil {
		m := class.queue[0].index()
		class.bestMember, a.bestRatios[c] = model.MemberIndex(m), a.memberBins.ratio(m)
		return
	}
	for {
		heapIndex := class.queue[0].index()
		m := a.memberHeaps[heapIndex][0].index()
		ratio := a.hostBins.ratio(a.hostBins.memberBin[m])
		key := newLoadKey(ratio, heapIndex)
		if key == class.queue[0] {
			const memberRatioWeight = 1e-3 // breaks ties between classes on one host
			class.bestMember, a.bestRatios[c] = model.MemberIndex(m), ratio+memberRatioWeight*a.memberBins.ratio(m)
			return
		}
		a.work.charge(2)
		class.queue.siftDown(0, key)
	}
}

// updateHeaps restores the heap orders after the best member of class c has received a partition.
func (a *greedyAssigner) updateHeaps(c int32) {
	members := a.classes[c].queue
	if a.hostBins != nil {
		members = a.memberHeaps[members[0].index()]
	}
	members.siftDown(0, a.memberBins.loadKey(members[0].index()))
	a.updateBestMember(c)
	if a.classHeap != nil && a.classHeap[a.selectedIndex].index() == c {
		a.classHeap.siftDown(a.selectedIndex, newLoadKey(a.bestRatios[c], c))
	}
}

// selectClass returns the subscribed class with the lowest ratio after receiving p. A
// rack-local class has priority if it stays in the target range.
func (a *greedyAssigner) selectClass(p int32) int32 {
	if len(a.classes) == 1 {
		return 0
	}
	subscriptions := a.subscriberSets.At(a.subscriberSet(p))
	if a.classHeap != nil && len(subscriptions)*len(subscriptions) > 4*len(a.classes) {
		if c := a.selectClassFromHeap(p); c >= 0 {
			return c
		}
	}
	weight := a.priorityBins().weights[p]
	best, minRatio := int32(0), math.Inf(1)
	subscriptionLimit, classLimit, workPerClass := maxClassScanLength, max(maxClassScanLength/len(subscriptions), 1), len(a.binSets)
	if len(subscriptions) > maxClassScanLength {
		// Random access misses the cache, so a sample is smaller than a full scan.
		subscriptionLimit, workPerClass = maxClassScanLength/4, 4*workPerClass
	}
	for subscription := range a.sampler.sample(subscriptions, subscriptionLimit) {
		classes := a.subscriptionClasses.At(subscription)
		a.work.charge(min(len(classes), classLimit) * workPerClass)
		for c := range a.sampler.sample(classes, classLimit) {
			if a.hostBins != nil {
				a.updateBestMember(c)
			}
			ratio := a.bestRatios[c] + weight*a.classes[c].inverseCapacity
			if m := a.classes[c].bestMember; a.locality != nil && !a.isCrossRack(m, p) && a.fitsInTargetRange(m, p) {
				ratio -= maxRatio
			}
			if ratio < minRatio {
				best, minRatio = c, ratio
			}
		}
	}
	return best
}

// selectClassFromHeap is faster than a linear scan if many classes subscribe to p. It
// returns -1 if none of the classes near the root does.
func (a *greedyAssigner) selectClassFromHeap(p int32) int32 {
	for {
		a.remainingVisits = maxClassScanLength
		index := a.findMinSubscribedClass(p, 0, -1)
		if a.work.charge(1 + (maxClassScanLength-a.remainingVisits)/2); index < 0 {
			return -1
		}
		c := a.classHeap[index].index()
		key := newLoadKey(a.bestRatios[c], c)
		if a.selectedIndex = index; key == a.classHeap[index] {
			return c
		}
		a.classHeap.siftDown(index, key)
	}
}

// findMinSubscribedClass returns the classHeap index of the minimum class that subscribes
// to p, among the subtree at root and the index best, which may be -1.
func (a *greedyAssigner) findMinSubscribedClass(p int32, root, best int) int {
	switch {
	case root >= len(a.classHeap) || a.remainingVisits == 0 || best >= 0 && a.classHeap[root] > a.classHeap[best]:
		return best
	case a.isInSubscriberSet(a.classes[a.classHeap[root].index()].bestMember, p):
		return root
	}
	a.remainingVisits--
	return a.findMinSubscribedClass(p, 2*root+2, a.findMinSubscribedClass(p, 2*root+1, best))
}

// fitsInTargetRange reports whether m and its host stay at or below the target range's
// upper bound after receiving p.
func (s *solver) fitsInTargetRange(m model.MemberIndex, p int32) bool {
	return !slices.ContainsFunc(s.binSets, func(b *binSet) bool {
		return b.load[b.memberBin[m]]+b.weights[p] > b.targetRange.upper*b.capacity[b.memberBin[m]]
	})
}

// sortByDescendingWeight is a radix sort with 1% precision. It returns keys whose low 32
// bits are the partitions. It is stable, so equal weights are assigned topic by topic.
func sortByDescendingWeight(partitions []int32, weights []float64) []uint64 {
	buffer := make([]uint64, 2*len(partitions))
	input, output := buffer[:len(partitions)], buffer[len(partitions):]
	for i, p := range partitions {
		input[i] = uint64(^math.Float32bits(float32(weights[p]))>>15&0xffff)<<32 | uint64(p)
	}
	for _, shift := range []int{32, 40} {
		var offsets [256]int32
		for _, key := range input {
			offsets[byte(key>>shift)]++
		}
		total := int32(0)
		for digit, count := range offsets {
			offsets[digit], total = total, total+count
		}
		for _, key := range input {
			output[offsets[byte(key>>shift)]] = key
			offsets[byte(key>>shift)]++
		}
		input, output = output, input
	}
	return input
}
