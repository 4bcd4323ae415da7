package countsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// assignPartitions selects the partitions for each count, and writes owners.
func assignPartitions(group *model.Group, counts batchSeq, owners []model.MemberIndex) {
	d := partitionAssigner{collisionReducer: collisionReducer{previous: group.PreviousOwners(), owners: owners, budget: initialSwapBudget}}
	if group.HasClaims() {
		d.samplers = make([]retentionSampler, len(group.Members()))
	}
	for b := range counts {
		d.retainOwnedPartitions(b)
		d.assignRemainingPartitions(b)
		d.racks = &b.racks
		for _, t := range b.topics {
			d.reduceCollisions(group.Topics()[t].PartitionRange)
		}
	}
}

type partitionAssigner struct {
	collisionReducer
	samplers []retentionSampler // by member
	queues   []roundRobinQueue  // by locality class
}

// retentionSampler selects retainedCount evenly spaced partitions of the ownedCount
// that a member owns in a locality class, by Bresenham's algorithm.
type retentionSampler struct{ ownedCount, retainedCount, accumulator int32 }

// retainOwnedPartitions applies b.retained. A member also fills its received count
// with the partitions that it owns at its rack node, before any others.
func (d *partitionAssigner) retainOwnedPartitions(b *batch) {
	retained := b.retained
	for i, owned := range b.ownerships {
		retainedCount := int32(0)
		if len(retained) > 0 && retained[0].locality == owned.locality && retained[0].member == owned.member {
			retainedCount, retained = retained[0].count, retained[1:]
		}
		if owned.locality == b.rackNode(owned.member) {
			own := min(owned.count-retainedCount, b.receivedCounts[owned.member])
			retainedCount, b.receivedCounts[owned.member] = retainedCount+own, b.receivedCounts[owned.member]-own
		}
		// The initial accumulator varies, so that members revoke different topics.
		d.samplers[owned.member] = retentionSampler{owned.count, retainedCount, scaleHash(owned.member, owned.count)}
		b.localities[owned.locality].size -= retainedCount
		if i+1 == len(b.ownerships) || b.ownerships[i+1].locality != owned.locality {
			d.sampleRetainedPartitions(b.localities[owned.locality].ranges)
		}
	}
}

func (d *partitionAssigner) sampleRetainedPartitions(ranges []model.PartitionRange) {
	samplers := d.samplers
	for _, partitions := range ranges {
		owners := d.owners[partitions.Start:partitions.End]
		for i, m := range d.previous[partitions.Start:partitions.End] {
			if m == model.NoOwner {
				continue
			}
			k := &samplers[m]
			if k.accumulator += k.retainedCount; k.accumulator >= k.ownedCount {
				k.accumulator, owners[i] = k.accumulator-k.ownedCount, m
			}
		}
	}
}

// assignRemainingPartitions routes each unretained partition to a recipient.
func (d *partitionAssigner) assignRemainingPartitions(b *batch) {
	d.queues = slices.Grow(d.queues[:0], len(b.localities))[:len(b.localities)]
	for l := range d.queues {
		d.queues[l] = roundRobinQueue{entries: d.queues[l].entries[:0]}
	}
	d.queues[neutralLocality].entries = slices.Grow(d.queues[neutralLocality].entries, len(b.receivedCounts))
	for _, r := range b.transfers {
		d.queues[r.from].enqueue(^destination(r.to), r.count)
	}
	for _, m := range b.recipients {
		d.queues[b.rackNode(m)].enqueue(destination(m), b.receivedCounts[m])
		b.receivedCounts[m] = 0
	}
	for l := range b.localities {
		if b.localities[l].size > 0 {
			d.assignFromQueue(b.localities[l].ranges, &d.queues[l])
		}
	}
}

func (d *partitionAssigner) assignFromQueue(ranges []model.PartitionRange, first *roundRobinQueue) {
	for _, partitions := range ranges {
		owners := d.owners[partitions.Start:partitions.End]
		for i, owner := range owners {
			if owner != model.NoOwner {
				continue
			}
			to := first.dequeue()
			for to < 0 {
				to = d.queues[^to].dequeue()
			}
			owners[i] = model.MemberIndex(to)
		}
	}
}

// destination is a member index or, if negative, the complement of a localityIndex.
type destination int32

// roundRobinQueue returns destinations in rotation until each count is exhausted,
// which spreads a member's partitions over topics and brokers.
type roundRobinQueue struct {
	entries []queueEntry
	// Each pass compacts the entries with a remaining count to the front.
	readIndex, writeIndex int
}

type queueEntry struct {
	to             destination
	remainingCount int32
}

func (q *roundRobinQueue) enqueue(to destination, count int32) {
	if count > 0 {
		q.entries = append(q.entries, queueEntry{to, count})
	}
}

func (q *roundRobinQueue) dequeue() destination {
	if q.readIndex == len(q.entries) {
		q.entries, q.readIndex, q.writeIndex = q.entries[:q.writeIndex], 0, 0
	}
	next := q.entries[q.readIndex]
	q.readIndex++
	if next.remainingCount--; next.remainingCount > 0 {
		q.entries[q.writeIndex] = next
		q.writeIndex++
	}
	return next.to
}

// hashFibonacci maps consecutive integers to evenly spread 32-bit values.
func hashFibonacci(i int32) uint32 { return uint32(i) * 0x9e3779b9 }

// scaleHash maps consecutive integers to evenly spread values below limit.
func scaleHash(i, limit int32) int32 { return int32(uint64(hashFibonacci(i)) * uint64(limit) >> 32) }
