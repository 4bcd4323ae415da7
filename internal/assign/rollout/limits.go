package rollout

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// selectWeights returns g's weights scaled to a maximum of 1, or 1 for every partition if
// usesTraffic is false or there is no traffic.
func selectWeights(g *model.Group, usesTraffic bool) []float64 {
	weights := slices.Repeat([]float64{1}, int(g.PartitionCount()))
	if traffic := g.Weights(); usesTraffic && len(traffic) > 0 {
		if maxTraffic := slices.Max(traffic); maxTraffic > 0 {
			for p := range weights {
				weights[p] = traffic[p] / maxTraffic
			}
		}
	}
	return weights
}

// bin is a member or a host.
type bin struct {
	capacity, load, limit float64
	maxWeight             float64 // of its partitions
	partitionCount        float64
}

func (b *bin) addPartition(weight float64) {
	b.load, b.maxWeight, b.partitionCount = b.load+weight, max(b.maxWeight, weight), b.partitionCount+1
}

func (b *bin) removePartition(weight float64) {
	b.load, b.partitionCount = b.load-weight, b.partitionCount-1
}

// canAccept reports whether the bin is within its limit after gaining weight. A partition above
// the limit raises it, since no plan can do better.
func (b *bin) canAccept(weight, tolerance float64) bool {
	const epsilon = 1e-9
	return b.load+weight <= max(b.limit, max(b.maxWeight, weight)*(1+tolerance))*(1+epsilon)
}

// binTable holds the loads of a group's members and hosts.
type binTable struct {
	members, hosts []bin
	hostByMember   []int32
}

func newBinTable(g *model.Group, owners []model.MemberIndex, weights []float64) binTable {
	hostByMember, hostCount := g.IndexHosts()
	t := binTable{make([]bin, len(hostByMember)), make([]bin, hostCount), hostByMember}
	for m, member := range g.Members() {
		t.members[m].capacity = float64(member.Capacity)
		t.hosts[hostByMember[m]].capacity += float64(member.Capacity)
	}
	for p, owner := range owners {
		if owner != model.NoOwner {
			t.members[owner].addPartition(weights[p])
			t.hosts[hostByMember[owner]].addPartition(weights[p])
		}
	}
	return t
}

// loadSummary aggregates the reference plan's loads over bins that are interchangeable.
type loadSummary struct{ maxRatio, load, capacity float64 }

// addBin skips a bin that one partition dominates, whose load would be too high a limit for others.
func (s *loadSummary) addBin(b *bin, tolerance float64) {
	if b.load > b.maxWeight*(1+tolerance) || tolerance == 0 {
		*s = loadSummary{max(s.maxRatio, b.load/b.capacity), s.load + b.load, s.capacity + b.capacity}
	}
}

// computeLimit returns at most the highest load of the reference plan plus the tolerance.
func (s *loadSummary) computeLimit(capacity, tolerance float64) float64 {
	return capacity * max(s.maxRatio*(1+tolerance/2), s.load/max(s.capacity, 1)*(1+tolerance))
}

// setLimits derives the limits of g's bins from reference, a plan for some of g's members.
func (t *binTable) setLimits(g *model.Group, reference *model.Plan, weights []float64, tolerance float64) {
	type memberClass struct{ subscription, capacity int32 }
	referenceBins := newBinTable(reference.Group(), reference.TargetAssignment(), weights)
	var allMembers, allHosts loadSummary
	byClass := map[memberClass]*loadSummary{}
	for m, member := range reference.Group().Members() {
		class := memberClass{member.Subscription, member.Capacity}
		if byClass[class] == nil {
			byClass[class] = &loadSummary{}
		}
		byClass[class].addBin(&referenceBins.members[m], tolerance)
		allMembers.addBin(&referenceBins.members[m], tolerance)
	}
	for h := range referenceBins.hosts {
		allHosts.addBin(&referenceBins.hosts[h], tolerance)
	}
	for m, member := range g.Members() {
		summary, found := byClass[memberClass{member.Subscription, member.Capacity}]
		if !found {
			summary = &allMembers
		}
		t.members[m].limit = summary.computeLimit(t.members[m].capacity, tolerance)
	}
	for h := range t.hosts {
		t.hosts[h].limit = allHosts.computeLimit(t.hosts[h].capacity, tolerance)
	}
}
