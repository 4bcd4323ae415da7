package copartition

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// mergeRacks sets each unit's replicas to the racks that have the most of its partitions
// under mode, so the result is to be read under [model.AnyReplica]. A rack without
// members counts only if the unit is in no rack with members.
func (m *mergedGroup) mergeRacks(mode model.RackMode) {
	locality := m.source.ComputeLocality(mode)
	if locality == nil {
		return
	}
	racks := m.InitReplicaRacks()
	racks.Incomplete = m.source.ReplicaRacks().Incomplete
	for _, name := range m.source.ReplicaRacks().Names() {
		racks.InternRack(name)
	}
	counter := rackCounter{locality: locality, counts: make([]int32, locality.RackCount), bias: make([]int32, locality.RackCount)}
	for _, rack := range locality.MemberRack {
		counter.bias[rack] = model.MaxTopics
	}
	// Most units repeat one of a few pairs of rack sets. The cache holds 1 + the last unit with each.
	const maxCachedSetCount = 64
	setCount := int32(min(locality.RackSets.Len(), maxCachedSetCount))
	unitByPair := make([]int32, setCount*setCount)
	var partitions []int32
	for t, topic := range m.Topics() {
		for unit := topic.Start; unit < topic.End; unit++ {
			partitions = m.appendPartitions(partitions[:0], int32(t), unit)
			if a, b := locality.RackSetIndex(partitions[0]), locality.RackSetIndex(partitions[len(partitions)-1]); len(partitions) <= 2 && max(a, b) < setCount {
				cached := unitByPair[a*setCount+b]
				if unitByPair[a*setCount+b] = unit + 1; cached != 0 {
					racks.CopyReplicas(unit, cached-1)
					continue
				}
			}
			for _, rack := range counter.findMostCommonRacks(partitions) {
				racks.AddReplica(unit, rack)
			}
		}
	}
}

// computeCompleteLocality is ComputeLocality, or nil while some replica's rack is unknown.
func computeCompleteLocality(g *model.Group, mode model.RackMode) *model.Locality {
	if racks := g.ReplicaRacks(); racks == nil || racks.Incomplete {
		return nil
	}
	return g.ComputeLocality(mode)
}

// rackCounter counts a unit's partitions by rack.
type rackCounter struct {
	locality *model.Locality
	// bias is a rack's initial count. It ranks racks with members above all others.
	counts, bias, buffer []int32
}

// findMostCommonRacks returns ascending racks, in a slice that the next call reuses.
func (c *rackCounter) findMostCommonRacks(partitions []int32) []int32 {
	racks, maxCount := c.buffer[:0], int32(0)
	for _, p := range partitions {
		for _, rack := range c.locality.RackSets.At(c.locality.RackSetIndex(p)) {
			if c.counts[rack] == 0 {
				racks, c.counts[rack] = append(racks, rack), c.bias[rack]
			}
			c.counts[rack]++
			maxCount = max(maxCount, c.counts[rack])
		}
	}
	c.buffer = racks[:0]
	for _, rack := range racks {
		if c.counts[rack] == maxCount {
			c.buffer = append(c.buffer, rack)
		}
		c.counts[rack] = 0
	}
	slices.Sort(c.buffer)
	return c.buffer
}
