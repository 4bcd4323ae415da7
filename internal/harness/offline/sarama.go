package offline

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/IBM/sarama"

	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// newestSaramaVersion is the subscription version that sarama sends from Kafka 3.2.
const newestSaramaVersion = 2

// SaramaClient is sarama, with Config.Version at 3.2 or later.
var SaramaClient = &Client{
	Name: "sarama", Label: "sarama", DefaultProtocol: strategies.RangeName,
	JoinVersion: 8, ResetsGeneration: true,
	NewKassignAssignor: newSaramaAssignor,
	StockAssignors: wrapStockConstructors(SaramaStrategies, func(s sarama.BalanceStrategy, _ string) Assignor {
		return &Sarama{Strategy: s, Version: newestSaramaVersion}
	}),
}

// SaramaStrategies makes sarama's own assignors, by protocol name.
var SaramaStrategies = map[string]func() sarama.BalanceStrategy{
	strategies.RangeName:             sarama.NewBalanceStrategyRange,
	strategies.RoundRobinName:        sarama.NewBalanceStrategyRoundRobin,
	strategies.StickyName:            sarama.NewBalanceStrategySticky,
	strategies.CooperativeStickyName: sarama.NewBalanceStrategyCooperativeSticky,
}

func newSaramaAssignor(s strategies.Strategy, config MemberConfig) Assignor {
	a := &Sarama{Version: newestSaramaVersion}
	if config.UseOldestVersion {
		a.Version = wire.VersionOwned
	}
	a.currentCluster.Store(config.Cluster)
	options := []ksarama.Option{config.applyOptions, func(o *member.Options) { o.Client.ListsOwnedPartitions = a.hasOwnedPartitions.Load }}
	// Under range and roundrobin, a standalone strategy sends an instance ID only with this option.
	if wire.FindProtocolByName(s.Name()).UserDataFormat == wire.FormatOpaque {
		options = append(options, ksarama.InstanceID(config.Member.InstanceID))
	}
	a.Strategy = ksarama.Strategy(config.wrapStrategy(s, a.currentCluster.Load), options...)
	return a
}

// Assignor implements member.Provider. It returns nil for a stock assignor.
func (s *Sarama) Assignor() *member.Assignor { return findKassignAssignor(s.Strategy) }

// Sarama drives a sarama strategy.
type Sarama struct {
	Strategy sarama.BalanceStrategy
	// Version is the subscription's: 1 at sarama's default Config.Version, and 2
	// from Kafka 3.2.
	Version int16
	// Eager emulates an eager assignor listed beside this one.
	Eager bool

	// userData is what the last assignment carried, which sarama sends back for
	// a strategy that has no data of its own.
	userData []byte
	// hasOwnedPartitions is set if the latest join listed the member's partitions.
	hasOwnedPartitions atomic.Bool
	currentCluster     atomic.Pointer[Cluster] // set by Prepare
}

// Name implements Assignor.
func (s *Sarama) Name() string { return s.Strategy.Name() }

// Cooperative implements Assignor.
func (s *Sarama) Cooperative() bool {
	modes, ok := s.Strategy.(sarama.RebalanceProtocolBalanceStrategy)
	return ok && !s.Eager && slices.Contains(modes.SupportedProtocols(), sarama.RebalanceProtocolCooperative)
}

// Subscribe implements Assignor.
func (s *Sarama) Subscribe(topics []string, owned map[string][]int32, generation int32) ([]byte, error) {
	metadata := sarama.ConsumerGroupMemberMetadata{Version: s.Version, Topics: topics, UserData: s.userData, GenerationID: -1}
	if s.Cooperative() {
		metadata.GenerationID = generation
		for _, topic := range slices.Sorted(maps.Keys(owned)) {
			metadata.OwnedPartitions = append(metadata.OwnedPartitions, &sarama.OwnedPartition{Topic: topic, Partitions: owned[topic]})
		}
	}
	s.hasOwnedPartitions.Store(len(metadata.OwnedPartitions) > 0)
	if sender, ok := s.Strategy.(sarama.SubscriptionUserDataBalanceStrategy); ok {
		var err error
		if metadata.UserData, err = sender.SubscriptionUserData(slices.Clone(topics)); err != nil {
			return nil, err
		}
	}
	var request sarama.JoinGroupRequest
	if err := request.AddGroupProtocolMetadata(s.Name(), &metadata); err != nil {
		return nil, err
	}
	return request.OrderedGroupProtocols[0].Metadata, nil
}

// Receive implements Assignor.
func (s *Sarama) Receive(assignment []byte, generation int32) (map[string][]int32, error) {
	if len(assignment) == 0 {
		return nil, nil
	}
	decoded, err := (&sarama.SyncGroupResponse{MemberAssignment: assignment}).GetMemberAssignment()
	if err != nil {
		return nil, err
	}
	s.userData = decoded.UserData
	if listener, ok := s.Strategy.(sarama.OnAssignmentBalanceStrategy); ok {
		listener.OnAssignment(decoded, generation)
	}
	for _, partitions := range decoded.Topics {
		slices.Sort(partitions)
	}
	return decoded.Topics, nil
}

// Prepare implements Assignor.
func (s *Sarama) Prepare(members []JoinMember, cluster *Cluster, generation int32) (Round, error) {
	s.currentCluster.Store(cluster)
	var response sarama.JoinGroupResponse
	for _, member := range members {
		response.Members = append(response.Members, sarama.GroupMember{MemberId: member.MemberID, Metadata: member.ProtocolMetadata})
	}
	decoded, err := response.GetMembers()
	if err != nil {
		return nil, err
	}
	topics := map[string][]int32{}
	for _, member := range decoded {
		for _, topic := range member.Topics {
			if count, exists := cluster.Partitions[topic]; exists && topics[topic] == nil {
				topics[topic] = make([]int32, count)
				for id := range count {
					topics[topic][id] = id
				}
			}
		}
	}
	return &saramaRound{strategy: s.Strategy, members: decoded, topics: topics, generation: generation}, nil
}

type assignmentData struct {
	memberID string
	data     []byte
}

type saramaRound struct {
	strategy   sarama.BalanceStrategy
	members    map[string]sarama.ConsumerGroupMemberMetadata
	topics     map[string][]int32
	generation int32

	plan     sarama.BalanceStrategyPlan
	userData []assignmentData
}

func (r *saramaRound) Plan() (err error) {
	if r.plan, err = r.strategy.Plan(r.members, r.topics); err != nil {
		return err
	}
	r.userData = r.userData[:0]
	for id, topics := range r.plan {
		userData, err := r.strategy.AssignmentData(id, topics, r.generation)
		if err != nil {
			return err
		}
		if userData != nil {
			r.userData = append(r.userData, assignmentData{id, userData})
		}
	}
	return nil
}

func (r *saramaRound) Assignments() (assignments []SyncAssignment) {
	userData := make(map[string][]byte, len(r.userData))
	for _, entry := range r.userData {
		userData[entry.memberID] = entry.data
	}
	for _, id := range slices.Sorted(maps.Keys(r.members)) {
		assignments = append(assignments, SyncAssignment{MemberID: id, MemberAssignment: encodeAssignment(0, r.plan[id], userData[id])})
	}
	return assignments
}
