package ksarama

import (
	"errors"

	"github.com/IBM/sarama"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// Strategy returns a standalone entry for Consumer.Group.Rebalance.GroupStrategies, for a
// framework that does not accept [NewConsumerGroup]. List the group's current assignor
// after it. It panics on an invalid option.
//
// One value may serve several consumers, if no two of them subscribe to the same topic.
// It has no access to its consumer, so it cannot start a rebalance or see the other
// entries, and without [Cluster] it does not know the client's version. If the application
// joins topics by key, give the strategy [strategies.CoPartition].
func Strategy(strategy strategies.Strategy, opts ...Option) sarama.BalanceStrategy {
	o := member.CollectOptions(opts)
	if o.Fallback != nil {
		panic("kassign: option NoFallback does not apply to ksarama.Strategy; list it alone in GroupStrategies")
	}
	o.Client.HidesJoinState, o.Client.RemediationHint = true, "use ksarama.NewConsumerGroup in place of ksarama.Strategy"
	if strategy != nil && o.Client.Admin == nil {
		switch needs := strategies.NeedsOf(strategy); {
		case needs.Racks == strategies.LeaderRack || needs.Racks == strategies.ReplicaRacks:
			panic("kassign: options RackAware and RackAwareReplicas need ksarama.NewConsumerGroup or ksarama.Cluster")
		case needs.OtherTopics != nil:
			panic("kassign: option Fleet needs ksarama.NewConsumerGroup or ksarama.Cluster")
		}
	}
	if strategy != nil && o.Client.Consumer == nil && wire.FindProtocolByName(strategy.Name()).Standard {
		o.Client.InstanceID = "" // it would displace Consumer.Group.Member.UserData
	}
	s := &balanceStrategy{assignor: member.Must(member.New(strategy, o))}
	if err := checkCooperativeSupport(s.Name(), o.Client); err != nil {
		panic(err.Error())
	}
	if !s.assignor.SendsUserData() {
		return s
	}
	return userDataStrategy{s}
}

func checkCooperativeSupport(protocol string, client member.ClientConfig) error {
	if client.EagerOnly && protocol == strategies.CooperativeStickyName {
		return errors.New("kassign: cooperative-sticky needs a Config.Version of 2.4 or later; " +
			"below that, sarama offers it in a form that crashes a librdkafka leader")
	}
	return nil
}

// balanceStrategy has no user data, so sarama sends Consumer.Group.Member.UserData.
type balanceStrategy struct {
	assignor *member.Assignor
	group    *consumerGroup // nil if standalone
	pending  pendingResults
}

type userDataStrategy struct{ *balanceStrategy }

var (
	_ sarama.SubscriptionUserDataBalanceStrategy = userDataStrategy{}
	_ sarama.OnAssignmentBalanceStrategy         = (*balanceStrategy)(nil)
	_ sarama.RebalanceProtocolBalanceStrategy    = (*balanceStrategy)(nil)
)

// Assignor implements member.Provider.
func (s *balanceStrategy) Assignor() *member.Assignor { return s.assignor }

func (s *balanceStrategy) Name() string { return s.assignor.Protocol.Name }

func (s *balanceStrategy) SupportedProtocols() []sarama.RebalanceProtocol {
	if s.assignor.IsCooperative() {
		// Eager too, so that an eager assignor can be listed with it.
		return []sarama.RebalanceProtocol{sarama.RebalanceProtocolCooperative, sarama.RebalanceProtocolEager}
	}
	return []sarama.RebalanceProtocol{sarama.RebalanceProtocolEager}
}

func (s userDataStrategy) SubscriptionUserData(topics []string) ([]byte, error) {
	if s.group != nil {
		s.group.client.beginJoin()
	}
	userData, _ := s.assignor.Join(topics, wire.NoGeneration)
	return userData, nil
}

func (s *balanceStrategy) OnAssignment(decoded *sarama.ConsumerGroupMemberAssignment, generation int32) {
	if s.group == nil {
		s.assignor.HandleAssignment(convertAssignment(decoded), generation)
	} else {
		s.group.handleAssignment(s.Name(), convertAssignment(decoded), generation, nil)
	}
}

func convertAssignment(decoded *sarama.ConsumerGroupMemberAssignment) wire.Assignment {
	if decoded == nil {
		return wire.Assignment{}
	}
	return wire.Assignment{Version: decoded.Version, Partitions: wire.EncodePartitionList(decoded.Topics), UserData: decoded.UserData}
}
