package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

const (
	machineCount   = 6
	partitionCount = 48
	// skew gives the busiest partition three quarters of a machine's fair share.
	skew = 0.7
	// recordsPerCheck is enough for the leader to measure to within its tolerance.
	recordsPerCheck = 6000
	// checkInterval replaces LoadAware's default, under which the demo would take minutes.
	checkInterval = time.Second
)

// Traffic is the result of two groups that consume the same skewed traffic.
type Traffic struct {
	Version int      `json:"version"`
	Clients []string `json:"clients"`
	// Stock and Kassign are the groups' assignors.
	Stock   string `json:"stock"`
	Kassign string `json:"kassign"`
	// Interval is the time between the LoadAware leader's checks.
	Interval float64 `json:"interval_seconds"`

	Skewed   Stage `json:"skewed"`
	Moved    Stage `json:"hot_spot_moved"`
	Followed Stage `json:"followed"`
	// Delay is the time from the hot spot's move until the LoadAware group is stable again. Moves
	// is the number of partitions that it moved.
	Delay float64 `json:"delay_seconds"`
	Moves int     `json:"moves"`

	Slowdown Slowdown `json:"slowdown"`
}

// Stage holds a measurement of both groups over the same period.
type Stage struct {
	Stock   Measurement `json:"stock"`
	Kassign Measurement `json:"kassign"`
}

// Measurement holds the record counts of a group's consumers.
type Measurement struct {
	// Rates and Partitions have a figure for each machine.
	Rates      []float64 `json:"records_per_second"`
	Partitions []int     `json:"partitions"`
	// Busiest is the highest rate over the mean.
	Busiest float64 `json:"busiest"`
}

// countingGroup is a group with one consumer per machine and a dedicated topic.
type countingGroup struct {
	*live.Group
	producer     *live.Producer
	owners       live.Owners
	recordCounts [machineCount]atomic.Int64
}

// trafficRun is the two groups, whose topics always get the same traffic.
type trafficRun struct {
	stock, kassign countingGroup
	clients        []live.Client
	interval       time.Duration
	progress       io.Writer
}

func compareTraffic(ctx context.Context, clients []live.Client, interval time.Duration, progress io.Writer) (Result, error) {
	run := &trafficRun{clients: clients, interval: interval, progress: progress}
	result := &Traffic{
		Version: render.Version, Clients: listClientNames(clients), Interval: interval.Seconds(),
		Stock: clients[0].BaselineAssignor().Protocol, Kassign: strategies.LoadAwareName,
	}
	err := runWithBroker(ctx, func(ctx context.Context, cluster *live.Cluster) (err error) {
		if err = run.compareHotSpots(ctx, cluster, result); err == nil {
			result.Slowdown, err = run.compareSlowdown(ctx, cluster)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (run *trafficRun) compareHotSpots(ctx context.Context, cluster *live.Cluster, result *Traffic) (err error) {
	for name, r := range map[string]*countingGroup{"stock": &run.stock, "kassign": &run.kassign} {
		if r.Group, err = cluster.NewGroup(ctx, name, live.Topics{name: partitionCount}); err != nil {
			return err
		}
		defer r.Close()
		r.producer = r.StartProducer(ctx, nil, 0)
		defer func() { err = errors.Join(err, r.producer.Stop()) }()
	}
	return run.runStages(ctx, result)
}

func (run *trafficRun) runStages(ctx context.Context, result *Traffic) (err error) {
	rates := sim.SkewedTraffic("orders", partitionCount, recordsPerCheck/run.interval.Seconds(), skew, 1)
	if err := run.startGroups(ctx, rates); err != nil {
		return err
	}
	if result.Skewed, err = run.measureStage(ctx); err != nil {
		return err
	}

	fmt.Fprintln(run.progress, "moving the hot spot")
	previousOwners, planCount, moved := run.kassign.owners, len(run.kassign.Tracker.Plans()), time.Now()
	run.setRates(moveHotSpot(rates, previousOwners))
	if result.Moved, err = run.measureStage(ctx); err != nil {
		return err
	}

	fmt.Fprintln(run.progress, "waiting for the LoadAware leader to confirm the imbalance")
	if err := run.kassign.waitUntilReplanned(ctx, planCount); err != nil {
		return err
	}
	result.Delay = time.Since(moved).Round(time.Second / 10).Seconds()
	for _, revokedCount := range run.kassign.owners.CountRevoked(previousOwners) {
		result.Moves += revokedCount
	}
	result.Followed, err = run.measureStage(ctx)
	return err
}

// startGroups produces for one measurement window, and then starts both groups.
func (run *trafficRun) startGroups(ctx context.Context, rates []float64) error {
	fmt.Fprintf(run.progress, "producing skewed traffic to %d partitions\n", partitionCount)
	run.setRates(rates)
	if err := (broker.WallClock{}).Sleep(ctx, traffic.WindowIntervals*run.interval); err != nil {
		return err
	}
	fmt.Fprintf(run.progress, "starting %d machines under each assignor\n", machineCount)
	for i := range machineCount {
		client := run.clients[i%len(run.clients)]
		run.stock.startMember(i, client, client.BaselineAssignor())
		run.kassign.startMember(i, client, live.NewKassignAssignor(strategies.LoadAware(strategies.Host(formatMachineName(i)), strategies.Interval(run.interval))))
	}
	if err := run.stock.waitUntilReplanned(ctx, -1); err != nil {
		return err
	}
	return run.kassign.waitUntilReplanned(ctx, 0)
}

func (run *trafficRun) setRates(rates []float64) {
	for _, r := range []*countingGroup{&run.stock, &run.kassign} {
		byPartition := live.Rates{}
		for _, p := range r.Topics.Partitions() {
			byPartition[p] = rates[p.Index]
		}
		r.producer.SetRates(byPartition)
	}
}

// measureStage counts records for one window, which is too short for the leader to react.
func (run *trafficRun) measureStage(ctx context.Context) (Stage, error) {
	stock, kassign := run.stock.startCounting(), run.kassign.startCounting()
	err := broker.WallClock{}.Sleep(ctx, traffic.WindowIntervals*run.interval)
	return Stage{stock(), kassign()}, err
}

// moveHotSpot swaps the two highest rates with the two lowest of the machine that owns the
// most partitions, which is the worst case for a balanced group.
func moveHotSpot(rates []float64, owners live.Owners) []float64 {
	byAscendingRate := slices.SortedFunc(maps.Keys(owners), func(a, b live.Partition) int { return cmp.Compare(rates[a.Index], rates[b.Index]) })
	loads := owners.CountByMember()
	maxCountMachine := slices.MaxFunc(slices.Sorted(maps.Keys(loads)), func(a, b string) int { return loads[a] - loads[b] })
	owned := slices.DeleteFunc(slices.Clone(byAscendingRate), func(p live.Partition) bool { return owners[p] != maxCountMachine })
	moved := slices.Clone(rates)
	for i, lowRate := range owned[:2] {
		highRate := byAscendingRate[len(byAscendingRate)-1-i]
		moved[lowRate.Index], moved[highRate.Index] = moved[highRate.Index], moved[lowRate.Index]
	}
	return moved
}

func formatMachineName(i int) string { return fmt.Sprint("machine-", i+1) }

func (r *countingGroup) startMember(machine int, client live.Client, assignor live.Assignor) {
	r.Start(live.MemberConfig{
		Name: formatMachineName(machine), Client: client, Assignors: []live.Assignor{assignor},
		OnRecord: func(live.Record) { r.recordCounts[machine].Add(1) },
	})
}

// waitUntilReplanned waits for more than planCount plans, a stable group and zero lag.
func (r *countingGroup) waitUntilReplanned(ctx context.Context, planCount int) error {
	err := r.WaitUntil(ctx, func() error {
		if len(r.Tracker.Plans()) <= planCount {
			return errors.New("the leader has not started a rebalance")
		}
		return nil
	})
	if err != nil {
		return err
	}
	state, err := r.WaitUntilStableAndConsumed(ctx)
	r.owners = state.Owners
	return err
}

// startCounting resets the counters, and returns a function that reads them.
func (r *countingGroup) startCounting() func() Measurement {
	startTime := time.Now()
	for i := range r.recordCounts {
		r.recordCounts[i].Store(0)
	}
	return func() (measurement Measurement) {
		seconds, loads, total := time.Since(startTime).Seconds(), r.owners.CountByMember(), 0.0
		for i := range r.recordCounts {
			rate := math.Round(float64(r.recordCounts[i].Load()) / seconds)
			measurement.Rates, measurement.Partitions = append(measurement.Rates, rate), append(measurement.Partitions, loads[formatMachineName(i)])
			total += rate
		}
		measurement.Busiest = math.Round(100*slices.Max(measurement.Rates)*machineCount/max(total, 1)) / 100
		return measurement
	}
}
