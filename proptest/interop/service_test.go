//go:build interop

package interop

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

var serviceSeeds = flag.Uint64("service.seeds", 0, "the number of traffic seeds for TestServiceBenchmark, which is skipped at 0")

const (
	// The traffic is lagUtilization of what servicePodCount pods can consume.
	servicePodCount, servicePartitionCount = 12, 96
	serviceSigma                           = 0.8
	serviceDuration                        = 24 * time.Second
)

// TestServiceBenchmark logs the README's figures. It measures, and asserts only that every record is consumed.
func TestServiceBenchmark(t *testing.T) {
	if *serviceSeeds == 0 {
		t.Skip("a benchmark; run it with -service.seeds")
	}
	cluster := connectToSharedBroker(t, lagHeartbeat)
	for seed := range *serviceSeeds {
		var running sync.WaitGroup
		start := func(name string, podCount int, hasSlowPod bool) {
			running.Go(func() {
				t.Run(fmt.Sprintf("seed %d/%s", seed, name), func(t *testing.T) { measureServiceLatency(t, cluster, seed, podCount, hasSlowPod) })
			})
		}
		start("slow pod", servicePodCount, true)
		for _, podCounts := range [][]int{{10, 12}, {14, 16, 18}} {
			for _, podCount := range podCounts {
				start(fmt.Sprint(podCount, " pods"), podCount, false)
			}
			running.Wait()
		}
	}
	deploy := bench.DeploysFor(deployPodCount, sim.LayoutA, deployPartitionCount)[0]
	t.Logf("| owner changes per partition, maxSurge %s and maxUnavailable %s | stock %.2f | kassign %.2f |", deploy.MaxSurge, deploy.MaxUnavailable,
		measureLiveDeploy(t, live.Franz, "", deploy), measureLiveDeploy(t, live.Franz, strategies.LoadAwareName, deploy))
}

// measureServiceLatency runs a stock group and a LoadAware group on the same records, and logs
// their p99 latencies over the second half of serviceDuration.
func measureServiceLatency(t *testing.T, cluster *live.Cluster, seed uint64, podCount int, hasSlowPod bool) {
	g := newPacedGroup(t, livetest.NewGroup(t, cluster, servicePartitionCount), offline.FranzClient)
	stock := startStockGroup(t, cluster, g, podCount)
	g.startPods(podCount)
	stock.waitUntilAssigned()
	g.waitUntilAssigned()

	random, rates, total := rand.New(rand.NewPCG(seed, 0)), live.Rates{}, 0.0
	for _, p := range g.Topics.Partitions() {
		rates[p] = math.Exp(serviceSigma * random.NormFloat64())
		total += rates[p]
	}
	for p := range rates {
		rates[p] *= lagUtilization * servicePodCount * memberSpeed / total
	}
	if hasSlowPod {
		g.setCost(1, 2*recordCost)
		stock.setCost(1, 2*recordCost)
	}
	stopProducer := g.startProducer(rates)
	time.Sleep(serviceDuration)
	stopProducer()
	end := time.Now()
	stock.requireAllConsumed()
	g.requireAllConsumed()
	middle := end.Add(-serviceDuration / 2)
	t.Logf("| %s | stock %.2f s | kassign %.2f s |", t.Name(), live.ComputeP99(stock.handlers, middle, end).Seconds(), live.ComputeP99(g.handlers, middle, end).Seconds())
}
