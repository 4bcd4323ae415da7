package member

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// testConsumer is an Assignor with a minimal client.
type testConsumer struct {
	*Assignor
	id, instanceID string
	topics         []string
	owned          map[string][]int32
	generation     int32
	// subscription and assignment are what the broker has stored.
	subscription, assignment []byte

	log                   *logBuffer
	summaries             []strategies.Summary
	rebalanceRequestCount atomic.Int32
}

// testGroup is a group, and the broker.AdminClient of its members.
type testGroup struct {
	t          *testing.T
	consumers  []*testConsumer
	generation int32

	mu       sync.Mutex
	snapshot *broker.MetadataSnapshot
	// beforeFetch, if set, runs before each look-up and can fail it.
	beforeFetch func(context.Context) error
}

func newTestGroup(t *testing.T, partitionCounts map[string]int) *testGroup {
	g := &testGroup{t: t, snapshot: broker.NewMetadataSnapshot()}
	g.snapshot.BrokerRacks = map[int32]string{0: "east", 1: "west"}
	for topic, size := range partitionCounts {
		g.setPartitionCount(topic, size)
	}
	return g
}

// setPartitionCount puts a topic's even partitions in the east, and the odd ones in the west.
func (g *testGroup) setPartitionCount(topic string, size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.snapshot.Topics[topic] = make([]broker.PartitionMetadata, size)
	for p := range int32(size) {
		g.snapshot.Topics[topic][p] = broker.PartitionMetadata{Index: p, Leader: p % 2, Replicas: []int32{p % 2}}
	}
}

func (g *testGroup) FetchMetadata(ctx context.Context, topics []string) (broker.Metadata, error) {
	if g.beforeFetch != nil {
		if err := g.beforeFetch(ctx); err != nil {
			return nil, err
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	answer := &broker.MetadataSnapshot{Topics: map[string][]broker.PartitionMetadata{}, BrokerRacks: g.snapshot.BrokerRacks}
	for _, topic := range topics {
		answer.Topics[topic] = g.snapshot.Topics[topic]
	}
	return answer, nil
}

func (*testGroup) ListOffsets(context.Context, []model.Topic, int64) ([]broker.ListedOffset, error) {
	return nil, errors.ErrUnsupported
}

func (*testGroup) FetchCommittedOffsets(context.Context, string, []model.Topic) ([]int64, error) {
	return nil, errors.ErrUnsupported
}

func (*testGroup) CloseConnections() {}

func (g *testGroup) DescribeGroup(context.Context, string) (members []broker.GroupMember, _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.consumers {
		members = append(members, broker.GroupMember{Subscription: c.subscription, Assignment: c.assignment})
	}
	return members, nil
}

// newConsumer creates a consumer that has not joined the group.
func (g *testGroup) newConsumer(id string, strategy strategies.Strategy, topics []string, change ...func(*Options)) *testConsumer {
	c := &testConsumer{id: id, topics: topics, generation: wire.NoGeneration, log: new(logBuffer)}
	options := Options{
		Logger: slog.New(slog.NewTextHandler(c.log, nil)),
		OnPlan: func(s strategies.Summary) { c.summaries = append(c.summaries, s) },
		Client: ClientConfig{GroupID: "g", Admin: g, Consumer: c},
	}
	for _, apply := range change {
		apply(&options)
	}
	var err error
	c.Assignor, err = New(strategy, options)
	require.NoError(g.t, err)
	g.t.Cleanup(c.Close)
	c.instanceID = options.Client.InstanceID
	return c
}

func (g *testGroup) addConsumer(id string, strategy strategies.Strategy, topics []string, change ...func(*Options)) *testConsumer {
	c := g.newConsumer(id, strategy, topics, change...)
	g.consumers = append(g.consumers, c)
	return c
}

func withInstanceID(instanceID string) func(*Options) {
	return func(o *Options) { o.Client.InstanceID = instanceID }
}

func withRack(rack string) func(*Options) { return func(o *Options) { o.Client.Rack = rack } }

func withoutConsumer(o *Options) {
	o.Client = ClientConfig{RemediationHint: "use the other entry point"}
}

func (c *testConsumer) RequestRebalance() { c.rebalanceRequestCount.Add(1) }

func (c *testConsumer) encodeJoin() {
	owned := c.owned
	if !c.IsCooperative() {
		owned = nil
	}
	userData, generation := c.Join(c.topics, c.generation)
	c.subscription = wire.EncodeSubscription(c.topics, userData, owned, generation)
}

// deliverAssignment reports whether the consumer revokes a partition, and so rejoins.
func (g *testGroup) deliverAssignment(c *testConsumer) (mustRejoin bool) {
	assignment, err := wire.DecodeAssignment(c.assignment)
	require.NoError(g.t, err)
	owned := assignment.Partitions.ToMap()
	for topic, partitions := range c.owned {
		mustRejoin = mustRejoin || c.IsCooperative() && slices.ContainsFunc(partitions, func(p int32) bool { return !slices.Contains(owned[topic], p) })
	}
	c.owned, c.generation = owned, g.generation
	c.HandleAssignment(assignment, g.generation)
	return mustRejoin
}

// restartMember replaces a withInstanceID member's process, as the broker does: with no rebalance.
func (g *testGroup) restartMember(index int, next *testConsumer) {
	g.consumers[index].Close()
	next.encodeJoin()
	g.mu.Lock()
	next.assignment, g.consumers[index] = g.consumers[index].assignment, next
	g.mu.Unlock()
	g.deliverAssignment(next)
}

func (g *testGroup) MemberID(i int32) string { return g.consumers[i].id }

func (g *testGroup) Subscription(i int32) (string, []byte) {
	return g.consumers[i].instanceID, g.consumers[i].subscription
}

// planRound has the first consumer plan the stored subscriptions.
func (g *testGroup) planRound() error {
	round, err := g.consumers[0].StartEncodedRound(len(g.consumers), g)
	if err != nil {
		return err
	}
	metadata := broker.NewMetadataSnapshot()
	for topic := range round.RequiredTopics() {
		metadata.Topics[topic] = make([]broker.PartitionMetadata, g.snapshot.PartitionCount(topic))
	}
	result, err := round.Plan(countsOnlyMetadata{metadata}, g.generation)
	if err != nil {
		return err
	}
	wire.EncodeAssignments(result.Plan, !g.consumers[0].Protocol.Standard, round.Fingerprints(), func(m int, assignment []byte) {
		index := slices.IndexFunc(g.consumers, func(c *testConsumer) bool { return c.id == result.Group().Members()[m].ID })
		g.consumers[index].assignment = assignment
	})
	result.Report("", g.generation)
	return nil
}

type countsOnlyMetadata struct{ *broker.MetadataSnapshot }

func (countsOnlyMetadata) VisitReplicas(string, func(int32, []int32)) {}

func (g *testGroup) runRound() (mustRejoin bool) {
	for _, c := range g.consumers {
		c.encodeJoin()
	}
	g.generation++
	require.NoError(g.t, g.planRound())
	for _, c := range g.consumers {
		mustRejoin = g.deliverAssignment(c) || mustRejoin
	}
	return mustRejoin
}

// runUntilStable returns the number of rounds that it took.
func (g *testGroup) runUntilStable() (rounds int) {
	for rounds = 1; g.runRound(); rounds++ {
		require.Less(g.t, rounds, 10, "the group does not runUntilStable")
	}
	return rounds
}

func (g *testGroup) countPartitionsByMember() (countPartitionsByMember []int) {
	for _, c := range g.consumers {
		load := 0
		for _, partitions := range c.owned {
			load += len(partitions)
		}
		countPartitionsByMember = append(countPartitionsByMember, load)
	}
	return countPartitionsByMember
}

func (c *testConsumer) lastSummary() strategies.Summary { return c.summaries[len(c.summaries)-1] }

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) countOccurrences(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

var (
	onlyX = []string{"x"}
	xAndY = []string{"x", "y"}
)
