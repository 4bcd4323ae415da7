package kfranz

import (
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// Balancer returns a standalone balancer for [kgo.Balancers], for a framework that does
// not accept [Opts]. List the group's current assignor after it. It panics on an invalid
// option.
//
// It has no access to the client, so it cannot start a rebalance, fetch metadata, measure
// traffic, or see the other balancers. If one of them is eager, pass [Eager]. If the
// application joins topics by key, give the strategy [strategies.CoPartition].
func Balancer(strategy strategies.Strategy, opts ...Option) kgo.GroupBalancer {
	o := member.CollectOptions(opts)
	if o.Fallback != nil {
		panic("kassign: option Fallback applies to kfranz.Opts; with Balancer, list the others in kgo.Balancers")
	}
	o.Client.SendsRackAndInstanceID, o.Client.RemediationHint = true, "use kfranz.Opts in place of kfranz.Balancer"
	return &balancer{assignor: member.Must(member.New(strategy, o))}
}

type balancer struct {
	assignor *member.Assignor
	consumer *consumer // nil if standalone
	// lastTopics is the client's metadata from the last round in which it was complete.
	lastTopics atomic.Pointer[map[string]kgo.TopicMetadata]
}

// Assignor implements member.Provider.
func (b *balancer) Assignor() *member.Assignor { return b.assignor }

func (b *balancer) ProtocolName() string { return b.assignor.Protocol.Name }
func (b *balancer) IsCooperative() bool  { return b.assignor.IsCooperative() }

func (b *balancer) JoinGroupMetadata(topics []string, owned map[string][]int32, generation int32) []byte {
	if !b.IsCooperative() {
		owned = nil
	}
	userData, generation := b.assignor.Join(topics, generation)
	return wire.EncodeSubscription(topics, userData, owned, generation)
}

func (b *balancer) ParseSyncAssignment(encoded []byte) (map[string][]int32, error) {
	assignment, err := wire.DecodeAssignment(encoded)
	if err != nil {
		return nil, fmt.Errorf("kassign: %w", err)
	}
	if b.consumer == nil {
		b.assignor.HandleAssignment(assignment, wire.NoGeneration)
	} else {
		b.consumer.handleAssignment(b.ProtocolName(), assignment)
	}
	return assignment.Partitions.ToMap(), nil
}
