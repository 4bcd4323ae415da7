package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/harness/rollout"
)

// Scenario is a fleet of machines and what happens to it.
type Scenario struct {
	Topics []Topic
	// Machines are already running when the steps begin.
	Machines []Machine
	// Layout says what a machine from a [Start] step runs. Without one, such
	// machines copy Machines in turn.
	Layout Layout
	// Pods, if it is not zero, makes each machine a node with that many pods, each
	// of which runs the Layout's consumers. Steps then take pods in batches, and a
	// pod's replacement runs on the same machine. Each machine listed in Machines is
	// split into at most that many pods: consumers with the same group and topics go
	// in different ones.
	Pods int
	// Racks and Capacities are assigned round-robin to the machines that Start adds. Racks also
	// apply to the partitions of topics with no Racks.
	Racks      []string
	Capacities []int
	// Static gives every consumer an instance ID.
	Static bool
	// Timing is [DefaultTiming] if it is zero.
	Timing Timing
	Seed   uint64
	Steps  []Step
	// Consumption, if its Speed is set, adds lag and committed offsets.
	Consumption Consumption
}

// Topic is a topic of the cluster.
type Topic struct {
	Name string
	// Partitions is zero for a topic that does not exist until a [CreateTopic] step.
	// Consumers can subscribe to it before that.
	Partitions int
	// Racks is empty, or has the rack of each partition's preferred leader.
	Racks []string
	// Traffic is empty, or has each partition's records per second.
	Traffic []float64
	// Batching and Job vary Traffic over time, and also the traffic that steps set.
	Batching Batching
	Job      Job

	// The remaining fields need Scenario.Consumption.

	// Cost is the work per record; zero means 1. The strategy is not told of it.
	Cost float64
	// Backlog is empty, or has each partition's unread records at the start.
	Backlog []float64
	// Delay is how late the topic is read on purpose. It does not count as lag or age.
	Delay time.Duration
}

// Machine is a host and the consumers on it. They start and stop together, unless
// the scenario has Pods.
type Machine struct {
	Name      string
	Consumers []Consumer
}

// Consumer is one member of a group.
type Consumer struct {
	Group  string
	Topics []string
	// Owned is what it consumes when the steps begin, by topic.
	Owned map[string][]int32
	Rack  string
	// Capacity is from 1 to 16; zero means 1.
	Capacity int
	Static   bool
}

// Layout is a way to run consumers of all the topics on each machine. It is a
// string that holds the layout's letter.
type Layout = rollout.Layout

const (
	// LayoutA is "one-consumer": one consumer per machine, which reads every topic.
	LayoutA Layout = rollout.OneConsumer
	// LayoutB is "consumer-per-topic": one consumer per topic per machine, all in
	// one group.
	LayoutB Layout = rollout.ConsumerPerTopic
	// LayoutC is "group-per-topic": one consumer per topic per machine, and one
	// group per topic.
	LayoutC Layout = rollout.GroupPerTopic
)

func (c *Consumer) isSubscribed(topic string) bool {
	_, found := slices.BinarySearch(c.Topics, topic)
	return found
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// Timing holds the settings of the broker, the clients and the network.
type Timing struct {
	// InitialDelay is the broker's group.initial.rebalance.delay.ms.
	InitialDelay                                time.Duration
	SessionTimeout, RebalanceTimeout, Heartbeat time.Duration
	// Jitter is the maximum random delay of a machine's start.
	Jitter time.Duration
	// Latency is the mean time that a join or sync reply takes to arrive.
	Latency time.Duration
}

// DefaultTiming returns the defaults of the broker and of franz-go, with a second
// of jitter and a nearby broker.
func DefaultTiming() Timing {
	return Timing{
		InitialDelay:   3 * time.Second,
		SessionTimeout: 45 * time.Second, RebalanceTimeout: time.Minute, Heartbeat: 3 * time.Second,
		Jitter: time.Second, Latency: 10 * time.Millisecond,
	}
}

// Rollout returns the deploy that shows a sticky assignor's skew: on topics of
// 10, 20, 40 and 80 partitions, 80 machines start in batches of 10 and are then
// replaced in batches of 10.
func Rollout(layout Layout) Scenario {
	scenario := Scenario{
		Layout: layout,
		Timing: DefaultTiming(),
		Steps:  []Step{{Action: Start, Machines: rollout.MachineCount, Batch: rollout.BatchSize}, {Action: Replace, Batch: rollout.BatchSize}},
	}
	for _, topic := range rollout.Topics("topic") {
		scenario.Topics = append(scenario.Topics, Topic{Name: topic.Name, Partitions: topic.Partitions})
	}
	return scenario
}
