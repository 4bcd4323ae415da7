package countsolver

import (
	"github.com/kassign/kassign/internal/assign/mincostflow"
	"github.com/kassign/kassign/internal/assign/model"
)

// subscriberSetNetwork solves the counts without Goals.Spread. A batch is all topics
// of a subscriber set.
//
// The members of one class in one rack are interchangeable as recipients, so they form
// a rackGroup and share one arc from each rack node.
type subscriberSetNetwork struct {
	*localityNetwork
	rackGroups     []rackGroup
	rackGroupNodes mincostflow.NodeRange
	firstRackGroup []int32 // by member class, with an end sentinel
}

type rackGroup struct {
	members  []int32
	firstArc mincostflow.Arc // one arc per member, in order
	queue    roundRobinQueue // filled after the solve
}

func solveCountsBySubscriberSet(p *problem, w planBounds, racks model.RackClasses) (batchSeq, error) {
	n := subscriberSetNetwork{localityNetwork: newLocalityNetwork(p, w, racks, len(p.topicClasses), p.shareCount+min(p.shareCount, int(p.group.PartitionCount())))}
	n.addRackGroups(racks)
	allowed := make([]bool, len(p.memberClasses))
	for i := range p.topicClasses {
		n.addSubscriberSet(int32(i), allowed)
	}
	return n.readBatches, n.Solve()
}

func (n *subscriberSetNetwork) addRackGroups(racks model.RackClasses) {
	p := n.problem
	byRack := model.GroupBy(racks.Count, len(p.classByMember), racks.MemberClass).Items()
	byClass := model.GroupBy(len(p.memberClasses), len(byRack), func(i int32) int32 { return p.classByMember[byRack[i]] })
	n.rackGroups, n.firstRackGroup = make([]rackGroup, 0, len(p.memberClasses)), make([]int32, len(p.memberClasses)+1)
	for c := range int32(len(p.memberClasses)) {
		members, first := byClass.At(c), 0
		for i := range members {
			members[i] = byRack[members[i]]
		}
		for i, m := range members {
			if i+1 == len(members) || racks.MemberClass(members[i+1]) != racks.MemberClass(m) {
				n.rackGroups, first = append(n.rackGroups, rackGroup{members: members[first : i+1]}), i+1
			}
		}
		n.firstRackGroup[c+1] = int32(len(n.rackGroups))
	}
	n.rackGroupNodes = n.AddNodes(len(n.rackGroups))
	for i := range n.rackGroups {
		n.rackGroups[i].firstArc = n.NextArc()
		for _, m := range n.rackGroups[i].members {
			n.AddArc(n.rackGroupNodes.At(int32(i)), n.members.At(m), unbounded, 0)
		}
	}
}

// addSubscriberSet adds the batch of one topic class. allowed is a buffer, by member
// class.
func (n *subscriberSetNetwork) addSubscriberSet(topicClassIndex int32, allowed []bool) {
	p, class := n.problem, n.problem.topicClasses[topicClassIndex]
	subscriberClasses, shares := p.subscriberClasses(class), n.bounds.topicClassShares(p, class)
	n.classifier.setEligibleRacks(p, subscriberClasses, shares)
	b := n.addBatch(p.topicsByClass.At(topicClassIndex))
	for s, c := range subscriberClasses {
		allowed[c] = shares[s].High > 0
	}
	for _, owned := range n.classifier.ownerships {
		if allowed[p.classByMember[owned.member]] {
			n.addRetentionArc(b, owned, n.members.At(owned.member))
		}
	}
	b.firstMemberArc = n.NextArc()
	// A cold start begins with an even split, or the solver would fill each member from
	// one topic. perMember and carry are 32.32 fixed point.
	var perMember, carry uint64
	if !p.group.HasClaims() {
		perMember, carry = uint64(class.topicSize)<<32/uint64(p.countSubscribers(class)), uint64(hashFibonacci(topicClassIndex))
	}
	for _, c := range subscriberClasses {
		for i := n.firstRackGroup[c]; i < n.firstRackGroup[c+1] && allowed[c]; i++ {
			members := n.rackGroups[i].members
			arc := n.AddArc(b.node(n.classifier.rackNode(members[0])), n.rackGroupNodes.At(i), unbounded, 0)
			if carry = uint64(uint32(carry)) + perMember*uint64(len(members)); carry>>32 > 0 {
				n.SetInitialFlow(arc, int32(carry>>32))
			}
		}
	}
	b.endArc = n.NextArc()
}

// readBatches yields the solved counts.
func (n *subscriberSetNetwork) readBatches(yield func(*batch) bool) {
	p := n.problem
	memory := make([]queueEntry, len(p.classByMember))
	for i := range n.rackGroups {
		rackGroup := &n.rackGroups[i]
		rackGroup.queue.entries, memory = memory[:0], memory[len(rackGroup.members):]
		for j, m := range rackGroup.members {
			rackGroup.queue.enqueue(destination(m), n.Flow(rackGroup.firstArc+mincostflow.Arc(j)))
		}
	}
	into := newBatch(n.classifier)
	for i, class := range p.topicClasses {
		n.classifier.setEligibleRacks(p, p.subscriberClasses(class), n.bounds.topicClassShares(p, class))
		b := n.readBatch(into, p.topicsByClass.At(int32(i)))
		for a := b.firstMemberArc; a < b.endArc; a++ {
			for range n.Flow(a) {
				_, to := n.Endpoints(a)
				rackGroup, _ := n.rackGroupNodes.Index(to)
				into.addReceived(int32(n.rackGroups[rackGroup].queue.dequeue()), 1)
			}
		}
		if !yield(into) {
			return
		}
	}
}
