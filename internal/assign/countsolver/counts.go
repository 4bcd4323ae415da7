package countsolver

import (
	"iter"

	"github.com/kassign/kassign/internal/assign/mincostflow"
	"github.com/kassign/kassign/internal/assign/model"
)

// batchSeq is a single-use sequence of batches. Each is valid until the next.
type batchSeq iter.Seq[*batch]

// batch holds the solved counts for partitions that are distributed together.
type batch struct {
	*localityClassifier // holds the batch's locality classes
	topics              []int32
	// retained is the flow on the retention arcs.
	retained []ownership
	// transfers route the other partitions to the rack nodes.
	transfers []transfer
	// recipients are the members that receive partitions from their rack nodes.
	recipients     []int32
	receivedCounts []int32 // by member
}

// transfer is the flow between two locality classes.
type transfer struct {
	from, to localityIndex
	count    int32
}

func newBatch(s *localityClassifier) *batch {
	members := len(s.group.Members())
	memory := make([]int32, 2*members)
	return &batch{localityClassifier: s, receivedCounts: memory[:members], recipients: memory[members:members]}
}

// loadTopics resets b to the partitions of topics, with all counts zero.
func (b *batch) loadTopics(topics []int32) {
	b.topics = topics
	b.classifyPartitions(topics)
	b.retained, b.transfers, b.recipients = b.retained[:0], b.transfers[:0], b.recipients[:0]
}

func (b *batch) addReceived(member, count int32) {
	if b.receivedCounts[member] == 0 {
		b.recipients = append(b.recipients, member)
	}
	b.receivedCounts[member] += count
}

// solveCounts solves goals 4 and 5 within w. It returns mincostflow.ErrInfeasible if
// no plan is within w.
func solveCounts(p *problem, w planBounds, racks model.RackClasses) (batchSeq, error) {
	if !p.goals.Spread {
		return solveCountsBySubscriberSet(p, w, racks)
	}
	layout := chooseLayout(p)
	if layout == singleMatrix && racks.Count == 1 && hasDisjointSubscriptions(p.group) {
		if counts := trySolveGreedily(p, w, racks); counts != nil {
			return counts, nil
		}
	}
	return solveCountsByTopic(p, w, racks, layout, newWarmStart(p, racks))
}

// localityNetwork is the common part of the networks of solveCounts: locality classes
// and transfer arcs at the source end, and members and hosts at the sink end.
type localityNetwork struct {
	mincostflow.Network
	problem    *problem
	bounds     planBounds
	classifier *localityClassifier
	members    mincostflow.NodeRange
	// moveCost is the cost of goal 5. For unowned partitions it is a constant term.
	moveCost int32
	// crossRackCost is the cost of goal 4. It exceeds the cost of all possible moves.
	crossRackCost int32

	batches          []batchArcs
	retentionMembers []int32 // by retention arc
}

// batchArcs locates a batch in the network. Its arcs are consecutive.
type batchArcs struct {
	localityNodes                                               mincostflow.NodeRange
	firstTransferArc, firstRetentionArc, firstMemberArc, endArc mincostflow.Arc
}

func (b *batchArcs) node(l localityIndex) mincostflow.Node { return b.localityNodes.At(int32(l)) }

func (b *batchArcs) localityIndex(v mincostflow.Node) localityIndex {
	l, _ := b.localityNodes.Index(v)
	return localityIndex(l)
}

var unbounded = bounds{High: mincostflow.Unbounded}

// newLocalityNetwork adds members, hosts and the sink. The counts are capacity hints.
func newLocalityNetwork(p *problem, w planBounds, racks model.RackClasses, batchCount, memberArcCount int) *localityNetwork {
	n := &localityNetwork{
		problem: p, bounds: w, classifier: newLocalityClassifier(p.group, racks),
		crossRackCost: p.group.PartitionCount() + 1, batches: make([]batchArcs, 0, batchCount),
	}
	if p.group.HasClaims() {
		n.moveCost = 1
	}
	// Estimate the size, since reallocation costs as much as solving.
	nodes, arcs := 2*len(w.loads)+len(w.hosts)+batchCount+1, 2*len(w.loads)+len(w.hosts)+memberArcCount
	if racks.Count > 1 {
		localityCount := min(batchCount*(racks.RackSets.Len()+racks.Count), 2*int(p.group.PartitionCount()))
		nodes, arcs = nodes+localityCount, arcs+localityCount*(racks.RackSets.ItemCount()/racks.RackSets.Len()+1)
	}
	n.Reserve(nodes, arcs)

	n.members = n.AddNodes(len(w.loads))
	hosts, sink := n.AddNodes(len(w.hosts)), n.AddNode()
	n.AddSupply(sink, -p.group.PartitionCount())
	for host, load := range w.hosts {
		n.AddArc(hosts.At(int32(host)), sink, load, 0)
	}
	for m, load := range w.loads {
		to := sink
		if w.hosts != nil {
			to = hosts.At(p.hostByMember[m])
		}
		n.AddArc(n.members.At(int32(m)), to, load, 0)
	}
	return n
}

// addBatch adds the locality classes and transfer arcs of topics. A partition reaches
// its local rack nodes at no cost, and the others through neutralLocality.
func (n *localityNetwork) addBatch(topics []int32) *batchArcs {
	s := n.classifier
	s.classifyPartitions(topics)
	n.batches = append(n.batches, batchArcs{localityNodes: n.AddNodes(len(s.localities)), firstTransferArc: n.NextArc()})
	b := &n.batches[len(n.batches)-1]
	for l := range localityIndex(len(s.localities)) {
		n.AddSupply(b.node(l), s.localities[l].size)
		for _, rack := range s.localities[l].racks {
			if s.isRackEligible[rack] {
				n.AddArc(b.node(l), b.node(s.rackNodes[rack]), unbounded, 0)
			}
		}
	}
	for _, rack := range s.racksWithNode {
		n.AddArc(b.node(s.rackNodes[rack]), b.node(neutralLocality), unbounded, n.crossRackCost)
	}
	for _, rack := range s.racksWithNode {
		n.AddArc(b.node(neutralLocality), b.node(s.rackNodes[rack]), unbounded, 0)
	}
	b.firstRetentionArc = n.NextArc()
	return b
}

// addRetentionArc adds the arc on which a member retains owned partitions. Each unit
// saves moveCost.
func (n *localityNetwork) addRetentionArc(b *batchArcs, owned ownership, to mincostflow.Node) {
	cost := -n.moveCost
	if n.classifier.isCrossRack(owned.locality, owned.member) {
		cost += n.crossRackCost
	}
	n.AddArc(b.node(owned.locality), to, bounds{High: owned.count}, cost)
	n.retentionMembers = append(n.retentionMembers, owned.member)
}

// readBatch reads the transfers and retained counts of the next batch.
func (n *localityNetwork) readBatch(into *batch, topics []int32) *batchArcs {
	b := &n.batches[0]
	into.loadTopics(topics)
	for a := b.firstTransferArc; a < b.firstRetentionArc; a++ {
		if count := n.Flow(a); count > 0 {
			from, to := n.Endpoints(a)
			into.transfers = append(into.transfers, transfer{b.localityIndex(from), b.localityIndex(to), count})
		}
	}
	for a := b.firstRetentionArc; a < b.firstMemberArc; a++ {
		if count := n.Flow(a); count > 0 {
			from, _ := n.Endpoints(a)
			into.retained = append(into.retained, ownership{b.localityIndex(from), n.retentionMembers[a-b.firstRetentionArc], count})
		}
	}
	n.batches, n.retentionMembers = n.batches[1:], n.retentionMembers[b.firstMemberArc-b.firstRetentionArc:]
	return b
}
