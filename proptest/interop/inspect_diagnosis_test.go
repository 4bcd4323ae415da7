//go:build interop

package interop

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/cli/inspect/connect"
	"github.com/kassign/kassign/strategies"
)

// lagWorkload is a topic of six partitions and a group of three members. Rates are in
// records per second.
type lagWorkload struct {
	produceRates    [6]int
	maxConsumeRates [3]int
	// stallsPartitionZero makes its owner never commit it.
	stallsPartitionZero bool
}

func (w lagWorkload) produce(ctx context.Context, client *kgo.Client, topic string) {
	const ticksPerSecond = 10
	for ticks := time.Tick(time.Second / ticksPerSecond); ctx.Err() == nil; <-ticks {
		for p, rate := range w.produceRates {
			for range rate / ticksPerSecond {
				client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(p)}, nil)
			}
		}
	}
}

func (w lagWorkload) consume(ctx context.Context, client *kgo.Client, maxRate int) {
	for ctx.Err() == nil {
		records := client.PollRecords(ctx, maxRate/20).Records()
		time.Sleep(time.Duration(len(records)) * time.Second / time.Duration(maxRate))
		for _, record := range records {
			if record.Partition != 0 || !w.stallsPartitionZero || record.Offset == 0 {
				client.MarkCommitRecords(record)
			}
		}
	}
}

// TestInspectDiagnosesLag uses the default commit interval and diagnosis duration.
func TestInspectDiagnosesLag(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var workers, subtests sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	newClient := func(t *testing.T, options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokerAddress))...)
		require.NoError(t, err)
		t.Cleanup(client.Close)
		return client
	}
	producer := newClient(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	uniform, fast := [6]int{100, 100, 100, 100, 100, 100}, [3]int{400, 400, 400}
	for expected, workload := range map[inspect.VerdictKind]lagWorkload{
		inspect.VerdictKeepingUp:        {uniform, fast, false},
		inspect.VerdictSlowMember:       {uniform, [3]int{100, 400, 400}, false},
		inspect.VerdictStalledPartition: {uniform, fast, true},
		inspect.VerdictHotPartition:     {[6]int{800, 100, 100, 100, 100, 100}, fast, false},
		inspect.VerdictLacksCapacity:    {uniform, [3]int{120, 120, 120}, false},
	} {
		topic := "diagnosed-" + rand.Text()
		_, err := admin.CreateTopic(ctx, 6, 1, nil, topic)
		require.NoError(t, err)
		workers.Go(func() { workload.produce(ctx, producer, topic) })
		for _, assignor := range []string{strategies.CooperativeStickyName, strategies.LoadAwareName} {
			group := topic + "-" + assignor
			for m, maxRate := range workload.maxConsumeRates {
				options := []kgo.Opt{kgo.Balancers(kgo.CooperativeStickyBalancer())}
				if assignor == strategies.LoadAwareName {
					// The long interval keeps the leader from correcting the fault during the test.
					options = kfranz.Opts(strategies.LoadAware(strategies.Host(fmt.Sprint("pod-", m)), strategies.Interval(5*time.Minute)))
				}
				client := newClient(t, append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.AutoCommitMarks())...)
				workers.Go(func() { workload.consume(ctx, client, maxRate) })
			}
			subtests.Go(func() {
				t.Run(fmt.Sprint(expected, " under ", assignor), func(t *testing.T) {
					const warmUp = 15 * time.Second
					time.Sleep(warmUp)
					result, err := inspect.Run(ctx, inspect.Options{
						Connection: connect.Options{Brokers: []string{brokerAddress}, Timeout: 30 * time.Second}, Groups: []string{group},
						Wait: time.Minute, Window: warmUp / 2, DiagnosisDuration: inspect.DefaultDiagnosisDuration, AlwaysDiagnose: true,
					}, func(string) {})
					require.NoError(t, err)
					require.Empty(t, result.Failures)
					verdicts := result.Report.(*inspect.Inspection).Verdicts
					t.Log(verdicts[0].Summary)
					assert.Equal(t, expected, verdicts[0].Kind, verdicts)
					assert.Contains(t, []inspect.VerdictKind{inspect.VerdictBalanced, inspect.VerdictUnbalanced}, verdicts[1].Kind, verdicts)
				})
			})
		}
	}
	subtests.Wait()
}
