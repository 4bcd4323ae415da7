package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

const (
	// maxCountPassCount bounds the passes over the members above a limit.
	maxCountPassCount = 3
	// maxCountFailureCount bounds the consecutive failed searches for one source.
	maxCountFailureCount = 4
	// maxExchangeSize bounds the partitions that the source gives in one exchange.
	maxExchangeSize = 12
	// totalExcessWeight gives the total count priority over the count of a topic.
	totalExcessWeight = 2
	// Moves for topic counts are limited to a multiple of the plan's other moves, or to a minimum.
	// Otherwise one join would correct the inherited excess of a whole large group.
	topicMovesPerMove, minTopicMoveLimit = 2, 64
)

// countBalancer reduces the count excess: the sum of the amounts by which members
// exceed their countLimits. Weights do not capture the whole cost of a partition, so
// even counts limit the effect of a topic that costs more than its weights say.
type countBalancer struct {
	*solver
	limits *countLimits
	// totalQuotas holds each member's total limit minus its count.
	totalQuotas []int32
	// hasExcess and hasOversized are by member.
	hasExcess, hasOversized []bool
	// topicMoveLimit is the moveCount at which exchanges for a topic excess stop.
	topicMoveLimit int

	partitionTopic []int32
	// topicCounts has a row of counts by member for each topic, or nil for a topic
	// whose owners are few enough to scan.
	topicCounts [][]int32
	// pendingCounts holds, by topic, the net count that the exchange under evaluation transfers.
	pendingCounts []int32
	queue         []int32
}

// exchange moves given from a source member to destination, and returned, unless it is
// noPartition, the other way.
type exchange struct {
	destination model.MemberIndex
	given       [maxExchangeSize]int32
	givenCount  int
	returned    int32
	// score is the reduction of the count excess per cost. It is 0 for no exchange.
	score float64
}

// balanceCounts applies exchanges of movable partitions that reduce the count excess. None
// takes a bin out of the target range or further from it, or makes a partition cross-rack.
// It reports whether it applied any.
func (s *solver) balanceCounts() bool {
	if s.counts == nil {
		s.work.charge(s.subscriberSets.ItemCount())
		count := len(s.members)
		buffer, flags := make([]int32, count), make([]bool, 2*count)
		s.counts = &countBalancer{
			solver: s, limits: newCountLimits(s.group, s.memberBins),
			totalQuotas: buffer, hasExcess: flags[:count], hasOversized: flags[count:],
		}
	}
	c, initialMoveCount := s.counts, s.moveCount
	if s.work.charge(len(s.owners)); !c.findExcess() {
		return false
	}
	c.buildTopicCounts()
	s.ensurePartitionLists(s.memberBins)
	c.sampler, c.topicMoveLimit = 0, s.moveCount+max(topicMovesPerMove*s.countChangedOwners(), minTopicMoveLimit)
	for pass, improved := 0, true; improved && pass < maxCountPassCount; pass++ {
		moveCount := s.moveCount
		for m, hasExcess := range c.hasExcess {
			if hasExcess && !s.work.isExhausted() {
				c.hasExcess[m] = c.reduceExcess(model.MemberIndex(m))
			}
		}
		improved = s.moveCount > moveCount
	}
	return s.moveCount > initialMoveCount
}

// countChangedOwners includes the partitions that have no owner in the baseline.
func (s *solver) countChangedOwners() (count int) {
	for p, owner := range s.owners {
		if owner != s.baseline[p] {
			count++
		}
	}
	return count
}

// findExcess sets totalQuotas, hasExcess and hasOversized, and reports whether any member exceeds a limit.
func (c *countBalancer) findExcess() bool {
	counts, topics := c.totalQuotas, c.group.Topics()
	clear(counts)
	clear(c.hasExcess)
	for t := 0; t < len(topics) && len(topics) > 1; t++ {
		if owners := c.owners[topics[t].Start:topics[t].End]; len(owners) > minCountLimit {
			for _, m := range owners {
				counts[m]++
			}
			for _, m := range owners {
				if counts[m] > minCountLimit && counts[m] > c.limits.computeTopicLimit(m, &topics[t]) {
					c.hasExcess[m] = true
				}
				counts[m] = 0
			}
		}
	}
	for _, m := range c.owners {
		counts[m]++
	}
	for m, count := range counts {
		if c.totalQuotas[m] = c.limits.computeTotalLimit(model.MemberIndex(m)) - count; c.totalQuotas[m] < 0 {
			c.hasExcess[m] = true
		}
	}
	clear(c.hasOversized)
	for _, o := range c.memberBins.oversized {
		c.hasOversized[c.owners[o.Partition]] = true
	}
	return slices.Contains(c.hasExcess, true)
}

func (c *countBalancer) buildTopicCounts() {
	topics := c.group.Topics()
	if c.topicCounts == nil {
		c.partitionTopic, c.topicCounts, c.pendingCounts = make([]int32, len(c.owners)), make([][]int32, len(topics)), make([]int32, len(topics))
		hasRow := func(topic *model.Topic) bool {
			const minPartitionCount, maxCellsPerPartition = 8, 16
			return topic.Len() >= minPartitionCount && len(c.members) <= maxCellsPerPartition*int(topic.Len())
		}
		rowCount := 0
		for t := range topics {
			if hasRow(&topics[t]) {
				rowCount++
			}
		}
		cells := make([]int32, rowCount*len(c.members))
		for t := range topics {
			if hasRow(&topics[t]) {
				c.topicCounts[t], cells = cells[:len(c.members)], cells[len(c.members):]
			}
			for p := topics[t].Start; p < topics[t].End; p++ {
				c.partitionTopic[p] = int32(t)
			}
		}
	}
	for t, row := range c.topicCounts {
		if clear(row); row != nil {
			for _, m := range c.owners[topics[t].Start:topics[t].End] {
				row[m]++
			}
		}
	}
}

// computeTopicQuota returns m's limit for topic t minus its count.
func (c *countBalancer) computeTopicQuota(m model.MemberIndex, t int32) int32 {
	topic := &c.group.Topics()[t]
	quota := c.limits.computeTopicLimit(m, topic)
	if row := c.topicCounts[t]; row != nil {
		return quota - row[m]
	}
	c.work.charge(int(topic.Len()) / comparisonsPerWorkUnit)
	for _, owner := range c.owners[topic.Start:topic.End] {
		if owner == m {
			quota--
		}
	}
	return quota
}

// reduceExcess offers source's excess partitions to other members: lightest first for a total
// excess, and heaviest first for a topic excess, which also evens that topic's traffic. It
// reports whether a search failed, so that another pass could reduce the excess further.
func (c *countBalancer) reduceExcess(source model.MemberIndex) (hasFailed bool) {
	isExcess := func(p int32) bool {
		return c.owners[p] == source && (c.totalQuotas[source] < 0 ||
			c.moveCount < c.topicMoveLimit && c.computeTopicQuota(source, c.partitionTopic[p]) < 0)
	}
	keys := c.memberBins.partitions[source].sortedKeys()
	c.work.charge(len(keys))
	queue := slices.Grow(c.queue[:0], len(keys))
	for _, key := range keys {
		if p := key.partition(); isExcess(p) && c.memberBins.weights[p] < c.memberBins.capacity[source] {
			queue = append(queue, p)
		}
	}
	if c.queue = queue; c.totalQuotas[source] >= 0 {
		slices.Reverse(queue)
	}
	for failureCount := 0; len(queue) > 0 && failureCount < maxCountFailureCount && !c.work.isExhausted(); queue = queue[1:] {
		if !isExcess(queue[0]) {
			continue
		}
		if best := c.findBestExchange(source, queue[:min(len(queue), maxExchangeSize)]); best.score > 0 {
			c.applyExchange(source, &best)
			failureCount = 0
		} else {
			failureCount, hasFailed = failureCount+1, true
		}
	}
	return hasFailed
}

// findBestExchange searches a sample of the subscribers of offered[0]. It prefers a single move.
func (c *countBalancer) findBestExchange(source model.MemberIndex, offered []int32) (best exchange) {
	first, members := offered[0], c.memberBins
	subscribers := c.group.Subscribers(nil).At(c.subscriberSet(first))
	for _, allowReturn := range [...]bool{false, true} {
		remaining := maxCandidateCount / 2
		for member := range c.sampler.sample(subscribers, 2*maxCandidateCount) {
			m := model.MemberIndex(member)
			if c.work.charge(2); m == source || c.hasOversized[m] || c.addsCrossRackTraffic(first, m) ||
				c.totalQuotas[source] >= 0 && c.computeTopicQuota(m, c.partitionTopic[first]) <= 0 {
				continue
			}
			if !allowReturn {
				c.evaluateExchange(&best, source, m, offered[:1], noPartition)
			} else {
				// Try the partitions nearest in weight, then heavier ones at doubling distances.
				keys := members.partitions[m].sortedKeys()
				start := max(countLighterKeys(keys, members.weights[first])-maxMoveCount, 0)
				for offset := 0; start+offset < len(keys); offset += max(offset-2*maxMoveCount, 1) {
					c.evaluateExchange(&best, source, m, offered, keys[start+offset].partition())
				}
			}
			if best.score > 0 {
				remaining = min(remaining, maxExtraCandidateCount/2)
			}
			if remaining--; remaining == 0 {
				break
			}
		}
		if best.score > 0 {
			break
		}
	}
	return best
}

func (s *solver) addsCrossRackTraffic(p int32, m model.MemberIndex) bool {
	return s.isCrossRack(m, p) && !s.isCrossRack(s.owners[p], p)
}

// evaluateExchange adds partitions of offered to an exchange until it reduces the count
// excess within the load ranges, and stores it in best if it has a higher score.
func (c *countBalancer) evaluateExchange(best *exchange, source, destination model.MemberIndex, offered []int32, returned int32) {
	e := exchange{destination: destination, returned: returned}
	var transfers [2]float64 // by bin set
	var reduction, netCount int32
	var cost float64
	add := func(p int32, from, to model.MemberIndex, direction int32) {
		c.work.charge(6)
		t := c.partitionTopic[p]
		reduction += totalExcessWeight*computeExcessReduction(c.totalQuotas[from], c.totalQuotas[to], direction*netCount) +
			computeExcessReduction(c.computeTopicQuota(from, t), c.computeTopicQuota(to, t), direction*c.pendingCounts[t])
		netCount, c.pendingCounts[t] = netCount+direction, c.pendingCounts[t]+direction
		cost += c.computePartitionCost(p, to) - c.computePartitionCost(p, from)
		for i, b := range c.binSets {
			transfers[i] += float64(float64(direction) * b.weights[p])
		}
	}
	if returned != noPartition {
		if !c.isSubscribed(source, returned) || c.addsCrossRackTraffic(returned, source) {
			return
		}
		add(returned, destination, source, -1)
	}
	for _, p := range offered {
		if c.owners[p] != source || !c.isSubscribed(destination, p) || c.addsCrossRackTraffic(p, destination) {
			continue
		}
		add(p, source, destination, +1)
		e.given[e.givenCount] = p
		e.givenCount++
		comparison := c.compareWithSafeTransfer(source, destination, transfers)
		if comparison == 0 && reduction > 0 {
			// Among equal scores, prefer the exchange that leaves the two loads closest.
			const loadTieBreak = 1e-3
			gap := c.memberBins.computeEqualizingTransfer(int32(source), int32(destination)) - transfers[slices.Index(c.binSets, c.memberBins)]
			if e.score = float64(reduction) / (fastMax(cost, 0) + 1 + float64(loadTieBreak*fastMax(gap, -gap))); e.score > best.score {
				*best = e
			}
			break
		}
		if comparison > 0 || netCount > max(c.totalQuotas[destination], 0) {
			break
		}
	}
	for _, p := range e.given[:e.givenCount] {
		c.pendingCounts[c.partitionTopic[p]] = 0
	}
	if returned != noPartition {
		c.pendingCounts[c.partitionTopic[returned]] = 0
	}
}

// computeExcessReduction returns the reduction of the count excess by one move between two
// members with the given quotas, after pendingCount earlier moves in the same direction.
func computeExcessReduction(sourceQuota, destinationQuota, pendingCount int32) (reduction int32) {
	if sourceQuota+pendingCount < 0 {
		reduction++
	}
	if destinationQuota-pendingCount <= 0 {
		reduction--
	}
	return reduction
}

// compareWithSafeTransfer returns 0 if the transfers take no bin out of the target range
// or further from it, +1 if one is too large for that, and -1 if one is too small.
func (s *solver) compareWithSafeTransfer(source, destination model.MemberIndex, transfers [2]float64) int {
	for i, b := range s.binSets {
		from, to := b.memberBin[source], b.memberBin[destination]
		switch transfer := transfers[i]; {
		case from == to:
		case transfer > 0 && transfer > b.computeInRangeTransfer(from, to):
			return +1
		case transfer < 0 && -transfer > b.computeInRangeTransfer(to, from):
			return -1
		}
	}
	return 0
}

func (c *countBalancer) applyExchange(source model.MemberIndex, e *exchange) {
	move := func(p int32, from, to model.MemberIndex) {
		c.totalQuotas[from]++
		c.totalQuotas[to]--
		if row := c.topicCounts[c.partitionTopic[p]]; row != nil {
			row[from]--
			row[to]++
		}
		c.movePartition(p, to)
	}
	for _, p := range e.given[:e.givenCount] {
		move(p, source, e.destination)
	}
	if e.returned != noPartition {
		move(e.returned, e.destination, source)
	}
}
