// Package live runs real consumers against a broker and tracks their partition ownership and consumed records. The demo
// and the tests on kfake and Apache Kafka use it.
package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// RetryBackoff replaces the clients' default retry backoffs, which are too long for loopback.
const RetryBackoff = 25 * time.Millisecond

// Topics maps topic names to partition counts.
type Topics map[string]int32

// Names returns the sorted topic names.
func (t Topics) Names() []string { return slices.Sorted(maps.Keys(t)) }

// Partitions lists every partition of the topics.
func (t Topics) Partitions() []Partition {
	var all []Partition
	for _, topic := range t.Names() {
		for index := range t[topic] {
			all = append(all, Partition{topic, index})
		}
	}
	return all
}

// Cluster is a connection to a broker. It is safe for concurrent use.
type Cluster struct {
	address   string
	heartbeat time.Duration
	client    *kgo.Client
}

// Connect creates a client for the broker at address. heartbeat is the members' heartbeat interval, which determines
// rebalance latency and broker load.
func Connect(address string, heartbeat time.Duration) (*Cluster, error) {
	client, err := kgo.NewClient(append(buildFranzBaseOptions(address),
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(newPartitioner)), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.UnknownTopicRetries(-1))...)
	if err != nil {
		return nil, err
	}
	return &Cluster{address, heartbeat, client}, nil
}

func buildFranzBaseOptions(address string) []kgo.Opt {
	return []kgo.Opt{
		kgo.SeedBrokers(address), kgo.DisableClientMetrics(), kgo.MetadataMinAge(4 * RetryBackoff),
		kgo.RetryBackoffFn(func(int) time.Duration { return RetryBackoff }),
	}
}

// Close closes the client. Close the cluster's groups first.
func (c *Cluster) Close() { c.client.Close() }

// Client returns the underlying client.
func (c *Cluster) Client() *kgo.Client { return c.client }

// Admin returns an admin wrapper of [Cluster.Client].
func (c *Cluster) Admin() *kadm.Client { return kadm.NewClient(c.client) }

// NewGroupForExistingTopics returns a group with no members, and creates no topic.
func (c *Cluster) NewGroupForExistingTopics(name string, topics Topics) *Group {
	return &Group{Name: name, Topics: topics, Tracker: newOwnershipTracker(), cluster: c, members: map[string]*RunningMember{}}
}

// NewGroup creates the topics and returns a group with no members.
func (c *Cluster) NewGroup(ctx context.Context, name string, topics Topics) (*Group, error) {
	for topic, partitions := range topics {
		if _, err := c.Admin().CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
			return nil, fmt.Errorf("creating topic %q: %w", topic, err)
		}
	}
	g := c.NewGroupForExistingTopics(name, topics)
	// CreateTopics returns before the partitions have leaders. A successful produce proves that they do.
	return g, g.ProduceProbeRecords(ctx)
}

// Embedded is an in-process kfake broker on loopback and a client for it.
type Embedded struct {
	*Cluster
	Broker *kfake.Cluster
}

// StartEmbedded starts a kfake broker. See [Connect] for heartbeat.
func StartEmbedded(heartbeat time.Duration, options ...kfake.Opt) (*Embedded, error) {
	broker, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second))...)
	if err != nil {
		return nil, err
	}
	cluster, err := Connect(broker.ListenAddrs()[0], heartbeat)
	if err != nil {
		broker.Close()
		return nil, err
	}
	return &Embedded{cluster, broker}, nil
}

// Close closes the client and the broker.
func (e *Embedded) Close() {
	e.Cluster.Close()
	e.Broker.Close()
}
