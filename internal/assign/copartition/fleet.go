package copartition

import (
	"github.com/kassign/kassign/internal/assign/fleetquota"
	"github.com/kassign/kassign/internal/assign/model"
)

// unitQuotaRule converts a fleet's quotas from partitions to units.
//
// The other groups expect this one to follow its quotas in partitions, so those are
// computed first. Each host's rounded-down share of the partitions is then replaced by its
// share of the units. Remainder units thus go to the hosts that had remainder partitions.
type unitQuotaRule struct {
	partitionRule fleetquota.Rule
	source        *model.Group
	unitCount     int32
}

func (r unitQuotaRule) ComputeQuotas(hosts []fleetquota.Host, _ func(topic string) int32) []int32 {
	quotas, totalCapacity := r.partitionRule.ComputeQuotas(hosts, r.source.LookUpPartitionCount), fleetquota.SumCapacities(hosts)
	for i, host := range hosts {
		computeShare := func(count int32) int32 { return int32(int64(count) * int64(host.Capacity) / totalCapacity) }
		quotas[i] += computeShare(r.unitCount) - computeShare(r.source.PartitionCount())
	}
	return quotas
}
