package offline

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// KafkaGoClient is segmentio/kafka-go.
var KafkaGoClient = &Client{
	Name: "kafka-go", Label: "kafkago", DefaultProtocol: strategies.RangeName,
	EagerOnly: true, DynamicOnly: true, JoinVersion: 2,
	NewKassignAssignor: newKafkaGoAssignor,
	StockAssignors:     wrapStockConstructors(KafkaGoBalancers, func(b kafka.GroupBalancer, _ string) Assignor { return &KafkaGo{Balancer: b} }),
}

// KafkaGoBalancers makes kafka-go's own assignors, by protocol name.
var KafkaGoBalancers = map[string]func() kafka.GroupBalancer{
	strategies.RangeName:      func() kafka.GroupBalancer { return kafka.RangeGroupBalancer{} },
	strategies.RoundRobinName: func() kafka.GroupBalancer { return kafka.RoundRobinGroupBalancer{} },
}

func newKafkaGoAssignor(s strategies.Strategy, config MemberConfig) Assignor {
	k := new(KafkaGo)
	k.currentCluster.Store(config.Cluster)
	k.Balancer = ksegmentio.Balancer(config.wrapStrategy(s, k.currentCluster.Load), config.applyOptions)
	k.kassignAssignor = findKassignAssignor(k.Balancer)
	return k
}

// Assignor implements member.Provider. It returns nil for a stock assignor.
func (k *KafkaGo) Assignor() *member.Assignor { return k.kassignAssignor }

// KafkaGo drives a kafka-go balancer. It reports each assignment to a kassign balancer, as
// ksegmentio.NewReader does.
type KafkaGo struct {
	Balancer kafka.GroupBalancer

	kassignAssignor *member.Assignor
	currentCluster  atomic.Pointer[Cluster] // set by Prepare
}

// kafkaGoVersion is the version in kafka-go's subscriptions and assignments,
// although it writes only the fields of version 0.
const kafkaGoVersion = 1

// Name implements Assignor.
func (k *KafkaGo) Name() string { return k.Balancer.ProtocolName() }

// Cooperative implements Assignor.
func (*KafkaGo) Cooperative() bool { return false }

// Subscribe implements Assignor.
func (k *KafkaGo) Subscribe(topics []string, _ map[string][]int32, _ int32) ([]byte, error) {
	userData, err := k.Balancer.UserData()
	subscription := (&kmsg.ConsumerMemberMetadata{Topics: topics, UserData: userData}).AppendTo(nil)
	subscription[1] = kafkaGoVersion
	return subscription, err
}

// Receive implements Assignor.
func (k *KafkaGo) Receive(encoded []byte, generation int32) (map[string][]int32, error) {
	assignment, err := wire.DecodeAssignment(encoded)
	if err != nil {
		return nil, err
	}
	if k.kassignAssignor != nil {
		k.kassignAssignor.HandleAssignment(assignment, generation)
	}
	return assignment.Partitions.ToMap(), nil
}

// Prepare implements Assignor.
func (k *KafkaGo) Prepare(members []JoinMember, cluster *Cluster, _ int32) (Round, error) {
	k.currentCluster.Store(cluster)
	round := &kafkaGoRound{balancer: k.Balancer, members: make([]kafka.GroupMember, len(members))}
	topics := map[string]bool{}
	for i, member := range members {
		var err error
		if round.members[i], err = decodeKafkaGoMember(member); err != nil {
			return nil, fmt.Errorf("unable to read metadata for member %q: %w", member.MemberID, err)
		}
		for _, topic := range round.members[i].Topics {
			topics[topic] = true
		}
	}
	round.partitions = listKafkaGoPartitions(cluster, slices.Sorted(maps.Keys(topics)))
	return round, nil
}

// decodeKafkaGoMember rejects trailing bytes after the user data, as kafka-go does.
func decodeKafkaGoMember(member JoinMember) (kafka.GroupMember, error) {
	var s wire.Subscription
	if _, err := s.Decode(member.ProtocolMetadata, nil); err != nil {
		return kafka.GroupMember{}, err
	}
	const versionSize, lengthSize = 2, 4
	if trailingSize := len(member.ProtocolMetadata) - versionSize - len(s.Topics) - lengthSize - len(s.UserData); trailingSize > 0 {
		return kafka.GroupMember{}, fmt.Errorf("%d bytes follow its user data", trailingSize)
	}
	return kafka.GroupMember{ID: member.MemberID, Topics: s.Topics.AppendNames(make([]string, 0, s.Topics.Len())), UserData: s.UserData}, nil
}

// listKafkaGoPartitions returns nil if any topic does not exist, as kafka-go does.
func listKafkaGoPartitions(c *Cluster, topics []string) (partitions []kafka.Partition) {
	for _, topic := range topics {
		count, exists := c.Partitions[topic]
		if !exists {
			return nil
		}
		replicas := c.Replicas[topic]
		for id := range int(count) {
			partition := kafka.Partition{Topic: topic, ID: id}
			for i := 0; id < len(replicas) && i < len(replicas[id]); i++ {
				broker := kafka.Broker{ID: int(replicas[id][i])}
				if rack, isLive := c.BrokerRacks[replicas[id][i]]; isLive {
					broker.Host, broker.Rack = "localhost", rack
				}
				partition.Replicas = append(partition.Replicas, broker)
			}
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

type kafkaGoRound struct {
	balancer   kafka.GroupBalancer
	members    []kafka.GroupMember
	partitions []kafka.Partition
	plan       kafka.GroupMemberAssignments
}

func (r *kafkaGoRound) Plan() error {
	r.plan = r.balancer.AssignGroups(r.members, r.partitions)
	return nil
}

func (r *kafkaGoRound) Assignments() (assignments []SyncAssignment) {
	var statuses map[string]wire.ConfigFingerprint
	if assignor := findKassignAssignor(r.balancer); assignor != nil {
		statuses = assignor.FindStatuses()
	}
	for _, member := range r.members {
		encoded := encodeAssignment(kafkaGoVersion, r.plan[member.ID], nil)
		if status, found := statuses[member.ID]; found {
			encoded = wire.SetFingerprint(encoded, status)
		}
		assignments = append(assignments, SyncAssignment{MemberID: member.ID, MemberAssignment: encoded})
	}
	return assignments
}
