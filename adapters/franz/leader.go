package kfranz

import (
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
)

func (b *balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (_ kgo.GroupMemberBalancer, _ map[string]struct{}, err error) {
	r := &roundBalancer{balancer: b, members: members}
	r.metadata.info.Generation = wire.NoGeneration
	if r.round, err = b.assignor.StartEncodedRound(len(members), &r.members); err != nil {
		return nil, nil, err
	}
	return r, r.round.RequiredTopics(), nil
}

type encodedMembers []kmsg.JoinGroupResponseMember

func (m *encodedMembers) MemberID(i int32) string { return (*m)[i].MemberID }

func (m *encodedMembers) Subscription(i int32) (instanceID string, subscription []byte) {
	if id := (*m)[i].InstanceID; id != nil {
		instanceID = *id
	}
	return instanceID, (*m)[i].ProtocolMetadata
}

// roundBalancer plans one round.
type roundBalancer struct {
	balancer *balancer
	members  encodedMembers
	round    *member.Round
	metadata cachedMetadata
}

var (
	_ kgo.GroupMemberBalancerOrError = (*roundBalancer)(nil)
	_ kgo.GroupMemberBalancerInfo    = (*roundBalancer)(nil)
)

func (r *roundBalancer) SetBalanceInfo(info kgo.BalanceInfo) {
	if r.metadata.info = info; r.balancer.consumer != nil && info.Brokers != nil {
		r.balancer.consumer.storeBrokerAddresses(info.Brokers())
	}
}

// Balance returns nil on failure. kgo calls BalanceOrError instead.
func (r *roundBalancer) Balance(partitionCounts map[string]int32) kgo.IntoSyncAssignment {
	assignments, _ := r.BalanceOrError(partitionCounts)
	return assignments
}

func (r *roundBalancer) BalanceOrError(partitionCounts map[string]int32) (kgo.IntoSyncAssignment, error) {
	metadata, generation := &r.metadata, r.metadata.info.Generation
	metadata.partitionCounts, metadata.lastTopics = partitionCounts, r.balancer.lastTopics.Load()
	result, err := r.round.Plan(metadata, generation)
	if err != nil {
		return nil, err
	}
	members := result.Group().Members()
	assignments := make(syncAssignments, len(members))
	wire.EncodeAssignments(result.Plan, !r.balancer.assignor.Protocol.Standard, r.round.Fingerprints(), func(m int, assignment []byte) {
		if r.round.NeedsLastAssignment(m) {
			assignment = wire.AppendLastAssignment(assignment, generation)
		}
		assignments[m].MemberID, assignments[m].MemberAssignment = members[m].ID, assignment
	})
	if metadata.topics != nil && !metadata.isEvicted {
		r.balancer.lastTopics.Store(new(metadata.topics))
	}
	result.Report(metadata.info.Group, generation)
	return assignments, nil
}

type syncAssignments []kmsg.SyncGroupRequestGroupAssignment

func (a syncAssignments) IntoSyncAssignment() []kmsg.SyncGroupRequestGroupAssignment { return a }

// cachedMetadata reads kgo's cache, which sends no request. A metadata request for other
// topics evicts the group's topics from it, and lastTopics then supplies them.
type cachedMetadata struct {
	partitionCounts map[string]int32
	info            kgo.BalanceInfo
	topics          map[string]kgo.TopicMetadata
	lastTopics      *map[string]kgo.TopicMetadata
	isEvicted       bool
}

func (c *cachedMetadata) PartitionCount(topic string) int32 { return c.partitionCounts[topic] }

func (c *cachedMetadata) BrokerRack(id int32) (rack string, isLive bool) {
	broker, isLive := c.info.Brokers()[id]
	if broker.Rack != nil {
		rack = *broker.Rack
	}
	return rack, isLive
}

func (c *cachedMetadata) VisitReplicas(topic string, visit func(int32, []int32)) {
	if c.info.Topics == nil || c.info.Brokers == nil {
		return
	}
	if c.topics == nil {
		c.topics = c.info.Topics()
	}
	partitions := c.topics[topic].Partitions
	if len(partitions) == 0 && c.lastTopics != nil {
		partitions, c.isEvicted = (*c.lastTopics)[topic].Partitions, true
	}
	for i := range partitions {
		visit(partitions[i].Partition, partitions[i].Replicas)
	}
}
