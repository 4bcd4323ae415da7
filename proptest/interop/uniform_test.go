//go:build interop

package interop

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/strategies"
)

// TestRunBesideUniform prints the speedup of the plain Go API over the broker's uniform assignor. Each is timed on a
// prebuilt group, without encoding or decoding. Kafka's result is maps, so a second figure adds the time of Assignments
// to that of Run. As in TestComparisonWithJava, the times are meaningful only with -compare.all, on an idle machine:
//
//	proptest/interop/run -run TestRunBesideUniform -compare.all | grep '^|'
func TestRunBesideUniform(t *testing.T) {
	c := comparisonConfig{workloads: bench.Workloads(bench.Standard), planTimeout: time.Minute}
	if *compareAll {
		c.warmUp, c.benchTime, c.planTimeout = time.Second, 100*time.Millisecond, *compareLimit
	} else {
		c.workloads = slices.DeleteFunc(c.workloads, func(w bench.Workload) bool { return w.Partitions() > 1000 })
	}
	uniform := c.runAllCases(t, func() planner { return c.startWarmJavaPlanner(t, "uniform") })
	require.NotEmpty(t, uniform)

	report := table.NewWriter()
	report.AppendHeader(table.Row{"Strategy", "Timed", "Cells", "Geomean", "Worst cell"})
	for _, strategy := range []strategies.Strategy{strategies.CooperativeSticky(), strategies.BalanceAware()} {
		for _, timed := range []string{runAlone, withAssignments} {
			kassignResults := c.runAllCases(t, func() planner { return newPlainAPIPlanner(strategy, timed) })
			logs, worst, worstCase := []float64{}, math.Inf(1), benchmarkCase{}
			for key, javaResult := range uniform {
				assert.LessOrEqual(t, kassignResults[key].MemberSpread, javaResult.MemberSpread, key)
				if key.event == rolloutEvent {
					continue
				}
				ratio := float64(javaResult.duration) / float64(kassignResults[key].duration)
				if logs = append(logs, math.Log(ratio)); ratio < worst {
					worst, worstCase = ratio, key
				}
			}
			mean := 0.0
			for _, log := range logs {
				mean += log / float64(len(logs))
			}
			report.AppendRow(table.Row{strategy.Name(), timed, len(logs), fmt.Sprintf("%.1fx", math.Exp(mean)),
				fmt.Sprintf("%.1fx (%s, %s)", worst, worstCase.workload, worstCase.event)})
		}
	}
	fmt.Println(report.RenderMarkdown())
}

const runAlone, withAssignments = "Run", "Run and Assignments"

func newPlainAPIPlanner(strategy strategies.Strategy, timed string) planner {
	return func(members []strategies.Member, topics []strategies.Topic, benchTime time.Duration) (result roundResult, err error) {
		group, err := strategies.NewGroup(members, topics)
		if err != nil {
			return result, err
		}
		var plan *strategies.Plan
		result.duration, err = measureMinDuration(func() (err error) {
			if plan, err = strategies.Run(strategy, group); err == nil && timed == withAssignments {
				plan.Assignments()
			}
			return err
		}, benchTime)
		if err != nil {
			return result, err
		}
		assignments := plan.Assignments()
		for _, m := range members {
			result.owned = append(result.owned, assignments[m.ID])
		}
		return result, nil
	}
}
