package livetest

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

// With fewer members, two topics of joinPartitionCount partitions can be co-located by chance.
const joinPartitionCount, joinMemberCount = 12, 5

// NewKeyedJoinCases runs a keyed join of two topics through rolling deploys, on each client.
func NewKeyedJoinCases(cluster *live.Cluster) Cases {
	cases := Cases{}
	for _, client := range live.Clients {
		cases[client.Name+"/migration from range and rollback"] = func(t *testing.T) { testKeyedJoinMigration(t, cluster, client) }
		cases[client.Name+"/CoPartition added to BalanceAware"] = func(t *testing.T) { testAddingCoPartition(t, cluster, client) }
	}
	cases["sarama/eager"] = func(t *testing.T) { testEagerKeyedJoin(t, cluster) }
	return cases
}

func newKeyedJoin(t *testing.T, cluster *live.Cluster) (*keyedJoin, live.Assignor) {
	g := NewGroup(t, cluster, joinPartitionCount, joinPartitionCount)
	names := g.Topics.Names()
	j := &keyedJoin{Group: g, left: names[0], right: names[1], stores: map[live.Partition][]string{}, matched: map[string]bool{}}
	return j, NewAssignorWithOptions(t, strategies.BalanceAware(), strategies.CoPartition(j.left, j.right))
}

// generatePodName returns a name with a pseudo-random sort order, on which the moves of range depend.
func generatePodName(deploy, i int) string {
	return fmt.Sprintf("%.3x-%d-%d", sha256.Sum256([]byte{byte(deploy), byte(i)}), deploy, i)
}

func (j *keyedJoin) startAllMembers(client live.Client, assignors ...live.Assignor) (live.State, int) {
	return j.runStep(func() {
		for i := range joinMemberCount {
			j.Start(j.newMemberConfig(generatePodName(0, i), client, assignors...))
		}
	})
}

func testKeyedJoinMigration(t *testing.T, cluster *live.Cluster, client live.Client) {
	j, coPartitioned := newKeyedJoin(t, cluster)
	old := stockRange
	if client.Library == live.KafkaGo.Library {
		// kafka-go's range assigns partitions in metadata order, which kfake randomizes.
		old = live.NewKassignAssignor(strategies.Range())
	}
	state, missedCount := j.startAllMembers(client, old)
	require.Zero(t, missedCount)

	// runDeploy replaces every member, starting the new one first. Counting moves requires a stable group in between.
	deploys := 0
	runDeploy := func(countMoves bool, assignors ...live.Assignor) (moves int) {
		deploys++
		apply := func(change func()) {
			before := state
			state, missedCount = j.runStep(change)
			require.Zero(t, missedCount, "deploy %d, under %s", deploys, state.Protocol)
			for _, revoked := range state.Owners.CountRevoked(before.Owners) {
				moves += revoked
			}
		}
		for i := range joinMemberCount {
			start := func() { j.Start(j.newMemberConfig(generatePodName(deploys, i), client, assignors...)) }
			stop := func() {
				recorder := j.Events(generatePodName(deploys-1, i))
				j.StopMember(generatePodName(deploys-1, i))
				j.requireCoLocatedAssignments(recorder)
			}
			if countMoves {
				apply(start)
				apply(stop)
			} else {
				apply(func() { start(); stop() })
			}
		}
		require.Equal(t, assignors[0].Protocol, state.Protocol)
		return moves
	}
	runDeploy(false, coPartitioned, old)
	sticky := runDeploy(true, coPartitioned)
	runDeploy(false, coPartitioned, old)
	byRange := runDeploy(true, old)

	t.Logf("%d pairs, all matched; a rolling deploy moves %d partitions under CoPartition and %d under range", j.rightKeyCount, sticky, byRange)
	// Each joining member acquires two units, and each leaving member releases two.
	assert.Equal(t, joinMemberCount*(2+2)*2, sticky)
	assert.Less(t, sticky, byRange)
}

// requireCoLocatedAssignments checks every assignment that a member has received.
func (j *keyedJoin) requireCoLocatedAssignments(recorder *EventRecorder) {
	for _, assignment := range recorder.Assignments() {
		require.ElementsMatch(j.t, assignment.Partitions[j.left], assignment.Partitions[j.right], "generation %d", assignment.Generation)
	}
}

// testAddingCoPartition shows that the join misses matches until one member, not the leader, sets CoPartition.
func testAddingCoPartition(t *testing.T, cluster *live.Cluster, client live.Client) {
	j, coPartitioned := newKeyedJoin(t, cluster)
	j.Join(j.newMemberConfig("leader", client, balanceAware))
	_, missedCount := j.runStep(func() {
		for i := range joinMemberCount - 1 {
			j.Start(j.newMemberConfig(generatePodName(0, i), client, balanceAware))
		}
	})
	assert.Positive(t, missedCount, "plain BalanceAware balances the totals by splitting units")

	_, missedCount = j.runStep(func() { j.Start(j.newMemberConfig("upgraded", client, coPartitioned)) })
	assert.Zero(t, missedCount)
	_, missedCount = j.runStep(func() { j.StopMember(generatePodName(0, 0)) })
	assert.Zero(t, missedCount)
	j.requireCoLocatedAssignments(j.Events("upgraded"))
	assert.Equal(t, []string{"leader"}, j.Leaders())
	j.RequireSingleWarning("leader", MessageCoPartitionAdopted)
}

// testEagerKeyedJoin models a framework that reinitializes its state in every session.
func testEagerKeyedJoin(t *testing.T, cluster *live.Cluster) {
	j, coPartitioned := newKeyedJoin(t, cluster)
	coPartitioned.Eager = true
	before, missedCount := j.startAllMembers(StandaloneSarama, coPartitioned)
	assert.Zero(t, missedCount)
	releases := j.Tracker.ReleaseCounts()
	after, missedCount := j.runStep(func() { j.Start(j.newMemberConfig("joiner", StandaloneSarama, coPartitioned)) })
	assert.Zero(t, missedCount)
	moves := 0
	for name, ownedCount := range before.Owners.CountByMember() {
		assert.GreaterOrEqual(t, j.CountReleasesSince(releases)[name], ownedCount, "an eager member revokes all its partitions")
		moves += after.Owners.CountRevoked(before.Owners)[name]
	}
	assert.Equal(t, after.Owners.CountByMember()["joiner"], moves, "only the partitions of the joining member move")
}

// keyedJoin is an application that matches the records of two topics by key.
//
// Each partition has a durable store that only its owner loads. A pair is therefore matched across a transfer, but not
// while its two partitions have different owners.
type keyedJoin struct {
	*Group
	left, right string
	// leftKeyCount and rightKeyCount are the numbers of keys produced to each topic.
	leftKeyCount, rightKeyCount int

	mu      sync.Mutex
	stores  map[live.Partition][]string
	matched map[string]bool
}

// newMemberConfig returns a new process of the application.
func (j *keyedJoin) newMemberConfig(name string, client live.Client, assignors ...live.Assignor) live.MemberConfig {
	loaded, known := map[live.Partition]int{}, map[string]map[string]bool{j.left: {}, j.right: {}}
	member := NewMember(name, client, assignors...)
	member.OnRecord = func(record live.Record) {
		j.mu.Lock()
		defer j.mu.Unlock()
		if len(record.Key) > 0 {
			j.stores[record.Partition] = append(j.stores[record.Partition], string(record.Key))
		}
		store := j.stores[record.Partition]
		for _, key := range store[loaded[record.Partition]:] {
			if known[record.Topic][key] = true; known[j.left][key] && known[j.right][key] {
				j.matched[key] = true
			}
		}
		loaded[record.Partition] = len(store)
	}
	return member
}

// runStep calls change between the left and right records of some pairs, and produces more pairs once the group is
// stable. missedCount is the cumulative number of unmatched pairs.
func (j *keyedJoin) runStep(change func()) (state live.State, missedCount int) {
	const pairs = 60
	produce := func(topic string, count *int) {
		var records []live.Record
		for range pairs {
			records = append(records, live.Record{Topic: topic, Index: live.ByKey, Key: fmt.Append(nil, "key-", *count)})
			*count++
		}
		require.NoError(j.t, j.Produce(NewTimeoutContext(j.t), records...))
	}
	produce(j.left, &j.leftKeyCount)
	change()
	produce(j.right, &j.rightKeyCount)
	state = j.RequireStable()
	produce(j.left, &j.leftKeyCount)
	produce(j.right, &j.rightKeyCount)
	require.NoError(j.t, j.WaitForZeroLag(NewTimeoutContext(j.t)))
	j.mu.Lock()
	defer j.mu.Unlock()
	return state, j.rightKeyCount - len(j.matched)
}
