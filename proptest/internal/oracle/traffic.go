package oracle

import (
	"cmp"
	"math"
	"slices"
)

// Shares is a problem's traffic, normalized for one kind of owner: members or hosts.
type Shares struct {
	// FairShare is the traffic per unit of capacity, after each oversized partition has been
	// given a dedicated owner. It is zero if no traffic remains.
	FairShare float64
	// Weights has each partition's weight over FairShare. An oversized partition has
	// its dedicated owner's capacity.
	Weights []float64
	// IsAmbiguous is set if two oversized partitions, within a factor of 2 of each other,
	// have owners of different capacities. Either may then get the larger one.
	IsAmbiguous bool
	// OwnerByMember has each member's index in Capacities.
	OwnerByMember []int
	Capacities    []float64
}

// ComputeMemberShares divides the traffic between members.
func (p *Problem) ComputeMemberShares() Shares {
	var s Shares
	for m, member := range p.Members {
		s.OwnerByMember, s.Capacities = append(s.OwnerByMember, m), append(s.Capacities, float64(member.Capacity))
	}
	s.normalizeWeights(p.Partitions)
	return s
}

// ComputeHostShares divides the traffic between hosts. Without mixed hosts, the weights are
// those of ComputeMemberShares.
func (p *Problem) ComputeHostShares() Shares {
	s := p.ComputeMemberShares()
	s.OwnerByMember, s.Capacities = nil, nil
	for _, member := range p.Members {
		if member.Host == len(s.Capacities) {
			s.Capacities = append(s.Capacities, 0)
		}
		s.OwnerByMember = append(s.OwnerByMember, member.Host)
		s.Capacities[member.Host] += float64(member.Capacity)
	}
	if p.HasMixedHosts() {
		s.normalizeWeights(p.Partitions)
	}
	return s
}

// HasMixedHosts reports whether some host has members with different subscriptions.
func (p *Problem) HasMixedHosts() bool {
	return slices.ContainsFunc(p.Partitions, func(partition Partition) bool {
		for m, member := range p.Members {
			isOnSameHost := func(other int) bool { return p.Members[other].Host == member.Host }
			if !slices.Contains(partition.Subscribers, m) && slices.ContainsFunc(partition.Subscribers, isOnSameHost) {
				return true
			}
		}
		return false
	})
}

func (s *Shares) normalizeWeights(partitions []Partition) {
	var remaining []int
	for i := range partitions {
		remaining = append(remaining, i)
	}
	slices.SortStableFunc(remaining, func(a, b int) int { return cmp.Compare(partitions[b].Weight, partitions[a].Weight) })
	capacities := slices.Sorted(slices.Values(s.Capacities))
	s.Weights, s.IsAmbiguous = make([]float64, len(partitions)), false
	lastOversized := -1
	for {
		traffic, capacity := 0.0, 0.0
		for _, i := range remaining {
			traffic += partitions[i].Weight
		}
		for _, c := range capacities {
			capacity += c
		}
		s.FairShare = traffic / capacity
		maxCapacity := capacities[len(capacities)-1]
		if traffic == 0 {
			return
		}
		if partitions[remaining[0]].Weight <= s.FairShare*maxCapacity*(1+1e-7) {
			break
		}
		s.IsAmbiguous = s.IsAmbiguous || lastOversized >= 0 && s.Weights[lastOversized] != maxCapacity && partitions[lastOversized].Weight <= 2*partitions[remaining[0]].Weight
		lastOversized = remaining[0]
		s.Weights[remaining[0]], remaining, capacities = maxCapacity, remaining[1:], capacities[:len(capacities)-1]
	}
	for _, i := range remaining {
		s.Weights[i] = partitions[i].Weight / s.FairShare
	}
}

// ComputeLoadRatios returns each owner's load over its fair share, given the member that has
// each partition, or -1.
func (s Shares) ComputeLoadRatios(members []int) []float64 {
	ratios := make([]float64, len(s.Capacities))
	for i, m := range members {
		if m >= 0 {
			ratios[s.OwnerByMember[m]] += s.Weights[i] / s.Capacities[s.OwnerByMember[m]]
		}
	}
	return ratios
}

// FindMinPeak returns the minimum over all plans of the highest load ratio, by branch and bound.
func (p *Problem) FindMinPeak(s Shares) float64 {
	minPeak := math.Inf(1)
	ratios := make([]float64, len(s.Capacities))
	var searchFrom func(next int, peak float64)
	searchFrom = func(next int, peak float64) {
		if peak >= minPeak {
			return
		}
		if next == len(p.Partitions) {
			minPeak = peak
			return
		}
		for _, m := range p.Partitions[next].Subscribers {
			owner := s.OwnerByMember[m]
			before := ratios[owner]
			ratios[owner] += s.Weights[next] / s.Capacities[owner]
			searchFrom(next+1, max(peak, ratios[owner]))
			ratios[owner] = before
		}
	}
	searchFrom(0, 0)
	return minPeak
}
