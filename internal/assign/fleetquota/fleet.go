// Package fleetquota distributes the partitions of several groups over the same hosts,
// by a rule that each group's leader evaluates independently.
//
// Leaders of different releases must compute the same quotas, so the ordering and the
// hash are a wire format.
package fleetquota

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kassign/kassign/internal/assign/model"
)

// Rule computes each host's quota of a group's partitions.
type Rule interface {
	ComputeQuotas(hosts []Host, countPartitions func(topic string) int32) []int32
}

// Fleet is the Rule for one of the groups that run on a set of hosts.
type Fleet struct {
	ownGroup  string
	groups    []group
	allTopics []string

	// hashCache has a row for each host of the last plan, indexed like groups, with 0 for
	// a hash not yet computed. Hashing dominates the cost, and hosts rarely change.
	mu        sync.Mutex
	hashCache map[string][]uint64
}

type group struct {
	index          int // in Fleet.groups
	name           string
	topics         []string
	partitionCount int64 // set by sortGroupsUpToOwn
}

// Host is a machine that runs some members.
type Host struct {
	Name     string
	Capacity int32
}

// SumCapacities returns the total capacity of hosts.
func SumCapacities(hosts []Host) (total int64) {
	for _, host := range hosts {
		total += int64(host.Capacity)
	}
	return total
}

// New returns the Fleet as seen by ownGroup. It copies topicsByGroup.
func New(ownGroup string, topicsByGroup map[string][]string) *Fleet {
	f := &Fleet{ownGroup: ownGroup, allTopics: model.NewSortedSet(slices.Collect(maps.Values(topicsByGroup))...)}
	for name, topics := range topicsByGroup {
		f.groups = append(f.groups, group{index: len(f.groups), name: name, topics: model.NewSortedSet(topics)})
	}
	return f
}

// Topics returns the topics of all the groups. The caller must not modify them.
func (f *Fleet) Topics() []string { return f.allTopics }

// ComputeQuotas returns each host's quota of the own group's partitions.
//
// Groups are processed in order of size, then name. Each gives every host its share by
// capacity, rounded down, and then one remainder partition each to the hosts that are
// furthest below their exact share of all groups so far.
func (f *Fleet) ComputeQuotas(hosts []Host, countPartitions func(topic string) int32) []int32 {
	f.mu.Lock()
	defer f.mu.Unlock()
	hashes, totalCapacity, totalPartitions := f.refreshHashCache(hosts), SumCapacities(hosts), int64(0)
	loads, quotas := make([]int64, len(hosts)), make([]int32, len(hosts))
	candidates, surpluses := make([]candidate, 0, len(hosts)), make([]int64, 0, len(hosts))
	for _, g := range f.sortGroupsUpToOwn(countPartitions) {
		totalPartitions += g.partitionCount
		remainder := g.partitionCount
		candidates, surpluses = candidates[:0], surpluses[:0]
		for i, host := range hosts {
			weighted := g.partitionCount * int64(host.Capacity)
			share := weighted / totalCapacity
			quotas[i], loads[i], remainder = int32(share), loads[i]+share, remainder-share
			if weighted%totalCapacity != 0 {
				surplus := loads[i]*totalCapacity - totalPartitions*int64(host.Capacity)
				candidates, surpluses = append(candidates, candidate{host: i, surplus: surplus}), append(surpluses, surplus)
			}
		}
		if remainder == 0 {
			continue
		}
		// Every host below the threshold is rounded up. Only those at it need their hashes.
		slices.Sort(surpluses)
		threshold, tied := surpluses[remainder-1], candidates[:0]
		for _, c := range candidates {
			if c.surplus < threshold {
				quotas[c.host], loads[c.host], remainder = quotas[c.host]+1, loads[c.host]+1, remainder-1
			} else if c.surplus == threshold {
				cached := &hashes[c.host][g.index]
				if *cached == 0 {
					*cached = hashGroupAndHost(g.name, hosts[c.host].Name)
				}
				tied = append(tied, candidate{host: c.host, hash: *cached})
			}
		}
		for _, c := range selectLowestHashes(tied, int(remainder), hosts) {
			quotas[c.host], loads[c.host] = quotas[c.host]+1, loads[c.host]+1
		}
	}
	return quotas
}

// refreshHashCache returns each host's row of hashCache, and evicts all other hosts.
func (f *Fleet) refreshHashCache(hosts []Host) [][]uint64 {
	rows, cache := make([][]uint64, len(hosts)), make(map[string][]uint64, len(hosts))
	for i, host := range hosts {
		if rows[i] = f.hashCache[host.Name]; rows[i] == nil {
			rows[i] = make([]uint64, len(f.groups))
		}
		cache[host.Name] = rows[i]
	}
	f.hashCache = cache
	return rows
}

// candidate is a host that may receive a remainder partition.
type candidate struct {
	host    int
	surplus int64 // load minus exact share, times the total capacity
	hash    uint64
}

// selectLowestHashes reorders candidates, and returns the count with the lowest hashes,
// breaking ties by name. It is a radix selection: each bit halves the undecided range.
func selectLowestHashes(candidates []candidate, count int, hosts []Host) []candidate {
	low, high := 0, len(candidates)
	for bit := uint64(1) << 63; bit != 0 && low < count && count < high; bit >>= 1 {
		pivot := low
		for i := low; i < high; i++ {
			if candidates[i].hash&bit == 0 {
				candidates[pivot], candidates[i] = candidates[i], candidates[pivot]
				pivot++
			}
		}
		if pivot <= count {
			low = pivot
		} else {
			high = pivot
		}
	}
	if low < count && count < high {
		slices.SortFunc(candidates[low:high], func(a, b candidate) int { return strings.Compare(hosts[a.host].Name, hosts[b.host].Name) })
	}
	return candidates[:count]
}

// sortGroupsUpToOwn returns the groups in processing order, ending with the own group.
func (f *Fleet) sortGroupsUpToOwn(countPartitions func(string) int32) []group {
	const maxPartitionCount = 1 << 28 // above any group's limit; keeps quotas within int32
	groups := slices.Clone(f.groups)
	for i, g := range groups {
		for _, topic := range g.topics {
			groups[i].partitionCount = min(groups[i].partitionCount+int64(countPartitions(topic)), maxPartitionCount)
		}
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(a.partitionCount, b.partitionCount), strings.Compare(a.name, b.name))
	})
	return groups[:1+slices.IndexFunc(groups, func(g group) bool { return g.name == f.ownGroup })]
}

// hashGroupAndHost returns the first eight bytes, big-endian, of the SHA-256 of group, a
// zero byte and host.
func hashGroupAndHost(group, host string) uint64 {
	var buffer [128]byte
	sum := sha256.Sum256(append(append(append(buffer[:0], group...), 0), host...))
	return binary.BigEndian.Uint64(sum[:])
}
