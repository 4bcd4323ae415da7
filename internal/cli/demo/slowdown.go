package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

const (
	// recordCost is a handler's sleep per record, and twice that on the slow machine.
	recordCost  = 4 * time.Millisecond
	utilization = 0.75
	// The slowdown lasts slowdownPeriodCount periods of intervalsPerPeriod checks.
	slowdownPeriodCount, intervalsPerPeriod = 3, 10
)

// Slowdown is the result of two groups that read the same records while one machine of each
// runs at half speed.
type Slowdown struct {
	// Interval is the time between the LoadAware leader's checks.
	Interval float64 `json:"interval_seconds"`
	// Stock and Kassign have the p99 latency of the records produced in each period.
	Stock   []float64 `json:"stock_p99_seconds"`
	Kassign []float64 `json:"kassign_p99_seconds"`
	Period  float64   `json:"period_seconds"`
	// Moves is the number of partitions that LoadAware moved.
	Moves int `json:"moves"`
}

// pacedGroup is a group whose handlers take recordCost per record.
type pacedGroup struct {
	*live.Group
	handlers []*live.Handler
}

func (g *pacedGroup) startMachine(client live.Client, assignor live.Assignor) {
	handler := new(live.Handler)
	handler.SetCost(func(live.Record) time.Duration { return recordCost })
	g.Start(live.MemberConfig{Name: formatMachineName(len(g.handlers)), Client: client, Assignors: []live.Assignor{assignor}, OnRecord: handler.Handle})
	g.handlers = append(g.handlers, handler)
}

// measureP99 processes the remaining records at once, so it understates the latency of a
// group that is still behind.
func (g *pacedGroup) measureP99(ctx context.Context, start time.Time, period time.Duration) (seconds []float64, err error) {
	for _, handler := range g.handlers {
		handler.SetCost(nil)
	}
	err = g.WaitForZeroLag(ctx)
	for i := range time.Duration(slowdownPeriodCount) {
		p99 := live.ComputeP99(g.handlers, start.Add(i*period), start.Add((i+1)*period))
		seconds = append(seconds, p99.Round(10*time.Millisecond).Seconds())
	}
	return seconds, err
}

func (run *trafficRun) compareSlowdown(ctx context.Context, cluster *live.Cluster) (result Slowdown, err error) {
	fmt.Fprintln(run.progress, "starting two more groups, whose handlers take time")
	interval, topics := run.interval/2, live.Topics{"payments": partitionCount}
	group, err := cluster.NewGroup(ctx, "kassign-paced", topics)
	if err != nil {
		return result, err
	}
	kassign, stock := &pacedGroup{Group: group}, &pacedGroup{Group: cluster.NewGroupForExistingTopics("stock-paced", topics)}
	defer kassign.Close()
	defer stock.Close()
	for i := range machineCount {
		client := live.Pacing{CommitInterval: 100 * time.Millisecond}.NewClient(run.clients[i%len(run.clients)].Library)
		stock.startMachine(client, client.BaselineAssignor())
		kassign.startMachine(client, live.NewKassignAssignor(strategies.LoadAware(strategies.Host(formatMachineName(i)), strategies.Interval(interval))))
	}
	for _, g := range []*pacedGroup{stock, kassign} {
		if _, err := g.WaitUntilAssigned(ctx); err != nil {
			return result, err
		}
	}

	rates := live.Rates{}
	for _, p := range topics.Partitions() {
		rates[p] = utilization * machineCount / recordCost.Seconds() / partitionCount
	}
	producer, period := kassign.StartProducer(ctx, rates, 0), intervalsPerPeriod*interval
	err = broker.WallClock{}.Sleep(ctx, 4*interval)
	fmt.Fprintf(run.progress, "slowing %s of each group to half speed\n", formatMachineName(0))
	firstPlan, start := len(kassign.Tracker.Plans()), time.Now()
	for _, g := range []*pacedGroup{stock, kassign} {
		g.handlers[0].SetCost(func(live.Record) time.Duration { return 2 * recordCost })
	}
	// The extra period lets the records of the last one wait as long as they would have.
	if err = errors.Join(err, broker.WallClock{}.Sleep(ctx, (slowdownPeriodCount+1)*period), producer.Stop()); err != nil {
		return result, err
	}

	result = Slowdown{Interval: interval.Seconds(), Period: period.Seconds()}
	for _, plan := range kassign.Tracker.Plans()[firstPlan:] {
		result.Moves += plan.Moves
	}
	if result.Stock, err = stock.measureP99(ctx, start, period); err == nil {
		result.Kassign, err = kassign.measureP99(ctx, start, period)
	}
	return result, err
}

func (s *Slowdown) formatText(stockName string) string {
	t := newTable("Records produced", "stock "+stockName, "kassign LoadAware")
	for i := range s.Stock {
		t.AppendRow(table.Row{
			fmt.Sprintf("%g to %g s", float64(i)*s.Period, float64(i+1)*s.Period), fmt.Sprintf("%.2f s", s.Stock[i]), fmt.Sprintf("%.2f s", s.Kassign[i]),
		})
	}
	return fmt.Sprintf("p99 latency after one of %d machines slows to half speed:\n%s\n"+
		"LoadAware saw the lag and made %d moves. Its leader checked every %g s.\n", machineCount, t.Render(), s.Moves, s.Interval)
}
