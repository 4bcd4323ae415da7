package demo

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

const deployPodCount, partitionsPerPod = 8, 8

// Deploy is the cost of one rolling deploy, with maxSurge 1 and maxUnavailable 0, under each assignor.
type Deploy struct {
	Version    int        `json:"version"`
	Clients    []string   `json:"clients"`
	Pods       int        `json:"pods"`
	Partitions int        `json:"partitions"`
	Stock      DeployCost `json:"stock"`
	Kassign    DeployCost `json:"kassign"`
}

// DeployCost counts owner changes, including those of a pod that stops.
type DeployCost struct {
	Assignor        string `json:"assignor"`
	OwnerChanges    int    `json:"owner_changes"`
	MaxOwnerChanges int    `json:"max_owner_changes"`
}

func compareDeploys(ctx context.Context, clients []live.Client, podCount int, progress io.Writer) (_ Result, err error) {
	d := &Deploy{Version: render.Version, Clients: listClientNames(clients), Pods: podCount, Partitions: podCount * partitionsPerPod}
	d.Stock, err = d.runDeploy(ctx, clients, progress, func(client live.Client, _, _ string) live.Assignor { return client.BaselineAssignor() })
	if err != nil {
		return nil, err
	}
	d.Kassign, err = d.runDeploy(ctx, clients, progress, func(_ live.Client, pod, revision string) live.Assignor {
		return live.NewKassignAssignor(strategies.BalanceAware(strategies.Host(pod), strategies.Revision(revision)))
	})
	return d, err
}

func (d *Deploy) runDeploy(ctx context.Context, clients []live.Client, progress io.Writer,
	newAssignor func(client live.Client, pod, revision string) live.Assignor,
) (cost DeployCost, err error) {
	newMember := func(revision string, index int) live.MemberConfig {
		pod, client := fmt.Sprintf("%s-pod-%d", revision, index+1), clients[index%len(clients)]
		return live.MemberConfig{Name: pod, Client: client, Assignors: []live.Assignor{newAssignor(client, pod, revision)}}
	}
	cost.Assignor = newMember("v1", 0).Assignors[0].Protocol
	fmt.Fprintf(progress, "%s: starting %d pods\n", cost.Assignor, d.Pods)
	err = runWithBroker(ctx, func(ctx context.Context, cluster *live.Cluster) error {
		group, err := cluster.NewGroup(ctx, "orders", live.Topics{"orders": int32(d.Partitions)})
		if err != nil {
			return err
		}
		defer group.Close()
		for index := range d.Pods {
			group.Start(newMember("v1", index))
		}
		if _, err := group.WaitUntilStableAndConsumed(ctx); err != nil {
			return err
		}
		measured, err := live.Deployment{MaxSurge: 1, StartupDelay: 10 * time.Second,
			NewMember: func(index int) live.MemberConfig {
				fmt.Fprintf(progress, "  replacing pod %d of %d\n", index+1, d.Pods)
				return newMember("v2", index)
			},
		}.Run(ctx, group)
		cost.OwnerChanges, cost.MaxOwnerChanges = measured.OwnerChanges, measured.MaxOwnerChanges
		return err
	})
	return cost, err
}

// FormatText returns one column for each assignor.
func (d *Deploy) FormatText() string {
	formatMean := func(c DeployCost) string { return fmt.Sprintf("%.2f", float64(c.OwnerChanges)/float64(d.Partitions)) }
	t := newTable("Owner changes", "stock "+d.Stock.Assignor, "kassign BalanceAware")
	t.AppendRows([]table.Row{
		{"In all", d.Stock.OwnerChanges, d.Kassign.OwnerChanges},
		{"Per partition", formatMean(d.Stock), formatMean(d.Kassign)},
		{"Most for one partition", d.Stock.MaxOwnerChanges, d.Kassign.MaxOwnerChanges},
	})
	return fmt.Sprintf("%d pods (%s) on %d partitions were replaced one at a time,\nwith maxSurge 1 and maxUnavailable 0:\n%s\n"+
		"Each owner change pauses a partition and restores its state. The minimum is 1.\n",
		d.Pods, strings.Join(d.Clients, " and "), d.Partitions, t.Render())
}
