package ksarama

import (
	"reflect"

	"github.com/IBM/sarama"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// fallback wraps a stock assignor, so that it reports its assignments.
type fallback struct {
	sarama.BalanceStrategy
	group *consumerGroup
}

// SubscriptionUserData is what sarama would send if the strategy were not listed. Without
// it, sarama would repeat the user data of the strategy's last assignment.
func (f fallback) SubscriptionUserData(topics []string) ([]byte, error) {
	if inner, ok := f.BalanceStrategy.(sarama.SubscriptionUserDataBalanceStrategy); ok {
		return inner.SubscriptionUserData(topics)
	}
	f.group.mu.Lock()
	defer f.group.mu.Unlock()
	if f.group.fallbackUserData != nil {
		return f.group.fallbackUserData, nil
	}
	return f.group.client.config.Consumer.Group.Member.UserData, nil
}

func (f fallback) SupportedProtocols() []sarama.RebalanceProtocol {
	return listSupportedProtocols(f.BalanceStrategy)
}

func listSupportedProtocols(s sarama.BalanceStrategy) []sarama.RebalanceProtocol {
	if s, ok := s.(sarama.RebalanceProtocolBalanceStrategy); ok {
		return s.SupportedProtocols()
	}
	return []sarama.RebalanceProtocol{sarama.RebalanceProtocolEager}
}

func (f fallback) OnAssignment(assignment *sarama.ConsumerGroupMemberAssignment, generation int32) {
	if inner, ok := f.BalanceStrategy.(sarama.OnAssignmentBalanceStrategy); ok {
		inner.OnAssignment(assignment, generation)
	}
	converted := convertAssignment(assignment)
	f.group.handleAssignment(f.Name(), converted, generation, converted.UserData)
}

// handleAssignment takes fallbackUserData only from an assignment of a stock assignor.
func (g *consumerGroup) handleAssignment(protocol string, assignment wire.Assignment, generation int32, fallbackUserData []byte) {
	g.mu.Lock()
	g.generation, g.fallbackUserData = generation, fallbackUserData
	g.mu.Unlock()
	g.client.endJoin()
	g.assignors.HandleSelectedProtocol(protocol, assignment, generation)
}

// detectCooperativeStickyAssignment reports an assignment that reached no wrapped assignor.
// A session exposes its new generation before its new claims, which may equal the old
// ones, so the claims are compared by identity.
func (g *consumerGroup) detectCooperativeStickyAssignment() {
	g.mu.Lock()
	if !g.listsStockCooperativeSticky || g.session == nil {
		g.mu.Unlock()
		return
	}
	claims, generation := g.session.Claims(), g.session.GenerationID()
	isUnreported := generation != g.generation && reflect.ValueOf(claims).UnsafePointer() != reflect.ValueOf(g.claims).UnsafePointer()
	if g.claims = claims; isUnreported {
		g.generation, g.fallbackUserData = generation, nil
	}
	g.mu.Unlock()
	if isUnreported {
		g.client.endJoin()
		g.assignors.HandleSelectedProtocol(strategies.CooperativeStickyName, wire.Assignment{Partitions: wire.EncodePartitionList(claims)}, generation)
	}
}
