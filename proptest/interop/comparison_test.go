//go:build interop

package interop

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

var (
	compareAll   = flag.Bool("compare.all", false, "compare every workload, with warmed-up times")
	compareLimit = flag.Duration("compare.limit", 5*time.Second, "with -compare.all, how long a Java plan may take")
)

// rolloutEvent selects runRollout.
const rolloutEvent bench.Event = "rollout"

// comparisonConfig has the workloads to run and their time limits.
type comparisonConfig struct {
	workloads                      []bench.Workload
	warmUp, benchTime, planTimeout time.Duration
}

// resultsByCase has one assignor's results. A missing case timed out, or follows one that did on the same workload.
type resultsByCase map[benchmarkCase]rebalanceResult

type benchmarkCase struct {
	workload string
	event    bench.Event
}

// TestComparisonWithJava prints a Markdown table of kassign's sticky strategies
// beside Kafka's own. By default it runs the small workloads once, so its times
// mean nothing. For the whole table, on a quiet machine:
//
//	proptest/interop/run -run TestComparisonWithJava -compare.all | grep '^|'
//
// A table cell has the spreads per member, topic and host, the moves, and the minimum duration of the first round after
// the event over the runs that fit in benchTime. For kassign that is from JoinGroup bytes to SyncGroup bytes in the
// franz-go adapter. For Kafka's assignors it is only the call to assign on a decoded group. planTimeout includes
// sending the group to the JVM.
func TestComparisonWithJava(t *testing.T) {
	c := comparisonConfig{workloads: bench.Workloads(bench.Standard), planTimeout: time.Minute}
	if *compareAll {
		c.warmUp, c.benchTime, c.planTimeout = time.Second, 300*time.Millisecond, *compareLimit
	} else {
		c.workloads = slices.DeleteFunc(c.workloads, func(w bench.Workload) bool { return w.Partitions() > 1000 })
	}

	balanceAware := c.runAllCases(t, func() planner { return newKassignPlanner(strategies.BalanceAware(), offline.FranzClient) })
	cooperative := c.runAllCases(t, func() planner { return newKassignPlanner(strategies.CooperativeSticky(), offline.FranzClient) })
	javaClient := c.runAllCases(t, func() planner { return c.startWarmJavaPlanner(t, javaAssignors[strategies.CooperativeStickyName]) })
	javaBroker := c.runAllCases(t, func() planner { return c.startWarmJavaPlanner(t, "uniform") })
	fmt.Println(c.renderTable(balanceAware, cooperative, javaClient, javaBroker))

	for _, java := range []resultsByCase{javaClient, javaBroker} {
		if !*compareAll {
			require.Len(t, java, len(balanceAware), "every small case must finish")
		}
		for key, javaResult := range java {
			assert.LessOrEqual(t, cooperative[key].MemberSpread, javaResult.MemberSpread, key)
			assert.LessOrEqual(t, balanceAware[key].MemberSpread, javaResult.MemberSpread, key)
		}
	}
	for _, workload := range []string{"rollout", "per-topic"} {
		result, ran := balanceAware[benchmarkCase{workload, rolloutEvent}]
		require.True(t, ran, workload)
		assert.Equal(t, []int{1, 1}, []int{result.TopicSpread, result.HostSpread}, workload)
	}
}

func listEvents(w bench.Workload) []bench.Event {
	if w.Name == "rollout" || w.Name == "per-topic" {
		return append(bench.Events(), rolloutEvent)
	}
	return bench.Events()
}

// startWarmJavaPlanner lets the JIT compile the paths for equal and for unequal subscriptions.
func (c comparisonConfig) startWarmJavaPlanner(t *testing.T, assignor string) planner {
	plan := startJavaPlanner(t, assignor, c.planTimeout)
	for _, w := range c.workloads[1:3] {
		for _, event := range []bench.Event{bench.Cold, bench.Join} {
			_, err := runEvent(plan, w, event, c.warmUp)
			require.NoError(t, err)
		}
	}
	return plan
}

func (c comparisonConfig) runAllCases(t *testing.T, start func() planner) resultsByCase {
	var plan planner
	results := resultsByCase{}
	for _, w := range c.workloads {
		if plan == nil {
			plan = start()
		}
		for _, event := range listEvents(w) {
			result, err := c.runCase(plan, w, event)
			if errors.Is(err, errPlanTimeout) {
				t.Logf("%s/%s timed out; skipping that workload's later events", w.Name, event)
				plan = nil
				break
			}
			require.NoError(t, err, "%s/%s", w.Name, event)
			results[benchmarkCase{w.Name, event}] = result
		}
	}
	return results
}

func (c comparisonConfig) runCase(plan planner, w bench.Workload, event bench.Event) (rebalanceResult, error) {
	if event == rolloutEvent {
		return runRollout(plan, w, c.benchTime)
	}
	return runEvent(plan, w, event, c.benchTime)
}

func (c comparisonConfig) renderTable(columns ...resultsByCase) string {
	t := table.NewWriter()
	t.AppendHeader(table.Row{"Workload", "Event", "BalanceAware", "CooperativeSticky", "Java CooperativeStickyAssignor", "Broker uniform"})
	for _, w := range c.workloads {
		placeholders := slices.Repeat([]string{fmt.Sprint("over ", c.planTimeout)}, len(columns))
		for _, event := range listEvents(w) {
			row := table.Row{w.Name, event}
			for i, results := range columns {
				if r, finished := results[benchmarkCase{w.Name, event}]; finished {
					row = append(row, fmt.Sprintf("%d/%d/%d, %d, %v", r.MemberSpread, r.TopicSpread, r.HostSpread, r.Moves, roundToThreeDigits(r.duration)))
				} else {
					row, placeholders[i] = append(row, placeholders[i]), "not run"
				}
			}
			t.AppendRow(row)
		}
	}
	return t.RenderMarkdown()
}

func roundToThreeDigits(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
