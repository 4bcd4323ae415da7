package bench

import (
	"cmp"
	"slices"

	"github.com/kassign/kassign/strategies"
)

// Repack is a baseline for balancing by traffic. It ignores previous owners, and
// gives each partition, heaviest first, to the subscriber on the least loaded host.
// It balances closely, and moves nearly every partition.
func Repack() strategies.Strategy { return baseline{name: "repack"} }

// Shed is a baseline for balancing by traffic. It keeps previous owners, assigns
// the other partitions as [Repack] does, and then makes single moves off any host
// that is more than 10% over its share. It moves few partitions, and can leave hosts underloaded.
func Shed() strategies.Strategy { return baseline{name: "shed", sticky: true} }

type baseline struct {
	name   string
	sticky bool
}

func (b baseline) Name() string { return b.name }

func (b baseline) Needs() strategies.Needs {
	return strategies.Needs{Eager: !b.sticky, Traffic: &strategies.TrafficNeeds{}}
}

func (b baseline) Assign(group *strategies.Group, plan *strategies.Plan) error {
	p := newBinPacking(group)
	for _, item := range p.items {
		if m, isOwned := group.Previous(item.topic, item.partition); isOwned && b.sticky {
			p.setOwner(item, m)
		}
	}
	for _, item := range p.items {
		if item.owner < 0 {
			p.setOwner(item, p.findLeastLoadedSubscriber(item))
		}
	}
	for improved := b.sticky; improved; {
		improved = false
		for host := range p.load {
			improved = p.tryMoveOffHost(host) || improved
		}
	}
	for _, item := range p.items {
		plan.Assign(item.topic, item.partition, item.owner)
	}
	return nil
}

// binPacking is a group's partitions, heaviest first, and the loads of its hosts.
type binPacking struct {
	items          []*weightedPartition
	subscribers    [][]int   // by topic
	hostIndexes    []int     // by member
	load, capacity []float64 // by host
	meanLoad       float64   // per unit of capacity
}

type weightedPartition struct {
	topic, partition, owner int
	weight                  float64
}

func newBinPacking(group *strategies.Group) *binPacking {
	members := make([]strategies.Member, group.Members())
	for m := range members {
		members[m] = strategies.Member{ID: group.MemberID(m), Host: group.Host(m)}
	}
	hostIndexes, hostCount := Workload{Members: members}.indexHosts()
	p := &binPacking{hostIndexes: hostIndexes, load: make([]float64, hostCount), capacity: make([]float64, hostCount)}
	totalCapacity := 0.0
	for m, host := range hostIndexes {
		p.capacity[host] += float64(group.Capacity(m))
		totalCapacity += float64(group.Capacity(m))
	}
	for topic := range group.Topics() {
		p.subscribers = append(p.subscribers, group.Subscribers(topic))
		for partition := range group.Partitions(topic) {
			weight, _ := group.Weight(topic, partition)
			p.items = append(p.items, &weightedPartition{topic, partition, -1, weight})
			p.meanLoad += weight / totalCapacity
		}
	}
	slices.SortStableFunc(p.items, func(a, b *weightedPartition) int { return cmp.Compare(b.weight, a.weight) })
	return p
}

// computeUtilization returns the host's load plus delta, per unit of capacity.
func (p *binPacking) computeUtilization(host int, delta float64) float64 {
	return (p.load[host] + delta) / p.capacity[host]
}

func (p *binPacking) setOwner(item *weightedPartition, member int) {
	if item.owner >= 0 {
		p.load[p.hostIndexes[item.owner]] -= item.weight
	}
	item.owner = member
	p.load[p.hostIndexes[member]] += item.weight
}

func (p *binPacking) findLeastLoadedSubscriber(item *weightedPartition) int {
	return slices.MinFunc(p.subscribers[item.topic], func(a, b int) int {
		return cmp.Compare(p.computeUtilization(p.hostIndexes[a], item.weight), p.computeUtilization(p.hostIndexes[b], item.weight))
	})
}

// tryMoveOffHost applies, if host is overloaded, the move that minimizes the higher of the
// source's and the destination's utilization. It reports whether it moved a partition.
func (p *binPacking) tryMoveOffHost(host int) bool {
	const maxLoadRatio, minImprovement = 1.1, 1e-9
	if p.computeUtilization(host, 0) <= maxLoadRatio*p.meanLoad {
		return false
	}
	best, destination, minPeak := -1, -1, p.computeUtilization(host, 0)*(1-minImprovement)
	for i, item := range p.items {
		if p.hostIndexes[item.owner] != host {
			continue
		}
		m := p.findLeastLoadedSubscriber(item)
		if peak := max(p.computeUtilization(host, -item.weight), p.computeUtilization(p.hostIndexes[m], item.weight)); peak < minPeak {
			best, destination, minPeak = i, m, peak
		}
	}
	if best >= 0 {
		p.setOwner(p.items[best], destination)
	}
	return best >= 0
}
