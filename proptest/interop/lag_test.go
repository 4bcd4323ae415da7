//go:build interop

package interop

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

const lagBrokerProperties = `authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
`

// lagCase runs with members of one library, so that library leads.
type lagCase struct {
	cluster *live.Cluster
	library *offline.Client
}

// TestLag runs one library at a time, and all its cases at once: they mostly sleep.
func TestLag(t *testing.T) {
	address := startDedicatedKafka(t, lagBrokerProperties, "")[0].address
	cluster, release := connectToBroker(t, address, lagHeartbeat), buildReleasedMember(t, releaseCommits[1])
	for _, library := range offline.Clients {
		c := lagCase{cluster, library}
		cases := livetest.Cases{
			"slow pod": c.testSlowPod, "costly topic": c.testCostlyTopic, "backlog": c.testBacklog, "leader replaced": c.testLeaderReplacement,
			"stalled partition": c.testStalledPartition, "no commits": c.testNoCommits, "denied offset fetch": c.testDeniedOffsetFetch,
		}
		// The members of these two cases use franz-go, which cannot share a group with kafka-go.
		if library != offline.KafkaGoClient {
			cases["transactions"] = c.testTransactions
			cases["earlier release"] = func(t *testing.T) { c.testEarlierRelease(t, release) }
		}
		t.Run(library.Name, func(t *testing.T) {
			var running sync.WaitGroup
			for name, run := range cases {
				running.Go(func() { t.Run(name, run) })
			}
			running.Wait()
		})
	}
}

func (c lagCase) newGroup(t *testing.T, partitionCounts ...int32) *pacedGroup {
	return newPacedGroup(t, livetest.NewGroup(t, c.cluster, partitionCounts...), c.library)
}

const podCount = 6

// compareWithStock runs g and a stock group on the same records, applies injectFault to both,
// and compares their latencies over the last third of the fault.
func (c lagCase) compareWithStock(t *testing.T, g *pacedGroup, rates live.Rates, injectFault func(*pacedGroup)) {
	// The stock group's latency grows with the duration, so a long fault keeps scheduling noise out of the ratio.
	const faultDuration = 48 * time.Second
	stock := startStockGroup(t, c.cluster, g, podCount)
	g.startPods(podCount)
	stock.waitUntilAssigned()
	g.waitUntilAssigned()
	stopProducer := g.startProducer(rates)
	time.Sleep(warmUpDuration)

	firstPlan, start := len(g.Tracker.Plans()), time.Now()
	injectFault(g)
	injectFault(stock)
	time.Sleep(faultDuration)
	stopProducer()
	end := time.Now()
	// The stock group's remaining records are processed at once, so its latency is a lower bound.
	stock.requireAllConsumed()
	g.requireAllConsumed()

	lastThird := start.Add(faultDuration * 2 / 3)
	actual, baseline := live.ComputeP99(g.handlers, lastThird, end), live.ComputeP99(stock.handlers, lastThird, end)
	moveCount, planCount := g.countMoves(firstPlan)
	t.Logf("p99 after relief %v, stock %v; over the whole fault %v, stock %v; %d moves in %d rebalances",
		actual, baseline, live.ComputeP99(g.handlers, start, end), live.ComputeP99(stock.handlers, start, end), moveCount, planCount)
	assert.Positive(t, actual)
	assert.LessOrEqual(t, actual, baseline/5)
	assert.NotEmpty(t, g.findMessages("saturated, with lag"))
}

func (c lagCase) testSlowPod(t *testing.T) {
	g := c.newGroup(t, 6*podCount)
	rates := buildEvenRates(g.Topics.Partitions(), lagUtilization*podCount*memberSpeed)
	c.compareWithStock(t, g, rates, func(g *pacedGroup) { g.setCost(1, 2*recordCost) })
}

// testCostlyTopic has a topic of two partitions, each of which becomes 75% of a member's capacity.
func (c lagCase) testCostlyTopic(t *testing.T) {
	const costFactor, costlyWork = 5, 2 * 0.75 * memberSpeed
	g := c.newGroup(t, 2, 6*podCount)
	partitions := g.Topics.Partitions()
	rates := buildEvenRates(partitions[2:], 0.8*podCount*memberSpeed-costlyWork)
	maps.Copy(rates, buildEvenRates(partitions[:2], costlyWork/costFactor))
	c.compareWithStock(t, g, rates, func(g *pacedGroup) {
		for _, handler := range g.handlers {
			handler.SetCost(func(r live.Record) time.Duration {
				if r.Topic == partitions[0].Topic {
					return costFactor * recordCost
				}
				return recordCost
			})
		}
	})
}

// testBacklog gives two of the six pods twice their share, so without moves it takes twice the ideal.
func (c lagCase) testBacklog(t *testing.T) {
	const ideal = 30 * time.Second
	g := c.newGroup(t, 6*podCount)
	g.startPods(podCount)
	owners := g.waitUntilAssigned()
	time.Sleep(warmUpDuration)

	// Each produce request has one small batch per partition, since a fetch returns whole batches.
	const requestCount = 20
	var records []live.Record
	countsByPod := owners.CountByMember()
	for p, owner := range owners {
		share := 0.5
		if owner == formatPodName(1) || owner == formatPodName(2) {
			share = 2
		}
		records = append(records, slices.Repeat([]live.Record{{Partition: p}}, int(share*ideal.Seconds()*memberSpeed)/countsByPod[owner]/requestCount)...)
	}
	firstPlan, start := len(g.Tracker.Plans()), time.Now()
	for range requestCount {
		require.NoError(t, g.Produce(g.ctx, records...))
	}
	g.WaitWhile("the backlog is unconsumed", func() bool {
		_, unconsumed := g.Tracker.CountRecords()
		return unconsumed > 0
	})
	elapsed := time.Since(start)
	moveCount, planCount := g.countMoves(firstPlan)
	t.Logf("drained in %v, ideal %v; %d moves in %d rebalances", elapsed, ideal, moveCount, planCount)
	assert.LessOrEqual(t, elapsed, ideal*5/4)
}

// waitUntilRelieved slows pod down, and waits until it owns fewer partitions.
func (g *pacedGroup) waitUntilRelieved(pod int) {
	countOwned := func() int { return g.waitUntilAssigned().CountByMember()[formatPodName(pod)] }
	initialCount := countOwned()
	g.setCost(pod, 2*recordCost)
	g.WaitWhile("the slow pod keeps its partitions", func() bool {
		time.Sleep(lagInterval)
		return countOwned() >= initialCount
	})
}

// startLeader returns once the next pod leads the group.
func (g *pacedGroup) startLeader(options ...strategies.Option) {
	g.Start(g.newPodConfig(options...))
	g.waitUntilAssigned()
}

func (c lagCase) testLeaderReplacement(t *testing.T) {
	g := c.newGroup(t, 6*podCount)
	g.startLeader()
	g.startPods(podCount - 1)
	g.waitUntilAssigned()
	stopProducer := g.startProducer(buildEvenRates(g.Topics.Partitions(), 0.7*podCount*memberSpeed))
	time.Sleep(warmUpDuration)
	g.waitUntilRelieved(1)

	g.StopMember(formatPodName(0))
	g.startPods(1)
	g.waitUntilAssigned()
	firstPlan := len(g.Tracker.Plans())
	// An oscillation would refill the slow pod after five checks, and never become quiet.
	const quietDuration, maxEpisodePlanCount = 24 * lagInterval, 6
	planCount, quietStart := 0, time.Now()
	g.WaitWhile("the new leader keeps moving partitions", func() bool {
		if _, count := g.countMoves(firstPlan); count > planCount {
			planCount, quietStart = count, time.Now()
		}
		return time.Since(quietStart) < quietDuration && planCount <= maxEpisodePlanCount
	})
	stopProducer()
	g.requireAllConsumed()
	t.Logf("%d rebalances under the new leader", planCount)
	assert.LessOrEqual(t, planCount, maxEpisodePlanCount)
}

// testEarlierRelease also has CoPartition, a capacity, racks and two members on one host.
func (c lagCase) testEarlierRelease(t *testing.T, release string) {
	g := c.newGroup(t, 18, 18)
	g.startLeader(strategies.CoPartition(), strategies.Capacity(2), strategies.RackAware())
	g.setCost(0, recordCost/2)
	for range 2 {
		config := g.newPodConfig(strategies.CoPartition(), strategies.Host("shared-host"), strategies.RackAware())
		config.Rack = "zone-a"
		g.Start(config)
	}
	old := g.newPodConfig()
	old.Client, old.OnRecord = live.Franz, nil
	g.Start(newReleasedMember(release, old))
	g.waitUntilAssigned()
	stopProducer := g.startProducer(buildEvenRates(g.Topics.Partitions(), lagUtilization*5*memberSpeed))
	time.Sleep(warmUpDuration)
	g.waitUntilRelieved(1)
	owners, topics := g.waitUntilAssigned(), g.Topics.Names()
	for index := range int32(18) {
		assert.Equal(t, owners[live.Partition{Topic: topics[0], Index: index}], owners[live.Partition{Topic: topics[1], Index: index}])
	}
	stopProducer()
	g.requireAllConsumed()
}

const smallPodCount = 3

// requireNoRebalance produces to a group of smallPodCount for 30 intervals after injectFault.
func (g *pacedGroup) requireNoRebalance(injectFault func()) {
	g.waitUntilAssigned()
	planCount := len(g.Tracker.Plans())
	defer g.startProducer(buildEvenRates(g.Topics.Partitions(), 0.6*smallPodCount*memberSpeed))()
	time.Sleep(warmUpDuration)
	injectFault()
	time.Sleep(30 * lagInterval)
	require.Len(g.t, g.Tracker.Plans(), planCount)
}

func (c lagCase) testStalledPartition(t *testing.T) {
	g := c.newGroup(t, 4*smallPodCount)
	var isStalled atomic.Bool
	stalled := g.Topics.Partitions()[5]
	g.client = live.Pacing{CommitInterval: lagCommitInterval, IsStalled: func(p live.Partition) bool { return p == stalled && isStalled.Load() }}.NewClient(c.library)
	g.startPods(smallPodCount)
	g.requireNoRebalance(func() { isStalled.Store(true) })
	assert.Contains(t, g.findMessages("stalled, with lag"), "kassign: stalled, with lag but no new commit: "+stalled.String())
}

func (c lagCase) testNoCommits(t *testing.T) {
	g := c.newGroup(t, 4*smallPodCount)
	g.client = live.Pacing{CommitInterval: time.Hour}.NewClient(c.library)
	g.startPods(smallPodCount)
	g.requireNoRebalance(func() { g.setCost(1, 3*recordCost) })
	assert.Empty(t, g.findMessages("with lag"))
}

// testDeniedOffsetFetch denies Describe on the group, which leaves heartbeats and commits allowed.
func (c lagCase) testDeniedOffsetFetch(t *testing.T) {
	g := c.newGroup(t, 4*smallPodCount)
	g.startPods(smallPodCount)
	g.requireNoRebalance(func() {
		for _, acl := range []*kadm.ACLBuilder{
			kadm.NewACLs().Allow("User:*").AllowHosts().Operations(kadm.OpRead), kadm.NewACLs().Deny("User:*").DenyHosts().Operations(kadm.OpDescribe),
		} {
			results, err := c.cluster.Admin().CreateACLs(g.ctx, acl.Groups(g.Name).ResourcePatternType(kadm.ACLPatternLiteral))
			require.NoError(t, err)
			require.NoError(t, results[0].Err)
		}
		g.setCost(1, 3*recordCost)
	})
	assert.Len(t, g.findMessages("fetching committed offsets failed"), 1)
}

// testTransactions has followers that commit their offsets in transactions of two intervals.
func (c lagCase) testTransactions(t *testing.T) {
	g := c.newGroup(t, 4*smallPodCount)
	transactional := live.Client{Name: "franz-go in transactions", Library: offline.FranzClient, Run: runTransactionalConsumer}
	if c.library == offline.FranzClient {
		g.client = transactional
	}
	g.startLeader()
	g.client = transactional
	g.startPods(smallPodCount - 1)
	g.requireNoRebalance(func() {})
	commits, err := c.cluster.Admin().FetchOffsets(g.ctx, g.Name)
	require.NoError(t, err)
	require.Len(t, commits.Sorted(), len(g.Topics.Partitions()))
	assert.Empty(t, g.findMessages("fetching committed offsets failed"))
}

func runTransactionalConsumer(ctx context.Context, member *live.RunningMember) error {
	output := member.Group + "-output"
	session, err := kgo.NewGroupTransactSession(append(kfranz.Opts(member.Assignors[0].Strategy, kfranz.OnPlan(member.RecordPlan), kfranz.Logger(member.Logger)),
		kgo.SeedBrokers(member.Broker), kgo.ClientID(member.Name), kgo.ConsumerGroup(member.Group), kgo.ConsumeTopics(member.Topics...),
		kgo.HeartbeatInterval(member.HeartbeatInterval), kgo.TransactionalID(member.Group+member.Name), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMinBytes(1<<10), kgo.FetchMaxWait(lagHeartbeat), kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic(output))...)
	if err != nil {
		return err
	}
	defer session.Close()
	for err == nil && ctx.Err() == nil {
		if err = session.Begin(); err != nil {
			break
		}
		transactionCtx, cancel := context.WithTimeout(ctx, 2*lagInterval)
		for transactionCtx.Err() == nil {
			session.PollFetches(transactionCtx).EachRecord(func(r *kgo.Record) {
				member.HandleRecord(live.Record{Partition: live.Partition{Topic: r.Topic, Index: r.Partition}, Offset: r.Offset, Time: r.Timestamp})
			})
		}
		cancel()
		_, err = session.End(ctx, kgo.TransactionEndTry(session.ProduceSync(ctx, &kgo.Record{}).FirstErr() == nil))
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
