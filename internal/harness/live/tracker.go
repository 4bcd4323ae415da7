package live

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kassign/kassign/strategies"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Index) }

type recordPosition struct {
	partition Partition
	offset    int64
}

// Overlap records that NewOwner acquired Partition before CurrentOwner released it.
type Overlap struct {
	Partition              Partition
	CurrentOwner, NewOwner string
	// Generation is the later of the generations in which the two acquired Partition. Only kassign members report one.
	Generation int32
}

// Plan is a plan summary reported by the kassign member Leader.
type Plan struct {
	Leader string
	strategies.Summary
}

// OwnershipTracker records the partition acquisitions, releases and consumed records that a group's members report. It
// is safe for concurrent use.
type OwnershipTracker struct {
	mu     sync.Mutex
	owners map[Partition][]string
	// acquiredGeneration has the latest generation in which each partition was acquired.
	acquiredGeneration map[Partition]int32
	consumed           map[recordPosition]struct{}
	unconsumed         map[recordPosition]struct{}
	releaseCounts      map[string]int
	lastOwners         Owners
	ownerChanges       map[Partition]int
	overlaps           []Overlap
	plans              []Plan
}

func newOwnershipTracker() *OwnershipTracker {
	return &OwnershipTracker{
		owners: map[Partition][]string{}, acquiredGeneration: map[Partition]int32{}, releaseCounts: map[string]int{},
		lastOwners: Owners{}, ownerChanges: map[Partition]int{},
		consumed: map[recordPosition]struct{}{}, unconsumed: map[recordPosition]struct{}{},
	}
}

func (t *OwnershipTracker) recordAcquisition(member string, generation int32, p Partition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.owners[p], member) {
		return
	}
	if len(t.owners[p]) > 0 {
		generation = max(generation, t.acquiredGeneration[p])
	}
	t.acquiredGeneration[p] = generation
	for _, owner := range t.owners[p] {
		t.overlaps = append(t.overlaps, Overlap{p, owner, member, generation})
	}
	if last, found := t.lastOwners[p]; found && last != member {
		t.ownerChanges[p]++
	}
	t.owners[p], t.lastOwners[p] = append(t.owners[p], member), member
}

func (t *OwnershipTracker) recordRelease(member string, p Partition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.Index(t.owners[p], member); i >= 0 {
		t.owners[p] = slices.Delete(t.owners[p], i, i+1)
		t.releaseCounts[member]++
	}
}

// markProduced may be called after markConsumed, because a fetch response can precede the produce response.
func (t *OwnershipTracker) markProduced(r recordPosition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, consumed := t.consumed[r]; !consumed {
		t.unconsumed[r] = struct{}{}
	}
}

func (t *OwnershipTracker) markConsumed(r recordPosition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.consumed[r] = struct{}{}
	delete(t.unconsumed, r)
}

func (t *OwnershipTracker) recordPlan(plan Plan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.plans = append(t.plans, plan)
}

// Owners returns the partitions that currently have exactly one owner.
func (t *OwnershipTracker) Owners() Owners {
	t.mu.Lock()
	defer t.mu.Unlock()
	owners := Owners{}
	for p, members := range t.owners {
		if len(members) == 1 {
			owners[p] = members[0]
		}
	}
	return owners
}

// CountRecords returns the numbers of distinct records that have and have not been consumed.
func (t *OwnershipTracker) CountRecords() (consumed, unconsumed int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.consumed), len(t.unconsumed)
}

// ReleaseCounts returns the number of partition releases per member.
func (t *OwnershipTracker) ReleaseCounts() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.releaseCounts)
}

// OwnerChanges returns how often each partition was acquired by a member other than its last owner.
func (t *OwnershipTracker) OwnerChanges() map[Partition]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.ownerChanges)
}

// Overlaps returns every acquisition of a partition that already had an owner.
func (t *OwnershipTracker) Overlaps() []Overlap {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.overlaps)
}

// Plans returns the plans of kassign leaders, oldest first.
func (t *OwnershipTracker) Plans() []Plan {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.plans)
}
