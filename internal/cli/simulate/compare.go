// Package simulate builds scenarios from the flags and file of "kassign simulate", runs
// them under each strategy, and reports the results.
package simulate

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

const (
	maxStrategies = 16
	// maxConcurrency is low because each run has its own copy of the fleet in memory.
	maxConcurrency = 4
	// softMemoryLimit keeps the heap of a large scenario from growing to twice its live size.
	softMemoryLimit = 256 << 20
	// gcPercent is high because a small scenario has a small live heap and allocates fast.
	gcPercent = 400
)

// job is one pending run. run and err are valid once done is closed.
type job struct {
	strategy string
	variant  Variant
	run      Run
	err      error
	done     chan struct{}
}

// Compare runs every scenario of options under every strategy. On failure it returns
// the error of the first run in report order. Calls to progress are serialized.
func Compare(ctx context.Context, options Options, client sim.Client, progress func(string)) (*Report, error) {
	previousLimit := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(previousLimit)
	debug.SetMemoryLimit(min(previousLimit, softMemoryLimit))
	comparison, err := options.loadComparison()
	if err != nil {
		return nil, err
	}
	jobs, err := comparison.buildJobs(client)
	if err != nil {
		return nil, err
	}
	concurrency := 1
	if !comparison.isLarge() {
		concurrency = min(runtime.GOMAXPROCS(0), maxConcurrency)
		debug.SetMemoryLimit(min(previousLimit, maxConcurrency*softMemoryLimit))
		defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var progressMutex sync.Mutex
	queue := make(chan *job, len(jobs))
	// The slowest strategies are usually last, so reverse order minimizes the makespan.
	for _, j := range slices.Backward(jobs) {
		queue <- j
	}
	close(queue)
	for range concurrency {
		go func() {
			for j := range queue {
				j.run, j.err = j.runScenario(ctx, client, func(stageName string) {
					progressMutex.Lock()
					defer progressMutex.Unlock()
					if ctx.Err() == nil {
						progress(comparison.formatRunLabel(j.strategy, j.variant.Batch) + ": " + stageName)
					}
				})
				close(j.done)
			}
		}()
	}
	scenario := &comparison.Variants[0].Scenario
	report := &Report{Version: render.Version, Layout: scenario.Layout, LayoutName: scenario.Layout.Name(), Pods: scenario.Pods, comparison: comparison}
	for _, j := range jobs {
		if <-j.done; j.err != nil {
			return nil, fmt.Errorf("%s: %w", comparison.formatRunLabel(j.strategy, j.variant.Batch), j.err)
		}
		report.Runs = append(report.Runs, j.run)
	}
	return report, nil
}

func (c Comparison) formatRunLabel(strategy string, batchSize int) string {
	if len(c.Variants) == 1 {
		return strategy
	}
	return fmt.Sprintf("%s, batch %d", strategy, batchSize)
}

func (c Comparison) buildJobs(client sim.Client) (jobs []*job, err error) {
	names := c.Strategies
	if len(names) == 0 {
		names = listDefaultStrategies(client, c.Variants[0].Scenario.HasTraffic())
	}
	if len(names) > maxStrategies {
		return nil, fmt.Errorf("there are %d strategies; the limit is %d", len(names), maxStrategies)
	}
	for _, name := range names {
		if err := sim.Named(name, client).Validate(); err != nil {
			return nil, err
		}
		for _, variant := range c.Variants {
			jobs = append(jobs, &job{strategy: name, variant: variant, done: make(chan struct{})})
		}
	}
	return jobs, nil
}

// listDefaultStrategies returns the client's stock assignors, followed by kassign's.
func listDefaultStrategies(client sim.Client, hasTraffic bool) (names []string) {
	library, err := offline.FindClientByName(string(client))
	if err != nil { // sim.Mixed is not a library
		library = offline.FranzClient
	}
	for _, protocol := range []string{strategies.RangeName, strategies.RoundRobinName, strategies.CooperativeStickyName} {
		if library.StockAssignors[protocol] != nil {
			names = append(names, library.Name+"/"+protocol)
		}
	}
	names = append(names, "kassign/"+strategies.BalanceAwareName)
	if hasTraffic {
		names = append(names, "kassign/"+strategies.LoadAwareName)
	}
	return names
}

func (j *job) runScenario(ctx context.Context, client sim.Client, onStage func(name string)) (Run, error) {
	if ctx.Err() != nil {
		return Run{}, ctx.Err()
	}
	onStage("starting")
	simulation, err := sim.New(ctx, j.variant.Scenario, sim.Named(j.strategy, client))
	if err != nil {
		return Run{}, err
	}
	simulation.OnStage = func(stage sim.Stage) { onStage(stage.Name) }
	if err := simulation.Do(ctx, j.variant.Scenario.Steps...); err != nil {
		return Run{}, err
	}
	result, err := simulation.Finish(ctx)
	if err != nil {
		return Run{}, err
	}
	return newRun(j.strategy, j.variant, result), nil
}
