package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
	"github.com/kassign/kassign/internal/assign/model"
)

// binSet aggregates loads by member or by host. Each member or host is a bin.
type binSet struct {
	normalizedWeights
	memberBin                 []int32
	binMembers                model.CSRLists
	capacity                  []float64
	load                      []float64
	inverseCapacity           []float64 // avoids a division in ratio
	triggerRange, targetRange ratioRange
	hasEqualCapacities        bool
	// isRangeRelaxed is true for members whose ratios never trigger a search.
	isRangeRelaxed bool

	// subscribedSets has a bit per (bin, subscriber set). It has no words for members, or if it would be too large.
	subscribedSets bitset.Matrix

	// The indexes below are built on demand.
	byLoad                 []loadKey // ascending
	partitions             []sortedPartitionList
	partitionBuffer        []partitionKey // backs partitions
	orderValid, listsValid bool           // byLoad and partitions are up to date
	history                []searchHistory
	// transactionGain is the penalty reduction since the last transaction began.
	transactionGain float64
}

// newMemberBins returns one bin per member. See normalizeWeights for owners.
func newMemberBins(g *model.Group, traffic []float64, owners []model.MemberIndex) *binSet {
	members := newBinSet(g, model.NewIndexRange(len(g.Members())), len(g.Members()))
	members.normalizeWeights(traffic, owners)
	return members
}

// newHostBins returns one bin per host, or nil if no two members share a host.
func newHostBins(g *model.Group, members *binSet, owners []model.MemberIndex) *binSet {
	memberHost, hostCount := g.IndexHosts()
	if hostCount == len(memberHost) {
		return nil
	}
	hosts := newBinSet(g, memberHost, hostCount)
	// Members with different subscriptions are not interchangeable, so a partition that is
	// oversized for one of them need not be oversized for their host.
	if len(members.oversized) > 0 && !hosts.hasUniformSubscriptions(g) {
		hosts.normalizeWeights(g.Weights(), owners)
	} else {
		hosts.normalizedWeights = members.normalizedWeights
	}
	return hosts
}

func newBinSet(g *model.Group, memberBin []int32, binCount int) *binSet {
	buffer := make([]float64, 3*binCount)
	b := &binSet{memberBin: memberBin, load: buffer[:binCount], capacity: buffer[binCount : 2*binCount], inverseCapacity: buffer[2*binCount:]}
	b.binMembers = model.GroupBy(binCount, len(memberBin), func(m int32) int32 { return memberBin[m] })
	for m, member := range g.Members() {
		b.setCapacity(memberBin[m], b.capacity[memberBin[m]]+float64(member.Capacity))
	}
	b.hasEqualCapacities = allEqual(b.capacity)
	return b
}

func (b *binSet) setCapacity(bin int32, capacity float64) {
	b.capacity[bin], b.inverseCapacity[bin] = capacity, 1/capacity
}

// canBeSource reports false if bin has no movable partition, or if its whole load is one
// partition that would overload any other bin as much.
func (b *binSet) canBeSource(bin int32) bool {
	keys := b.partitions[bin].keys
	return len(keys) > 1 || len(keys) == 1 && (!b.hasEqualCapacities || b.weights[keys[0].partition()] < b.load[bin])
}

// hasUniformSubscriptions reports whether the members of each bin have one subscription.
func (b *binSet) hasUniformSubscriptions(g *model.Group) bool {
	members := g.Members()
	for m, bin := range b.memberBin {
		if members[m].Subscription != members[b.binMembers.At(bin)[0]].Subscription {
			return false
		}
	}
	return true
}

func (b *binSet) binCount() int32 { return int32(len(b.load)) }

func (b *binSet) ratio(bin int32) float64 { return b.load[bin] * b.inverseCapacity[bin] }

func (b *binSet) loadKey(bin int32) loadKey { return newLoadKey(b.ratio(bin), bin) }

func (b *binSet) recomputeLoads(owners []model.MemberIndex) {
	clear(b.load)
	b.orderValid, b.listsValid = false, false
	for p, m := range owners {
		if m != model.NoOwner {
			b.load[b.memberBin[m]] += b.weights[p]
		}
	}
}

// computeRange returns the range for tolerance. It has no lower bound if some bin must be idle.
func (b *binSet) computeRange(tolerance float64) ratioRange {
	r := newRatioRange(tolerance)
	if b.hasIdleBins {
		r.lower = 0
	}
	return r
}

// computePenalty returns the penalty of bin after adding delta to its load.
func (b *binSet) computePenalty(bin int32, delta float64) float64 {
	return b.capacity[bin] * b.targetRange.computePenalty((b.load[bin]+delta)*b.inverseCapacity[bin])
}

// computeGain returns the penalty reduction of a load transfer between two bins.
func (b *binSet) computeGain(source, destination int32, transfer float64) float64 {
	if source == destination {
		return 0
	}
	return b.computePenalty(source, 0) - b.computePenalty(source, -transfer) +
		(b.computePenalty(destination, 0) - b.computePenalty(destination, transfer))
}

// computeEqualizingTransfer returns the transfer that equalizes two ratios. It has the highest gain.
func (b *binSet) computeEqualizingTransfer(source, destination int32) float64 {
	return (b.load[source]*b.capacity[destination] - b.load[destination]*b.capacity[source]) / (b.capacity[source] + b.capacity[destination])
}

// computeInRangeTransfer returns the largest transfer that leaves source at or above the
// target range's lower bound and destination at or below its upper bound.
func (b *binSet) computeInRangeTransfer(source, destination int32) float64 {
	return fastMin(b.load[source]-b.targetRange.lower*b.capacity[source], b.targetRange.upper*b.capacity[destination]-b.load[destination])
}

// computeSafeTransfer returns a transfer that does not increase the penalty. It is positive if one exists.
func (b *binSet) computeSafeTransfer(source, destination int32) float64 {
	return fastMax(b.computeInRangeTransfer(source, destination), b.computeEqualizingTransfer(source, destination))
}

// buildPartitionLists adds each movable partition to the list of its owner's bin.
func (b *binSet) buildPartitionLists(owners []model.MemberIndex, movable []int32) {
	if b.partitions == nil {
		b.partitions = make([]sortedPartitionList, b.binCount())
	}
	clear(b.partitions)
	for _, p := range movable {
		b.partitions[b.memberBin[owners[p]]].sortedCount++ // temporarily the list's length
	}
	const extraCapacity = 3 // avoids reallocating most lists
	b.partitionBuffer = slices.Grow(b.partitionBuffer[:0], len(movable)+extraCapacity*len(b.partitions))
	start := 0
	for bin := range b.partitions {
		list := &b.partitions[bin]
		end := start + list.sortedCount + extraCapacity
		list.keys, list.sortedCount, start = b.partitionBuffer[start:start:end], 0, end
	}
	for _, p := range movable {
		list := &b.partitions[b.memberBin[owners[p]]]
		list.keys = append(list.keys, newPartitionKey(p, b.weights[p]))
	}
	b.listsValid = true
}

// recordMove updates the loads and indexes after partition p has moved between two bins.
// It returns the number of keys that it copied.
func (b *binSet) recordMove(p, source, destination int32, moveCount int) (copyCount int) {
	if source == destination {
		return 0
	}
	weight := b.weights[p]
	b.transactionGain += b.computeGain(source, destination, weight)
	if b.listsValid {
		copyCount = b.partitions[source].remove(newPartitionKey(p, weight)) + len(b.partitions[destination].keys)/2
		b.partitions[destination].add(newPartitionKey(p, weight))
	}
	return copyCount + b.addLoad(source, -weight, moveCount) + b.addLoad(destination, weight, moveCount)
}

func (b *binSet) addLoad(bin int32, delta float64, moveCount int) (copyCount int) {
	oldKey := b.loadKey(bin)
	if b.load[bin] += delta; !b.orderValid {
		return 0
	}
	b.history[bin].changedAt = moveCount
	return b.replaceLoadKey(oldKey, b.loadKey(bin))
}
