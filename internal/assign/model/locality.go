package model

import "slices"

// RackMode selects the replicas that make a partition rack-local.
type RackMode uint8

// The rack modes.
const (
	IgnoreRacks RackMode = iota
	PreferredLeader
	AnyReplica
)

// rackSetTable maps each partition to the set of racks, or rack classes, that it is local to.
type rackSetTable struct {
	// RackSets are the distinct sets, each sorted. Set 0 is empty.
	RackSets                   CSRLists
	nodeByPartition, setByNode []int32
}

// RackSetIndex returns the index in RackSets of partition p's set.
func (t *rackSetTable) RackSetIndex(p int32) int32 { return t.setByNode[t.nodeByPartition[p]] }

// buildRackSets makes each set from mapRacks of the racks that mode selects.
func (r *ReplicaRacks) buildRackSets(mode RackMode, mapRacks func(racks []int32) []int32) rackSetTable {
	sets := NewCSRLists(len(r.nodes), 2*len(r.nodes))
	var racks []int32
	for node := range int32(len(r.nodes)) {
		if racks = r.listRacks(racks, node); mode == PreferredLeader {
			racks = racks[:min(len(racks), 1)]
		}
		racks = mapRacks(slices.DeleteFunc(racks, func(rack int32) bool { return rack == NoRack }))
		slices.Sort(racks)
		sets.AppendItems(slices.Compact(racks)...)
		sets.EndList()
	}
	sets, setByNode := sets.deduplicate()
	return rackSetTable{sets, r.nodeByPartition, setByNode}
}

// indexMemberRacks returns Locality.MemberRack, or nil if there is no Locality.
func (g *Group) indexMemberRacks(mode RackMode) []int32 {
	if mode == IgnoreRacks || g.replicaRacks == nil || !g.HasMemberRacks() {
		return nil
	}
	memberRack := make([]int32, len(g.members))
	for m := range memberRack {
		var found bool
		if memberRack[m], found = g.replicaRacks.names.findIndex(g.racks[m]); !found {
			memberRack[m] = int32(len(g.replicaRacks.Names()))
		}
	}
	return memberRack
}

// Locality tells which partitions are rack-local to which members under one RackMode.
type Locality struct {
	// MemberRack is each member's rack index, or RackCount-1 if no broker is in its rack.
	MemberRack []int32
	RackCount  int
	rackSetTable
}

// ComputeLocality returns nil if racks are ignored or unknown, or no member has one.
func (g *Group) ComputeLocality(mode RackMode) *Locality {
	memberRack := g.indexMemberRacks(mode)
	if memberRack == nil {
		return nil
	}
	return &Locality{memberRack, len(g.replicaRacks.Names()) + 1, g.replicaRacks.buildRackSets(mode, func(racks []int32) []int32 { return racks })}
}

// IsCrossRack reports whether a member in rack would fetch across racks from a partition
// with the rack set set. It is false if either has no rack.
func (l *Locality) IsCrossRack(set, rack int32) bool {
	return set != 0 && rack != NoRack && !slices.Contains(l.RackSets.At(set), rack)
}

// RackClasses is a Locality without the racks that cannot affect a plan. A class is the
// members in one rack, or those without a rack, or those in racks without a replica.
type RackClasses struct {
	// Count is the number of classes. If it is 1, RackSetIndex must not be called.
	Count         int
	classByMember []int32
	rackSetTable
}

// ComputeRackClasses returns the rack classes under mode.
func (g *Group) ComputeRackClasses(mode RackMode) RackClasses {
	c := RackClasses{classByMember: g.indexMemberRacks(mode)}
	if c.classByMember == nil {
		return RackClasses{Count: 1}
	}
	const noClass = -1
	classByRack := slices.Repeat([]int32{noClass}, len(g.replicaRacks.Names())+1)
	for m, rack := range c.classByMember {
		if classByRack[rack] == noClass {
			classByRack[rack] = int32(c.Count)
			c.Count++
		}
		c.classByMember[m] = classByRack[rack]
	}
	c.rackSetTable = g.replicaRacks.buildRackSets(mode, func(racks []int32) []int32 {
		if len(racks) > 0 {
			racks = append(racks, NoRack) // every partition is local to a member without a rack
		}
		for i, rack := range racks {
			racks[i] = classByRack[rack]
		}
		return slices.DeleteFunc(racks, func(class int32) bool { return class == noClass })
	})
	return c
}

// MemberClass returns the rack class of member.
func (c *RackClasses) MemberClass(member int32) int32 {
	if c.classByMember == nil {
		return 0
	}
	return c.classByMember[member]
}
