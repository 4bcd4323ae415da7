package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/cli/simulate"
)

const balanceAwareFlag = "--strategy=kassign/balance-aware-sticky"

func joinStageNames(run simulate.Run) string {
	var names []string
	for _, stage := range run.Stages {
		names = append(names, stage.Name)
	}
	return strings.Join(names, ", ")
}

func TestSimulateDefaultScenario(t *testing.T) {
	runs := runAndDecodeJSON[simulate.Report](t, "simulate").Runs
	require.Len(t, runs, 4)
	assert.Equal(t, "franz-go/cooperative-sticky", runs[2].Name)
	assert.Equal(t, 4, runs[2].Worst.Host)
	assert.Equal(t, 250, runs[2].Total.Moves)
	assert.Equal(t, 1, runs[3].Worst.Host)
	assert.Len(t, runs[3].Stages, 24)
	assert.Len(t, runs[3].Final.Machines, 80)
}

func TestFlagsConfigureScenario(t *testing.T) {
	run := runAndDecodeJSON[simulate.Report](t, "simulate", balanceAwareFlag, "--topics=orders=8,4", "--machines=4", "--batch=2",
		"--layout=A", "--deploy=restart", "--static", "--initial-delay=20s", "--client=sarama").Runs[0]
	assert.Equal(t, "start 1-2, start 3-4, restart 1-2, restart 3-4", joinStageNames(run))
	assert.Equal(t, map[string]int{"orders": 2, "topic-2": 1}, run.Final.Machines[0].Topics)
	assert.Zero(t, run.Worst.Member)
	assert.Greater(t, run.Stages[0].Settle, 40.0)
	assert.Zero(t, run.Stages[3].Rebalances)

	runWithSeed := func(seed string) string {
		return requireSuccess(t, "simulate", balanceAwareFlag, "--machines=8", "--json", "--seed", seed)
	}
	first := runWithSeed("1")
	assert.Equal(t, first, runWithSeed("1"))
	assert.NotEqual(t, first, runWithSeed("2"))
}

func TestExampleOutputFitsTerminal(t *testing.T) {
	examples, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		tables := requireSuccess(t, "simulate", example)
		assert.Contains(t, tables, "Worst machine spread")
		assert.NotContains(t, tables, "\x1b")
		for line := range strings.SplitSeq(tables, "\n") {
			assert.LessOrEqual(t, len(line), defaultWidth, line)
		}
	}
}

func TestVersion1FilesAreReadable(t *testing.T) {
	runs := runAndDecodeJSON[simulate.Report](t, "simulate", "testdata/v1/scenario.yaml").Runs
	require.Len(t, runs, 3)
	assert.Equal(t, "start 1-3, start 4-6, restart 2-3, replace 1: stop, replace 1: start, surge 1: start, surge 1: stop, "+
		"pause 1, lose-replies 1-6, crash 1, stop 1, create-topic returns, subscribe 1-4, grow-topic returns, "+
		"unsubscribe 1-4, delete-topic audit, rebalance", joinStageNames(runs[0]))
	assert.Zero(t, runs[0].Stages[2].Rebalances, "the members are static")

	run := runAndDecodeJSON[simulate.Report](t, "simulate", "testdata/v1/snapshot.json", balanceAwareFlag, "--deploy=none").Runs[0]
	assert.Equal(t, "as found, rebalance", joinStageNames(run))
	assert.Equal(t, render.Balance{Spread: render.Spread{Member: 6, Topic: 4, Host: 6}, OffRack: 4}, run.Stages[0].Balance)
	assert.Equal(t, render.Load{Machine: "10.0.0.1", Total: 4, Topics: map[string]int{"audit": 1, "orders": 3}}, run.Final.Machines[0])
}

func TestSimulateRejectsInvalidFlags(t *testing.T) {
	for expected, args := range map[string][]string{
		"--machines is 0":                          {"--machines=0"},
		"--machines is 10001":                      {"--machines=10001"},
		"--batch is -1":                            {"--batch=-1"},
		"the limit is 50000":                       {"--machines=10000", "--topics=1,1,1,1,1,1"},
		`--topics has "ten"`:                       {"--topics=ten"},
		`--layout is "D"`:                          {"--layout=D"},
		`--deploy is "canary"`:                     {"--deploy=canary"},
		"initial_delay: is -1s":                    {"--initial-delay=-1s"},
		`strategy "range" must begin`:              {"--strategy=range"},
		`kassign has no strategy "fair"`:           {"--strategy=kassign/fair"},
		`the client is "java"`:                     {"--client=java"},
		"--batch has 2 twice":                      {"--batch=2,3,2"},
		`--batch has "0%"`:                         {"--batch=0%"},
		`--batch has "101%"`:                       {"--batch=101%"},
		`--batch has "NaN%"`:                       {"--batch=NaN%"},
		`--batch has "half"; each must be a count`: {"--batch=half"},
		`the name "my orders"`:                     {"--topics=my orders=4"},
		`the name "é"`:                             {"--topics=é=4"},
		`the name ".."`:                            {"--topics=..=4"},
		`the name ""`:                              {"--topics==4"},
		"1 to 249":                                 {"--topics", strings.Repeat("x", 250) + "=4"},
		`"a.b" and "a_b"`:                          {"--topics=a.b=4,a_b=4"},
		"--batch has 9 sizes":                      {"--batch=1,2,3,4,5,6,7,8,9"},
		"kafka-go has no static members":           {"--client=kafka-go", "--static"},
		"kafka-go cannot run":                      {"--client=kafka-go", "--strategy=kassign/cooperative-sticky"},
		"--pods is 0":                              {"--pods=0"},
		"--skew is NaN":                            {"--skew=NaN"},
		"--downtime applies only":                  {"--downtime=5s"},
		"session_timeout: is 1s":                   {"--session-timeout=1s"},
		"it brings the run to 2":                   {"--machines=1001", "--pods=2"},
		"a file that lists steps":                  {"testdata/v1/scenario.yaml", "--batch=2"},
		"a file that lists machines":               {"testdata/v1/snapshot.json", "--layout=A"},
		"missing.yaml":                             {"missing.yaml"},
		"--html would overwrite testdata":          {"testdata/v1/snapshot.json", "--html=./testdata/v1/snapshot.json"},
		"--html: ":                                 {"--html=missing/page.html"},
	} {
		assertFailure(t, expected, append([]string{"simulate"}, args...)...)
	}
}

func TestHTMLFileIsReplacedOnlyOnSuccess(t *testing.T) {
	directory := t.TempDir()
	page := filepath.Join(directory, "page.html")
	require.NoError(t, os.WriteFile(page, []byte("earlier"), 0o600))

	assertFailure(t, "no strategy", "simulate", "--html", page, "--strategy=kassign/fair")
	content, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, "earlier", string(content))

	requireSuccess(t, "simulate", "--html", page, balanceAwareFlag, "--machines=8")
	content, err = os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(content), "8 machines, heaviest first")
	entries, err := os.ReadDir(directory)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}
