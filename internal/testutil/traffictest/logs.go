// Package traffictest provides partition logs that grow on a virtual clock.
package traffictest

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/harness/trafficgen"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// Log is one partition. Its exported fields may be changed at any time.
type Log struct {
	// Rate is in records per second.
	Rate float64
	// Skew is how far the producer's clock is ahead. It is negative for a backfill.
	Skew time.Duration
	// Retention, if set, is the age at which records are deleted.
	Retention time.Duration
	// Err, if set, is the partition's result in every response.
	Err error

	batches   []batch
	endOffset int64
	remainder float64 // the fraction of a record carried over to the next step
}

type batch struct {
	offset, timestamp int64
	// maxTimestamp covers this and all earlier batches, so it can be searched.
	maxTimestamp int64
}

// Append adds recordCount records with one timestamp.
func (l *Log) Append(recordCount int64, timestamp time.Time) {
	if recordCount == 0 {
		return
	}
	b := batch{l.endOffset, timestamp.UnixMilli(), timestamp.UnixMilli()}
	if len(l.batches) > 0 {
		b.maxTimestamp = max(b.maxTimestamp, l.batches[len(l.batches)-1].maxTimestamp)
	}
	l.batches, l.endOffset = append(l.batches, b), l.endOffset+recordCount
}

func (l *Log) listOffset(timestamp int64, now time.Time) broker.ListedOffset {
	if l.Err != nil {
		return broker.ListedOffset{Err: l.Err}
	}
	minTimestamp := max(timestamp, 0)
	if l.Retention > 0 {
		minTimestamp = max(timestamp, now.Add(-l.Retention).UnixMilli())
	}
	i, _ := slices.BinarySearchFunc(l.batches, minTimestamp, func(b batch, t int64) int { return cmp.Compare(b.maxTimestamp, t) })
	switch isFound := i < len(l.batches); {
	case timestamp == broker.LatestTimestamp || timestamp == broker.EarliestTimestamp && !isFound:
		return broker.ListedOffset{Offset: l.endOffset}
	case isFound:
		return broker.ListedOffset{Offset: l.batches[i].offset, Timestamp: l.batches[i].timestamp}
	}
	return broker.ListedOffset{Offset: -1, Timestamp: -1}
}

// roundRecordCount carries the fraction of count over to the next call.
func (l *Log) roundRecordCount(count float64) int64 {
	rounded := int64(l.remainder + count)
	l.remainder += count - float64(rounded)
	return rounded
}

// Logs is a [broker.Clock] and a [broker.OffsetLister]. Only ListOffsets may be called concurrently.
type Logs struct {
	// Topics has no entry for a deleted topic.
	Topics map[string][]Log
	// Generators, by topic, replace the Rate of its partitions.
	Generators map[string]*trafficgen.Traffic
	// Step is the time between appends.
	Step time.Duration
	// Random, if set, makes arrivals at Rate a Poisson process instead of uniform.
	Random *rand.Rand
	// Failure, if set, fails every request after SuccessesBeforeFailure more.
	Failure                error
	SuccessesBeforeFailure int
	// TimestampErr, if set, is each partition's result in a look-up by timestamp.
	TimestampErr error
	// RequestCount counts the calls of ListOffsets.
	RequestCount int

	mu         sync.Mutex
	topicNames []string // in order of creation
	elapsed    time.Duration
}

// New returns logs with no topic, to which records are appended once per step.
func New(step time.Duration) *Logs {
	return &Logs{Topics: map[string][]Log{}, Generators: map[string]*trafficgen.Traffic{}, Step: step}
}

// SetRates sets the rates of a topic's first partitions, and creates those that are absent.
func (l *Logs) SetRates(topic string, rates ...float64) {
	if !slices.Contains(l.topicNames, topic) {
		l.topicNames = append(l.topicNames, topic)
	}
	logs := l.Topics[topic]
	logs = append(logs, make([]Log, max(len(rates)-len(logs), 0))...)
	for p, rate := range rates {
		logs[p].Rate = rate
	}
	l.Topics[topic] = logs
}

// ListTopics returns the topics in order of creation, with consecutive partition indexes.
func (l *Logs) ListTopics() (topics []model.Topic) {
	for _, name := range l.topicNames {
		start := broker.CountPartitions(topics)
		topics = append(topics, model.Topic{Name: name, PartitionRange: model.PartitionRange{Start: start, End: start + int32(len(l.Topics[name]))}})
	}
	return topics
}

// Now implements [broker.Clock].
func (l *Logs) Now() time.Time { return time.Unix(1_700_000_000, 0).Add(l.elapsed) }

// Sleep implements [broker.Clock].
func (l *Logs) Sleep(ctx context.Context, duration time.Duration) error {
	l.Advance(duration)
	return ctx.Err()
}

// Advance moves the clock forward by duration, and appends the records of that time.
func (l *Logs) Advance(duration time.Duration) {
	for ; duration > 0; duration -= l.Step {
		step := min(duration, l.Step)
		midpoint := l.Now().Add(step / 2)
		for _, name := range l.topicNames {
			var generated []float64
			if generator := l.Generators[name]; generator != nil {
				generated = generator.CountRecords(l.elapsed, l.elapsed+step)
			}
			for p := range l.Topics[name] {
				if log := &l.Topics[name][p]; p < len(generated) {
					log.Append(log.roundRecordCount(generated[p]), midpoint.Add(log.Skew))
				} else {
					log.Append(l.drawRecordCount(log, log.Rate*step.Seconds()), midpoint.Add(log.Skew))
				}
			}
		}
		l.elapsed += step
	}
}

func (l *Logs) drawRecordCount(log *Log, mean float64) (count int64) {
	const minNormalMean = 30
	switch {
	case l.Random == nil:
		count = log.roundRecordCount(mean)
	case mean > minNormalMean:
		count = int64(max(math.Round(mean+math.Sqrt(mean)*l.Random.NormFloat64()), 0))
	default:
		for mean -= l.Random.ExpFloat64(); mean > 0; mean -= l.Random.ExpFloat64() {
			count++
		}
	}
	return count
}

// ListOffsets implements [broker.OffsetLister].
func (l *Logs) ListOffsets(_ context.Context, topics []model.Topic, timestamp int64) (offsets []broker.ListedOffset, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.RequestCount++
	if l.Failure != nil {
		if l.SuccessesBeforeFailure == 0 {
			return nil, l.Failure
		}
		l.SuccessesBeforeFailure--
	}
	for _, topic := range topics {
		for p := range int(topic.Len()) {
			switch logs := l.Topics[topic.Name]; {
			case p >= len(logs):
				offsets = append(offsets, broker.ListedOffset{Err: broker.ErrUnknownTopic})
			case timestamp >= 0 && l.TimestampErr != nil:
				offsets = append(offsets, broker.ListedOffset{Err: l.TimestampErr})
			default:
				offsets = append(offsets, logs[p].listOffset(timestamp, l.Now()))
			}
		}
	}
	return offsets, nil
}
