package sim

import (
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/harness/trafficgen"
)

// cluster holds the topics. It has one broker per rack and a replication factor of 1.
type cluster struct {
	offline.Cluster
	racks        map[string][][]string // by topic and partition
	brokers      map[string]int32      // by rack
	defaultRacks []string
	traffic      map[string]trafficHistory     // by topic, for those that have any
	patterns     map[string]trafficgen.Traffic // likewise, without Rates
}

func newCluster(scenario *Scenario) *cluster {
	c := &cluster{
		Cluster: offline.Cluster{
			Partitions: map[string]int32{}, Replicas: map[string][][]int32{}, BrokerRacks: map[int32]string{},
		},
		racks: map[string][][]string{}, brokers: map[string]int32{}, defaultRacks: scenario.Racks,
		traffic: map[string]trafficHistory{}, patterns: map[string]trafficgen.Traffic{},
	}
	for _, topic := range scenario.Topics {
		c.resizeTopic(topic.Name, topic.Partitions, topic.Racks)
		c.addBacklog(topic)
		c.addPattern(topic, scenario.Seed)
		c.setTraffic(topic.Name, topic.Traffic, -initialTrafficAge)
	}
	return c
}

// resizeTopic assigns racks round-robin to topic's new partitions. A size of 0 deletes the
// topic.
func (c *cluster) resizeTopic(topic string, size int, racks []string) {
	if size == 0 {
		delete(c.Partitions, topic)
		delete(c.Replicas, topic)
		delete(c.racks, topic)
		delete(c.traffic, topic)
		return
	}
	c.Partitions[topic] = int32(size)
	if len(racks) == 0 {
		racks = c.defaultRacks
	}
	if len(racks) == 0 {
		if c.racks[topic] == nil {
			return
		}
		racks = []string{""}
	}
	// Without an offset, the first rack would get a remainder partition of every topic.
	offset := 0
	if len(racks) != size {
		offset = len(c.racks)
	}
	for i := len(c.racks[topic]); i < size; i++ {
		rack := racks[(offset+i)%len(racks)]
		c.racks[topic] = append(c.racks[topic], []string{rack})
		c.Replicas[topic] = append(c.Replicas[topic], []int32{c.getOrCreateBroker(rack)})
	}
}

func (c *cluster) getOrCreateBroker(rack string) int32 {
	id, known := c.brokers[rack]
	if !known {
		id = int32(len(c.brokers))
		c.brokers[rack], c.BrokerRacks[id] = id, rack
	}
	return id
}
