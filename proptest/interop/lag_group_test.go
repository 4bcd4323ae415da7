//go:build interop

package interop

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

const (
	lagInterval, lagCommitInterval, lagHeartbeat = 500 * time.Millisecond, 200 * time.Millisecond, 200 * time.Millisecond
	// recordCost gives a member memberSpeed records per second.
	recordCost, memberSpeed = 5 * time.Millisecond, 200.0
	lagUtilization          = 0.75
	warmUpDuration          = 5 * lagInterval
)

// pacedGroup is a group whose handlers take recordCost per record.
type pacedGroup struct {
	*livetest.Group
	t        *testing.T
	ctx      context.Context
	client   live.Client
	handlers []*live.Handler
}

func newPacedGroup(t *testing.T, group *livetest.Group, library *offline.Client) *pacedGroup {
	return &pacedGroup{Group: group, t: t, ctx: livetest.NewTimeoutContext(t), client: live.Pacing{CommitInterval: lagCommitInterval}.NewClient(library)}
}

// startStockGroup starts a group with the stock assignor on the topics of g.
func startStockGroup(t *testing.T, cluster *live.Cluster, g *pacedGroup, podCount int) *pacedGroup {
	stock := newPacedGroup(t, livetest.WrapGroup(t, cluster, cluster.NewGroupForExistingTopics(g.Name+"-stock", g.Topics)), g.client.Library)
	for range podCount {
		config := stock.newPodConfig()
		config.Assignors = []live.Assignor{stock.client.BaselineAssignor()}
		stock.Start(config)
	}
	return stock
}

func formatPodName(index int) string { return fmt.Sprint("pod-", index) }

// newPodConfig returns the next member. Its only options are the short interval and a host
// name, which a real pod has by default.
func (g *pacedGroup) newPodConfig(options ...strategies.Option) live.MemberConfig {
	name, handler := formatPodName(len(g.handlers)), new(live.Handler)
	g.handlers = append(g.handlers, handler)
	g.setCost(len(g.handlers)-1, recordCost)
	strategy := strategies.LoadAware(append([]strategies.Option{strategies.Interval(lagInterval), strategies.Host(name)}, options...)...)
	return live.MemberConfig{Name: name, Client: g.client, Assignors: []live.Assignor{live.NewKassignAssignor(strategy)}, OnRecord: handler.Handle, RetryGroupErrors: true}
}

func (g *pacedGroup) startPods(count int) {
	for range count {
		g.Start(g.newPodConfig())
	}
}

func (g *pacedGroup) setCost(pod int, cost time.Duration) {
	g.handlers[pod].SetCost(func(live.Record) time.Duration { return cost })
}

func (g *pacedGroup) waitUntilAssigned() live.Owners {
	owners, err := g.WaitUntilAssigned(g.ctx)
	require.NoError(g.t, err)
	return owners
}

// buildEvenRates spreads total records per second over partitions.
func buildEvenRates(partitions []live.Partition, total float64) live.Rates {
	rates := live.Rates{}
	for _, p := range partitions {
		rates[p] = total / float64(len(partitions))
	}
	return rates
}

// startProducer returns a function that stops the producer.
func (g *pacedGroup) startProducer(rates live.Rates) (stop func()) {
	producer := g.StartProducer(g.ctx, rates, 0)
	return func() { require.NoError(g.t, producer.Stop()) }
}

// requireAllConsumed makes the handlers instant, and waits for every produced record.
func (g *pacedGroup) requireAllConsumed() {
	for pod := range g.handlers {
		g.setCost(pod, 0)
	}
	require.NoError(g.t, g.WaitForZeroLag(g.ctx))
}

// countMoves sums the moves of the plans from index firstPlan, and counts the plans that have any.
func (g *pacedGroup) countMoves(firstPlan int) (moveCount, planCount int) {
	for _, plan := range g.Tracker.Plans()[firstPlan:] {
		if moveCount += plan.Moves; plan.Moves > 0 {
			planCount++
		}
	}
	return moveCount, planCount
}

// findMessages returns every member's messages, at Info or Warn, that contain substring.
func (g *pacedGroup) findMessages(substring string) (messages []string) {
	for _, name := range g.Members() {
		messages = slices.Concat(messages, g.Events(name).Messages(slog.LevelInfo), g.Warnings(name))
	}
	return slices.DeleteFunc(messages, func(message string) bool { return !strings.Contains(message, substring) })
}
