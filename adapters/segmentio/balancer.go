package ksegmentio

import (
	"cmp"
	"errors"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

const remediationHint = "use ksegmentio.NewReader or NewConsumerGroup in place of ksegmentio.Balancer"

// Balancer returns a standalone entry for GroupBalancers, for a framework that does not
// accept [NewReader] or [NewConsumerGroup]. List the group's current balancer after it.
// It panics on an invalid strategy or option.
//
// kafka-go does not pass assignments to a balancer, so only the leader has them, and
// partitions move needlessly when the leader changes. A balancer cannot start a rebalance
// either: set WatchPartitionChanges. Nor does it see the other balancers: if the
// application joins topics by key, give the strategy [strategies.CoPartition].
func Balancer(strategy strategies.Strategy, opts ...Option) kafka.GroupBalancer {
	o := member.CollectOptions(opts)
	o.Client.IsKafkaGo, o.Client.EagerOnly, o.Client.HidesAssignment, o.Client.RemediationHint = true, true, true, remediationHint
	switch {
	case o.OnAssignment != nil:
		panic("kassign: kafka-go passes no assignment to a balancer, so option OnAssignment cannot work; " + remediationHint)
	case strategy != nil && strategies.NeedsOf(strategy).OtherTopics != nil && o.Client.Admin == nil:
		panic("kassign: option Fleet needs ksegmentio.NewReader, NewConsumerGroup or Cluster")
	}
	assignor := member.Must(member.New(strategy, o))
	return member.Must(newBalancer(assignor, &partitionLoader{assignor: assignor}, nil))
}

func newBalancer(assignor *member.Assignor, loader *partitionLoader, c *consumer) (_ kafka.GroupBalancer, err error) {
	if assignor.Protocol.Mode == wire.ModeCooperative {
		return nil, errors.New("kassign: kafka-go cannot rebalance cooperatively, so it cannot run cooperative-sticky; use Sticky or BalanceAware")
	}
	// The recovery strategy is sticky, and has the same co-partition sets.
	var options []strategies.Option
	for _, set := range strategies.NeedsOf(assignor.Strategy).Joined {
		options = append(options, strategies.CoPartition(set...))
	}
	assignor.Options.Client.RecoveryStrategy, err = strategies.ByName(strategies.BalanceAwareName, options...)
	return &balancer{assignor, loader, c}, err
}

type balancer struct {
	assignor *member.Assignor
	loader   *partitionLoader
	consumer *consumer // nil if standalone
}

// Assignor implements member.Provider.
func (b *balancer) Assignor() *member.Assignor { return b.assignor }

func (b *balancer) ProtocolName() string { return b.assignor.Protocol.Name }

func (b *balancer) UserData() ([]byte, error) {
	var topics []string
	generation := int32(wire.NoGeneration)
	if b.consumer != nil {
		topics, generation = b.consumer.topics, b.consumer.loadLastJoin().generation
	}
	userData, _ := b.assignor.Join(topics, generation)
	return userData, nil
}

func (b *balancer) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	metadata, generation := b.loader.loadMetadata(members, partitions), int32(wire.NoGeneration)
	if b.consumer != nil {
		generation = b.consumer.loadLastJoin().generation
	}
	ids := make([]string, len(members))
	for i := range members {
		ids[i] = members[i].ID
	}
	round, err := b.assignor.StartDecodedRound(ids, decodedMembers(members))
	var result member.Result
	if err == nil {
		result, err = round.Plan(metadata, generation)
	}
	if err != nil {
		// The error has been reported. An empty result would leave every partition unassigned.
		return kafka.RangeGroupBalancer{}.AssignGroups(members, sortPartitions(metadata.partitions))
	}
	// An omitted member would get zero bytes, which some clients cannot decode.
	assignments := model.AssignmentsAs[int](result.Plan, true)
	result.Report("", generation)
	return assignments
}

// decodedMembers have no owned partitions: kafka-go rejects a subscription with that field.
type decodedMembers []kafka.GroupMember

func (d decodedMembers) ReadSubscription(i int32, _ string, s *wire.Subscription) (topics []string, hasOwned bool) {
	s.UserData, s.Generation = d[i].UserData, wire.NoGeneration
	return d[i].Topics, false
}

func (decodedMembers) AddClaims(string, *model.ClaimResolver) {}

// fallback wraps a balancer that is listed after the strategy.
type fallback struct {
	kafka.GroupBalancer
	loader *partitionLoader
}

func (f fallback) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	partitions = f.loader.loadMetadata(members, partitions).partitions
	if wire.FindProtocolByName(f.ProtocolName()).CoPartitions {
		partitions = sortPartitions(partitions)
	}
	return f.GroupBalancer.AssignGroups(members, partitions)
}

// sortPartitions returns a sorted copy. kafka-go's range assigns in the broker's order,
// which could split co-partitioned topics.
func sortPartitions(partitions []kafka.Partition) []kafka.Partition {
	return slices.SortedFunc(slices.Values(partitions), func(a, b kafka.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.ID, b.ID))
	})
}
