package faulttest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/strategies"
)

// produceInterval is the time between a producer's writes.
const produceInterval = 50 * time.Millisecond

// startProducer writes the records that generate returns for each elapsed time, until the test ends. After a stall it
// writes the backlog, so that the proportions of the rates do not depend on machine load.
func (c *Cluster) startProducer(generate func(elapsed time.Duration) []*kgo.Record, options ...kgo.Opt) {
	producer, err := kgo.NewClient(append(options, c.options...)...)
	require.NoError(c.t, err)
	var running sync.WaitGroup
	running.Go(func() {
		defer producer.Close()
		for last := time.Now(); c.t.Context().Err() == nil; time.Sleep(produceInterval) {
			elapsed := time.Since(last)
			last = last.Add(elapsed)
			producer.ProduceSync(c.t.Context(), generate(elapsed)...) // a lost record only lowers a rate
		}
	})
	c.t.Cleanup(running.Wait)
}

// startKeyedProducer writes a Poisson process of records to each partition of topics, at the records per second that
// getRates returns.
func (c *Cluster) startKeyedProducer(getRates func() []float64, topics ...string) {
	c.startBatchProducer(getRates, 1, 0, topics...)
}

// startBatchProducer is startKeyedProducer with batches of batchSize records, whose timestamps are age in the past.
func (c *Cluster) startBatchProducer(getRates func() []float64, batchSize int, age time.Duration, topics ...string) {
	random := rand.New(rand.NewPCG(1, 1))
	c.startProducer(func(elapsed time.Duration) (records []*kgo.Record) {
		timestamp := time.Now().Add(-age)
		for partition, rate := range getRates() {
			for _, topic := range topics {
				for mean := rate*elapsed.Seconds()/float64(batchSize) - random.ExpFloat64(); mean > 0; mean -= random.ExpFloat64() {
					for range batchSize {
						records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Timestamp: timestamp})
					}
				}
			}
		}
		return records
	}, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MaxBufferedRecords(1<<20))
}

// trafficGroup is a group of LoadAware members on franz-go. It measures time in the leader's checks.
type trafficGroup struct {
	*group
	topics   []string
	interval time.Duration
	options  []strategies.Option
	leader   *member
}

// startTrafficGroup starts memberCount static members once the producers have filled a window.
func (c *Cluster) startTrafficGroup(memberCount int, interval time.Duration, topics []string, options ...strategies.Option) *trafficGroup {
	g := &trafficGroup{group: c.newGroup(), topics: topics, interval: interval, options: options}
	time.Sleep(3 * interval)
	for i := range memberCount {
		g.startInstance(fmt.Sprint("instance", i))
	}
	g.waitUntilStable(topics...)
	waitUntilTrue(g.t, "a member has reported a plan", func() bool {
		index := slices.IndexFunc(g.members, func(m *member) bool { return len(m.plans.list()) > 0 })
		if index >= 0 {
			g.leader = g.members[index]
		}
		return index >= 0
	})
	return g
}

func (g *trafficGroup) startInstance(instanceID string) *member {
	strategy := strategies.LoadAware(append(slices.Clip(g.options), strategies.Interval(g.interval), strategies.Host(instanceID))...)
	options := []kgo.Opt{kgo.InstanceID(instanceID), kgo.ClientID(instanceID)}
	return g.startMember(memberConfig{client: franzClient, topics: g.topics, strategy: strategy, franzOptions: options})
}

// isEndOffsetLookup matches one request per check and broker.
func isEndOffsetLookup(r Request) bool {
	request, ok := r.Request.(*kmsg.ListOffsetsRequest)
	return ok && len(request.Topics) > 0 && len(request.Topics[0].Partitions) > 0 && request.Topics[0].Partitions[0].Timestamp == -1
}

func (g *trafficGroup) waitForChecks(count int) {
	g.t.Helper()
	for range count {
		g.leader.waitForRequests(1, "end offset look-ups", isEndOffsetLookup)
	}
}

// countTriggers returns the number of rebalances that the leader has started for traffic.
func (g *trafficGroup) countTriggers() int {
	return len(g.leader.findLogLines("times its fair share of the traffic"))
}

// computePeak returns the highest load of a member over the mean, given the rates of the first topic.
func (g *trafficGroup) computePeak(rates []float64) float64 {
	loads, total, maxLoad := map[string]float64{}, 0.0, 0.0
	for p, owner := range g.waitUntilStable(g.topics[0]) {
		if p.topic == g.topics[0] {
			loads[owner] += rates[p.index]
			total, maxLoad = total+rates[p.index], max(maxLoad, loads[owner])
		}
	}
	return maxLoad * float64(len(g.members)) / total
}
