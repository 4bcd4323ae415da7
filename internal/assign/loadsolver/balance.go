package loadsolver

import (
	"fmt"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// Balance describes how an assignment distributes a group's traffic.
type Balance struct {
	// Members and Hosts hold each load divided by its fair share. Hosts are indexed as
	// by [model.Group.IndexHosts]. An oversized partition counts as one member's fair
	// share, since no assignment can do better.
	Members, Hosts []float64
	// OversizedPartitions lists those partitions by descending weight.
	OversizedPartitions []OversizedPartition
	// Moved is the fraction of all traffic that leaves a previous owner.
	Moved float64

	group                *model.Group
	memberBins, hostBins *binSet
}

// ComputeBalance evaluates owners, which may contain [model.NoOwner]. It returns nil
// if the group has no weights. If all weights are 0, every ratio is 1.
func ComputeBalance(g *model.Group, owners []model.MemberIndex) *Balance {
	traffic := g.Weights()
	if len(traffic) == 0 {
		return nil
	}
	if aggregate := computeAggregateBalance(g, owners); aggregate != nil {
		return aggregate
	}
	b := &Balance{group: g, Moved: computeMovedFraction(g, owners)}
	if findMax(traffic) == 0 {
		_, hostCount := g.IndexHosts()
		b.Members, b.Hosts = slices.Repeat([]float64{1}, len(g.Members())), slices.Repeat([]float64{1}, hostCount)
		return b
	}
	b.memberBins = newMemberBins(g, traffic, owners)
	b.hostBins = newHostBins(g, b.memberBins, owners)
	b.Members = b.memberBins.computeRatios(owners)
	if b.Hosts = b.Members; b.hostBins != nil {
		b.Hosts = b.hostBins.computeRatios(owners)
	}
	// With hasIdleBins, every active partition has its own member, even one below the fair share.
	b.OversizedPartitions = slices.DeleteFunc(b.memberBins.oversized, func(o OversizedPartition) bool {
		return o.Weight <= b.memberBins.weights[o.Partition]
	})
	return b
}

// computeMovedFraction returns the fraction of all traffic that leaves a previous owner.
func computeMovedFraction(g *model.Group, owners []model.MemberIndex) float64 {
	traffic, moved := g.Weights(), 0.0
	for p, previous := range g.PreviousOwners() {
		if previous != owners[p] && previous != model.NoOwner && owners[p] != model.NoOwner {
			moved += traffic[p]
		}
	}
	if moved == 0 {
		return 0
	}
	return moved / sum(traffic)
}

func (b *binSet) computeRatios(owners []model.MemberIndex) []float64 {
	b.recomputeLoads(owners)
	ratios := make([]float64, b.binCount())
	for bin := range b.binCount() {
		ratios[bin] = b.ratio(bin)
	}
	return ratios
}

// IsInTriggerRange reports whether every host and member ratio is in
// [1 - 2*tolerance, 1 + tolerance]. If not, reason names the one with the highest penalty.
//
// Members are ignored if hosts mix subscriptions that make the members' range unreachable.
// There is no lower bound if there are fewer active partitions than bins. Large partitions
// can still keep a group out of range; [Assign] then moves nothing.
func (b *Balance) IsInTriggerRange(tolerance float64) (ok bool, reason string) {
	if b.memberBins == nil {
		return true, ""
	}
	if hosts := b.hostBins; hosts != nil {
		if host, _ := hosts.findWorstOutlier(tolerance); host >= 0 {
			firstMember := hosts.binMembers.At(host)[0]
			if name := b.group.MemberDetails(int(firstMember)).Host; name != "" {
				return false, formatOutlier("host", name, b.Hosts[host], tolerance)
			}
			return false, formatOutlier("member", b.group.Members()[firstMember].ID, b.Hosts[host], tolerance)
		}
		if hosts.binCount() > 1 && !hosts.hasUniformSubscriptions(b.group) && isTargetRangeUnreachable(b.memberBins.findComponents(b.group), tolerance) {
			return true, ""
		}
	}
	if m, _ := b.memberBins.findWorstOutlier(tolerance); m >= 0 {
		return false, formatOutlier("member", b.group.Members()[m].ID, b.Members[m], tolerance)
	}
	return true, ""
}

// findWorstOutlier returns the bin with the highest penalty, or -1 if all are in range.
func (b *binSet) findWorstOutlier(tolerance float64) (worst int32, maxPenalty float64) {
	r := b.computeRange(tolerance)
	worst = -1
	for bin := range b.binCount() {
		if penalty := r.computePenalty(b.ratio(bin)); penalty > maxPenalty {
			worst, maxPenalty = bin, penalty
		}
	}
	return worst, maxPenalty
}

func formatOutlier(kind, name string, ratio, tolerance float64) string {
	return fmt.Sprintf("%s %q has %.2f times its fair share of the traffic, outside the band of %.2f to %.2f",
		kind, name, ratio, max(1-2*tolerance, 0), 1+tolerance)
}
