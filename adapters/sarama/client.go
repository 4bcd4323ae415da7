package ksarama

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// groupClient is the client of sarama's consumer group. It lets a cooperative member rejoin
// without ending its session, for which sarama has no call.
//
// A leader's session runs a goroutine that calls Partitions once per Metadata.RefreshFrequency,
// and rejoins if that fails. groupClient blocks that goroutine's first call, performs its check
// in its place, and returns an error when a rebalance is needed. sarama does not document the
// goroutine, so a live test covers it.
type groupClient struct {
	sarama.Client
	config *sarama.Config
	// onHeartbeat is called before each heartbeat.
	onHeartbeat func()

	mu sync.Mutex
	// isJoining is true from a join to its assignment, during which Partitions serves the plan.
	isJoining bool
	// plannedCounts has the partition counts that the plan got. It is empty on a follower.
	plannedCounts map[string]int
	// trigger is nil outside a cooperative session.
	trigger *rejoinTrigger
	// toleratesMissingTopics is true once Consume has succeeded with its current topics.
	toleratesMissingTopics bool
}

// rejoinTrigger holds at most one blocked goroutine of a session.
type rejoinTrigger struct {
	isBlocked bool
	requests  chan struct{}
	done      chan struct{} // closed when the session has ended
}

var errRebalanceRequested = errors.New("kassign is starting a rebalance")

func (c *groupClient) Config() *sarama.Config { return c.config }

func (c *groupClient) Coordinator(group string) (*sarama.Broker, error) {
	c.onHeartbeat()
	return c.Client.Coordinator(group)
}

// RefreshMetadata keeps a deleted topic from failing Consume, and with it the other topics, at
// a rebalance that a stock member would not have had.
func (c *groupClient) RefreshMetadata(topics ...string) error {
	err := c.Client.RefreshMetadata(topics...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.toleratesMissingTopics && c.isJoining && errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return nil
	}
	return err
}

func (c *groupClient) Partitions(topic string) ([]int32, error) {
	c.mu.Lock()
	trigger, isJoining := c.trigger, c.isJoining
	shouldBlock := !isJoining && trigger != nil && !trigger.isBlocked
	if shouldBlock {
		trigger.isBlocked = true
	}
	c.mu.Unlock()
	if shouldBlock {
		return nil, c.waitForRebalanceCause(trigger)
	}
	partitions, err := c.Client.Partitions(topic)
	if isJoining {
		c.mu.Lock()
		c.plannedCounts[topic] = len(partitions)
		c.mu.Unlock()
	}
	return partitions, err
}

// waitForRebalanceCause can outlast its generation, since an error makes the session rejoin in
// any generation.
func (c *groupClient) waitForRebalanceCause(trigger *rejoinTrigger) error {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		trigger.isBlocked = false
	}()
	for ticks := time.Tick(c.config.Metadata.RefreshFrequency); ; {
		select {
		case <-trigger.done:
			return errRebalanceRequested
		case <-trigger.requests:
			return errRebalanceRequested
		case <-ticks:
			if err := c.checkPartitionCounts(); err != nil {
				return err
			}
		}
	}
}

func (c *groupClient) checkPartitionCounts() error {
	c.mu.Lock()
	planned := maps.Clone(c.plannedCounts)
	if c.isJoining {
		planned = nil
	}
	c.mu.Unlock()
	for topic, expected := range planned {
		partitions, err := c.Client.Partitions(topic)
		if err != nil && !errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
			return err
		}
		if len(partitions) != expected {
			return sarama.ErrSessionPartitionCountChanged
		}
	}
	return nil
}

// beginSession is called before sarama's Consume. The result is called after it.
func (c *groupClient) beginSession(isCooperative, toleratesMissingTopics bool) (endSession func()) {
	c.beginJoin()
	trigger := &rejoinTrigger{requests: make(chan struct{}, 1), done: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trigger, c.toleratesMissingTopics = nil, toleratesMissingTopics
	if isCooperative && c.config.Metadata.RefreshFrequency > 0 {
		c.trigger = trigger
	}
	return func() { close(trigger.done) }
}

// beginJoin discards a pending request, which this join satisfies.
func (c *groupClient) beginJoin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isJoining, c.plannedCounts = true, map[string]int{}
	if c.trigger != nil {
		select {
		case <-c.trigger.requests:
		default:
		}
	}
}

func (c *groupClient) endJoin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isJoining = false
}

// requestRejoin reports false if the member can only rejoin by ending its session.
func (c *groupClient) requestRejoin() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isLeader := len(c.plannedCounts) > 0; c.isJoining || c.trigger == nil || !isLeader && !c.trigger.isBlocked {
		return c.isJoining
	}
	select {
	case c.trigger.requests <- struct{}{}:
	default:
	}
	return true
}
