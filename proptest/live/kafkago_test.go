package live_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/broker/segmentiobroker"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

func TestKafkaGo(t *testing.T) {
	t.Parallel()
	livetest.NewKafkaGoCases(startBroker(t).Cluster).Run(t)
}

func TestKafkaGoWithAMissingTopic(t *testing.T) {
	t.Parallel()
	livetest.NewKafkaGoMissingTopicCases(startBroker(t).Cluster).Run(t)
}

func TestKafkaGoRecoversFromLeaderCrash(t *testing.T) {
	t.Parallel()
	g, strategy := livetest.NewGroup(t, startBroker(t).Cluster, 6), strategies.BalanceAware()
	member := func(name string) live.MemberConfig {
		return livetest.NewMember(name, live.KafkaGo, live.NewKassignAssignor(strategy))
	}
	leader := member("leader")
	leader.SessionTimeout = 3 * time.Second
	g.Join(leader)
	before := g.Join(member("a"), member("b"))
	g.Kill(leader.Name)
	g.AssertMoves(strategy, before, g.RequireStable(), map[string]int{"leader": 2})
}

func newBrokers(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	brokers, err := kfake.NewCluster(options...)
	require.NoError(t, err)
	t.Cleanup(brokers.Close)
	return brokers
}

// trackingDialer records the connections that it opens.
type trackingDialer struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (o *trackingDialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.conns = append(o.conns, conn)
	}
	return conn, err
}

func (o *trackingDialer) listOpenConns() []net.Conn {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.conns), func(conn net.Conn) bool { return conn.SetWriteDeadline(time.Time{}) != nil })
}

// OnAssignment is called only if the adapter intercepts the connection above TLS. One topic is missing, so partitions
// are assigned only if the adapter's own metadata request authenticates.
func TestKafkaGoThroughTLSAndSASL(t *testing.T) {
	t.Parallel()
	certificateSource := httptest.NewTLSServer(nil) // only for its certificate, which names 127.0.0.1
	certificateSource.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(certificateSource.Certificate())
	brokers := newBrokers(t, kfake.NumBrokers(1), kfake.SeedTopics(2, "t"), kfake.TLS(&tls.Config{Certificates: certificateSource.TLS.Certificates}),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "secret"))

	var tracker trackingDialer
	dialer := &kafka.Dialer{DialFunc: tracker.dial, TLS: &tls.Config{RootCAs: trusted}, SASLMechanism: plain.Mechanism{Username: "user", Password: "secret"}}
	assignments := make(chan strategies.Assignment, 8)
	reader, err := ksegmentio.NewReader(
		kafka.ReaderConfig{Brokers: brokers.ListenAddrs(), Dialer: dialer, GroupID: "g", GroupTopics: []string{"t", "missing"}, MaxWait: livetest.HeartbeatInterval},
		strategies.BalanceAware(), ksegmentio.Logger(new(livetest.EventRecorder).Logger()), ksegmentio.OnAssignment(func(a strategies.Assignment) { assignments <- a }))
	require.NoError(t, err)
	select {
	case actual := <-assignments:
		assert.Equal(t, strategies.Assignment{
			Group: "g", Generation: 1, Protocol: strategies.BalanceAwareName, InForce: true, Partitions: map[string][]int32{"t": {0, 1}},
		}, actual)
	case <-livetest.NewTimeoutContext(t).Done():
		t.Error("OnAssignment was not called")
	}
	require.NoError(t, reader.Close())
	assert.Eventually(t, func() bool { return len(tracker.listOpenConns()) == 0 }, time.Minute/2, time.Millisecond, "Close must leave no connection")

	dialer.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	_, err = segmentiobroker.NewAdmin(brokers.ListenAddrs(), dialer).FetchMetadata(livetest.NewTimeoutContext(t), []string{"t"})
	assert.ErrorContains(t, err, "certificate")
}

func TestKafkaGoAdminClient(t *testing.T) {
	t.Parallel()
	const brokerCount, size = 3, 60
	ctx, brokers := livetest.NewTimeoutContext(t), newBrokers(t, kfake.NumBrokers(brokerCount), kfake.SeedTopics(size, "x", "y"), kfake.AllowAutoTopicCreation())
	var tracker trackingDialer
	reader := segmentiobroker.NewAdmin(brokers.ListenAddrs(), &kafka.Dialer{DialFunc: tracker.dial})
	defer reader.CloseConnections()

	metadata, err := reader.FetchMetadata(ctx, []string{"x", "missing"})
	require.NoError(t, err)
	assert.EqualValues(t, size, metadata.PartitionCount("x"))
	assert.Zero(t, metadata.PartitionCount("missing"))
	assert.Nil(t, brokers.TopicInfo("missing"), "it must not be created")

	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	defer producer.Close()
	for _, milliseconds := range []int64{1000, 3000} {
		require.NoError(t, producer.ProduceSync(ctx, &kgo.Record{Topic: "y", Partition: 7, Timestamp: time.UnixMilli(milliseconds)}).FirstErr())
	}
	var requests atomic.Int32
	brokers.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	topics := []model.Topic{{Name: "x", End: size}, {Name: "y", Start: size, End: 2 * size}}
	ends, err := reader.ListOffsets(ctx, topics, broker.LatestTimestamp)
	require.NoError(t, err)
	assert.EqualValues(t, 2, ends[size+7].Offset)
	assert.EqualValues(t, brokerCount, requests.Load())
	assert.Len(t, tracker.listOpenConns(), brokerCount)

	// A broker may close a connection that is idle.
	for _, conn := range tracker.listOpenConns() {
		require.NoError(t, conn.Close())
	}
	byTime, err := reader.ListOffsets(ctx, topics, 2000)
	require.NoError(t, err)
	assert.Equal(t, broker.ListedOffset{Offset: 1, Timestamp: 3000}, byTime[size+7])
	assert.Negative(t, byTime[0].Offset)

	missing, err := reader.ListOffsets(ctx, []model.Topic{{Name: "missing", End: 1}}, broker.LatestTimestamp)
	require.NoError(t, err)
	require.ErrorIs(t, missing[0].Err, broker.ErrUnknownTopic)
	assert.ErrorContains(t, missing[0].Err, `partition 0 of topic "missing"`)
}

func TestKafkaGoAdminClientSkipsUnresponsiveBroker(t *testing.T) {
	t.Parallel()
	unresponsive, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer unresponsive.Close()
	reader := segmentiobroker.NewAdmin(append([]string{unresponsive.Addr().String()}, newBrokers(t, kfake.SeedTopics(2, "x")).ListenAddrs()...), nil)
	defer reader.CloseConnections()

	var failures []error
	require.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := reader.FetchMetadata(ctx, []string{"x"})
		failures = append(failures, err)
		return err == nil
	}, time.Minute, time.Millisecond)
	assert.ErrorIs(t, failures[0], context.DeadlineExceeded)
}
