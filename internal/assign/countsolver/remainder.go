package countsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
	"github.com/kassign/kassign/internal/assign/mincostflow"
)

// arcLayout is the representation of the remainder arcs.
type arcLayout int

const (
	// explicitArcs uses no matrix.
	explicitArcs arcLayout = iota
	// matrixPerSubscriberSet uses one for each set with at least minTopicsPerMatrix
	// topics.
	matrixPerSubscriberSet
	// singleMatrix uses one matrix, with a column per member.
	singleMatrix
)

const (
	// entriesPerArc is the number of matrix entries that take the memory of one arc.
	entriesPerArc = 88
	// A matrix costs about one arc per column, which fewer topics do not amortize.
	minTopicsPerMatrix = 3
)

// chooseLayout compares the sizes of the layouts, in matrix entries. singleMatrix is
// faster to search, so it may be up to twice as large.
func chooseLayout(p *problem) arcLayout {
	estimateMatrixSize := func(topics, members int) int {
		const rowsPerTopic, entriesPerWord = 2, 64
		return rowsPerTopic*topics*(members+entriesPerWord) + entriesPerArc*members
	}
	perSetSize := 0
	for first := 0; first < len(p.topicClasses); {
		end, topics := p.scanSubscriberSet(first)
		if members := int(p.countSubscribers(p.topicClasses[first])); topics >= minTopicsPerMatrix {
			perSetSize += estimateMatrixSize(topics, members)
		} else {
			perSetSize += entriesPerArc * topics * members
		}
		first = end
	}
	if estimateMatrixSize(len(p.group.Topics()), len(p.classByMember)) <= 2*perSetSize {
		return singleMatrix
	}
	return matrixPerSubscriberSet
}

// scanSubscriberSet returns the end index and the topic count of the topic classes
// that share the subscriber set of class first.
func (p *problem) scanSubscriberSet(first int) (end, topics int) {
	for end = first; end < len(p.topicClasses) && p.topicClasses[end].subscriberSet == p.topicClasses[first].subscriberSet; end++ {
		topics += int(p.topicClasses[end].topicCount)
	}
	return end, topics
}

// remainderArcs builds, topic by topic, the unit arcs from rack nodes to the members
// that may get a remainder partition.
type remainderArcs struct {
	network *localityNetwork
	layout  arcLayout

	// The bit sets below index columns: all members, or the current subscriber set.
	columns        *columnSet
	columnByMember []int32
	columnsByRack  []bitset.Set
	endTopicClass  int // the first class that needs other columns

	eligible bitset.Set // members whose share of the current topic class has Low < High
	// For the current topic: the members whose remainder would be retained, those of them
	// with initial flow, and the members for which it would be a move.
	retaining, initial, receiving bitset.Set
	rowArcs, rowFlow              bitset.Set // buffers for one row

	topics []topicRows
}

type columnSet struct {
	members []int32
	matrix  *mincostflow.UnitArcMatrix // nil if all arcs are explicit
}

// topicRows is the range of a topic's matrix rows.
type topicRows struct {
	columns    *columnSet // nil without a matrix
	first, end mincostflow.Row
}

func newRemainderArcs(n *localityNetwork, layout arcLayout) *remainderArcs {
	p := n.problem
	s := &remainderArcs{
		network: n, layout: layout, columns: &columnSet{}, columnByMember: make([]int32, len(p.classByMember)),
		columnsByRack: make([]bitset.Set, n.classifier.racks.Count), topics: make([]topicRows, 0, len(p.group.Topics())),
	}
	sets, words := []*bitset.Set{&s.eligible, &s.retaining, &s.initial, &s.receiving, &s.rowArcs, &s.rowFlow}, bitset.WordCount(len(p.classByMember))
	memory := make(bitset.Set, len(sets)*words)
	for i, set := range sets {
		*set = memory[i*words:][:words:words]
	}
	return s
}

// beginTopicClass computes the eligible members of topic class i.
func (s *remainderArcs) beginTopicClass(i int) {
	p := s.network.problem
	if i == s.endTopicClass {
		s.selectColumns(i)
	}
	clear(s.eligible)
	classes := p.subscriberClasses(p.topicClasses[i])
	for j, share := range s.network.bounds.topicClassShares(p, p.topicClasses[i]) {
		if share.Low < share.High {
			for _, m := range p.membersByClass.At(classes[j]) {
				s.eligible.Add(s.columnByMember[m])
			}
		}
	}
}

// selectColumns chooses the columns for topic classes first to endTopicClass.
func (s *remainderArcs) selectColumns(first int) {
	p, members, topics := s.network.problem, s.columns.members[:0], 0
	if s.columns.matrix != nil {
		s.columns, members = &columnSet{}, nil
	}
	if s.layout == singleMatrix {
		members, topics, s.endTopicClass = p.membersByClass.Items(), len(p.group.Topics()), len(p.topicClasses)
	} else {
		for _, c := range p.subscriberClasses(p.topicClasses[first]) {
			members = append(members, p.membersByClass.At(c)...)
		}
		s.endTopicClass, topics = p.scanSubscriberSet(first)
	}
	s.columns.members = members
	words := bitset.WordCount(len(members))
	for _, set := range []*bitset.Set{&s.eligible, &s.retaining, &s.initial, &s.receiving, &s.rowArcs, &s.rowFlow} {
		*set = (*set)[:words]
	}
	for column, m := range members {
		s.columnByMember[m] = int32(column)
	}
	if s.network.classifier.racks.Count > 1 {
		s.groupColumnsByRack(words)
	}
	if s.layout != explicitArcs && topics >= minTopicsPerMatrix {
		const typicalRackCount = 3
		rows := topics * int(1+s.network.moveCost) * min(s.network.classifier.racks.Count, typicalRackCount)
		s.columns.matrix = s.network.AddUnitArcMatrix(s.network.members, members, min(rows, topics+int(p.group.PartitionCount())))
	}
}

func (s *remainderArcs) groupColumnsByRack(words int) {
	racks := s.network.classifier.racks
	for _, m := range s.columns.members {
		s.columnsByRack[racks.MemberClass(m)] = s.columnsByRack[racks.MemberClass(m)][:0]
	}
	for column, m := range s.columns.members {
		set := &s.columnsByRack[racks.MemberClass(m)]
		if len(*set) == 0 {
			*set = slices.Grow(*set, words)[:words]
			clear(*set)
		}
		set.Add(int32(column))
	}
}

// beginTopic marks every eligible member as receiving.
func (s *remainderArcs) beginTopic() {
	for w, word := range s.eligible {
		s.retaining[w], s.initial[w], s.receiving[w] = 0, 0, word
	}
}

// markRetaining records that member owns its remainder partition.
func (s *remainderArcs) markRetaining(member int32, isInitial bool) {
	column := s.columnByMember[member]
	s.receiving.Remove(column)
	if s.retaining.Add(column); isInitial {
		s.initial.Add(column)
	}
}

// addArcFromShareNode connects member to v instead of its rack node.
func (s *remainderArcs) addArcFromShareNode(v mincostflow.Node, member int32) {
	s.receiving.Remove(s.columnByMember[member])
	s.network.AddArc(v, s.network.members.At(member), bounds{High: 1}, s.network.moveCost)
}

// connectRackNodes ends a topic, and adds the arcs from each rack node to its members.
func (s *remainderArcs) connectRackNodes(b *batchArcs) {
	var rows topicRows
	if s.columns.matrix != nil {
		rows.columns, rows.first = s.columns, s.columns.matrix.NextRow()
	}
	classifier := s.network.classifier
	for _, rack := range classifier.racksWithNode {
		rackNode, rackColumns := b.node(classifier.rackNodes[rack]), s.columnsByRack[rack]
		s.connectColumns(rackNode, s.retaining, rackColumns, 0)
		s.connectColumns(rackNode, s.receiving, rackColumns, s.network.moveCost)
	}
	s.connectColumns(b.node(neutralLocality), s.retaining, s.eligible, 0)
	s.connectColumns(b.node(neutralLocality), s.receiving, s.eligible, s.network.moveCost)
	if s.columns.matrix != nil {
		rows.end = s.columns.matrix.NextRow()
	}
	s.topics = append(s.topics, rows)
}

// connectColumns connects rackNode to the columns in both pending and rackColumns, and
// removes them from pending. It adds a matrix row, unless explicit arcs are smaller.
func (s *remainderArcs) connectColumns(rackNode mincostflow.Node, pending, rackColumns bitset.Set, cost int32) {
	for w := range pending {
		s.rowArcs[w] = pending[w] & rackColumns[w]
		s.rowFlow[w] = s.rowArcs[w] & s.initial[w]
		pending[w] &^= rackColumns[w]
	}
	if s.columns.matrix != nil && (s.rowArcs.Count()-1)*entriesPerArc > len(s.columns.members) {
		s.columns.matrix.AddRow(rackNode, cost, s.rowArcs, s.rowFlow)
		return
	}
	for column := range s.rowArcs.All() {
		arc := s.network.AddArc(rackNode, s.network.members.At(s.columns.members[column]), bounds{High: 1}, cost)
		if s.rowFlow.Has(column) {
			s.network.SetInitialFlow(arc, 1)
		}
	}
}

// readRemainders adds the solved remainders of the next topic to into.
func (s *remainderArcs) readRemainders(b *batchArcs, into *batch) {
	rows := s.topics[0]
	s.topics = s.topics[1:]
	for row := rows.first; row < rows.end; row++ {
		for column := range rows.columns.matrix.SaturatedArcs(row).All() {
			into.addReceived(rows.columns.members[column], 1)
		}
	}
	for a := b.firstMemberArc; a < b.endArc; a++ {
		_, to := s.network.Endpoints(a)
		if m, isMember := s.network.members.Index(to); isMember && s.network.Flow(a) > 0 {
			into.addReceived(m, 1)
		}
	}
}
