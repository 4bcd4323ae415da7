package traffic

import (
	"math"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
)

// DescribeImbalance names a host or member that is outside the trigger range, widened
// by noise. It returns "" if there is none, or if plan would not correct it.
func DescribeImbalance(current *loadsolver.Balance, plan *model.Plan, tolerance, noise float64) string {
	description, _ := findCorrectableOutliers(current, plan, tolerance, noise)
	return description
}

// outlier is a host or member outside the trigger range.
type outlier struct {
	isHost, isOverloaded bool
	index                int
}

func findCorrectableOutliers(current *loadsolver.Balance, plan *model.Plan, tolerance, noise float64) (description string, outliers []outlier) {
	inRange, description := current.IsInTriggerRange(tolerance)
	if inRange {
		return "", nil
	}
	group := plan.Group()
	planned := loadsolver.ComputeBalance(group, plan.TargetAssignment())
	hostCapacities, memberCapacities := computeCapacities(group)
	outliers = compareLoadRatios(true, current.Hosts, planned.Hosts, hostCapacities, tolerance, noise)
	if len(current.Members) > len(current.Hosts) && CountLoadBins(group) == len(current.Members) {
		outliers = append(outliers, compareLoadRatios(false, current.Members, planned.Members, memberCapacities, tolerance, noise)...)
	}
	if outliers == nil {
		return "", nil
	}
	return description, outliers
}

// compareLoadRatios returns the bins whose ratio of load to fair share a plan corrects.
// It returns none unless the gain over all bins justifies a rebalance.
func compareLoadRatios(isHost bool, before, after, capacities []float64, tolerance, noise float64) (outliers []outlier) {
	computeViolation := func(ratio float64) float64 { return max(ratio-1-tolerance/2, 1-tolerance-ratio, 0) }
	gain, meanCapacity := 0.0, 0.0
	for i := range before {
		current, planned := computeViolation(before[i]), computeViolation(after[i])
		gain += current*(1+current) - planned*(1+planned)
		meanCapacity += capacities[i] / float64(len(before))
	}
	if gain <= tolerance/4 {
		return nil
	}
	for i, ratio := range before {
		// A smaller capacity means fewer records, so a larger relative error.
		binNoise := noise * math.Sqrt(meanCapacity/capacities[i])
		isOutside := ratio > 1+max(tolerance, binNoise) || ratio < 1-max(2*tolerance, binNoise)
		if isOutside && computeViolation(ratio)-computeViolation(after[i]) > max(tolerance/4, binNoise/3) {
			outliers = append(outliers, outlier{isHost, ratio > 1, i})
		}
	}
	return outliers
}

func computeCapacities(group *model.Group) (hosts, members []float64) {
	hostIndexes, hostCount := group.IndexHosts()
	hosts, members = make([]float64, hostCount), make([]float64, len(hostIndexes))
	for m, member := range group.Members() {
		members[m] = float64(member.Capacity)
		hosts[hostIndexes[m]] += members[m]
	}
	return hosts, members
}

// CountLoadBins returns the number of members, or the number of hosts if members of one
// host have different subscriptions, since only hosts can be balanced then.
func CountLoadBins(group *model.Group) int {
	hostIndexes, hostCount := group.IndexHosts()
	subscriptions := make(map[int32]int32, hostCount)
	for m, member := range group.Members() {
		if other, found := subscriptions[hostIndexes[m]]; found && other != member.Subscription {
			return hostCount
		}
		subscriptions[hostIndexes[m]] = member.Subscription
	}
	return len(hostIndexes)
}
