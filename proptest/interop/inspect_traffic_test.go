//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/strategies"
)

const (
	forecastMachines, forecastPartitions = 5, 20
	// forecastWindow is a leader's smoothing window at an interval of one second.
	forecastWindow = 3 * time.Second
)

// startZipfProducer writes to partition p at a rate proportional to 1/(p+1)^exponent until the test ends.
func (in inspectedGroup) startZipfProducer(t *testing.T, exponent float64) {
	const busiestRate = 200
	client, err := kgo.NewClient(kgo.SeedBrokers(brokerAddress), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	go func() {
		sent, start := make([]float64, forecastPartitions), time.Now()
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			for p := range sent {
				for due := time.Since(start).Seconds() * busiestRate / math.Pow(float64(p+1), exponent); sent[p] < due; sent[p]++ {
					client.Produce(t.Context(), &kgo.Record{Topic: in.topic, Partition: int32(p)}, nil)
				}
			}
		}
	}()
}

// startCountingMember starts a member that adds its consumed records to count.
func (in inspectedGroup) startCountingMember(t *testing.T, count *atomic.Int64, options []kgo.Opt) *kgo.Client {
	client := in.startMember(t, append(options, kgo.AutoCommitInterval(time.Second))...)
	go func() {
		for fetches := client.PollFetches(t.Context()); !fetches.IsClientClosed() && t.Context().Err() == nil; fetches = client.PollFetches(t.Context()) {
			count.Add(int64(fetches.NumRecords()))
		}
	}()
	return client
}

// computePeakRatio returns the maximum load divided by the mean.
func computePeakRatio[T any](machines []T, load func(T) float64) float64 {
	var maxLoad, total float64
	for _, m := range machines {
		maxLoad, total = max(maxLoad, load(m)), total+load(m)
	}
	return maxLoad * float64(len(machines)) / total
}

// measureConsumedPeakRatio uses the consumers' own record counts, which are independent of the code under test.
func measureConsumedPeakRatio(counts []*atomic.Int64) float64 {
	for _, count := range counts {
		count.Store(0)
	}
	time.Sleep(2 * forecastWindow)
	return computePeakRatio(counts, func(count *atomic.Int64) float64 { return float64(count.Load()) })
}

func TestInspectPredictsLoadAware(t *testing.T) {
	// At the larger exponent one partition is above a machine's share.
	for _, exponent := range []float64{0.7, 1.2} {
		t.Run(fmt.Sprint("zipf=", exponent), func(t *testing.T) {
			t.Parallel()
			in := inspectedGroup{"inspected-" + rand.Text(), "inspected-" + rand.Text()}
			_, err := admin.CreateTopic(t.Context(), forecastPartitions, 1, nil, in.topic)
			require.NoError(t, err)
			in.startZipfProducer(t, exponent)

			var counts []*atomic.Int64
			var clients []*kgo.Client
			host := func(m int) strategies.Option { return strategies.Host(fmt.Sprint("web-", m)) }
			for m := range forecastMachines {
				counts = append(counts, new(atomic.Int64))
				clients = append(clients, in.startCountingMember(t, counts[m], kfranz.Opts(strategies.BalanceAware(host(m)))))
			}
			in.waitUntilAssigned(t, forecastMachines, "")
			time.Sleep(forecastWindow) // for the consumers to catch up
			before := measureConsumedPeakRatio(counts)

			options := newInspectOptions(in.group)
			options.Traffic, options.Window = true, forecastWindow
			_, inspection, err := inspectNamedGroups(t.Context(), options)
			require.NoError(t, err)
			forecast := inspection.Groups[0].Traffic
			require.NotNil(t, forecast.Lag)
			reported := computePeakRatio(forecast.Machines, func(m inspect.MachineTraffic) float64 { return m.Rate })
			predicted := computePeakRatio(forecast.Machines, func(m inspect.MachineTraffic) float64 { return m.LoadAwareRate })
			assert.InEpsilon(t, before, reported, 0.1)

			for m, old := range clients {
				old.Close()
				in.startCountingMember(t, counts[m], kfranz.Opts(strategies.LoadAware(host(m), strategies.Interval(time.Second)),
					kfranz.Fallback(kfranz.Balancer(strategies.BalanceAware(host(m))))))
				in.waitUntilAssigned(t, forecastMachines, "")
			}
			options.Check, options.Expect = true, strategies.LoadAwareName
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				result, _, err := inspectNamedGroups(t.Context(), options)
				require.NoError(c, err)
				assert.Empty(c, result.Problems)
			}, time.Minute, time.Second)
			time.Sleep(forecastWindow)
			reached := measureConsumedPeakRatio(counts)

			t.Logf("busiest machine over the mean: consumed %.3f and shown %.3f; predicted %.3f in %d moves, and reached %.3f",
				before, reported, predicted, forecast.Moves, reached)
			assert.InEpsilon(t, reached, predicted, 0.1)
		})
	}
}
