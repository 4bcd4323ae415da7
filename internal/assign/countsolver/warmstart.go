package countsolver

import "github.com/kassign/kassign/internal/assign/model"

// warmStart chooses the initial flow, which breaks ties among optimal plans.
//
// Topics are visited in ascending size, and a member starts with a remainder partition
// that it owns only while the topics so far stay balanced over the hosts. The small
// topics must be balanced in sum once the group has grown enough for the large ones to
// divide evenly, so this saves moves in later rebalances.
type warmStart struct {
	hostByMember, hostLoads []int32
	// isUnlimited disables the balance condition. It does not apply to unequal capacities,
	// and racks leave too few ties for it to help.
	isUnlimited    bool
	partitionCount int32
	// In an even distribution, maxHostsAtMax hosts have maxLoad and the rest one less.
	maxLoad, hostsAtMax, maxHostsAtMax int32
	remainder                          int32 // unassigned in the current topic
}

func newWarmStart(p *problem, racks model.RackClasses) *warmStart {
	return &warmStart{hostByMember: p.hostByMember, hostLoads: make([]int32, p.hostCount), isUnlimited: !p.hasEqualCapacities() || racks.Count > 1}
}

// addPartitions updates the even distribution for the next topic class.
func (p *warmStart) addPartitions(partitions int32) {
	hosts := int32(len(p.hostLoads))
	p.partitionCount += partitions
	if limit := (p.partitionCount-1)/hosts + 1; limit > p.maxLoad {
		p.maxLoad, p.hostsAtMax = limit, 0
	}
	p.maxHostsAtMax = p.partitionCount - (p.maxLoad-1)*hosts
}

func (p *warmStart) addLoad(member, partitions int32) {
	load := &p.hostLoads[p.hostByMember[member]]
	if *load += partitions; *load == p.maxLoad {
		p.hostsAtMax++
	}
}

// tryRetainRemainder reports whether member starts with a remainder partition.
func (p *warmStart) tryRetainRemainder(member int32) bool {
	load := p.hostLoads[p.hostByMember[member]] + 1
	exceedsEvenLoad := load > p.maxLoad || load == p.maxLoad && p.hostsAtMax >= p.maxHostsAtMax
	if p.remainder == 0 || exceedsEvenLoad && !p.isUnlimited {
		return false
	}
	p.remainder--
	p.addLoad(member, 1)
	return true
}
