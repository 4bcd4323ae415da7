package live_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/broker/franzbroker"
	"github.com/kassign/kassign/internal/kafka/broker/saramabroker"
	"github.com/kassign/kassign/internal/kafka/broker/segmentiobroker"
	"github.com/kassign/kassign/proptest/internal/livetest"
)

const adminPartitionCount = 50

var adminTopics = []model.Topic{{Name: "x", End: adminPartitionCount}, {Name: "missing", Start: adminPartitionCount, End: adminPartitionCount + 1}}

// forEachAdmin runs test with each client's admin, on a cluster whose partition x/7 has one record.
func forEachAdmin(t *testing.T, test func(*testing.T, *kfake.Cluster, *kgo.Client, *broker.Admin)) {
	t.Parallel()
	for _, name := range []string{"franz-go", "sarama", "kafka-go"} {
		t.Run(name, func(t *testing.T) {
			cluster := newBrokers(t, kfake.NumBrokers(2), kfake.SeedTopics(adminPartitionCount, "x"), kfake.AllowAutoTopicCreation())
			client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.AllowAutoTopicCreation())
			require.NoError(t, err)
			defer client.Close()
			require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "x", Partition: 7}).FirstErr())

			admin := franzbroker.NewAdmin(client, nil)
			switch name {
			case "sarama":
				saramaClient, err := sarama.NewClient(cluster.ListenAddrs(), nil)
				require.NoError(t, err)
				defer saramaClient.Close()
				admin = saramabroker.NewAdmin(saramaClient)
			case "kafka-go":
				admin = segmentiobroker.NewAdmin(cluster.ListenAddrs(), nil)
			}
			defer admin.CloseConnections()
			test(t, cluster, client, admin)
			assert.Nil(t, cluster.TopicInfo("missing"), "no request may create a topic")
		})
	}
}

// failListOffsets answers a request with code for all its partitions, whenever shouldFail returns true.
func failListOffsets(cluster *kfake.Cluster, code *kerr.Error, shouldFail func(partitionCount int) bool) {
	cluster.ControlKey(kmsg.ListOffsets.Int16(), func(untyped kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		request := untyped.(*kmsg.ListOffsetsRequest)
		if !shouldFail(len(request.Topics[0].Partitions)) {
			return nil, nil, false
		}
		topic := kmsg.ListOffsetsResponseTopic{Topic: request.Topics[0].Topic}
		for _, p := range request.Topics[0].Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, ErrorCode: code.Code})
		}
		return &kmsg.ListOffsetsResponse{Version: request.Version, Topics: []kmsg.ListOffsetsResponseTopic{topic}}, nil, true
	})
}

func TestAdminRetriesAndReportsErrorsByPartition(t *testing.T) {
	forEachAdmin(t, func(t *testing.T, cluster *kfake.Cluster, _ *kgo.Client, admin *broker.Admin) {
		var requestCount atomic.Int32
		failListOffsets(cluster, kerr.OffsetNotAvailable, func(int) bool { return requestCount.Add(1) <= 3 })
		offsets, err := admin.ListOffsets(livetest.NewTimeoutContext(t), adminTopics, broker.LatestTimestamp)
		require.NoError(t, err)
		for _, offset := range offsets[:adminPartitionCount] {
			require.NoError(t, offset.Err)
		}
		assert.EqualValues(t, 1, offsets[7].Offset)
		assert.ErrorIs(t, offsets[adminPartitionCount].Err, broker.ErrUnknownTopic)
	})
}

func TestAdminStopsTimestampBatchesAtFirstRejection(t *testing.T) {
	forEachAdmin(t, func(t *testing.T, cluster *kfake.Cluster, _ *kgo.Client, admin *broker.Admin) {
		var requestCount atomic.Int32
		failListOffsets(cluster, kerr.UnknownServerError, func(partitionCount int) bool {
			assert.LessOrEqual(t, partitionCount, 20)
			return requestCount.Add(1) > 0
		})
		offsets, err := admin.ListOffsets(livetest.NewTimeoutContext(t), adminTopics, 1000)
		require.NoError(t, err)
		for _, offset := range offsets {
			require.Error(t, offset.Err)
		}
		assert.EqualValues(t, 2, requestCount.Load(), "one for each broker")
	})
}

func TestAdminReturnsAtDeadline(t *testing.T) {
	forEachAdmin(t, func(t *testing.T, cluster *kfake.Cluster, _ *kgo.Client, admin *broker.Admin) {
		_, err := admin.FetchMetadata(livetest.NewTimeoutContext(t), []string{"x", "missing"})
		require.NoError(t, err)
		cluster.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err = admin.FetchMetadata(ctx, []string{"x"})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = admin.FetchMetadata(livetest.NewTimeoutContext(t), []string{"x"})
		assert.NoError(t, err, "the blocked connection must not be reused")
	})
}

func TestAdminFetchesCommittedOffsets(t *testing.T) {
	forEachAdmin(t, func(t *testing.T, _ *kfake.Cluster, client *kgo.Client, admin *broker.Admin) {
		ctx, commits := livetest.NewTimeoutContext(t), kadm.Offsets{}
		commits.AddOffset("x", 7, 1, -1)
		require.NoError(t, kadm.NewClient(client).CommitAllOffsets(ctx, "g", commits))
		offsets, err := admin.FetchCommittedOffsets(ctx, "g", adminTopics)
		require.NoError(t, err)
		assert.Equal(t, []int64{broker.NoOffset, 1, broker.NoOffset}, []int64{offsets[6], offsets[7], offsets[adminPartitionCount]})
	})
}
