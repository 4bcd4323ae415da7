package faulttest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// waitTimeout turns a hang into a failure that names the awaited condition.
	waitTimeout  = time.Minute
	pollInterval = 50 * time.Millisecond
	retryBackoff = 50 * time.Millisecond
)

// Cases are subtests by name.
type Cases = map[string]func(*testing.T)

// ClusterFactory returns the cluster for one test case.
type ClusterFactory func(*testing.T) *Cluster

// Cluster administers topics and produces records for one test. Its methods fail the test on any error.
type Cluster struct {
	t       *testing.T
	address string
	options []kgo.Opt
	client  *kgo.Client
	admin   *kadm.Client
	// fake is nil for Apache Kafka.
	fake *kfake.Cluster
}

// Connect returns the cluster that has a broker at address. options configure the test's own clients.
func Connect(t *testing.T, address string, options ...kgo.Opt) *Cluster {
	options = append(options, kgo.SeedBrokers(address), kgo.DisableClientMetrics(), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryBackoff }))
	client, err := kgo.NewClient(options...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return &Cluster{t: t, address: address, options: options, client: client, admin: kadm.NewClient(client)}
}

// startFakeCluster starts kfake with one broker, unless options override that.
func startFakeCluster(t *testing.T, options ...kfake.Opt) *Cluster {
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	cluster := Connect(t, fake.ListenAddrs()[0])
	cluster.fake = fake
	return cluster
}

// waitUntil polls check until it returns nil, and fails the test with its last error after waitTimeout.
func waitUntil(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(pollInterval) {
		if err := check(); err == nil || time.Now().After(deadline) {
			require.NoError(t, err)
			return
		}
	}
}

// waitUntilTrue is waitUntil for a condition without details.
func waitUntilTrue(t *testing.T, description string, condition func() bool) {
	t.Helper()
	waitUntil(t, func() error {
		if !condition() {
			return errors.New("timed out waiting until " + description)
		}
		return nil
	})
}

func generateName(prefix string) string { return prefix + "-" + rand.Text()[:8] }

// createUniqueTopic creates a topic with a generated name and returns the name.
func (c *Cluster) createUniqueTopic(partitionCount int) string {
	topic := generateName("topic")
	c.createTopic(topic, partitionCount)
	return topic
}

func (c *Cluster) createTopic(topic string, partitionCount int) {
	created, err := c.admin.CreateTopic(c.t.Context(), int32(partitionCount), 1, nil, topic)
	require.NoError(c.t, err)
	c.waitForMetadata(topic, func(t kmsg.MetadataResponseTopic) bool { return t.TopicID == created.ID })
}

func (c *Cluster) growTopic(topic string, partitionCount int) {
	responses, err := c.admin.UpdatePartitions(c.t.Context(), partitionCount, topic)
	require.NoError(c.t, errors.Join(err, responses.Error()))
	c.waitForMetadata(topic, func(t kmsg.MetadataResponseTopic) bool { return len(t.Partitions) == partitionCount })
}

// waitForMetadata waits until isCurrent is true for the metadata of topic on every broker. Brokers apply a change at
// different times, and a stock kafka-go leader that reads stale metadata assigns nothing.
func (c *Cluster) waitForMetadata(topic string, isCurrent func(kmsg.MetadataResponseTopic) bool) {
	for _, broker := range c.listBrokers() {
		waitUntilTrue(c.t, "every broker has the metadata of "+topic, func() bool {
			request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
			response, err := request.RequestWith(c.t.Context(), c.client.Broker(int(broker.NodeID)))
			return err == nil && len(response.Topics) == 1 && isCurrent(response.Topics[0])
		})
	}
}

func (c *Cluster) listBrokers() kadm.BrokerDetails {
	brokers, err := c.admin.ListBrokers(c.t.Context())
	require.NoError(c.t, err)
	return brokers
}

func (c *Cluster) deleteTopic(topic string) {
	_, err := c.admin.DeleteTopic(c.t.Context(), topic)
	require.NoError(c.t, err)
}

func (c *Cluster) describeTopic(topic string) kadm.TopicDetail {
	time.Sleep(10 * time.Millisecond) // kadm caches metadata for kgo.MetadataMinAge
	topics, err := c.admin.ListTopics(c.t.Context(), topic)
	require.NoError(c.t, err)
	if !errors.Is(topics[topic].Err, kerr.UnknownTopicOrPartition) {
		assert.NoError(c.t, topics[topic].Err)
	}
	return topics[topic]
}

// countPartitions returns 0 for a topic that does not exist.
func (c *Cluster) countPartitions(topic string) int { return len(c.describeTopic(topic).Partitions) }

// produceRecords writes countPerPartition records to each partition of topics and returns their values, which are
// unique. Offsets cannot identify a record, because a recreated topic reuses them.
func (c *Cluster) produceRecords(countPerPartition int, topics ...string) (values []string) {
	// A new client has no metadata of a deleted topic.
	producer, err := kgo.NewClient(append([]kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RecordDeliveryTimeout(waitTimeout),
	}, c.options...)...)
	require.NoError(c.t, err)
	defer producer.Close()
	var records []*kgo.Record
	batchID := generateName("batch")
	for _, topic := range topics {
		for partition := range int32(c.countPartitions(topic)) {
			for i := range countPerPartition {
				value := fmt.Sprintf("%s/%d/%s/%d", topic, partition, batchID, i)
				values, records = append(values, value), append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
			}
		}
	}
	require.NoError(c.t, producer.ProduceSync(c.t.Context(), records...).FirstErr())
	return values
}
