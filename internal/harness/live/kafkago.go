package live

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// KafkaGo is segmentio/kafka-go's ConsumerGroup.
var KafkaGo = Client{Name: "kafka-go", Library: offline.KafkaGoClient, RequiresSameLibrary: true, Run: runKafkaGo}

// kafkaGoGroup is a ConsumerGroup, with or without kassign.
type kafkaGoGroup interface {
	Next(context.Context) (*kafka.Generation, error)
	Close() error
}

func runKafkaGo(ctx context.Context, member *RunningMember) (err error) {
	config := kafka.ConsumerGroupConfig{
		ID: member.Group, Brokers: []string{member.Broker}, Dialer: NewKafkaGoDialer(member), Topics: member.Topics, GroupBalancers: NewKafkaGoBalancers(member),
		HeartbeatInterval: member.HeartbeatInterval, SessionTimeout: member.SessionTimeout, JoinGroupBackoff: member.HeartbeatInterval, PartitionWatchInterval: member.MetadataRefreshInterval,
	}
	var group kafkaGoGroup
	if member.UsesEntryPoint() {
		strategy := member.Assignors[0].Strategy
		group, err = ksegmentio.NewConsumerGroup(config, strategy, BuildKafkaGoOptions(member, strategy, ksegmentio.OnAssignment(member.RecordAssignment))...)
	} else {
		config.WatchPartitionChanges = member.MetadataRefreshInterval > 0
		group, err = kafka.NewConsumerGroup(config)
	}
	if err != nil {
		return err
	}
	defer group.Close()
	for {
		switch generation, err := group.Next(ctx); {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			generation.Start(func(ctx context.Context) { consumeGeneration(ctx, member, generation) })
		case IsFatalKafkaGoError(member, err):
			return err
		}
	}
}

// IsFatalKafkaGoError reports whether err terminates member. kafka-go also returns transient errors, such as an
// interrupted rebalance.
func IsFatalKafkaGoError(member *RunningMember, err error) bool {
	return errors.Is(err, kafka.InconsistentGroupProtocol) && !member.RetryGroupErrors
}

// NewKafkaGoDialer returns a dialer that uses member.Dial.
func NewKafkaGoDialer(member *RunningMember) *kafka.Dialer {
	return &kafka.Dialer{ClientID: member.Name, DialFunc: func(_ context.Context, network, address string) (net.Conn, error) {
		return member.Dial(network, address)
	}}
}

// BuildKafkaGoOptions returns the adapter options of member, including extraOption.
func BuildKafkaGoOptions(member *RunningMember, strategy strategies.Strategy, extraOption ksegmentio.Option) []ksegmentio.Option {
	options := []ksegmentio.Option{ksegmentio.OnPlan(member.RecordPlan), ksegmentio.Logger(member.Logger), extraOption}
	if member.ListMoves {
		options = append(options, ksegmentio.ListMoves())
	}
	if member.Rack != "" && strategies.NeedsOf(strategy).Racks != strategies.IgnoreRacks {
		options = append(options, ksegmentio.Rack(member.Rack))
	}
	return options
}

// NewKafkaGoBalancers returns a balancer for each of member.Assignors. The entry point skips the first, which has its
// strategy's name, and adds no defaults to a non-empty list.
func NewKafkaGoBalancers(member *RunningMember) (list []kafka.GroupBalancer) {
	for _, assignor := range member.Assignors {
		if assignor.Strategy == nil {
			list = append(list, offline.KafkaGoBalancers[assignor.Protocol]())
		} else {
			options := BuildKafkaGoOptions(member, assignor.Strategy, ksegmentio.Cluster([]string{member.Broker}, NewKafkaGoDialer(member)))
			list = append(list, ksegmentio.Balancer(assignor.Strategy, options...))
		}
	}
	return list
}

// consumeGeneration reads a generation's partitions until it ends, and then commits.
func consumeGeneration(ctx context.Context, member *RunningMember, generation *kafka.Generation) {
	// kafka-go does not wait for work that starts after its generation has ended.
	if ctx.Err() != nil {
		return
	}
	var readers sync.WaitGroup
	for topic, assigned := range generation.Assignments {
		for _, partition := range assigned {
			member.RecordAssignedPartitions(topic, int32(partition.ID))
			readers.Go(func() {
				defer member.RecordRevokedPartitions(topic, int32(partition.ID))
				offset := partition.Offset
				for ctx.Err() == nil {
					if offset = readPartition(ctx, member, topic, partition.ID, offset); ctx.Err() == nil {
						time.Sleep(RetryBackoff)
					}
				}
				if offset > max(partition.Offset, 0) {
					// If this fails, the next owner reads the records again.
					_ = generation.CommitOffsets(map[string]map[int]int64{topic: {partition.ID: offset}})
				}
			})
		}
	}
	readers.Wait()
	<-ctx.Done() // returning would end the generation, even of a member with no partitions
}

// readPartition consumes from offset until its connection fails or ctx is done, and returns the next offset.
func readPartition(ctx context.Context, member *RunningMember, topic string, partition int, offset int64) int64 {
	raw, err := member.Dial("tcp", member.Broker)
	if err != nil {
		return offset
	}
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	conn := kafka.NewConnWith(raw, kafka.ConnConfig{ClientID: member.Name, Topic: topic, Partition: partition})
	// The harness deletes no records, so every log starts at zero.
	_, err = conn.Seek(max(offset, 0), kafka.SeekAbsolute|kafka.SeekDontCheck)
	for err == nil {
		batch := conn.ReadBatchWith(kafka.ReadBatchConfig{MinBytes: 1, MaxBytes: 1 << 20, MaxWait: 5 * time.Second})
		for message, err := batch.ReadMessage(); err == nil; message, err = batch.ReadMessage() {
			member.HandleRecord(ConvertKafkaGoMessage(message))
			offset = message.Offset + 1
		}
		err = batch.Close()
	}
	return offset
}

// ConvertKafkaGoMessage converts m to a Record.
func ConvertKafkaGoMessage(m kafka.Message) Record {
	return Record{Partition{m.Topic, int32(m.Partition)}, m.Offset, m.Key, m.Value, m.Time}
}
