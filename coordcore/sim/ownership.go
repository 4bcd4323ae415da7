package sim

import (
	"fmt"
	"slices"

	"github.com/kassign/kassign/strategies"
)

// group tracks the actual ownership of a group's partitions, which no real member or broker
// can observe.
type group struct {
	name            string
	generation      int32
	runningCount    int           // processes that have not been stopped
	resizeCount     int           // number of changes to its topics' partition counts
	trafficCheck    *trafficCheck // of the latest leader
	classes         map[memberClassKey]*memberClass
	emptyAssignment []byte              // the last encoded assignment with no partitions
	scoredMembers   []strategies.Member // reused at the end of each stage
	sorter          memberSorter
	topics          map[string]*ownershipTracker
}

// ownershipTracker records the owners of one topic's partitions in one group.
type ownershipTracker struct {
	// partitions never shrinks, since members own a deleted topic's partitions until they rejoin.
	partitions []partitionState
	// activeCount is the topic's partition count, or 0 if no consumer subscribes to it.
	activeCount int
	// multipleOwners holds the ownerships of the few partitions that have several, by index.
	multipleOwners map[int][]ownership
}

type partitionState struct {
	soleOwner [1]ownership // zero if it has no owner or several
	lastOwner *process
	// changeCount is the number of owner changes in the setup or, if isDeployCount, since then.
	changeCount   int32
	isDeployCount bool
}

type ownership struct {
	owner *process
	// stale is true if the partition gained a second owner while this one had missed a rebalance.
	// The protocol allows that, so it is not a violation even if this member rejoins before it
	// revokes the partition.
	stale bool
}

func (s *Simulation) getOrCreateGroup(name string) *group {
	if s.groups[name] == nil {
		s.groups[name] = &group{name: name, classes: map[memberClassKey]*memberClass{}, topics: map[string]*ownershipTracker{}}
	}
	return s.groups[name]
}

// getOrCreateTracker returns topic's tracker, grown to at least size partitions.
func (g *group) getOrCreateTracker(topic string, size int) *ownershipTracker {
	tracker := g.topics[topic]
	if tracker == nil {
		tracker = &ownershipTracker{multipleOwners: map[int][]ownership{}}
		g.topics[topic] = tracker
	}
	if missing := size - len(tracker.partitions); missing > 0 {
		tracker.partitions = append(tracker.partitions, make([]partitionState, missing)...)
	}
	return tracker
}

// getOwnerships returns the ownerships of partition index. They may be modified in place.
func (t *ownershipTracker) getOwnerships(index int) []ownership {
	if soleOwner := &t.partitions[index].soleOwner; soleOwner[0].owner != nil {
		return soleOwner[:]
	}
	return t.multipleOwners[index]
}

func (t *ownershipTracker) setOwnerships(index int, ownerships ...ownership) {
	soleOwner := ownership{}
	delete(t.multipleOwners, index)
	if len(ownerships) == 1 {
		soleOwner = ownerships[0]
	} else if len(ownerships) > 1 {
		t.multipleOwners[index] = slices.Clone(ownerships)
	}
	t.partitions[index].soleOwner[0] = soleOwner
}

// countUnconsumed returns 1 if partition index is active and has no unpaused owner, and
// otherwise 0.
func (t *ownershipTracker) countUnconsumed(index int) int {
	if index >= t.activeCount || slices.ContainsFunc(t.getOwnerships(index), func(h ownership) bool { return !h.owner.paused }) {
		return 0
	}
	return 1
}

// recountUnconsumed recomputes unconsumedCount after a change to subscriptions, topics or
// paused processes.
func (s *Simulation) recountUnconsumed() {
	s.invalidateShares()
	for _, g := range s.groups {
		for _, tracker := range g.topics {
			tracker.activeCount = 0
		}
	}
	s.unconsumedCount = 0
	for name, topics := range s.subscriptions.getTopicsByGroup() {
		for _, topic := range topics {
			size := int(s.cluster.Partitions[topic])
			tracker := s.getOrCreateGroup(name).getOrCreateTracker(topic, size)
			tracker.activeCount = size
			for index := range size {
				s.unconsumedCount += tracker.countUnconsumed(index)
			}
		}
	}
}

// revokeAllExcept revokes the partitions that are not in retained, and returns their number.
func (p *process) revokeAllExcept(retained map[string][]int32) (revoked int) {
	if len(p.owned) == 0 {
		return 0
	}
	p.sim.invalidateShares()
	for topic, partitions := range p.owned {
		tracker, retained := p.group.topics[topic], retained[topic]
		for _, index := range partitions {
			if _, isRetained := slices.BinarySearch(retained, index); isRetained {
				continue
			}
			revoked++
			before := tracker.countUnconsumed(int(index))
			tracker.setOwnerships(int(index), slices.DeleteFunc(tracker.getOwnerships(int(index)), func(h ownership) bool { return h.owner == p })...)
			p.sim.unconsumedCount += tracker.countUnconsumed(int(index)) - before
		}
	}
	if !p.stopped {
		p.sim.cost.Revocations += revoked
	}
	p.owned = nil
	return revoked
}

// acquirePartitions makes p an owner of assigned, and must follow revokeAllExcept. A partition
// gains an owner only here, so this is where duplicate ownership is checked.
func (p *process) acquirePartitions(assigned map[string][]int32) {
	p.owned = assigned
	if len(assigned) == 0 {
		return
	}
	p.sim.invalidateShares()
	for _, topic := range sortedKeys(assigned) {
		partitions := assigned[topic]
		if len(partitions) == 0 {
			continue
		}
		tracker := p.group.getOrCreateTracker(topic, int(slices.Max(partitions))+1)
		for _, index := range partitions {
			state, ownerships := &tracker.partitions[index], tracker.getOwnerships(int(index))
			if slices.ContainsFunc(ownerships, func(h ownership) bool { return h.owner == p }) {
				continue
			}
			p.checkDuplicateOwnership(ownerships, topic, index)
			if last := state.lastOwner; last != nil && last != p && !last.stopped && !last.paused && last.consumer.isSubscribed(topic) {
				p.sim.cost.Moves++
			}
			if last := state.lastOwner; last != nil && last != p && last.name != p.name {
				p.sim.recordOwnerChange(state)
			}
			p.sim.unconsumedCount -= tracker.countUnconsumed(int(index))
			if len(ownerships) == 0 {
				state.soleOwner[0] = ownership{owner: p}
			} else {
				tracker.setOwnerships(int(index), append(ownerships, ownership{owner: p, stale: !p.isInCurrentGeneration()})...)
			}
			state.lastOwner = p
		}
	}
}

func (s *Simulation) recordOwnerChange(state *partitionState) {
	if state.isDeployCount != s.deploying {
		state.changeCount, state.isDeployCount = 0, s.deploying
	}
	state.changeCount++
	s.cost.OwnerChanges, s.cost.MaxOwnerChanges = s.cost.OwnerChanges+1, max(s.cost.MaxOwnerChanges, int(state.changeCount))
}

func (s *Simulation) countActivePartitions() (count int) {
	for _, g := range s.groups {
		for _, tracker := range g.topics {
			count += tracker.activeCount
		}
	}
	return count
}

func (p *process) isInCurrentGeneration() bool { return p.coordinatorGeneration == p.group.generation }

func (p *process) checkDuplicateOwnership(ownerships []ownership, topic string, index int32) {
	s := p.sim
	for i := range ownerships {
		other := &ownerships[i]
		other.stale = other.stale || s.restoring || !other.owner.isInCurrentGeneration()
		if other.stale || !p.isInCurrentGeneration() {
			s.cost.Overlaps++
			continue
		}
		s.cost.Violations++
		if s.strict {
			s.recordError(fmt.Errorf("%w: in generation %d of group %q, both %q and %q own partition %d of %q",
				ErrInvariant, p.group.generation, p.group.name, other.owner.name, p.name, index, topic))
		}
	}
}
