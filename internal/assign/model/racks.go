package model

import "slices"

// ReplicaRacks holds the racks of each partition's replicas as a trie. Partitions with
// the same racks in the same order share a node.
type ReplicaRacks struct {
	names           stringInterner
	nodes           []trieNode
	nodeIndex       []int32 // an open-addressing hash table of the nodes; 0 is an empty slot
	nodeByPartition []int32
	// Incomplete is true if some replica's broker is missing from the metadata.
	Incomplete bool
}

// trieNode is its parent's replicas followed by one in rack. Node 0 has no replicas.
type trieNode struct{ parent, rack int32 }

// NoRack is the rack index of a broker or member without a rack.
const NoRack = 0

const typicalRackCount, typicalNodeCount = 3, 16

// InitReplicaRacks gives g replica racks to fill in. Every partition starts with none.
func (g *Group) InitReplicaRacks() *ReplicaRacks {
	g.replicaRacks = &ReplicaRacks{
		nodes: make([]trieNode, 1, typicalNodeCount), nodeIndex: make([]int32, 4*typicalNodeCount), nodeByPartition: make([]int32, g.PartitionCount()),
	}
	g.replicaRacks.names.internString("", 1+typicalRackCount)
	return g.replicaRacks
}

// ReplicaRacks returns the result of InitReplicaRacks, or nil.
func (g *Group) ReplicaRacks() *ReplicaRacks { return g.replicaRacks }

// InternRack returns the index of a broker's rack, adding the rack if it is new.
func (r *ReplicaRacks) InternRack(name string) int32 {
	return r.names.internString(name, typicalRackCount)
}

// Names returns the name of each rack index.
func (r *ReplicaRacks) Names() []string { return r.names.values }

// AddReplica records the rack of partition p's next replica.
func (r *ReplicaRacks) AddReplica(p, rack int32) {
	child := trieNode{r.nodeByPartition[p], rack}
	if r.nodeByPartition[p] = *r.findSlot(child); r.nodeByPartition[p] == 0 {
		r.nodeByPartition[p] = r.addNode(child)
	}
}

// CopyReplicas gives the partition destination the replicas of the partition source.
func (r *ReplicaRacks) CopyReplicas(destination, source int32) {
	r.nodeByPartition[destination] = r.nodeByPartition[source]
}

// findSlot returns the slot of nodeIndex that refers to node, or the empty slot for it.
func (r *ReplicaRacks) findSlot(node trieNode) *int32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	for i := (uint64(node.parent)<<20 + uint64(node.rack)) * goldenRatio >> 32; ; i++ {
		if slot := &r.nodeIndex[i&uint64(len(r.nodeIndex)-1)]; *slot == 0 || r.nodes[*slot] == node {
			return slot
		}
	}
}

func (r *ReplicaRacks) addNode(node trieNode) int32 {
	if 2*len(r.nodes) >= len(r.nodeIndex) {
		r.nodes, r.nodeIndex = slices.Grow(r.nodes, len(r.nodes)), make([]int32, 2*len(r.nodeIndex))
		for i := 1; i < len(r.nodes); i++ {
			*r.findSlot(r.nodes[i]) = int32(i)
		}
	}
	index := int32(len(r.nodes))
	*r.findSlot(node), r.nodes = index, append(r.nodes, node)
	return index
}

// Replicas returns the racks of partition p's replicas, preferred leader first.
func (r *ReplicaRacks) Replicas(p int32) []int32 { return r.listRacks(nil, r.nodeByPartition[p]) }

// listRacks overwrites buffer with the racks on the path from the root to node.
func (r *ReplicaRacks) listRacks(buffer []int32, node int32) []int32 {
	racks := buffer[:0]
	for ; node != 0; node = r.nodes[node].parent {
		racks = append(racks, r.nodes[node].rack)
	}
	slices.Reverse(racks)
	return racks
}
