package livetest

import (
	"context"
	"reflect"
	"strings"
	"sync"

	"github.com/segmentio/kafka-go"

	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/internal/harness/live"
)

// KafkaGoReader is kafka-go's Reader. A member with at most one assignor keeps the default GroupBalancers. A Reader
// stops only between fetches, so it must poll each partition, and uses far more CPU than [live.KafkaGo].
var KafkaGoReader = live.Client{Name: "kafka-go-reader", Library: live.KafkaGo.Library, RequiresSameLibrary: true, Run: runKafkaGoReader}

// kafkaGoReader is a Reader, with or without kassign.
type kafkaGoReader interface {
	FetchMessage(context.Context) (kafka.Message, error)
	CommitMessages(context.Context, ...kafka.Message) error
	Close() error
}

func runKafkaGoReader(ctx context.Context, member *live.RunningMember) (err error) {
	config := kafka.ReaderConfig{
		GroupID: member.Group, Brokers: []string{member.Broker}, Dialer: live.NewKafkaGoDialer(member), GroupTopics: member.Topics, GroupBalancers: live.NewKafkaGoBalancers(member),
		HeartbeatInterval: member.HeartbeatInterval, SessionTimeout: member.SessionTimeout, JoinGroupBackoff: member.HeartbeatInterval, PartitionWatchInterval: member.MetadataRefreshInterval,
		MaxWait: 2 * member.HeartbeatInterval, ReadBackoffMin: live.RetryBackoff, ReadBackoffMax: live.RetryBackoff, CommitInterval: 5 * member.HeartbeatInterval,
		Logger: &ownershipLogger{member: member},
	}
	var reader kafkaGoReader
	if member.UsesEntryPoint() {
		if len(member.Assignors) == 1 {
			config.GroupBalancers = nil
		}
		strategy := member.Assignors[0].Strategy
		if reader, err = ksegmentio.NewReader(config, strategy, live.BuildKafkaGoOptions(member, strategy, ksegmentio.OnAssignment(member.RecordAssignment))...); err != nil {
			return err
		}
	} else {
		reader = kafka.NewReader(config)
	}
	defer reader.Close()
	for {
		switch message, err := reader.FetchMessage(ctx); {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			member.HandleRecord(live.ConvertKafkaGoMessage(message))
			_ = reader.CommitMessages(ctx, message) // asynchronous; fails only once ctx is done
		case live.IsFatalKafkaGoError(member, err):
			return err
		}
	}
}

// ownershipLogger reports a Reader's partition ownership to member. A Reader exposes it only through its log.
type ownershipLogger struct {
	member *live.RunningMember

	mu sync.Mutex
	// inGeneration is true from SyncGroup until the generation ends.
	inGeneration bool
	owned        map[string][]int32
}

func (l *ownershipLogger) Printf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case strings.HasPrefix(format, "sync group finished"):
		l.inGeneration, l.owned = true, map[string][]int32{}
	case strings.HasPrefix(format, "subscribed to topics and partitions") && l.inGeneration:
		for _, key := range reflect.ValueOf(args[0]).MapKeys() {
			topic, partition := key.FieldByName("topic").String(), int32(key.FieldByName("partition").Int())
			l.owned[topic] = append(l.owned[topic], partition)
			l.member.RecordAssignedPartitions(topic, partition)
		}
	case strings.HasPrefix(format, "stopped heartbeat"):
		l.inGeneration = false
		for topic, partitions := range l.owned {
			l.member.RecordRevokedPartitions(topic, partitions...)
		}
	}
}
