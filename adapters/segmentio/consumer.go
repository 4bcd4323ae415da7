package ksegmentio

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/segmentio/kafka-go"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/broker/segmentiobroker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// consumer implements member.Consumer for one Reader or ConsumerGroup.
type consumer struct {
	// dialer and balancers replace those of the user's configuration.
	dialer    *kafka.Dialer
	balancers []kafka.GroupBalancer

	topics                []string
	assignors             member.AssignorList
	loader                partitionLoader
	watchPartitionChanges bool
	rebalanceRequested    atomic.Bool

	mu          sync.Mutex
	lastJoin    joinResult
	cancelWatch context.CancelFunc
}

type joinResult struct {
	protocol   string
	generation int32
	isLeader   bool
}

// newConsumer starts no goroutine, and opens no connection.
func newConsumer(config kafka.ConsumerGroupConfig, strategy strategies.Strategy, o member.Options) (c *consumer, err error) {
	usesDefaults := len(config.GroupBalancers) == 0
	if err := config.Validate(); err != nil { // also fills in the defaults
		return nil, err
	}
	c = &consumer{
		topics:                slices.Clone(config.Topics),
		watchPartitionChanges: config.WatchPartitionChanges, lastJoin: joinResult{generation: wire.NoGeneration}, cancelWatch: func() {},
	}
	c.dialer = segmentiobroker.InterceptConnections(config.Dialer, func(conn net.Conn) net.Conn { return &interceptingConn{Conn: conn, observer: c} })
	o.Client = member.ClientConfig{
		GroupID: config.ID, Rack: findAffinityRack(config.GroupBalancers), Consumer: c, IsKafkaGo: true, EagerOnly: true,
		Admin:   segmentiobroker.NewAdmin(config.Brokers, config.Dialer),
		Timeout: min(config.SessionTimeout, config.RebalanceTimeout), HeartbeatInterval: config.HeartbeatInterval, MetadataInterval: config.PartitionWatchInterval,
	}
	c.balancers, err = c.assignors.Build(strategy, o, member.ListSpec[kafka.GroupBalancer]{
		Fallbacks: config.GroupBalancers, AreDefaults: usesDefaults, GetName: kafka.GroupBalancer.ProtocolName,
		WrapKassign: func(a *member.Assignor) (kafka.GroupBalancer, error) { return newBalancer(a, &c.loader, c) },
		WrapStock:   func(b kafka.GroupBalancer) (kafka.GroupBalancer, error) { return fallback{b, &c.loader}, nil },
	})
	if err != nil {
		return nil, err
	}
	c.loader.assignor = c.assignors[0]
	return c, nil
}

func findAffinityRack(balancers []kafka.GroupBalancer) (rack string) {
	for _, b := range balancers {
		switch affinity := b.(type) {
		case kafka.RackAffinityGroupBalancer:
			rack = cmp.Or(rack, affinity.Rack)
		case *kafka.RackAffinityGroupBalancer:
			rack = cmp.Or(rack, affinity.Rack)
		}
	}
	return rack
}

func (c *consumer) handleJoinResponse(protocol string, generation int32, isLeader bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastJoin = joinResult{protocol, generation, isLeader}
}

func (c *consumer) loadLastJoin() joinResult {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastJoin
}

func (c *consumer) handleSyncResponse(encoded []byte) {
	assignment, err := wire.DecodeAssignment(encoded)
	if err != nil {
		return // kafka-go fails on it too, and rejoins
	}
	c.rebalanceRequested.Store(false)
	join := c.loadLastJoin()
	c.assignors.HandleSelectedProtocol(join.protocol, assignment, join.generation)
	c.startTopicWatch(join)
}

func (c *consumer) RequestRebalance()          { c.rebalanceRequested.Store(true) }
func (c *consumer) isRebalanceRequested() bool { return c.rebalanceRequested.Load() }

func (c *consumer) findStatuses() map[string]wire.ConfigFingerprint {
	return c.assignors[0].FindStatuses()
}

// startTopicWatch replaces WatchPartitionChanges, which rebalances continuously while a
// topic is missing. The leader watches all the group's topics. Under a standard protocol
// the leader may be a stock member, so each follower watches its own.
func (c *consumer) startTopicWatch(join joinResult) {
	assignor := c.assignors[0]
	if !join.isLeader && join.protocol == assignor.Protocol.Name && !assignor.Protocol.Standard && !c.watchPartitionChanges {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var ctx context.Context
	ctx, c.cancelWatch = context.WithCancel(context.Background())
	if planned := c.loader.lastCounts.Load(); join.isLeader && planned != nil {
		go assignor.WatchTopics(ctx, slices.Sorted(maps.Keys(*planned)), *planned)
	} else {
		go assignor.WatchTopics(ctx, c.topics, nil)
	}
}

// handleDisconnect stops the background work when kafka-go closes a generation's connection,
// which it also does if the application closes only the embedded Reader or ConsumerGroup.
func (c *consumer) handleDisconnect(wasStable bool) {
	c.mu.Lock()
	c.cancelWatch()
	isLeader := c.lastJoin.isLeader
	c.mu.Unlock()
	c.assignors.Close()
	if wasStable && !isLeader && !c.rebalanceRequested.Load() {
		c.assignors.RepeatLastJoin()
	}
}
