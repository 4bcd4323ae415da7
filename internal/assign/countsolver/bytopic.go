package countsolver

import (
	"github.com/kassign/kassign/internal/assign/mincostflow"
	"github.com/kassign/kassign/internal/assign/model"
)

// topicNetwork solves the counts with Goals.Spread. A batch is one topic.
//
// Each subscriber gets share.Low partitions, which are a demand at its rack node, and
// at most one remainder partition. That costs a move unless the member owns more than
// share.Low at its rack node.
//
// Retaining the partitions owned at the rack node first is always optimal, so only
// those owned in other locality classes need retention arcs.
type topicNetwork struct {
	*localityNetwork
	remainderArcs *remainderArcs
	warmStart     *warmStart

	subscribers          []subscriberState // by member
	membersWithMinimum   []int32           // the subscribers with share.Low > 0
	otherOwnerships      []ownership       // of the current topic, outside their members' rack nodes
	membersWithShareNode []int32
}

// subscriberState is a member's state for the current topic.
type subscriberState struct {
	share bounds
	// Partition counts, which are zero between topics.
	ownedAtRackNode, ownedElsewhere int32
	// A member that owns more than share.Low needs a node that limits the sum of its
	// retained and received partitions to its share.
	hasShareNode bool
	shareNode    mincostflow.Node
}

// deficit returns the part of share.Low that the member does not own at its rack node.
func (r *subscriberState) deficit() int32 { return r.share.Low - r.ownedAtRackNode }

func solveCountsByTopic(p *problem, w planBounds, racks model.RackClasses, layout arcLayout, start *warmStart) (batchSeq, error) {
	n := newTopicNetwork(p, w, racks, layout, start)
	return n.readBatches, n.Solve()
}

func newTopicNetwork(p *problem, w planBounds, racks model.RackClasses, layout arcLayout, start *warmStart) *topicNetwork {
	members, arcCount := len(p.classByMember), 0
	if layout != singleMatrix {
		arcCount = min(p.shareCount, int(p.group.PartitionCount()))
	}
	n := &topicNetwork{
		localityNetwork: newLocalityNetwork(p, w, racks, len(p.group.Topics()), arcCount),
		warmStart:       start, subscribers: make([]subscriberState, members), membersWithMinimum: make([]int32, 0, members),
	}
	n.remainderArcs = newRemainderArcs(n.localityNetwork, layout)
	for i, b := range p.topicClasses {
		n.setTopicClass(b)
		n.remainderArcs.beginTopicClass(i)
		start.addPartitions(b.partitionCount())
		remainder := b.topicSize
		for _, m := range n.membersWithMinimum {
			low := n.subscribers[m].share.Low
			n.AddSupply(n.members.At(m), low*b.topicCount)
			start.addLoad(m, low*b.topicCount)
			remainder -= low
		}
		for topics := p.topicsByClass.At(int32(i)); len(topics) > 0; topics = topics[1:] {
			start.remainder = remainder
			n.addTopic(topics[:1])
		}
	}
	return n
}

// setTopicClass loads the shares of the subscribers of b.
func (n *topicNetwork) setTopicClass(b topicClass) {
	p := n.problem
	classes, shares := p.subscriberClasses(b), n.bounds.topicClassShares(p, b)
	n.classifier.setEligibleRacks(p, classes, shares)
	n.membersWithMinimum = n.membersWithMinimum[:0]
	for s, share := range shares {
		members := p.membersByClass.At(classes[s])
		for _, m := range members {
			n.subscribers[m].share = share
		}
		if share.Low > 0 {
			n.membersWithMinimum = append(n.membersWithMinimum, members...)
		}
	}
}

func (n *topicNetwork) addTopic(topic []int32) {
	b, s := n.addBatch(topic), n.classifier
	for _, m := range n.membersWithMinimum {
		n.AddSupply(b.node(s.rackNode(m)), -n.subscribers[m].share.Low)
	}
	n.remainderArcs.beginTopic()
	n.otherOwnerships, n.membersWithShareNode = n.otherOwnerships[:0], n.membersWithShareNode[:0]
	for _, owned := range s.ownerships {
		r := &n.subscribers[owned.member]
		if owned.locality != s.rackNode(owned.member) {
			n.otherOwnerships, r.ownedElsewhere = append(n.otherOwnerships, owned), r.ownedElsewhere+owned.count
		} else if r.ownedAtRackNode = owned.count; r.deficit() < 0 && r.share.Low < r.share.High {
			n.remainderArcs.markRetaining(owned.member, n.warmStart.tryRetainRemainder(owned.member))
		}
	}
	for _, owned := range n.otherOwnerships {
		n.addOtherOwnership(b, owned)
	}
	b.firstMemberArc = n.NextArc()
	for _, m := range n.membersWithShareNode {
		n.connectShareNode(b, m)
	}
	n.remainderArcs.connectRackNodes(b)
	b.endArc = n.NextArc()
	for _, owned := range s.ownerships {
		r := &n.subscribers[owned.member]
		r.ownedAtRackNode, r.ownedElsewhere, r.hasShareNode = 0, 0, false
	}
}

// addOtherOwnership adds the retention arc for partitions outside a member's rack
// node.
func (n *topicNetwork) addOtherOwnership(b *batchArcs, owned ownership) {
	switch r := &n.subscribers[owned.member]; {
	case r.ownedAtRackNode >= r.share.High:
		// The partitions at its rack node already fill its share.
	case r.ownedElsewhere <= r.deficit():
		n.addRetentionArc(b, owned, b.node(n.classifier.rackNode(owned.member)))
	default:
		if !r.hasShareNode {
			r.hasShareNode, r.shareNode, n.membersWithShareNode = true, n.AddNode(), append(n.membersWithShareNode, owned.member)
		}
		n.addRetentionArc(b, owned, r.shareNode)
	}
}

// connectShareNode moves the deficit of m from its rack node to its share node.
func (n *topicNetwork) connectShareNode(b *batchArcs, m int32) {
	r, rackNode := &n.subscribers[m], b.node(n.classifier.rackNode(m))
	n.AddSupply(rackNode, r.deficit())
	n.AddSupply(r.shareNode, -r.deficit())
	n.AddArc(rackNode, r.shareNode, unbounded, 0)
	if r.share.Low < r.share.High {
		n.remainderArcs.addArcFromShareNode(r.shareNode, m)
	}
}

// readBatches yields the solved counts.
func (n *topicNetwork) readBatches(yield func(*batch) bool) {
	p, into := n.problem, newBatch(n.classifier)
	for i, class := range p.topicClasses {
		n.setTopicClass(class)
		for topics := p.topicsByClass.At(int32(i)); len(topics) > 0; topics = topics[1:] {
			b := n.readBatch(into, topics[:1])
			for _, m := range n.membersWithMinimum {
				into.addReceived(m, n.subscribers[m].share.Low)
			}
			n.remainderArcs.readRemainders(b, into)
			for _, owned := range into.retained {
				into.receivedCounts[owned.member] -= owned.count
			}
			if !yield(into) {
				return
			}
		}
	}
}
