package rollout

import (
	"cmp"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// tier ranks the members that can take a partition. Lower is better.
type tier int

const (
	// tierSuccessor is the idle new members that restore the group's smallest size. They take all
	// that the leavers had, which preserves the balance that the strategy established.
	tierSuccessor tier = iota
	tierNew
	// tierIdle is the members that would otherwise wait. They are filled one at a time.
	tierIdle
	tierOld
	tierCount
)

// placement assigns partitions greedily, within the limits of a reference plan.
type placement struct {
	binTable
	group      *model.Group
	reference  *model.Plan
	owners     []model.MemberIndex
	candidates [tierCount][]int32
	racks      model.RackMode
	locality   *model.Locality // nil if racks are ignored

	weights   []float64
	tolerance float64 // 0 if partitions are counted
	// maxCountedWeight is the weight up to which a partition is spread by count.
	maxCountedWeight float64
	// topicCounts has each member's number of partitions of countedTopic.
	topicCounts  []float64
	countedTopic int32
}

func newPlacement(plan, reference *model.Plan, racks model.RackMode, tolerance float64) *placement {
	const negligibleFraction = 0.01 // of the mean weight
	g := plan.Group()
	p := &placement{
		group: g, reference: reference, owners: plan.ResetTarget(), racks: racks, weights: selectWeights(g, tolerance > 0),
		maxCountedWeight: 1, topicCounts: make([]float64, len(g.Members())), countedTopic: -1,
	}
	if slices.Min(p.weights) < 1 {
		p.tolerance, p.maxCountedWeight = tolerance, negligibleFraction*p.sumWeights()/float64(len(p.weights))
	}
	if replicas := g.ReplicaRacks(); replicas != nil && !replicas.Incomplete {
		p.locality = g.ComputeLocality(racks)
	}
	copy(p.owners, g.PreviousOwners())
	p.binTable = newBinTable(g, p.owners, p.weights)
	p.setLimits(g, reference, p.weights, p.tolerance)
	return p
}

func (p *placement) sumWeights() (sum float64) {
	for _, weight := range p.weights {
		sum += weight
	}
	return sum
}

func (p *placement) addCandidate(member int32, t tier) {
	p.candidates[t] = append(p.candidates[t], member)
}

// assignPartitions reports whether it found a plan that is within the limits and has no more
// cross-rack traffic than the reference.
func (p *placement) assignPartitions() bool {
	unowned := p.listPartitions(func(owner model.MemberIndex) bool { return owner == model.NoOwner })
	if len(unowned) > maxPlacementWork/len(p.members) {
		return false
	}
	for _, partition := range unowned {
		member := p.findDestination(partition, true)
		if member < 0 {
			member = p.findDestination(partition, false)
		}
		p.movePartition(partition, member)
	}
	// Like the strategy, move nothing for weights that are out of date.
	if !p.group.IsUnmeasured() && !p.revokeExcess() {
		return false
	}
	return p.locality == nil ||
		p.sumCrossRackWeight(p.group, p.owners) <= p.sumCrossRackWeight(p.reference.Group(), p.reference.TargetAssignment())+p.tolerance/2*p.sumWeights()
}

// listPartitions returns the partitions whose owner matches: by descending weight, and then those
// that are spread by count, by topic.
func (p *placement) listPartitions(matches func(model.MemberIndex) bool) (partitions []int32) {
	for partition, owner := range p.owners {
		if matches(owner) {
			partitions = append(partitions, int32(partition))
		}
	}
	slices.SortStableFunc(partitions, func(a, b int32) int {
		return cmp.Compare(max(p.weights[b], p.maxCountedWeight), max(p.weights[a], p.maxCountedWeight))
	})
	return partitions
}

// revokeExcess moves partitions off the members and hosts above their limit, and reports whether
// all are then within it.
func (p *placement) revokeExcess() bool {
	isOverloaded := func(m model.MemberIndex) bool { return !p.canAccept(int32(m), 0) }
	partitions := p.listPartitions(isOverloaded)
	if len(partitions) > maxPlacementWork/len(p.members) {
		return false
	}
	for _, partition := range partitions {
		owner, weight := p.owners[partition], p.weights[partition]
		// The heaviest partition stays, since the limit depends on it.
		isExcess := func(b *bin) bool { return !b.canAccept(0, p.tolerance) && (weight < b.maxWeight || b.load >= 2*weight) }
		if weight > 0 && (isExcess(&p.members[owner]) || isExcess(&p.hosts[p.hostByMember[owner]])) {
			p.updateLoads(partition, owner, (*bin).removePartition, -1)
			if member := p.findDestination(partition, true); member >= 0 {
				owner = model.MemberIndex(member)
			}
			p.movePartition(partition, int32(owner))
		}
	}
	return !slices.ContainsFunc(p.owners, isOverloaded)
}

func (p *placement) canAccept(member int32, weight float64) bool {
	return p.members[member].canAccept(weight, p.tolerance) && p.hosts[p.hostByMember[member]].canAccept(weight, p.tolerance)
}

// movePartition assigns a partition that no bin's load includes.
func (p *placement) movePartition(partition, member int32) {
	p.owners[partition] = model.MemberIndex(member)
	p.updateLoads(partition, p.owners[partition], (*bin).addPartition, +1)
}

func (p *placement) updateLoads(partition int32, member model.MemberIndex, update func(*bin, float64), countChange float64) {
	update(&p.members[member], p.weights[partition])
	update(&p.hosts[p.hostByMember[member]], p.weights[partition])
	if p.group.FindTopicByPartition(partition) == p.countedTopic {
		p.topicCounts[member] += countChange
	}
}

// findDestination returns the least loaded subscriber in the best tier that has one, preferring
// a rack-local one in any tier. If mustFit is true, it returns -1 unless one stays within its
// limits. Otherwise tiers and racks are ignored.
func (p *placement) findDestination(partition int32, mustFit bool) int32 {
	topic, weight := p.group.FindTopicByPartition(partition), p.weights[partition]
	if weight <= p.maxCountedWeight {
		p.countTopicPartitions(topic)
	}
	best, bestCost := int32(-1), [5]float64{}
	for t, members := range p.candidates {
		if mustFit && best >= 0 && bestCost[0] == 0 {
			break
		}
		for _, m := range members {
			if mustFit && !p.canAccept(m, weight) || !p.group.IsSubscribed(model.MemberIndex(m), topic) {
				continue
			}
			var cost [5]float64 // cross-rack, tier, and three measures of load
			if !mustFit || tier(t) != tierIdle {
				cost[2], cost[3], cost[4] = p.computeLoadCost(m, weight)
			}
			if mustFit {
				if cost[1] = float64(t); p.locality != nil && isCrossRack(p.locality, partition, m) {
					cost[0] = 1
				}
			}
			if best < 0 || slices.Compare(cost[:], bestCost[:]) < 0 {
				best, bestCost = m, cost
			}
		}
	}
	return best
}

// computeLoadCost returns member's loads per capacity in the order of the strategy's goals. Counts
// include half of the new partition, which minimizes the sum of squares.
func (p *placement) computeLoadCost(member int32, weight float64) (first, second, third float64) {
	m, host := &p.members[member], &p.hosts[p.hostByMember[member]]
	if weight > p.maxCountedWeight {
		return (host.load + weight) / host.capacity, (m.load + weight) / m.capacity, 0
	}
	return (p.topicCounts[member] + 0.5) / m.capacity, (m.partitionCount + 0.5) / m.capacity, (host.partitionCount + 0.5) / host.capacity
}

func (p *placement) countTopicPartitions(topic int32) {
	if topic == p.countedTopic {
		return
	}
	clear(p.topicCounts)
	p.countedTopic = topic
	for _, owner := range p.owners[p.group.Topics()[topic].Start:p.group.Topics()[topic].End] {
		if owner != model.NoOwner {
			p.topicCounts[owner]++
		}
	}
}

func isCrossRack(locality *model.Locality, partition, member int32) bool {
	return locality.IsCrossRack(locality.RackSetIndex(partition), locality.MemberRack[member])
}

func (p *placement) sumCrossRackWeight(g *model.Group, owners []model.MemberIndex) (sum float64) {
	locality := g.ComputeLocality(p.racks)
	for partition, owner := range owners {
		if isCrossRack(locality, int32(partition), int32(owner)) {
			sum += p.weights[partition]
		}
	}
	return sum
}
