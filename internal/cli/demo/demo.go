// Package demo runs real consumers on an embedded broker, under their client's stock assignor
// and under kassign, and compares the load per machine.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/rollout"
)

const (
	// heartbeatInterval keeps the heartbeats of 320 consumers from saturating two cores.
	heartbeatInterval = 200 * time.Millisecond
	// runTimeout is several times the duration of a run on a slow machine.
	runTimeout = 3 * time.Minute
	// mixedClientName selects, round-robin, all clients that can share a group.
	mixedClientName = "mixed"
)

// Options chooses what the demo runs. The zero value is valid.
type Options struct {
	// Client is one of [ClientNames]. The default is the first.
	Client string
	// Layout is a [rollout.Layout]'s name or letter. The default is B.
	Layout string
	// Traffic compares records per second under LoadAware, in place of partitions
	// under BalanceAware. Each machine then has one consumer, whatever the layout.
	Traffic bool
	// Deploy compares owner changes in a rolling deploy, with one consumer per pod.
	Deploy bool
}

// Result is the output of a demo. Its exported fields are the JSON output.
type Result interface {
	// FormatText returns tables that fit 80 columns.
	FormatText() string
}

// ClientNames lists the values of [Options.Client].
func ClientNames() []string {
	return append(listClientNames(live.Clients), mixedClientName)
}

func listClientNames(clients []live.Client) (names []string) {
	for _, client := range clients {
		names = append(names, client.Library.Name)
	}
	return names
}

func findClientsByName(name string) ([]live.Client, error) {
	if name == mixedClientName {
		return slices.DeleteFunc(slices.Clone(live.Clients), func(c live.Client) bool { return c.RequiresSameLibrary }), nil
	}
	client, err := live.FindClientByName(name)
	if err != nil {
		return nil, fmt.Errorf("--client is %q; it must be one of %s", name, strings.Join(ClientNames(), ", "))
	}
	return []live.Client{client}, nil
}

// Run writes a line to progress at each step. When ctx ends it stops every consumer
// and returns ctx's error.
func Run(ctx context.Context, options Options, progress io.Writer) (Result, error) {
	clients, err := findClientsByName(cmp.Or(options.Client, ClientNames()[0]))
	if err != nil {
		return nil, err
	}
	if options.Deploy {
		return compareDeploys(ctx, clients, deployPodCount, progress)
	}
	if options.Traffic {
		return compareTraffic(ctx, clients, checkInterval, progress)
	}
	layout, err := rollout.ParseLayout(cmp.Or(options.Layout, string(rollout.ConsumerPerTopic)))
	if err != nil {
		return nil, fmt.Errorf("--layout %w", err)
	}
	return compareCounts(ctx, live.NewUnevenRollout("orders", layout, clients...), progress)
}

// runWithBroker calls work with a new embedded broker, under runTimeout.
func runWithBroker(ctx context.Context, work func(context.Context, *live.Cluster) error) error {
	broker, err := live.StartEmbedded(heartbeatInterval)
	if err != nil {
		return fmt.Errorf("starting the broker: %w", err)
	}
	defer broker.Close()
	timeoutCtx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	err = work(timeoutCtx, broker.Cluster)
	return cmp.Or(ctx.Err(), err)
}
