package faulttest

import (
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/strategies"
)

// NewTrafficCases runs LoadAware under traffic that is hard to measure. The cluster must have one broker, and must not
// rebalance when a static member restarts.
func NewTrafficCases(newCluster ClusterFactory) Cases {
	return Cases{
		"keyless producer":   func(t *testing.T) { testKeylessProducer(t, newCluster(t)) },
		"oversized units":    func(t *testing.T) { testOversizedUnits(t, newCluster(t)) },
		"periodic job":       func(t *testing.T) { testPeriodicJob(t, newCluster(t)) },
		"deleted topic":      func(t *testing.T) { testHotSpotBesideDeletedTopic(t, newCluster(t)) },
		"lagging timestamps": func(t *testing.T) { testLeaderRestartWithLaggingTimestamps(t, newCluster(t)) },
	}
}

// testKeylessProducer uses franz-go's default partitioner, which selects about nine partitions per interval here.
func testKeylessProducer(t *testing.T, cluster *Cluster) {
	const recordRate, recordSize = 1200, 2000
	topic, value := cluster.createUniqueTopic(12), make([]byte, recordSize)
	cluster.startProducer(func(elapsed time.Duration) (records []*kgo.Record) {
		for range int(recordRate * elapsed.Seconds()) {
			records = append(records, &kgo.Record{Topic: topic, Value: value})
		}
		return records
	})
	g := cluster.startTrafficGroup(4, checkInterval, []string{topic})
	g.waitForChecks(100)
	assert.Zero(t, g.countTriggers())
	assert.Empty(t, g.leader.findLogLines("spread the"))
	assert.InDelta(t, 1, g.computePeak(slices.Repeat([]float64{1}, 12)), 0)
}

// testOversizedUnits has five units above a member's share, each of whose partitions is below it.
func testOversizedUnits(t *testing.T, cluster *Cluster) {
	topics := []string{cluster.createUniqueTopic(30), cluster.createUniqueTopic(30)}
	rates := append(slices.Repeat([]float64{1000}, 5), slices.Repeat([]float64{6}, 25)...)
	cluster.startKeyedProducer(func() []float64 { return rates }, topics...)
	g := cluster.startTrafficGroup(10, checkInterval, topics, strategies.CoPartition())
	g.waitForChecks(10) // the first plan may rest on a stalled producer
	triggerCount := g.countTriggers()
	g.waitForChecks(60)
	assert.Equal(t, triggerCount, g.countTriggers())
}

// testPeriodicJob gives an eighth of the partitions ten times the rate for 4 checks in 12.
func testPeriodicJob(t *testing.T, cluster *Cluster) {
	const period, duration, partitionCount = 12, 4, 32
	topic := cluster.createUniqueTopic(partitionCount)
	var rates atomic.Pointer[[]float64]
	baseRates := slices.Repeat([]float64{100}, partitionCount)
	rates.Store(&baseRates)
	cluster.startKeyedProducer(func() []float64 { return *rates.Load() }, topic)
	g := cluster.startTrafficGroup(4, checkInterval, []string{topic})
	jobRates := g.scaleMemberRates(baseRates, 10, partitionCount/8)
	runCycles := func(count int) (triggerCount int) {
		before := g.countTriggers()
		for range count {
			rates.Store(&jobRates)
			g.waitForChecks(duration)
			rates.Store(&baseRates)
			g.waitForChecks(period - duration)
		}
		return g.countTriggers() - before
	}
	assert.Positive(t, runCycles(5))
	assert.LessOrEqual(t, runCycles(5), 1, "the long-term mean may need one correction")
}

// scaleMemberRates returns rates with up to maxCount partitions multiplied by factor, all of the member that has the most.
func (g *trafficGroup) scaleMemberRates(rates []float64, factor float64, maxCount int) []float64 {
	partitionsByMember := map[string][]int32{}
	for p, owner := range g.waitUntilStable(g.topics[0]) {
		if p.topic == g.topics[0] && rates[p.index] > 0 {
			partitionsByMember[owner] = append(partitionsByMember[owner], p.index)
		}
	}
	partitions := slices.MaxFunc(slices.Collect(maps.Values(partitionsByMember)), func(a, b []int32) int { return len(a) - len(b) })
	scaled := slices.Clone(rates)
	for _, index := range partitions[:min(len(partitions), maxCount)] {
		scaled[index] *= factor
	}
	return scaled
}

// requireHotSpotFollowed starts a group on topics with baseRates on the first. It calls injectFault, creates a hot
// spot, and requires that the leader corrects it.
func requireHotSpotFollowed(cluster *Cluster, topics []string, baseRates []float64, interval time.Duration, injectFault func()) *trafficGroup {
	var rates atomic.Pointer[[]float64]
	rates.Store(&baseRates)
	cluster.startKeyedProducer(func() []float64 { return *rates.Load() }, topics[0])
	g := cluster.startTrafficGroup(4, interval, topics)
	g.waitForChecks(4)
	hotRates := g.scaleMemberRates(baseRates, 4, len(baseRates))
	require.Greater(g.t, g.computePeak(hotRates), 1.8)
	triggerCount := g.countTriggers()
	injectFault()
	rates.Store(&hotRates)
	waitUntilTrue(g.t, "the leader has corrected the hot spot", func() bool { return g.countTriggers() > triggerCount && g.computePeak(hotRates) < 1.3 })
	return g
}

func testHotSpotBesideDeletedTopic(t *testing.T, cluster *Cluster) {
	topics := []string{cluster.createUniqueTopic(32), cluster.createUniqueTopic(4)}
	g := requireHotSpotFollowed(cluster, topics, slices.Repeat([]float64{50}, 32), checkInterval, func() { cluster.deleteTopic(topics[1]) })
	assert.Empty(t, g.leader.findLogLines("measurement failed"))
}

// RequireTrafficBalancedWithOfflinePartition creates a topic of which only one idle partition is on broker 2, and the
// others on broker 1. stopBroker must stop broker 2, and leave a group coordinator.
func (c *Cluster) RequireTrafficBalancedWithOfflinePartition(stopBroker func()) {
	rates := append([]float64{0}, slices.Repeat([]float64{50}, 32)...)
	topic := kmsg.CreateTopicsRequestTopic{Topic: generateName("topic"), NumPartitions: -1, ReplicationFactor: -1}
	for index := range int32(len(rates)) {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: index, Replicas: []int32{1}})
	}
	topic.ReplicaAssignment[0].Replicas = []int32{2}
	client, err := kgo.NewClient(c.options...)
	require.NoError(c.t, err)
	defer client.Close()
	response, err := (&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: 30_000}).RequestWith(c.t.Context(), client)
	require.NoError(c.t, err)
	require.Zero(c.t, response.Topics[0].ErrorCode)
	waitUntilTrue(c.t, "the topic is in the metadata", func() bool { return c.countPartitions(topic.Topic) == len(rates) })

	g := requireHotSpotFollowed(c, []string{topic.Topic}, rates, checkInterval, stopBroker)
	assert.Len(c.t, g.leader.findLogLines("partitions="+topic.Topic+"/0 "), 1)
}

// RequireTrafficBalancedOnTieredStorage has more tiered partitions on one broker than its remote reader has slots.
func (c *Cluster) RequireTrafficBalancedOnTieredStorage() {
	const partitionCount = 300
	topic := generateName("topic")
	_, err := c.admin.CreateTopic(c.t.Context(), partitionCount, 1, map[string]*string{"remote.storage.enable": new("true")}, topic)
	require.NoError(c.t, err)
	waitUntilTrue(c.t, "the topic is in the metadata", func() bool { return c.countPartitions(topic) == partitionCount })
	c.produceRecords(1, topic)
	g := requireHotSpotFollowed(c, []string{topic}, slices.Repeat([]float64{3}, partitionCount), time.Second, func() {})
	lookupCount := len(g.leader.proxy.FindRequests(isTimestampLookup))
	g.waitForChecks(3)
	assert.Len(c.t, g.leader.proxy.FindRequests(isTimestampLookup), lookupCount, "look-ups by timestamp are not repeated")
}

// testLeaderRestartWithLaggingTimestamps leaves the new leader only a probe of the end offsets to plan by.
func testLeaderRestartWithLaggingTimestamps(t *testing.T, cluster *Cluster) {
	const interval, partitionCount = time.Second, 32
	topic, rates := cluster.createUniqueTopic(partitionCount), make([]float64, partitionCount)
	for p := range rates {
		rates[p] = 40 + 20*float64(p%8)
	}
	cluster.startBatchProducer(func() []float64 { return rates }, 20, 2*interval, topic)
	g := cluster.startTrafficGroup(4, interval, []string{topic})
	g.waitForChecks(12)
	for range 3 {
		expected, previous := g.waitUntilStable(topic), g.leader
		previous.leaveGroup() // a static member stays in the group
		g.leader = g.startInstance(strategies.NeedsOf(previous.strategy).Host)
		g.members = slices.DeleteFunc(g.members, func(m *member) bool { return m == previous })
		waitUntilTrue(t, "the restarted leader has planned", func() bool { return len(g.leader.plans.list()) > 0 })
		assert.Equal(t, expected, g.waitUntilStable(topic))
	}
}
