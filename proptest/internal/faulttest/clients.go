package faulttest

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	kafkagoplain "github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	kfranz "github.com/kassign/kassign/adapters/franz"
	ksarama "github.com/kassign/kassign/adapters/sarama"
	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
)

// SASLUser and SASLPassword are the PLAIN credentials of members that use SASL.
const (
	SASLUser     = "user"
	SASLPassword = "test-password"
)

const (
	heartbeatInterval = 200 * time.Millisecond
	commitInterval    = 200 * time.Millisecond
)

// client is a Kafka client library. Its settings are the defaults, except for shorter intervals.
type client struct {
	name string
	// start creates the consumer of m, sets m.leaveGroup, and returns a function that consumes until ctx is done.
	start func(ctx context.Context, m *member) (consume func(), err error)
}

var (
	franzClient   = &client{"franz-go", startFranz}
	saramaClient  = &client{"sarama", startSarama}
	kafkaGoClient = &client{"kafka-go", startKafkaGo}

	allClients = []*client{franzClient, saramaClient, kafkaGoClient}
)

func startFranz(ctx context.Context, m *member) (func(), error) {
	options := []kgo.Opt{
		kgo.WithContext(ctx), kgo.SeedBrokers(m.group.cluster.address), kgo.ClientID(m.name), kgo.Rack(m.rack), kgo.DisableClientMetrics(),
		kgo.ConsumerGroup(m.group.name), kgo.ConsumeTopics(m.topics...), kgo.AutoCommitMarks(), kgo.AutoCommitInterval(commitInterval),
		kgo.HeartbeatInterval(heartbeatInterval), kgo.SessionTimeout(m.sessionTimeout), kgo.FetchMaxWait(cmp.Or(m.fetchMaxWait, time.Second)),
		kgo.MetadataMinAge(2 * retryBackoff), kgo.RetryBackoffFn(func(int) time.Duration { return 2 * retryBackoff }),
	}
	if m.tls != nil {
		options = append(options, kgo.DialTLSConfig(m.tls))
	} else {
		options = append(options, kgo.Dialer(m.proxy.DialContext))
	}
	if m.usesSASL {
		options = append(options, kgo.SASL(plain.Auth{User: SASLUser, Pass: SASLPassword}.AsMechanism()))
	}
	if m.refreshInterval > 0 {
		options = append(options, kgo.MetadataMaxAge(m.refreshInterval))
	}
	if m.strategy != nil {
		options = append(options, kfranz.Opts(m.strategy,
			append([]kfranz.Option{kfranz.Logger(m.newLogger()), kfranz.OnPlan(m.plans.add), kfranz.OnAssignment(m.assignments.add)}, m.franzAdapterOptions...)...)...)
	}
	consumer, err := kgo.NewClient(append(options, m.franzOptions...)...)
	if err != nil {
		return nil, err
	}
	m.leaveGroup = consumer.LeaveGroup
	m.resubscribe = func(topic string) {
		consumer.PurgeTopicsFromClient(topic)
		consumer.AddConsumeTopics(topic)
	}
	return func() {
		defer consumer.Close()
		for ctx.Err() == nil {
			consumer.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
				m.recordConsumed(record.Value)
				consumer.MarkCommitRecords(record)
			})
		}
	}, nil
}

func startSarama(ctx context.Context, m *member) (func(), error) {
	config := sarama.NewConfig()
	config.ClientID, config.RackID = m.name, m.rack
	config.Net.TLS.Enable, config.Net.TLS.Config = m.tls != nil, m.tls
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = m.tls == nil, m.proxy
	config.Net.SASL.Enable, config.Net.SASL.User, config.Net.SASL.Password = m.usesSASL, SASLUser, SASLPassword
	config.Metadata.Retry.Backoff, config.Metadata.RefreshFrequency = retryBackoff, cmp.Or(m.refreshInterval, config.Metadata.RefreshFrequency)
	config.Consumer.Offsets.Initial, config.Consumer.Offsets.AutoCommit.Interval = sarama.OffsetOldest, commitInterval
	config.Consumer.Retry.Backoff, config.Consumer.MaxWaitTime = 4*retryBackoff, cmp.Or(m.fetchMaxWait, heartbeatInterval/2)
	settings := &config.Consumer.Group
	settings.Heartbeat.Interval, settings.Session.Timeout, settings.Rebalance.Retry.Backoff = heartbeatInterval, m.sessionTimeout, retryBackoff
	if m.configureSarama != nil {
		m.configureSarama(config)
	}
	addresses := []string{cmp.Or(m.saramaSeedAddress, m.group.cluster.address)}
	var group sarama.ConsumerGroup
	var err error
	if m.strategy == nil {
		group, err = sarama.NewConsumerGroup(addresses, m.group.name, config)
	} else {
		group, err = ksarama.NewConsumerGroup(addresses, m.group.name, config, m.strategy,
			append([]ksarama.Option{ksarama.Logger(m.newLogger()), ksarama.OnPlan(m.plans.add), ksarama.OnAssignment(m.assignments.add)}, m.saramaAdapterOptions...)...)
	}
	if err != nil {
		return nil, err
	}
	consumeCtx, stop := context.WithCancel(ctx)
	m.leaveGroup = func() { stop(); group.Close() }
	return func() {
		defer group.Close()
		for consumeCtx.Err() == nil {
			sessionCtx, endSession := context.WithCancel(consumeCtx)
			m.endSaramaSession.Store(&endSession)
			if group.Consume(sessionCtx, m.topics, saramaHandler{m}) != nil {
				time.Sleep(2 * retryBackoff)
			}
			endSession()
		}
	}, nil
}

type saramaHandler struct{ member *member }

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (h saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		h.member.recordConsumed(message.Value)
		session.MarkMessage(message, "")
	}
	return nil
}

func startKafkaGo(ctx context.Context, m *member) (func(), error) {
	dialer := &kafka.Dialer{ClientID: m.name, DialFunc: m.proxy.DialContext}
	if m.tls != nil {
		dialer.TLS, dialer.DialFunc = m.tls, new(net.Dialer).DialContext
	}
	if m.usesSASL {
		dialer.SASLMechanism = kafkagoplain.Mechanism{Username: SASLUser, Password: SASLPassword}
	}
	config := kafka.ReaderConfig{
		Brokers: []string{m.group.cluster.address}, Dialer: dialer, GroupID: m.group.name, GroupTopics: m.topics,
		HeartbeatInterval: heartbeatInterval, SessionTimeout: m.sessionTimeout, RebalanceTimeout: m.sessionTimeout,
		JoinGroupBackoff: 2 * retryBackoff, CommitInterval: commitInterval,
		WatchPartitionChanges: m.refreshInterval > 0, PartitionWatchInterval: m.refreshInterval,
		MaxWait: cmp.Or(m.fetchMaxWait, 2*heartbeatInterval), ReadBackoffMin: 2 * retryBackoff, ReadBackoffMax: 4 * retryBackoff,
	}
	var reader *kafka.Reader
	var closeReader func() error
	if m.strategy == nil {
		reader = kafka.NewReader(config)
		closeReader = reader.Close
	} else {
		options := []ksegmentio.Option{ksegmentio.Logger(m.newLogger()), ksegmentio.OnPlan(m.plans.add), ksegmentio.OnAssignment(m.assignments.add)}
		if m.rack != "" {
			options = append(options, ksegmentio.Rack(m.rack))
		}
		wrapper, err := ksegmentio.NewReader(config, m.strategy, options...)
		if err != nil {
			return nil, err
		}
		reader, closeReader = wrapper.Reader, wrapper.Close
	}
	consumeCtx, stop := context.WithCancel(ctx)
	// A library that accepts a *kafka.Reader closes only that.
	m.leaveGroup = func() { stop(); reader.Close() }
	return func() {
		for consumeCtx.Err() == nil {
			if message, err := reader.FetchMessage(consumeCtx); err == nil {
				m.recordConsumed(message.Value)
				_ = reader.CommitMessages(consumeCtx, message) // asynchronous; fails only once consumeCtx is done
			}
		}
		<-ctx.Done()
		_ = closeReader() // the proxy is closed by now, so LeaveGroup fails
	}, nil
}
