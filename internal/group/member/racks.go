package member

import (
	"math/bits"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// loadReplicaRacks records the rack of every replica, and warns if some are unknown.
func (a *Assignor) loadReplicaRacks(inputs *planningInputs, metadata broker.Metadata, fetchErr error) {
	racks := inputs.group.InitReplicaRacks()
	hasOfflineBroker, hasRack, visitedCount := addReplicaRacks(inputs.group, racks, metadata)
	racks.Incomplete = hasOfflineBroker || visitedCount < inputs.group.PartitionCount()
	const incomplete = "rack information is incomplete: "
	switch client := &a.Options.Client; {
	case !a.isRackAware():
	case racks.Incomplete && fetchErr != nil:
		inputs.addWarning(incomplete+"metadata request failed: %v", fetchErr)
	case hasOfflineBroker:
		inputs.addWarning(incomplete + "a replica's broker is down")
	case racks.Incomplete && client.Admin == nil:
		inputs.addWarning(incomplete+"the client's cache lacks some of the group's partitions; to fetch them, %s", client.RemediationHint)
	case racks.Incomplete:
		inputs.addWarning(incomplete + "the metadata lacks some of the group's partitions")
	case !hasRack:
		inputs.addWarning("racks are ignored: no broker has a rack")
	}
}

func addReplicaRacks(group *model.Group, racks *model.ReplicaRacks, metadata broker.Metadata) (hasOfflineBroker, hasRack bool, visitedCount int32) {
	// A direct-mapped cache saves a map lookup for each replica.
	type cacheEntry struct {
		brokerID, rack int32
		isValid        bool
	}
	cache := make([]cacheEntry, 4<<min(bits.Len32(uint32(group.PartitionCount()/16)), 10))
	var current model.PartitionRange
	visitPartition := func(partition int32, replicas []int32) {
		if partition < 0 || partition >= current.Len() {
			return // cached metadata can disagree with the partition counts
		}
		visitedCount++
		for _, id := range replicas {
			entry := &cache[int(id)&(len(cache)-1)]
			if !entry.isValid || entry.brokerID != id {
				name, isLive := metadata.BrokerRack(id)
				*entry = cacheEntry{id, racks.InternRack(name), true}
				hasOfflineBroker, hasRack = hasOfflineBroker || !isLive, hasRack || name != ""
			}
			racks.AddReplica(current.Start+partition, entry.rack)
		}
	}
	for _, topic := range group.Topics() {
		current = topic.PartitionRange
		metadata.VisitReplicas(topic.Name, visitPartition)
	}
	return hasOfflineBroker, hasRack, visitedCount
}
