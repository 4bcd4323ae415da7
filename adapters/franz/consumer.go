package kfranz

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/broker/franzbroker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// consumer implements member.Consumer, and is the hook of one client.
type consumer struct {
	factory   *consumerFactory
	client    *kgo.Client // nil until bound, and for a client without a group
	assignors member.AssignorList
	// brokerAddresses is from the last round that the member led. The seeds may be outdated.
	brokerAddresses atomic.Pointer[[]string]

	// heartbeatTimer stops the checks after heartbeatTimeout without a heartbeat. That is the
	// only sign of LeaveGroup on a static member, which sends no request.
	heartbeatTimeout time.Duration
	mu               sync.Mutex
	heartbeatTimer   *time.Timer
	isSuspended      bool
}

var (
	_ kgo.HookNewClient   = (*consumer)(nil)
	_ kgo.HookBrokerWrite = (*consumer)(nil)
)

// OnNewClient runs before the client starts to consume.
func (c *consumer) OnNewClient(client *kgo.Client) {
	f := c.factory
	f.prepareNextConsumer()
	getString := func(option func(string) kgo.GroupOpt) string { return franzbroker.GetOption[string](client, option) }
	getDuration := func(option func(time.Duration) kgo.GroupOpt) time.Duration {
		return franzbroker.GetOption[time.Duration](client, option)
	}
	options := f.options
	options.Client = member.ClientConfig{
		GroupID: getString(kgo.ConsumerGroup), InstanceID: getString(kgo.InstanceID), Rack: franzbroker.GetOption[string](client, kgo.Rack),
		Timeout: min(getDuration(kgo.SessionTimeout), getDuration(kgo.RebalanceTimeout)), HeartbeatInterval: getDuration(kgo.HeartbeatInterval),
		MetadataInterval: franzbroker.GetOption[time.Duration](client, kgo.MetadataMaxAge), Admin: franzbroker.NewAdmin(client, c.listBrokerAddresses),
	}
	if options.Client.GroupID == "" {
		return // a producer that shares the consumer's options
	}
	listed := franzbroker.GetOption[[]kgo.GroupBalancer](client, kgo.Balancers)
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.client != nil || listed[0] != f.placeholders[0] {
		panic("kassign: the client does not have the balancers of kfranz.Opts. Remove any later kgo.Balancers option " +
			"and use kfranz.Fallback; and to create clients concurrently, call kfranz.Opts for each")
	}
	const heartbeatCount, minHeartbeatTimeout = 3, 2 * time.Second
	c.client, c.heartbeatTimeout = client, max(heartbeatCount*options.Client.HeartbeatInterval, minHeartbeatTimeout)
	copy(listed, f.buildBalancers(c, options))
	context.AfterFunc(client.Context(), c.suspendChecks)
	c.checkClientOptions(listed[1:])
}

func (c *consumer) checkClientOptions(fallbacks []kgo.GroupBalancer) {
	assignor, needs := c.assignors[0], strategies.NeedsOf(c.factory.strategy)
	if franzbroker.GetOption[bool](c.client, kgo.BalanceRacks) {
		if len(needs.Joined) > 0 && slices.ContainsFunc(fallbacks, func(b kgo.GroupBalancer) bool { return b.ProtocolName() == strategies.RangeName }) {
			panic("kassign: under kgo.BalanceRacks, franz-go's range could split co-partitioned topics; give the strategy RackAware instead")
		}
		if needs.Racks == strategies.IgnoreRacks {
			assignor.WarnOnce("kgo.BalanceRacks applies only to franz-go's own balancers; give the strategy RackAware")
		}
	}
	if franzbroker.GetOption[bool](c.client, kgo.ServerSideBalancer) {
		assignor.WarnOnce("kgo.ServerSideBalancer has no effect: with a kassign strategy the member uses the classic protocol")
	}
}

// OnBrokerWrite keeps the checks running only while the member sends heartbeats.
func (c *consumer) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	switch kmsg.Key(key) {
	case kmsg.LeaveGroup:
		c.suspendChecks()
	case kmsg.Heartbeat:
		c.resetHeartbeatTimer()
	}
}

func (c *consumer) resetHeartbeatTimer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client == nil || c.client.Context().Err() != nil {
		return
	}
	if c.heartbeatTimer == nil {
		c.heartbeatTimer = time.AfterFunc(c.heartbeatTimeout, c.suspendChecks)
	}
	if c.heartbeatTimer.Reset(c.heartbeatTimeout); c.isSuspended {
		c.isSuspended = false
		c.assignors.ResumeChecks()
	}
}

func (c *consumer) suspendChecks() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isSuspended = true
	c.assignors.Close()
}

func (c *consumer) RequestRebalance() { c.client.ForceRebalance() }

func (c *consumer) handleAssignment(protocol string, assignment wire.Assignment) {
	c.resetHeartbeatTimer()
	_, generation := c.client.GroupMetadata()
	c.assignors.HandleSelectedProtocol(protocol, assignment, generation)
}

func (c *consumer) storeBrokerAddresses(brokers map[int32]kgo.BrokerMetadata) {
	var addresses []string
	for _, b := range brokers {
		addresses = append(addresses, broker.FormatAddress(b.Host, b.Port))
	}
	c.brokerAddresses.Store(&addresses)
}

func (c *consumer) listBrokerAddresses() []string {
	if addresses := c.brokerAddresses.Load(); addresses != nil {
		return *addresses
	}
	return nil
}
