package countsolver

import "github.com/kassign/kassign/internal/assign/bitset"

// loadLimiter admits partitions to members while the bounds of all members and hosts
// remain satisfiable. The admissible loads form a polymatroid, so every maximal choice
// of partitions has the same size.
type loadLimiter struct {
	bounds       planBounds
	hostByMember []int32
	members      []int32 // loads
	// hosts holds the sum of max(load, Low) over each host's members.
	hosts []int32
	// unreserved is the number of partitions that no load or lower bound requires.
	unreserved int32
	// Supersets of the members that are required and optional. classify prunes them.
	candidates [2]bitset.Set
}

// loadState says whether a member takes one more partition.
type loadState int

// A member's state only ever increases.
const (
	required loadState = iota // it or its host is below the lower bound
	optional
	full
)

// init starts from loads, and reports whether they leave the bounds satisfiable.
func (l *loadLimiter) init(p *problem, w planBounds, loads []int32) bool {
	sets := bitset.NewMatrix(2, len(loads))
	*l = loadLimiter{w, p.hostByMember, loads, make([]int32, len(w.hosts)), p.group.PartitionCount(), [2]bitset.Set{sets.Row(0), sets.Row(1)}}
	for m, load := range loads {
		if load > w.loads[m].High {
			return false
		}
		l.candidates[required].Add(int32(m))
		l.candidates[optional].Add(int32(m))
		if reserved := max(load, w.loads[m].Low); w.hosts == nil {
			l.unreserved -= reserved
		} else {
			l.hosts[p.hostByMember[m]] += reserved
		}
	}
	for host, reserved := range l.hosts {
		if reserved > w.hosts[host].High {
			return false
		}
		l.unreserved -= max(reserved, w.hosts[host].Low)
	}
	return l.unreserved >= 0
}

// classify returns the state of member.
func (l *loadLimiter) classify(member int32) loadState {
	load, limits := l.members[member], l.bounds.loads[member]
	if load >= limits.Low && load < limits.High && len(l.hosts) > 0 {
		host := l.hostByMember[member]
		load, limits = l.hosts[host], l.bounds.hosts[host]
	}
	if load < limits.Low {
		return required
	}
	if l.candidates[required].Remove(member); load < limits.High && l.unreserved > 0 {
		return optional
	}
	l.candidates[optional].Remove(member)
	return full
}

// add gives member one more partition, for which it must not be full.
func (l *loadLimiter) add(member int32) {
	l.members[member]++
	load, low := l.members[member], l.bounds.loads[member].Low
	if load > low && len(l.hosts) > 0 {
		host := l.hostByMember[member]
		l.hosts[host]++
		load, low = l.hosts[host], l.bounds.hosts[host].Low
	}
	if load > low {
		l.unreserved--
	}
}
