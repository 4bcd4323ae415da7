package ksarama

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// NewConsumerGroup is [sarama.NewConsumerGroup] with a strategy, which it lists ahead
// of the assignors in Consumer.Group.Rebalance.GroupStrategies. That list may be empty.
//
// It takes the version, rack and instance ID from config, and does not change config.
// Below Config.Version 2.4 the member rebalances eagerly.
func NewConsumerGroup(addrs []string, groupID string, config *sarama.Config, strategy strategies.Strategy, opts ...Option) (sarama.ConsumerGroup, error) {
	if config == nil {
		config = sarama.NewConfig()
	}
	// The client is created first, because it lowers the version for some cloud services. It
	// validates a list of assignors, but does not use it.
	clientConfig := *config
	rebalance := &clientConfig.Consumer.Group.Rebalance
	rebalance.GroupStrategies, rebalance.Strategy = []sarama.BalanceStrategy{sarama.NewBalanceStrategyRange()}, nil //nolint:staticcheck // deprecated, but validated
	client, err := sarama.NewClient(addrs, &clientConfig)
	if err != nil {
		return nil, err
	}
	groupConfig := *config
	groupConfig.Version = clientConfig.Version
	g, err := newConsumerGroup(groupID, client, groupConfig, strategy, member.CollectOptions(opts))
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	g.closeClient = sync.OnceValue(client.Close)
	return g, nil
}

// NewConsumerGroupFromClient is [NewConsumerGroup] on a client that you have made,
// and must close after the group. A client cannot connect with an empty list of
// assignors, so to have no fallback, leave its list alone and use [NoFallback].
func NewConsumerGroupFromClient(groupID string, client sarama.Client, strategy strategies.Strategy, opts ...Option) (sarama.ConsumerGroup, error) {
	if client == nil {
		return nil, errors.New("kassign: NewConsumerGroupFromClient needs a client")
	}
	// sarama checks this again for each connection, and would only say that it has none.
	if err := client.Config().Validate(); err != nil {
		return nil, err
	}
	g, err := newConsumerGroup(groupID, client, *client.Config(), strategy, member.CollectOptions(opts))
	if err != nil {
		return nil, err
	}
	return g, nil
}

// consumerGroup implements member.Consumer.
type consumerGroup struct {
	sarama.ConsumerGroup
	client        *groupClient
	closeClient   func() error // nil if the caller owns the client
	assignors     member.AssignorList
	isCooperative bool
	// listsStockCooperativeSticky is true if that fallback is listed. It cannot be wrapped,
	// because sarama checks for its type after a failed sync.
	listsStockCooperativeSticky bool

	consumeMu sync.Mutex // serializes Consume, as sarama does, and guards the next two fields
	// lastTopics is those of the last session, and endedLocally is true if the group did not
	// need that session to end.
	lastTopics   []string
	endedLocally bool

	mu            sync.Mutex
	session       sarama.ConsumerGroupSession
	cancelSession context.CancelCauseFunc
	// generation, claims and fallbackUserData are those of the last assignment.
	generation       int32
	claims           map[string][]int32
	fallbackUserData []byte
}

// newConsumerGroup builds the list of assignors in config, and opens no connection.
func newConsumerGroup(groupID string, client sarama.Client, config sarama.Config, strategy strategies.Strategy, o member.Options) (g *consumerGroup, err error) {
	g = &consumerGroup{generation: wire.NoGeneration}
	g.client = &groupClient{Client: client, config: &config, onHeartbeat: g.detectCooperativeStickyAssignment}
	o.Client = newClientConfig(g.client)
	o.Client.GroupID, o.Client.UserData, o.Client.Consumer, o.Client.ListsOwnedPartitions = groupID, config.Consumer.Group.Member.UserData, g, g.listsOwnedPartitions

	rebalance := &g.client.config.Consumer.Group.Rebalance
	spec := member.ListSpec[sarama.BalanceStrategy]{
		Fallbacks: rebalance.GroupStrategies, GetName: sarama.BalanceStrategy.Name,
		WrapKassign: func(a *member.Assignor) (sarama.BalanceStrategy, error) {
			return userDataStrategy{&balanceStrategy{assignor: a, group: g}}, checkCooperativeSupport(a.Protocol.Name, o.Client)
		},
		WrapStock: func(s sarama.BalanceStrategy) (sarama.BalanceStrategy, error) {
			if s.Name() != strategies.CooperativeStickyName {
				return fallback{s, g}, nil
			}
			g.listsStockCooperativeSticky = true
			return s, checkCooperativeSupport(s.Name(), o.Client)
		},
	}
	//nolint:staticcheck // frameworks still set the deprecated field, which overrides the list
	if deprecated := &rebalance.Strategy; *deprecated != nil {
		spec.Fallbacks, *deprecated = []sarama.BalanceStrategy{*deprecated}, nil
	}
	if o.Fallback != nil {
		spec.Fallbacks = nil
	}
	if rebalance.GroupStrategies, err = g.assignors.Build(strategy, o, spec); err != nil {
		return nil, err
	}
	g.isCooperative = !slices.ContainsFunc(rebalance.GroupStrategies, func(s sarama.BalanceStrategy) bool {
		return !slices.Contains(listSupportedProtocols(s), sarama.RebalanceProtocolCooperative)
	})
	if err := config.Validate(); err != nil {
		return nil, err
	}
	g.ConsumerGroup, err = sarama.NewConsumerGroupFromClient(groupID, g.client)
	return g, err
}

func (g *consumerGroup) Close() error {
	err := g.ConsumerGroup.Close()
	g.assignors.Close()
	if g.closeClient != nil {
		if closing := g.closeClient(); err == nil {
			err = closing
		}
	}
	return err
}
