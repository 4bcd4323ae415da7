package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/cli/simulate"
)

func buildTwelveMachineArgs(extraArgs ...string) []string {
	return append([]string{"simulate", "--topics=a=24,b=24,c=24", "--machines=12", "--layout=one-consumer"}, extraArgs...)
}

// findRowValues returns the values in the first row of the tables that has the label.
func findRowValues(t *testing.T, tables, label string) []string {
	_, rest, found := strings.Cut(tables, "\n"+label)
	require.True(t, found, tables)
	row, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(row)
}

func TestBatchSizeTableExcludesSetupPhase(t *testing.T) {
	args := buildTwelveMachineArgs(balanceAwareFlag, "--deploy=surge", "--batch=1,3,6,12")
	runs := runAndDecodeJSON[simulate.Report](t, args...).Runs
	require.Len(t, runs, 4)
	var printed []string
	for i, expected := range []struct {
		batch         int
		deploy, total float64
	}{{1, 203, 500}, {3, 157, 648}, {6, 166, 635}, {12, 127, 573}} {
		assert.Equal(t, expected.batch, runs[i].Batch)
		assert.InEpsilon(t, expected.deploy, runs[i].Deploy.Unconsumed, 0.05)
		assert.InEpsilon(t, expected.total, runs[i].Total.Unconsumed, 0.05)
		printed = append(printed, fmt.Sprintf("%.0f", runs[i].Deploy.Unconsumed))
	}
	assert.Equal(t, runs[1], runAndDecodeJSON[simulate.Report](t, buildTwelveMachineArgs(balanceAwareFlag, "--deploy=surge", "--batch=3")...).Runs[0])

	tables := requireSuccess(t, args...)
	assert.Regexp(t, `^Deploy +batch 1 +batch 3 +batch 6 +batch 12\n`, tables)
	assert.Equal(t, printed, findRowValues(t, tables, "Unconsumed (partition-s)"))
	assert.Contains(t, tables, "Layout: one-consumer (A).")
}

func TestSeveralStrategiesAndBatchSizesShareOneTable(t *testing.T) {
	tables := requireSuccess(t, buildTwelveMachineArgs("--strategy=franz-go/range,kassign/balance-aware-sticky", "--deploy=surge", "--batch=6,12")...)
	assert.Regexp(t, `\nRebalances\n  franz-go/range +4 +2\n  kassign/balance-aware-sticky +6 +3\n`, tables)
}

func TestStaticRestartHasNoMoves(t *testing.T) {
	tables := requireSuccess(t, buildTwelveMachineArgs(balanceAwareFlag, "--static", "--deploy=restart", "--batch=3")...)
	deploy, start, found := strings.Cut(tables, "\nFirst start")
	require.True(t, found, tables)
	assert.Equal(t, []string{"0"}, findRowValues(t, deploy, "Moves"))
	assert.Equal(t, []string{"78"}, findRowValues(t, start, "Moves"))
}

func TestEmptyPhaseHasNoTable(t *testing.T) {
	assert.Regexp(t, `^First start`, requireSuccess(t, buildTwelveMachineArgs(balanceAwareFlag, "--deploy=none")...))
	tables := requireSuccess(t, "simulate", "testdata/v1/snapshot.json", balanceAwareFlag)
	assert.Regexp(t, `(?s)^Deploy.*\nSwitch to the strategy`, tables)
	assert.NotContains(t, tables, "First start")
}

func TestTimeoutFlags(t *testing.T) {
	restart := func(extraArgs ...string) simulate.Phase {
		args := buildTwelveMachineArgs(balanceAwareFlag, "--deploy=restart", "--batch=6")
		return runAndDecodeJSON[simulate.Report](t, append(args, extraArgs...)...).Runs[0].Deploy
	}
	assert.Zero(t, restart("--static").Rebalances)
	assert.Positive(t, restart("--static", "--session-timeout=6s").Rebalances)
	assert.Positive(t, restart("--static", "--downtime=1m").Rebalances)
	assert.Less(t, restart("--heartbeat=500ms").Unconsumed, restart().Unconsumed/2)

	// The initial delay starts again while machines keep arriving, up to this timeout.
	start := func(timeout string) float64 {
		args := buildTwelveMachineArgs(balanceAwareFlag, "--deploy=none", "--batch=12", "--initial-delay=20s", "--rebalance-timeout", timeout)
		return runAndDecodeJSON[simulate.Report](t, args...).Runs[0].Setup.Settle
	}
	assert.InDelta(t, 40, start("1m"), 1)
	assert.InDelta(t, 25, start("25s"), 1)
}

func TestPodsAreDeployedOneAtATime(t *testing.T) {
	run := runAndDecodeJSON[simulate.Report](t, "simulate", balanceAwareFlag, "--topics=8", "--machines=2", "--pods=2", "--deploy=restart").Runs[0]
	assert.Equal(t, "start 1, start 2, restart pod 1, restart pod 2, restart pod 3, restart pod 4", joinStageNames(run))
	assert.Len(t, run.Final.Machines, 2)
}

func TestTrafficAddsLoadAwareAndTimeline(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	runs := runAndDecodeJSON[simulate.Report](t, "simulate", "--topics=72", "--machines=6", "--skew=0.6", "--html", page).Runs
	require.Len(t, runs, 5)
	assert.Equal(t, "kassign/load-aware-sticky", runs[4].Name)
	assert.LessOrEqual(t, runs[4].Deploy.WorstPeak, 1.1)
	assert.Greater(t, runs[3].Deploy.WorstPeak, 1.2)
	assert.NotEmpty(t, runs[4].Timeline)

	html, err := os.ReadFile(page)
	require.NoError(t, err)
	panels := strings.Split(string(html), "<section>")[1:]
	assert.Regexp(t, `<i class="s[1-4]"`, panels[3], "BalanceAware leaves a busy machine")
	assert.NotRegexp(t, `<i class="s[1-4]"`, panels[4], "LoadAware's uneven counts are not shaded")
	assert.Contains(t, panels[4], "Traffic / fair share")
	assert.Equal(t, 5, strings.Count(string(html), "<svg"))
	assert.Equal(t, 5, strings.Count(string(html), "<title>machine-0012</title>"), "each replacement has a line")
}

func TestKafkaGoDefaultStrategies(t *testing.T) {
	runs := runAndDecodeJSON[simulate.Report](t, "simulate", "--client=kafka-go").Runs
	require.Len(t, runs, 3)
	assert.Equal(t, []string{"kafka-go/range", "kafka-go/roundrobin"}, []string{runs[0].Name, runs[1].Name})
	assert.Greater(t, runs[0].Worst.Host, 1)
	assert.Equal(t, render.Spread{Member: runs[2].Worst.Member, Topic: 1, Host: 1}, runs[2].Worst)
	assert.Equal(t, 80, runs[2].Deploy.Moves, "the plan is sticky although revocation is eager")
	assert.Greater(t, runs[2].Deploy.Revocations, 2000)
}

func TestPageHandlesScenarioThatStopsEveryMachine(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	scenario := writeTempFile(t, `{"version": 1, "layout": "A", "topics": [{"name": "x", "partitions": 2}], "steps": [{"action": "start", "machines": 1}, {"action": "stop"}]}`)
	requireSuccess(t, "simulate", scenario, balanceAwareFlag, "--html", page)
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "No machines are running.")
}

func TestBatchPercentage(t *testing.T) {
	for expected, args := range map[int][]string{
		3: {"--batch=25%"}, 12: {"--batch=100%"}, 1: {"--batch=0.5%"}, 4: {"--batch=40%"}, 5: {"--batch=40%", "--deploy=surge"}, 6: {"--batch=25%", "--pods=2"},
	} {
		assert.Equal(t, expected, runAndDecodeJSON[simulate.Report](t, buildTwelveMachineArgs(append(args, balanceAwareFlag)...)...).Runs[0].Batch, args)
	}
}

func TestPageTitleDescribesDeploy(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	for expected, args := range map[string][]string{
		"start 12 machines in batches of 3/6, then surge in batches of 3/6":                               buildTwelveMachineArgs("--deploy=surge", "--batch=3,50%"),
		"start 12 machines in batches of 2, then restart in batches of 12 (pods) for 10s; static members": buildTwelveMachineArgs("--deploy=restart", "--pods=2", "--batch=12", "--static"),
		"then lose-replies for 5s, then 8 more steps; static members":                                     {"simulate", "testdata/v1/scenario.yaml"},
	} {
		requireSuccess(t, append(args, balanceAwareFlag, "--html", page)...)
		html, err := os.ReadFile(page)
		require.NoError(t, err)
		assert.Contains(t, string(html), expected+"</h1>")
	}
}
