package live

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/internal/harness/offline"
)

const (
	// pacedBufferSize is the number of records that a paced client holds between a fetch and
	// its handler. They are processed even after a revocation.
	pacedBufferSize = 4
	// A paced client fetches once per pacedFetchWait unless it has a backlog, to save CPU. On
	// sarama, a revocation waits for the fetched records, so pacedFetchBytes is also the maximum.
	pacedFetchWait, pacedFetchBytes = 100 * time.Millisecond, 1 << 10
)

// Pacing configures a client for handlers that take time. Its members do not all report
// ownership, so wait for them with [Group.WaitUntilAssigned].
type Pacing struct {
	CommitInterval time.Duration
	// IsStalled, if set, selects the partitions whose records are neither processed nor committed.
	IsStalled func(Partition) bool
}

func (p Pacing) isStalled(r Record) bool { return p.IsStalled != nil && p.IsStalled(r.Partition) }

// NewClient returns a client of library that buffers few records and commits periodically.
func (p Pacing) NewClient(library *offline.Client) Client {
	client := Client{Name: library.Name, Library: library, Run: p.runFranz}
	switch library {
	case offline.SaramaClient:
		client.Run = p.runSarama
	case offline.KafkaGoClient:
		client.Run, client.RequiresSameLibrary = p.runKafkaGo, true
	}
	return client
}

func (p Pacing) runFranz(ctx context.Context, member *RunningMember) error {
	client, err := kgo.NewClient(append(buildFranzOptions(member),
		kgo.AutoCommitInterval(p.CommitInterval), kgo.FetchMaxWait(pacedFetchWait), kgo.FetchMinBytes(pacedFetchBytes))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		client.PollRecords(ctx, pacedBufferSize).EachRecord(func(r *kgo.Record) {
			if record := (Record{Partition{r.Topic, r.Partition}, r.Offset, r.Key, r.Value, r.Timestamp}); !p.isStalled(record) {
				member.HandleRecord(record)
				client.MarkCommitRecords(r)
			}
		})
	}
	return nil
}

func (p Pacing) runSarama(ctx context.Context, member *RunningMember) error {
	handle := member.OnRecord
	member.OnRecord = func(record Record) {
		if p.isStalled(record) {
			<-ctx.Done() // each partition has its own goroutine
		} else if handle != nil {
			handle(record)
		}
	}
	return NewSaramaClient(sarama.V3_2_0_0, func(config *sarama.Config) {
		config.ChannelBufferSize, config.Consumer.Offsets.AutoCommit.Interval = pacedBufferSize, p.CommitInterval
		config.Consumer.MaxWaitTime, config.Consumer.Fetch.Min, config.Consumer.Fetch.Default = pacedFetchWait, pacedFetchBytes, pacedFetchBytes
	}).Run(ctx, member)
}

func (p Pacing) runKafkaGo(ctx context.Context, member *RunningMember) (err error) {
	config := kafka.ReaderConfig{
		GroupID: member.Group, Brokers: []string{member.Broker}, Dialer: NewKafkaGoDialer(member), GroupTopics: member.Topics,
		GroupBalancers: NewKafkaGoBalancers(member), HeartbeatInterval: member.HeartbeatInterval, SessionTimeout: member.SessionTimeout,
		JoinGroupBackoff: member.HeartbeatInterval, CommitInterval: p.CommitInterval, QueueCapacity: pacedBufferSize, ReadLagInterval: -1,
		MaxWait: time.Second, MinBytes: pacedFetchBytes / 5, MaxBytes: 1 << 20, ReadBackoffMin: RetryBackoff, ReadBackoffMax: RetryBackoff,
	}
	var reader interface {
		FetchMessage(context.Context) (kafka.Message, error)
		CommitMessages(context.Context, ...kafka.Message) error
		Close() error
	}
	if !member.UsesEntryPoint() {
		reader = kafka.NewReader(config)
	} else {
		strategy := member.Assignors[0].Strategy
		if reader, err = ksegmentio.NewReader(config, strategy, BuildKafkaGoOptions(member, strategy, ksegmentio.OnAssignment(member.RecordAssignment))...); err != nil {
			return err
		}
	}
	defer reader.Close()
	for ctx.Err() == nil {
		message, err := reader.FetchMessage(ctx)
		if record := ConvertKafkaGoMessage(message); err == nil && !p.isStalled(record) {
			member.HandleRecord(record)
			_ = reader.CommitMessages(ctx, message) // asynchronous; fails only once ctx is done
		}
	}
	return nil
}

// WaitUntilAssigned waits until the broker has assigned every partition to a running member,
// and returns that assignment. Unlike WaitUntilStable, it needs no reports from the members.
func (g *Group) WaitUntilAssigned(ctx context.Context) (owners Owners, err error) {
	err = g.WaitUntil(ctx, func() error {
		groups, err := g.cluster.Admin().DescribeGroups(ctx, g.Name)
		if err != nil {
			return err
		}
		described := groups[g.Name]
		owners = Owners{}
		for _, member := range described.Members {
			if assignment, ok := member.Assigned.AsConsumer(); ok {
				for _, topic := range assignment.Topics {
					for _, index := range topic.Partitions {
						owners[Partition{topic.Topic, index}] = member.ClientID
					}
				}
			}
		}
		if described.State != "Stable" || len(described.Members) != len(g.members) || len(owners) != len(g.Topics.Partitions()) {
			return fmt.Errorf("group state is %s, with %d members and %d assigned partitions", described.State, len(described.Members), len(owners))
		}
		return nil
	})
	return owners, err
}

// Handler processes one member's records one at a time by sleeping, and records their
// latencies. It is safe for concurrent use.
type Handler struct {
	mu        sync.Mutex
	getCost   func(Record) time.Duration
	busyUntil time.Time
	samples   []latencySample
}

type latencySample struct{ produced, processed time.Time }

// SetCost sets the processing time of each record. It is 0 before the first call.
func (h *Handler) SetCost(getCost func(Record) time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.getCost = getCost
}

// Handle is a [MemberConfig.OnRecord].
func (h *Handler) Handle(record Record) {
	// A late wake-up is made up for, so that the member's speed does not depend on the machine's load.
	const maxCatchUp = 100 * time.Millisecond
	h.mu.Lock()
	if earliest := time.Now().Add(-maxCatchUp); h.busyUntil.Before(earliest) {
		h.busyUntil = earliest
	}
	if h.getCost != nil {
		h.busyUntil = h.busyUntil.Add(h.getCost(record))
	}
	wait := max(time.Until(h.busyUntil), 0)
	h.samples = append(h.samples, latencySample{record.Time, time.Now().Add(wait)})
	h.mu.Unlock()
	time.Sleep(wait)
}

// ComputeP99 returns the 99th percentile of the time from produce to processed, over the
// records that were produced from start to end. It returns 0 if there are none.
func ComputeP99(handlers []*Handler, start, end time.Time) time.Duration {
	var latencies []time.Duration
	for _, h := range handlers {
		h.mu.Lock()
		for _, sample := range h.samples {
			if sample.produced.After(start) && sample.produced.Before(end) {
				latencies = append(latencies, sample.processed.Sub(sample.produced))
			}
		}
		h.mu.Unlock()
	}
	if latencies == nil {
		return 0
	}
	slices.Sort(latencies)
	return latencies[int(math.Ceil(0.99*float64(len(latencies))))-1]
}
