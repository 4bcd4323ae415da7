// Deploys prints, as Markdown tables, what rolling deploys cost under each client's stock
// assignor and under kassign, on the simulator's virtual time.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/coordcore/sim"
)

const defaultAssignors = "franz-go/cooperative-sticky,sarama/sticky,kafka-go/range,kassign/balance-aware-sticky,kassign/load-aware-sticky"

func main() {
	pods := flag.Int("pods", 0, "measure a fleet of this size in place of the standard ones")
	partitions := flag.Int("partitions", 96, "the partitions of that fleet's topic")
	firstSeed := flag.Uint64("seed", 1, "the first seed")
	seedCount := flag.Int("seeds", 10, "the number of seeds to take the mean of")
	client := flag.String("client", string(sim.Franz), "the client that runs kassign's strategies")
	assignors := flag.String("assignors", defaultAssignors, "the assignors to compare")
	flag.Parse()

	deploys := slices.Concat(bench.Deploys(), bench.PerTopicDeploys())
	if *pods > 0 {
		deploys = bench.DeploysFor(*pods, sim.LayoutA, *partitions)
	}
	if err := writeReport(os.Stdout, deploys, strings.Split(*assignors, ","), sim.Client(*client), *firstSeed, max(*seedCount, 1)); err != nil {
		log.Fatal(err)
	}
}

func writeReport(out io.Writer, deploys []bench.Deploy, assignors []string, client sim.Client, firstSeed uint64, seedCount int) error {
	report, header := table.NewWriter(), table.Row{"Pods, partitions", "Deploy"}
	for _, name := range assignors {
		header = append(header, name)
	}
	report.AppendHeader(header)
	for _, d := range deploys {
		row := table.Row{fmt.Sprintf("%d, %s", d.Pods, strings.Trim(fmt.Sprint(d.Partitions), "[]")), d.MaxSurge + " / " + d.MaxUnavailable}
		for _, name := range assignors {
			cost, err := bench.MeasureDeploy(context.Background(), d, sim.Named(name, client), firstSeed, seedCount)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			row = append(row, fmt.Sprintf("%.2f, %.0f, %.1f s", cost.OwnerChanges, cost.Rebalances, cost.Unconsumed))
		}
		report.AppendRow(row)
	}
	_, err := fmt.Fprintf(out, "Each cell has the owner changes per partition, the rebalances, and the time unconsumed per partition.\n\n%s\n", report.RenderMarkdown())
	return err
}
