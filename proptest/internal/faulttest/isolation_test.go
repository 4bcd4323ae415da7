package faulttest

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

func TestSlowLookupDoesNotBlockConsumer(t *testing.T) {
	runCases(t, NewSlowLookupCases(startDefaultCluster))
}

func TestMetadataLookupHasOwnConnection(t *testing.T) {
	runCases(t, buildCases(allClients, []strategyFactory{rackAware}, func(t *testing.T, client *client, factory strategyFactory) {
		cluster := startFakeCluster(t)
		topic, g := cluster.createUniqueTopic(2), cluster.newGroup()
		// The clients' own Metadata requests allow topic creation, which distinguishes them from kassign's. With a
		// missing topic, kafka-go passes no metadata to the balancer.
		config := memberConfig{client: client, topics: []string{topic}, strategy: factory.newStrategy(), rack: "rack", franzOptions: []kgo.Opt{kgo.AllowAutoTopicCreation()}}
		if client == kafkaGoClient {
			config.topics = append(config.topics, "missing")
		}
		leader := g.joinMember(config)
		g.requireConsumed(cluster.produceRecords(1, topic))
		lookups := leader.proxy.FindRequests(func(r Request) bool { return matchMetadataRequest(topic)(r) && !allowsTopicCreation(r) })
		require.NotEmpty(t, lookups)
		for _, lookup := range lookups {
			assertDedicatedConnection(t, leader, lookup)
		}
	}))
}

// startClusterWithReadReplicas returns a cluster whose partition leaders redirect every fetch to the other broker.
func startClusterWithReadReplicas(t *testing.T) *Cluster {
	cluster := startFakeCluster(t, kfake.NumBrokers(2))
	var leaderID atomic.Int32
	cluster.fake.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		leaderID.Store(cluster.fake.CurrentNode())
		return nil, nil, false
	})
	cluster.fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.fake.KeepControl()
		fetch := request.(*kmsg.FetchRequest)
		if cluster.fake.CurrentNode() != leaderID.Load() || len(fetch.Topics) == 0 {
			return nil, nil, false
		}
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.PreferredReadReplica = 1 - leaderID.Load()
		topic := kmsg.FetchResponseTopic{Topic: fetch.Topics[0].Topic, TopicID: fetch.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}
		return &kmsg.FetchResponse{Version: fetch.Version, Topics: []kmsg.FetchResponseTopic{topic}}, nil, true
	})
	return cluster
}

func TestPreferredReadReplicaDoesNotExpire(t *testing.T) {
	runCases(t, NewFollowerFetchCases(startClusterWithReadReplicas))
}

func TestLookupsUseTLSAndSASL(t *testing.T) {
	runCases(t, buildCases(allClients, []strategyFactory{loadAware}, func(t *testing.T, client *client, factory strategyFactory) {
		certificateSource := httptest.NewTLSServer(nil) // its certificate is valid for 127.0.0.1
		certificateSource.Close()
		clientTLS := &tls.Config{RootCAs: x509.NewCertPool()}
		clientTLS.RootCAs.AddCert(certificateSource.Certificate())
		fake, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.TLS(&tls.Config{Certificates: certificateSource.TLS.Certificates}),
			kfake.EnableSASL(), kfake.Superuser("PLAIN", SASLUser, SASLPassword))
		require.NoError(t, err)
		t.Cleanup(fake.Close)
		lookups := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Count: -1, Observe: true,
			When: func(request kmsg.Request) bool { return isTimestampLookup(Request{Request: request}) }})
		cluster := Connect(t, fake.ListenAddrs()[0], kgo.DialTLSConfig(clientTLS), kgo.SASL(plain.Auth{User: SASLUser, Pass: SASLPassword}.AsMechanism()))

		topic, g := cluster.createUniqueTopic(4), cluster.newGroup()
		values := cluster.produceRecords(5, topic)
		g.joinMember(memberConfig{client: client, topics: []string{topic}, strategy: factory.newStrategy(), tls: clientTLS, usesSASL: true})
		g.requireConsumed(values)
		waitUntilTrue(t, "an authenticated lookup by timestamp arrives", func() bool { return lookups.Hits() > 0 })
	}))
}

func TestChecksStopWhenMemberLeaves(t *testing.T) {
	cases := buildCases(allClients, []strategyFactory{loadAware, fleet}, func(t *testing.T, client *client, factory strategyFactory) {
		testChecksStop(t, client, factory)
	})
	// A static member sends no LeaveGroup request.
	cases["static franz-go"] = func(t *testing.T) { testChecksStop(t, franzClient, loadAware, kgo.InstanceID("instance")) }
	runCases(t, cases)
}

func testChecksStop(t *testing.T, client *client, factory strategyFactory, franzOptions ...kgo.Opt) {
	cluster := startFakeCluster(t, kfake.SeedTopics(1, fleetTopic))
	topic, g := cluster.createUniqueTopic(2), cluster.newGroup()
	m := g.joinMember(memberConfig{client: client, topics: []string{topic}, strategy: factory.newStrategy(topic), refreshInterval: shortRefreshInterval, franzOptions: franzOptions})
	// franz-go refreshes its own metadata until it is closed. The other clients are closed by leaveGroup.
	isCheck := func(r Request) bool {
		return r.Key() == kmsg.ListOffsets.Int16() || matchMetadataRequest(fleetTopic)(r) || client != franzClient && r.Key() == kmsg.Metadata.Int16()
	}
	m.waitForRequests(4, "checks", isCheck)
	m.leaveGroup()
	waitUntilTrue(t, "the checks have stopped", func() bool {
		checkCount := len(m.proxy.FindRequests(isCheck))
		time.Sleep(8 * checkInterval)
		return len(m.proxy.FindRequests(isCheck)) == checkCount
	})
	if client != franzClient {
		waitUntilTrue(t, "every connection is closed", func() bool { return len(m.proxy.OpenConnectionIDs()) == 0 })
	}
}
