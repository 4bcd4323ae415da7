package demo

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

// Counts is the end of the same rollout under each assignor.
type Counts struct {
	Version int            `json:"version"`
	Clients []string       `json:"clients"`
	Layout  rollout.Layout `json:"layout"`
	Stock   Placement      `json:"stock"`
	Kassign Placement      `json:"kassign"`
}

// Placement is the final assignment of one assignor.
type Placement struct {
	Assignor string `json:"assignor"`
	// Partitions has each machine's count, in the order in which they started.
	Partitions  []int `json:"partitions"`
	TopicSpread int   `json:"topic_spread"`
	Moves       int   `json:"moves"`
}

func compareCounts(ctx context.Context, config live.Rollout, progress io.Writer) (Result, error) {
	err := checkOpenFiles(estimateOpenFiles(config))
	if err != nil {
		return nil, err
	}
	counts := &Counts{Version: render.Version, Clients: listClientNames(config.Clients), Layout: config.Layout}
	stock := config
	stock.Stock = true
	if counts.Stock, err = runRollout(ctx, config.Clients[0].BaselineAssignor().Protocol, stock, progress); err != nil {
		return nil, err
	}
	if counts.Kassign, err = runRollout(ctx, strategies.BalanceAwareName, config, progress); err != nil {
		return nil, err
	}
	return counts, nil
}

// runRollout returns the assignment after the last step.
func runRollout(ctx context.Context, assignor string, config live.Rollout, progress io.Writer) (last Placement, err error) {
	fmt.Fprintf(progress, "%s: starting %d machines, %d at a time\n", assignor, config.Machines, config.Batch)
	err = runWithBroker(ctx, func(ctx context.Context, cluster *live.Cluster) error {
		return config.Run(ctx, cluster, func(step live.Step) {
			last = Placement{Assignor: assignor, TopicSpread: step.TopicSpread(config.Topics), Moves: step.Moves}
			loads := step.Owners.CountByMember()
			for _, machine := range step.Machines {
				last.Partitions = append(last.Partitions, loads[machine])
			}
			fmt.Fprintf(progress, "  %2d machines: %s partitions each\n", len(step.Machines), last.formatRange())
		})
	})
	return last, err
}

// estimateOpenFiles counts both ends of each consumer's connections.
func estimateOpenFiles(config live.Rollout) int {
	const perConsumer, baseline = 8, 64
	return perConsumer*config.Machines*len(config.Layout.ListConsumers(config.Name, config.Topics.Names())) + baseline
}

// checkOpenFiles fails early, because clients retry indefinitely on EMFILE.
func checkOpenFiles(requiredCount int) error {
	for range requiredCount {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return fmt.Errorf("the demo needs %d open files; raise ulimit -n or use --layout one-consumer: %w", requiredCount, err)
		}
		defer file.Close()
	}
	return nil
}
