// Package livetest has the live tests that run on both kfake and Apache Kafka.
package livetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/broker/franzbroker"
)

const (
	// HeartbeatInterval is the heartbeat interval of test members.
	HeartbeatInterval = 100 * time.Millisecond
	// waitTimeout turns a hang into a failure that names the awaited condition.
	waitTimeout = 3 * time.Minute
	// revokeDelay slows revocation, so that a transfer that does not wait for it is recorded as an overlap.
	revokeDelay = 30 * time.Millisecond
)

// Cases are subtests by name.
type Cases map[string]func(*testing.T)

// Run runs the cases concurrently. They are mostly idle, so t.Parallel's limit of GOMAXPROCS is too low.
func (c Cases) Run(t *testing.T) {
	const concurrency = 6
	var running sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, c[name])
		})
	}
	running.Wait()
}

// NewTimeoutContext returns a context that is done after waitTimeout or at the end of the test.
func NewTimeoutContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	return ctx
}

// GenerateUniqueName returns prefix with a random suffix.
func GenerateUniqueName(prefix string) string { return prefix + "-" + rand.Text()[:8] }

// Group wraps a live group and fails the test on any error.
type Group struct {
	*live.Group
	t         *testing.T
	cluster   *live.Cluster
	recorders map[string]*EventRecorder
}

// NewGroup creates one topic per element of partitionCounts, and a group that is closed at the end of the test.
func NewGroup(t *testing.T, cluster *live.Cluster, partitionCounts ...int32) *Group {
	name, topics := GenerateUniqueName("group"), live.Topics{}
	for i, partitionCount := range partitionCounts {
		topics[fmt.Sprintf("%s-%d", name, i)] = partitionCount
	}
	group, err := cluster.NewGroup(NewTimeoutContext(t), name, topics)
	require.NoError(t, err)
	return WrapGroup(t, cluster, group)
}

// WrapGroup wraps group and closes it at the end of the test.
func WrapGroup(t *testing.T, cluster *live.Cluster, group *live.Group) *Group {
	t.Cleanup(group.Close)
	return &Group{group, t, cluster, map[string]*EventRecorder{}}
}

// Start starts members, each with a new EventRecorder, without waiting for them to join.
func (g *Group) Start(members ...live.MemberConfig) {
	for _, member := range members {
		recorder := new(EventRecorder)
		g.recorders[member.Name], member.OnAssignment, member.Logger = recorder, recorder.OnAssignment, recorder.Logger()
		g.Group.Start(member)
	}
}

// StopMember shuts a member down gracefully.
func (g *Group) StopMember(name string) { require.NoError(g.t, g.Stop(NewTimeoutContext(g.t), name)) }

// Events returns the recorder of the latest run of a member.
func (g *Group) Events(name string) *EventRecorder { return g.recorders[name] }

// GrowTopic increases the partition count of one of g.Topics.
func (g *Group) GrowTopic(topic string, partitionCount int32) {
	responses, err := g.cluster.Admin().UpdatePartitions(NewTimeoutContext(g.t), int(partitionCount), topic)
	require.NoError(g.t, errors.Join(err, responses.Error()))
	g.Topics[topic] = partitionCount
	g.WaitUntilNoError(func() error {
		g.cluster.Client().ForceMetadataRefresh() // the producer rejects partitions that are not in its metadata
		return g.ProduceProbeRecords(NewTimeoutContext(g.t))
	})
}

// DescribeMembers returns the subscription and assignment bytes of each member of a stable group.
func (g *Group) DescribeMembers() []broker.GroupMember {
	admin := franzbroker.NewAdmin(g.cluster.Client(), nil)
	defer admin.CloseConnections()
	members, err := admin.DescribeGroup(NewTimeoutContext(g.t), g.Name)
	require.NoError(g.t, err)
	return members
}

// NewStaticMember is [NewMember] with name as the instance ID.
func NewStaticMember(name string, client live.Client, assignors ...live.Assignor) live.MemberConfig {
	member := NewMember(name, client, assignors...)
	member.InstanceID = name
	return member
}

// NewMember returns the configuration of a member whose revocation takes revokeDelay.
func NewMember(name string, client live.Client, assignors ...live.Assignor) live.MemberConfig {
	return live.MemberConfig{Name: name, Client: client, Assignors: assignors, OnRevoke: func() { time.Sleep(revokeDelay) }}
}

// RequireStable waits until the group is stable with zero lag, and requires that no partition has ever had two owners.
func (g *Group) RequireStable() live.State {
	g.t.Helper()
	state, err := g.WaitUntilStableAndConsumed(NewTimeoutContext(g.t))
	require.NoError(g.t, err)
	require.Empty(g.t, g.Tracker.Overlaps(), "partitions had two owners")
	return state
}

// WaitUntilNoError waits until check returns nil.
func (g *Group) WaitUntilNoError(check func() error) {
	g.t.Helper()
	require.NoError(g.t, g.WaitUntil(NewTimeoutContext(g.t), check))
}

// WaitWhile waits until isPending returns false. reason is the failure message on timeout.
func (g *Group) WaitWhile(reason string, isPending func() bool) {
	g.t.Helper()
	g.WaitUntilNoError(func() error {
		if isPending() {
			return errors.New(reason)
		}
		return nil
	})
}

// WaitForPartitionCounts waits until the members own the expected partition counts, and returns the stable state. Use
// it after a change that does not immediately start a rebalance.
func (g *Group) WaitForPartitionCounts(expected map[string]int) live.State {
	g.t.Helper()
	g.WaitUntilNoError(func() error {
		if actual := g.Tracker.Owners().CountByMember(); !maps.Equal(actual, expected) {
			return fmt.Errorf("partition counts are %v, not %v", actual, expected)
		}
		return nil
	})
	return g.RequireStable()
}

// LatestGeneration returns the highest generation that any running member has reported.
func (g *Group) LatestGeneration() (latest int32) {
	for _, name := range g.Members() {
		latest = max(latest, g.Events(name).LastAssignment().Generation)
	}
	return latest
}

// Warnings returns the warnings that a member's adapter has logged.
func (g *Group) Warnings(name string) []string { return g.Events(name).Messages(slog.LevelWarn) }

// RequireSingleWarning waits for a member's first warning, and requires that it is the only one and contains substring.
func (g *Group) RequireSingleWarning(name, substring string) {
	g.t.Helper()
	g.WaitWhile(name+" has logged no warning", func() bool { return len(g.Warnings(name)) == 0 })
	require.Len(g.t, g.Warnings(name), 1, name)
	require.Contains(g.t, g.Warnings(name)[0], substring, name)
}

// Join starts members and returns the stable state. The first member to join leads until it leaves.
func (g *Group) Join(members ...live.MemberConfig) live.State {
	g.t.Helper()
	g.Start(members...)
	return g.RequireStable()
}

// Leave stops a member and returns the stable state.
func (g *Group) Leave(name string) live.State {
	g.t.Helper()
	g.StopMember(name)
	return g.RequireStable()
}

// Restart replaces the member named member.Name and returns the stable state.
func (g *Group) Restart(member live.MemberConfig) live.State {
	g.t.Helper()
	g.StopMember(member.Name)
	return g.Join(member)
}

// Leaders returns the names of the kassign members that have made a plan.
func (g *Group) Leaders() []string {
	var names []string
	for _, plan := range g.Tracker.Plans() {
		names = append(names, plan.Leader)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CountReleasesSince returns the non-zero increases of [live.OwnershipTracker.ReleaseCounts] since previous.
func (g *Group) CountReleasesSince(previous map[string]int) map[string]int {
	increases := map[string]int{}
	for name, count := range g.Tracker.ReleaseCounts() {
		if count > previous[name] {
			increases[name] = count - previous[name]
		}
	}
	return increases
}
