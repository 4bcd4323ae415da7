package countsolver

import (
	"github.com/kassign/kassign/internal/assign/bitset"
	"github.com/kassign/kassign/internal/assign/model"
)

// greedySolver solves the counts of a topicNetwork without racks, and without building
// the network. It retains remainder partitions greedily, assigns the others, and
// succeeds only if the number retained equals an upper bound, which proves it optimal.
type greedySolver struct {
	problem *problem
	bounds  planBounds
	loads   loadLimiter
	// topics are in the order of problem.topicsByClass.
	topics []greedyTopic
	// By topic: the members that own a remainder partition, and those assigned one.
	owned, assigned bitset.Matrix
	// By topic class: the members whose share allows a remainder partition.
	eligible bitset.Matrix
	// nextMember is where the next scan starts, which makes assignment round-robin.
	nextMember int32
	// tryAugment skips the topics before firstOpenTopic, for which it found no recipient.
	firstOpenTopic int32
	// budget bounds the work of all calls of tryAugment, in words scanned.
	budget int
}

type greedyTopic struct{ class, unassignedCount int32 }

// trySolveGreedily returns optimal counts within w, or nil if it finds no proof.
func trySolveGreedily(p *problem, w planBounds, racks model.RackClasses) batchSeq {
	topicCount, memberCount := len(p.group.Topics()), len(p.classByMember)
	matrix := bitset.NewMatrix(2*topicCount+len(p.topicClasses), memberCount)
	rows := func(first, end int) bitset.Matrix {
		return bitset.Matrix{WordsPerRow: matrix.WordsPerRow, Words: matrix.Words[first*matrix.WordsPerRow : end*matrix.WordsPerRow]}
	}
	g := &greedySolver{
		problem: p, bounds: w, topics: make([]greedyTopic, 0, topicCount), budget: 4*len(matrix.Words) + 16*memberCount,
		owned: rows(0, topicCount), assigned: rows(topicCount, 2*topicCount), eligible: rows(2*topicCount, 2*topicCount+len(p.topicClasses)),
	}
	b := newBatch(newLocalityClassifier(p.group, racks))
	if !g.assignLowerBounds() {
		return nil
	}
	if p.group.HasClaims() {
		g.retainEvenly(b, newWarmStart(p, racks))
		for t := range int32(topicCount) {
			g.assignRemainder(t, true)
		}
		if !g.isRetentionMaximum() {
			return nil
		}
	}
	g.firstOpenTopic = 0
	for t := range int32(topicCount) {
		if !g.assignRemainder(t, false) {
			return nil
		}
	}
	return func(yield func(*batch) bool) { g.readBatches(b, yield) }
}

// assignLowerBounds gives each member the lower bounds of its shares, and reports
// whether the loads allow that.
func (g *greedySolver) assignLowerBounds() bool {
	p := g.problem
	loads := make([]int32, len(p.classByMember))
	for i, class := range p.topicClasses {
		remainder, eligible, subscriberClasses := class.topicSize, g.eligible.Row(int32(i)), p.subscriberClasses(class)
		for s, share := range g.bounds.topicClassShares(p, class) {
			members := p.membersByClass.At(subscriberClasses[s])
			remainder -= share.Low * int32(len(members))
			for _, m := range members {
				if loads[m] += share.Low * class.topicCount; share.Low < share.High {
					eligible.Add(m)
				}
			}
		}
		for range class.topicCount {
			g.topics = append(g.topics, greedyTopic{int32(i), remainder})
		}
	}
	return g.loads.init(p, g.bounds, loads)
}

// retainEvenly fills g.owned, and retains the remainder partitions that start admits.
func (g *greedySolver) retainEvenly(b *batch, start *warmStart) {
	p, t, lowByClass := g.problem, int32(0), make([]int32, len(g.problem.memberClasses))
	for i, class := range p.topicClasses {
		start.addPartitions(class.partitionCount())
		subscriberClasses, eligible := p.subscriberClasses(class), g.eligible.Row(int32(i))
		for s, share := range g.bounds.topicClassShares(p, class) {
			if lowByClass[subscriberClasses[s]] = share.Low; share.Low > 0 {
				for _, m := range p.membersByClass.At(subscriberClasses[s]) {
					start.addLoad(m, share.Low*class.topicCount)
				}
			}
		}
		for end := t + class.topicCount; t < end; t++ {
			b.classifyPartitions(p.topicsByClass.Items()[t : t+1])
			start.remainder = g.topics[t].unassignedCount
			for _, owned := range b.ownerships {
				if m := owned.member; eligible.Has(m) && owned.count > lowByClass[p.classByMember[m]] {
					if g.owned.Row(t).Add(m); g.loads.classify(m) != full && start.tryRetainRemainder(m) {
						g.assign(t, m)
					}
				}
			}
		}
	}
}

func (g *greedySolver) assign(t, member int32) {
	g.assigned.Row(t).Add(member)
	g.topics[t].unassignedCount--
	g.loads.add(member)
}

// candidates returns the members that may get a remainder partition of topic t.
func (g *greedySolver) candidates(t int32, ownersOnly bool) bitset.Set {
	if ownersOnly {
		return g.owned.Row(t)
	}
	return g.eligible.Row(g.topics[t].class)
}

// assignRemainder assigns as much of the remainder of topic t as it can, and reports
// whether that is all of it.
func (g *greedySolver) assignRemainder(t int32, ownersOnly bool) bool {
	for g.topics[t].unassignedCount > 0 {
		if m, found := g.findRecipient(t, ownersOnly); found {
			g.assign(t, m)
		} else if !g.tryAugment(t, ownersOnly) {
			return false
		}
	}
	return true
}

// findRecipient returns the next candidate that can take a partition of topic t. It
// prefers those that a lower bound requires.
func (g *greedySolver) findRecipient(t int32, ownersOnly bool) (member int32, found bool) {
	candidates, assigned := g.candidates(t, ownersOnly), g.assigned.Row(t)
	for state, open := range g.loads.candidates {
		// The word of nextMember is scanned twice: first from that bit, and last in full.
		w, mask := int(g.nextMember>>6), ^uint64(0)<<(g.nextMember&63)
		for range len(open) + 1 {
			if w == len(open) {
				w = 0
			}
			for word := candidates[w] &^ assigned[w] & open[w] & mask; word != 0; word &= word - 1 {
				if m := bitset.MinInWord(w, word); g.loads.classify(m) <= loadState(state) {
					if g.nextMember = m + 1; int(g.nextMember) == len(g.loads.members) {
						g.nextMember = 0
					}
					return m, true
				}
			}
			w, mask = w+1, ^uint64(0)
		}
	}
	return 0, false
}

// tryAugment searches for an augmenting path of three arcs: a member takes a partition
// of topic t and passes one of another topic to a recipient. It retains no fewer.
func (g *greedySolver) tryAugment(t int32, ownersOnly bool) bool {
	candidates, assigned, owned := g.candidates(t, ownersOnly), g.assigned.Row(t), g.owned.Row(t)
	if !hasAnyWord(len(assigned), func(w int) uint64 { return candidates[w] &^ assigned[w] }) {
		return false
	}
	for other := g.firstOpenTopic; int(other) < len(g.topics); other++ {
		if g.budget -= len(assigned); g.budget < 0 {
			return false
		}
		recipient, found := g.findRecipient(other, ownersOnly)
		if !found && other == g.firstOpenTopic {
			g.firstOpenTopic++
		}
		otherAssigned, otherOwned := g.assigned.Row(other), g.owned.Row(other)
		for w := 0; found && w < len(assigned); w++ {
			if word := candidates[w] &^ assigned[w] & otherAssigned[w] & (owned[w] | ^otherOwned[w]); word != 0 {
				m := bitset.MinInWord(w, word)
				otherAssigned.Remove(m)
				assigned.Add(m)
				g.topics[t].unassignedCount--
				g.topics[other].unassignedCount++
				g.assign(other, recipient)
				return true
			}
		}
	}
	return false
}

func hasAnyWord(wordCount int, computeWord func(w int) uint64) bool {
	for w := range wordCount {
		if computeWord(w) != 0 {
			return true
		}
	}
	return false
}

// isRetentionMaximum reports whether no plan retains more remainder partitions. An
// augmenting path would start at a topic with an unassigned partition and an
// unassigned owner, and end at an unassigned owner that can take more.
func (g *greedySolver) isRetentionMaximum() bool {
	hasStart, hasEnd := false, false
	for t := range int32(len(g.topics)) {
		owned, assigned := g.owned.Row(t), g.assigned.Row(t)
		if hasAnyWord(len(owned), func(w int) uint64 { return owned[w] &^ assigned[w] }) {
			_, found := g.findRecipient(t, true)
			hasStart, hasEnd = hasStart || g.topics[t].unassignedCount > 0, hasEnd || found
		}
	}
	return !hasStart || !hasEnd
}

// readBatches yields the solved counts.
func (g *greedySolver) readBatches(b *batch, yield func(*batch) bool) {
	p := g.problem
	for t, topic := range g.topics {
		b.loadTopics(p.topicsByClass.Items()[t : t+1])
		class := p.topicClasses[topic.class]
		subscriberClasses := p.subscriberClasses(class)
		for s, share := range g.bounds.topicClassShares(p, class) {
			if share.Low > 0 {
				for _, m := range p.membersByClass.At(subscriberClasses[s]) {
					b.addReceived(m, share.Low)
				}
			}
		}
		for m := range g.assigned.Row(int32(t)).All() {
			b.addReceived(m, 1)
		}
		if !yield(b) {
			return
		}
	}
}
