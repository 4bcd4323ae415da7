package livetest

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

const (
	// ShortCheckInterval is for tests that wait for many traffic checks.
	ShortCheckInterval = TimeScale * 250 * time.Millisecond
	// longCheckInterval is for tests of a leader's first plan. Its window is longer than a producer stall.
	longCheckInterval = TimeScale * time.Second
	// maxReactionChecks is the number of checks within which a leader must rebalance.
	maxReactionChecks = 10

	// With two hot partitions, equal partition counts cannot balance the traffic.
	trafficPartitions = 32
	coldRate, hotRate = 50.0 / TimeScale, 450.0 / TimeScale
)

var trafficMembers = []string{"a", "b", "c", "d"}

// TrafficGroup is a group of LoadAware members on one client, and a producer. It measures time in leader checks, so
// that machine load does not affect its assertions.
type TrafficGroup struct {
	*Group
	producer *live.Producer
	client   live.Client
	interval time.Duration
	options  []strategies.Option
}

// NewTrafficGroup returns a group with no members whose first two partitions are hot. Record timestamps are age in the
// past.
func NewTrafficGroup(t *testing.T, cluster *live.Cluster, client live.Client, interval, age time.Duration, options ...strategies.Option) *TrafficGroup {
	g := &TrafficGroup{Group: NewGroup(t, cluster, trafficPartitions), client: client, interval: interval, options: options}
	g.producer = g.StartProducer(NewTimeoutContext(t), g.buildRates(g.Topics.Partitions()), age)
	t.Cleanup(func() { _ = g.producer.Stop() }) // the error is the cancellation of the test's context
	return g
}

// buildRates returns rates under which partitions[0] and partitions[1] are hot.
func (g *TrafficGroup) buildRates(partitions []live.Partition) live.Rates {
	rates := live.Rates{}
	for _, p := range g.Topics.Partitions() {
		rates[p] = coldRate
	}
	rates[partitions[0]], rates[partitions[1]] = hotRate, hotRate
	return rates
}

// moveHotSpot moves the hot spot to the member with the most partitions.
func (g *TrafficGroup) moveHotSpot(state live.State) {
	counts := state.Owners.CountByMember()
	largestMember := slices.MaxFunc(g.Members(), func(a, b string) int { return counts[a] - counts[b] })
	g.producer.SetRates(g.buildRates(slices.DeleteFunc(g.Topics.Partitions(), func(p live.Partition) bool { return state.Owners[p] != largestMember })))
	require.Greater(g.t, slices.Max(g.computeLoadRatios(state)), 1.5)
}

func (g *TrafficGroup) newMemberConfig(name string, fallbacks ...live.Assignor) live.MemberConfig {
	strategy := strategies.LoadAware(append(slices.Clip(g.options), strategies.Host(name), strategies.Interval(g.interval))...)
	member := NewMember(name, g.client, append([]live.Assignor{live.NewKassignAssignor(strategy)}, fallbacks...)...)
	member.ListMoves = true
	return member
}

// startMembers starts four members and returns the stable state.
func (g *TrafficGroup) startMembers() live.State {
	return g.joinAfterWindow(func(name string) live.MemberConfig { return g.newMemberConfig(name) })
}

// startBalanced starts the members and waits for balance, since at ShortCheckInterval the first plan has few samples.
func (g *TrafficGroup) startBalanced() live.State {
	g.startMembers()
	return g.requireRebalanceAfter(func() {})
}

// joinAfterWindow starts the members once the producer has filled a smoothing window.
func (g *TrafficGroup) joinAfterWindow(member func(name string) live.MemberConfig) live.State {
	time.Sleep(traffic.WindowIntervals * g.interval)
	for _, name := range trafficMembers {
		g.Start(member(name))
	}
	return g.RequireStable()
}

// computeLoadRatios returns each member's produce rate divided by the mean.
func (g *TrafficGroup) computeLoadRatios(state live.State) (ratios []float64) {
	byMember, total := map[string]float64{}, 0.0
	for p, owner := range state.Owners {
		byMember[owner] += g.producer.Rates()[p]
		total += g.producer.Rates()[p]
	}
	for _, name := range g.Members() {
		ratios = append(ratios, byMember[name]*float64(len(g.Members()))/total)
	}
	return ratios
}

func (g *TrafficGroup) isBalanced(state live.State) bool {
	ratios := g.computeLoadRatios(state)
	return slices.Max(ratios) <= 1+strategies.DefaultTolerance && slices.Min(ratios) >= 1-2*strategies.DefaultTolerance
}

func (g *TrafficGroup) requireBalanced(state live.State) {
	g.t.Helper()
	g.requireUnlessStalled(g.isBalanced(state), "load ratios are outside the tolerance: %.2f", g.computeLoadRatios(state))
}

// requireUnlessStalled requires a condition that assumes constant rates. If it is false and the producer has stalled,
// the test is skipped.
func (g *TrafficGroup) requireUnlessStalled(condition bool, format string, args ...any) {
	g.t.Helper()
	if stalls := g.producer.StallCount(); !condition && stalls > 0 {
		g.t.Skipf("inconclusive, as the producer stalled %d times: %s", stalls, fmt.Sprintf(format, args...))
	}
	require.Truef(g.t, condition, format, args...)
}

func (g *TrafficGroup) findLeader() string {
	plans := g.Tracker.Plans()
	return plans[len(plans)-1].Leader
}

func (g *TrafficGroup) listLeaderDebugMessages() []string {
	return g.Events(g.findLeader()).Messages(slog.LevelDebug)
}

// countLeaderMessages counts the leader's messages at level that contain text.
func (g *TrafficGroup) countLeaderMessages(level slog.Level, text string) int {
	return len(slices.DeleteFunc(g.Events(g.findLeader()).Messages(level), func(m string) bool { return !strings.Contains(m, text) }))
}

// requireNoRebalance requires that the leader runs checkCount checks without a rebalance.
func (g *TrafficGroup) requireNoRebalance(checkCount int) {
	g.t.Helper()
	plans, releases := len(g.Tracker.Plans()), g.Tracker.ReleaseCounts()
	target := g.countLeaderMessages(slog.LevelDebug, MessageTrafficChecked) + checkCount
	g.WaitWhile("the leader has run too few checks", func() bool { return g.countLeaderMessages(slog.LevelDebug, MessageTrafficChecked) < target })
	g.requireUnlessStalled(len(g.Tracker.Plans()) == plans, "the group rebalanced")
	require.Empty(g.t, g.CountReleasesSince(releases))
}

// requireRebalanceAfter requires that the leader restores balance within maxReactionChecks of change, and returns the
// stable state.
func (g *TrafficGroup) requireRebalanceAfter(change func()) live.State {
	g.t.Helper()
	seen := len(g.listLeaderDebugMessages())
	change()
	var checks, checksToLastPlan int
	g.WaitUntilNoError(func() error {
		state := live.State{Owners: g.Tracker.Owners()}
		checks = 0
		for _, message := range g.listLeaderDebugMessages()[seen:] {
			switch message {
			case MessageTrafficChecked:
				checks++
			case MessagePlanned:
				checksToLastPlan = checks
			}
		}
		if checks > 2*maxReactionChecks || len(state.Owners) == trafficPartitions && g.isBalanced(state) {
			return nil
		}
		return fmt.Errorf("after %d checks load ratios are %.2f", checks, g.computeLoadRatios(state))
	})
	state := g.RequireStable()
	g.requireBalanced(state)
	g.requireUnlessStalled(checksToLastPlan <= maxReactionChecks, "the leader took %d checks", checksToLastPlan)
	return state
}
