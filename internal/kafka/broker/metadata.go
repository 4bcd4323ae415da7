package broker

import (
	"errors"
	"net"
	"strconv"
)

// Metadata describes topics and brokers.
type Metadata interface {
	// PartitionCount returns 0 for an unknown topic.
	PartitionCount(topic string) int32
	// BrokerRack returns "" for a broker without a rack.
	BrokerRack(id int32) (rack string, isLive bool)
	// VisitReplicas calls visit once for each known partition of topic.
	VisitReplicas(topic string, visit func(partition int32, replicas []int32))
}

// MetadataSnapshot is a metadata response.
type MetadataSnapshot struct {
	Topics map[string][]PartitionMetadata
	// TopicIDs is filled only for kafka-go, whose readers cannot detect a recreated topic.
	TopicIDs map[string][16]byte
	// TopicErrors has the errors other than a topic being unknown.
	TopicErrors map[string]error
	// BrokerRacks has every live broker.
	BrokerRacks map[int32]string
	addresses   map[int32]string
}

// PartitionMetadata has the broker IDs of one partition.
type PartitionMetadata struct {
	Index, Leader int32
	Replicas      []int32
}

// NewMetadataSnapshot returns a snapshot with no topics and no brokers.
func NewMetadataSnapshot() *MetadataSnapshot {
	return &MetadataSnapshot{map[string][]PartitionMetadata{}, map[string][16]byte{}, map[string]error{}, map[int32]string{}, map[int32]string{}}
}

// AddBroker records a live broker.
func (s *MetadataSnapshot) AddBroker(id int32, address, rack string) {
	s.addresses[id], s.BrokerRacks[id] = address, rack
}

// AddTopic records a topic. err is the result of NewCodeError for the topic's error code.
func (s *MetadataSnapshot) AddTopic(name string, partitions []PartitionMetadata, err error) {
	s.Topics[name] = partitions
	if coded, ok := errors.AsType[codeError](err); ok && coded.code != codeUnknownTopicOrPartition {
		s.TopicErrors[name] = err
	}
}

// PartitionCount implements Metadata.
func (s *MetadataSnapshot) PartitionCount(topic string) int32 { return int32(len(s.Topics[topic])) }

// BrokerRack implements Metadata.
func (s *MetadataSnapshot) BrokerRack(id int32) (rack string, isLive bool) {
	rack, isLive = s.BrokerRacks[id]
	return rack, isLive
}

// VisitReplicas implements Metadata.
func (s *MetadataSnapshot) VisitReplicas(topic string, visit func(int32, []int32)) {
	for _, partition := range s.Topics[topic] {
		visit(partition.Index, partition.Replicas)
	}
}

// FormatAddress joins a broker's host and port.
func FormatAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
