package main

import (
	"context"
	"fmt"
	"time"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/strategies"
)

const (
	// stageDuration is the resolution of the results.
	stageDuration = 10 * time.Second
	// lateStart begins the last 20 minutes of the first hour.
	lateStart = 40 * time.Minute
)

// method is a source of weights for LoadAware.
type method string

const (
	ratesOnly method = "Rates only"
	// ratesPlusLag adds each partition's lag, spread over ten intervals, to its rate.
	ratesPlusLag method = "Rates plus lag"
	estimator    method = "LoadAware"
)

// outcome is the result of a run, or the mean of several. Times are in seconds.
type outcome struct {
	// worstAge, moves and rebalances cover the first hour. lateAge is worstAge from lateStart.
	worstAge, lateAge, moves, rebalances float64
	// laterMoves covers the rest of the run.
	laterMoves float64
	// drainTime is when the lag first fell below a thousandth of its initial value.
	drainTime float64
	// minShare and finalShare are the first machine's traffic over its traffic at the start.
	minShare, finalShare float64
	partitionCount       float64
}

// measureMean runs the seeds from firstSeed.
func measureMean(ctx context.Context, s scenario, p parameters, m method, firstSeed uint64, seedCount int) (mean outcome, err error) {
	for i := range seedCount {
		seed := firstSeed + uint64(i)
		o, err := measureRun(ctx, s.buildWorkload(p, seed), p, m)
		if err != nil {
			return outcome{}, fmt.Errorf("scenario %s, seed %d: %w", s.name, seed, err)
		}
		sums := mean.listFields()
		for f, value := range o.listFields() {
			*sums[f] += *value / float64(seedCount)
		}
	}
	return mean, nil
}

func (o *outcome) listFields() []*float64 {
	return []*float64{&o.worstAge, &o.lateAge, &o.moves, &o.rebalances, &o.laterMoves, &o.drainTime, &o.minShare, &o.finalShare, &o.partitionCount}
}

func measureRun(ctx context.Context, w workload, p parameters, m method) (o outcome, err error) {
	var simulation *sim.Simulation
	rates, initialLag := map[string][]float64{}, 0.0
	for _, topic := range w.Topics {
		rates[topic.Name] = topic.Traffic
		o.partitionCount += float64(topic.Partitions)
		for _, count := range topic.Backlog {
			initialLag += count
		}
	}
	fetchRatesPlusLag := func(context.Context, map[string]int) (map[string][]float64, error) {
		weights := map[string][]float64{}
		for topic := range rates {
			weights[topic] = scaleValues(simulation.Lag(groupID, topic), 1/(10*strategies.DefaultInterval.Seconds()))
			for partition, rate := range rates[topic] {
				weights[topic][partition] += rate
			}
		}
		return weights, nil
	}
	simulation, err = sim.New(ctx, w.Scenario, sim.Custom(p.client, func(member sim.Member) strategies.Strategy {
		options := []strategies.Option{strategies.Capacity(member.Capacity)}
		for _, conditional := range []struct {
			option    strategies.Option
			isEnabled bool
		}{
			{strategies.RackAware(), member.Rack != ""}, {strategies.CoPartition(), p.isCoPartitioned},
			{strategies.IgnoreLag(), m == ratesOnly}, {strategies.Weights(fetchRatesPlusLag), m == ratesPlusLag},
		} {
			if conditional.isEnabled {
				options = append(options, conditional.option)
			}
		}
		return strategies.LoadAware(options...)
	}))
	if err == nil {
		err = simulation.Do(ctx, w.Steps...)
	}
	if err != nil {
		return o, err
	}

	var at time.Duration
	initialTraffic := simulation.Loads()[0].Traffic
	o.minShare, o.drainTime = 1, w.duration.Seconds()
	simulation.OnStage = func(stage sim.Stage) {
		o.recordStage(stage, at)
		if stage.Lag < initialLag/1000 {
			o.drainTime = min(o.drainTime, (at + stageDuration).Seconds())
		}
	}
	for ; at < w.duration && err == nil; at += stageDuration {
		for _, step := range w.stepsByTime[at] {
			step.Duration, step.Interval = time.Nanosecond, time.Nanosecond
			if step.Action == sim.SetTraffic {
				rates[step.Topic] = step.Traffic
			}
			if err := simulation.Do(ctx, step); err != nil {
				return o, err
			}
		}
		err = simulation.Do(ctx, sim.Step{Action: sim.Wait, Duration: stageDuration, Interval: stageDuration})
		// The share is sampled only between rebalances, when every partition has an owner.
		if loads := simulation.Loads(); initialTraffic > 0 && countPartitions(loads) == int(o.partitionCount) {
			o.finalShare = loads[0].Traffic / initialTraffic
			o.minShare = min(o.minShare, o.finalShare)
		}
	}
	return o, err
}

func countPartitions(loads []sim.Load) (count int) {
	for _, load := range loads {
		count += load.Total
	}
	return count
}

func (o *outcome) recordStage(stage sim.Stage, start time.Duration) {
	if start >= time.Hour {
		o.laterMoves += float64(stage.Moves)
		return
	}
	o.worstAge = max(o.worstAge, stage.WorstAge.Seconds())
	if start >= lateStart {
		o.lateAge = max(o.lateAge, stage.WorstAge.Seconds())
	}
	o.moves += float64(stage.Moves)
	o.rebalances += float64(stage.Rebalances) / 2 // a cooperative rebalance takes two generations
}
