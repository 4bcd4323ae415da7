//go:build interop

package interop

import (
	"testing"

	"github.com/kassign/kassign/proptest/internal/faulttest"
	"github.com/kassign/kassign/proptest/internal/livetest"
)

func TestLoadAware(t *testing.T) {
	livetest.NewTrafficCases(connectToSharedBroker(t, livetest.HeartbeatInterval)).Run(t)
}

func TestTrafficMeasurement(t *testing.T) {
	livetest.Cases(faulttest.NewTrafficCases(func(t *testing.T) *faulttest.Cluster { return faulttest.Connect(t, brokerAddress) })).Run(t)
}

func TestTrafficWithOfflinePartition(t *testing.T) {
	// The offsets topic has a replica on each broker, so the coordinator survives.
	brokers := startDedicatedKafka(t, "offsets.topic.replication.factor=2\n", "", "")
	faulttest.Connect(t, brokers[0].address).RequireTrafficBalancedWithOfflinePartition(func() { brokers[1].stop("TERM") })
}

const tieredStorageProperties = `remote.log.storage.system.enable=true
remote.log.storage.manager.class.name=EmptyRemoteStorage
remote.log.metadata.manager.listener.name=PLAINTEXT
rlmm.config.remote.log.metadata.topic.replication.factor=1
rlmm.config.remote.log.metadata.topic.num.partitions=1
rlmm.config.remote.log.metadata.topic.min.isr=1
`

func TestTrafficOnTieredStorage(t *testing.T) {
	faulttest.Connect(t, startDedicatedKafka(t, tieredStorageProperties, "")[0].address).RequireTrafficBalancedOnTieredStorage()
}
