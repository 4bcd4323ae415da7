package offline

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/strategies"
)

// FranzClient is franz-go.
var FranzClient = &Client{
	Name: "franz-go", Label: "franz", DefaultProtocol: strategies.CooperativeStickyName,
	JoinVersion: 9, PostSyncHeartbeatDelay: 500 * time.Millisecond, StatelessStock: true,
	NewKassignAssignor: newFranzAssignor, StockAssignors: wrapStockConstructors(FranzBalancers, func(b kgo.GroupBalancer, rack string) Assignor {
		return &Franz{Balancer: b, Rack: rack, BalanceRacks: rack != ""}
	}),
}

// FranzBalancers makes franz-go's own assignors, by protocol name.
var FranzBalancers = map[string]func() kgo.GroupBalancer{
	strategies.RangeName:             kgo.RangeBalancer,
	strategies.RoundRobinName:        kgo.RoundRobinBalancer,
	strategies.StickyName:            kgo.StickyBalancer,
	strategies.CooperativeStickyName: kgo.CooperativeStickyBalancer,
}

func newFranzAssignor(s strategies.Strategy, config MemberConfig) Assignor {
	if config.Runtime == nil {
		config.Cluster = nil // the balancer then reads kgo's metadata, as the stock ones do
	}
	f := &Franz{Rack: config.Member.Rack}
	f.Balancer = kfranz.Balancer(config.wrapStrategy(s, f.currentCluster.Load), config.applyOptions)
	return f
}

// Assignor implements member.Provider. It returns nil for a stock assignor.
func (f *Franz) Assignor() *member.Assignor { return findKassignAssignor(f.Balancer) }

// Franz drives a franz-go balancer.
type Franz struct {
	Balancer kgo.GroupBalancer
	// Rack and BalanceRacks emulate the kgo options of those names.
	Rack         string
	BalanceRacks bool

	currentCluster atomic.Pointer[Cluster] // set by Prepare
}

// Name implements Assignor.
func (f *Franz) Name() string { return f.Balancer.ProtocolName() }

// Cooperative implements Assignor.
func (f *Franz) Cooperative() bool { return f.Balancer.IsCooperative() }

// Subscribe implements Assignor.
func (f *Franz) Subscribe(topics []string, owned map[string][]int32, generation int32) ([]byte, error) {
	if !slices.IsSorted(topics) {
		topics = slices.Sorted(slices.Values(topics))
	}
	subscription := f.Balancer.JoinGroupMetadata(topics, owned, generation)
	if f.Rack == "" {
		return subscription, nil
	}
	metadata := kmsg.NewConsumerMemberMetadata()
	if err := metadata.ReadFrom(subscription); err != nil {
		return nil, fmt.Errorf("adding the rack: %w", err)
	}
	metadata.Version, metadata.Rack = max(metadata.Version, 3), &f.Rack
	return metadata.AppendTo(nil), nil
}

// Receive implements Assignor.
func (f *Franz) Receive(assignment []byte, _ int32) (map[string][]int32, error) {
	return f.Balancer.ParseSyncAssignment(assignment)
}

// Prepare implements Assignor.
func (f *Franz) Prepare(members []JoinMember, cluster *Cluster, generation int32) (Round, error) {
	f.currentCluster.Store(cluster)
	members = slices.SortedStableFunc(slices.Values(members), compareFranzMembers)
	topics, brokers, leaderRacks := buildFranzMetadata(cluster)
	round := &franzRound{balancer: f.Balancer, members: members, cluster: cluster, info: kgo.BalanceInfo{
		Generation: generation,
		Topics:     func() map[string]kgo.TopicMetadata { return topics },
		Brokers:    func() map[int32]kgo.BrokerMetadata { return brokers },
	}}
	if f.BalanceRacks {
		round.leaderRacks = leaderRacks
	}
	return round, nil
}

// compareFranzMembers is the order in which kgo passes members to a balancer.
func compareFranzMembers(a, b JoinMember) int {
	switch {
	case a.InstanceID != nil && b.InstanceID != nil:
		return cmp.Compare(*a.InstanceID, *b.InstanceID)
	case a.InstanceID != nil:
		return -1
	case b.InstanceID != nil:
		return 1
	}
	return cmp.Compare(a.MemberID, b.MemberID)
}

type franzRound struct {
	balancer    kgo.GroupBalancer
	members     []JoinMember
	cluster     *Cluster
	info        kgo.BalanceInfo
	leaderRacks map[string][]string

	partitions  map[string]int32
	assignments []SyncAssignment
}

func (r *franzRound) Plan() error {
	balancer, topics, err := r.balancer.MemberBalancer(r.members)
	if err != nil {
		return err
	}
	// Looking up the topics is the client's work, so repeated calls skip it.
	if r.partitions == nil {
		r.partitions = make(map[string]int32, len(topics))
		for topic := range topics {
			if count, exists := r.cluster.Partitions[topic]; exists {
				r.partitions[topic] = count
			}
		}
	}
	if stock, ok := balancer.(*kgo.ConsumerBalancer); ok && r.leaderRacks != nil {
		setUnexportedField(stock, "partitionRacks", r.leaderRacks)
		setUnexportedField(stock, "balanceRacks", true)
	}
	if infoReceiver, ok := balancer.(kgo.GroupMemberBalancerInfo); ok {
		infoReceiver.SetBalanceInfo(r.info)
	}
	var plan kgo.IntoSyncAssignment
	if fallible, ok := balancer.(kgo.GroupMemberBalancerOrError); ok {
		if plan, err = fallible.BalanceOrError(r.partitions); err != nil {
			return err
		}
	} else {
		plan = balancer.Balance(r.partitions)
	}
	r.assignments = plan.IntoSyncAssignment()
	return nil
}

func (r *franzRound) Assignments() []SyncAssignment { return r.assignments }

// buildFranzMetadata converts c to kgo's types. leaderRacks has the rack of each first replica.
func buildFranzMetadata(c *Cluster) (topics map[string]kgo.TopicMetadata, brokers map[int32]kgo.BrokerMetadata, leaderRacks map[string][]string) {
	topics, brokers, leaderRacks = map[string]kgo.TopicMetadata{}, map[int32]kgo.BrokerMetadata{}, map[string][]string{}
	for topic, replicaSets := range c.Replicas {
		partitions, racks := make([]kgo.PartitionMetadata, len(replicaSets)), make([]string, len(replicaSets))
		for i, replicas := range replicaSets {
			partitions[i] = kgo.PartitionMetadata{Topic: topic, Partition: int32(i), Replicas: replicas}
			if len(replicas) > 0 {
				racks[i] = c.BrokerRacks[replicas[0]]
			}
		}
		topics[topic], leaderRacks[topic] = kgo.TopicMetadata{Topic: topic, Partitions: partitions}, racks
	}
	for id, rack := range c.BrokerRacks {
		brokers[id] = kgo.BrokerMetadata{NodeID: id, Rack: &rack}
	}
	return topics, brokers, leaderRacks
}
