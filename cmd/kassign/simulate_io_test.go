package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/cli/scenariofile"
	"github.com/kassign/kassign/internal/cli/simulate"
)

func writeTempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "scenario")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// The golden files are the first release's output for these files. Only the keys that it
// wrote are compared, and only under strategies whose plans leave no ties to break.
func TestVersion1FilesMatchGoldenResults(t *testing.T) {
	type goldenCost struct {
		Rebalances, Moves, Revocations, Overlaps, Violations int

		Unconsumed float64 `json:"unconsumed_partition_seconds"`
		Settle     float64 `json:"settle_seconds"`
	}
	type goldenResults struct {
		Strategies []struct {
			Name   string
			Worst  render.Spread `json:"worst_spread"`
			Total  goldenCost
			Stages []struct {
				Name     string
				Machines int
				Settled  bool
				render.Balance
				goldenCost
			}
			Final render.Placement
		}
	}
	for _, file := range []string{"scenario.yaml", "snapshot.json"} {
		stored, err := os.ReadFile("testdata/v1/" + file + ".figures")
		require.NoError(t, err)
		var expected goldenResults
		require.NoError(t, json.Unmarshal(stored, &expected))
		require.Len(t, expected.Strategies, 2)
		assert.Equal(t, expected, runAndDecodeJSON[goldenResults](t, "simulate", "testdata/v1/"+file, "--strategy=franz-go/range,kassign/roundrobin"), file)
	}
}

// measureAllocatedBytes returns the total allocation of work, which bounds its live heap.
func measureAllocatedBytes(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

const memoryLimit = 300 << 20

func TestLargeInvalidFilesHaveBoundedErrorsAndAllocation(t *testing.T) {
	ones := func(count int) string { return "[" + strings.Repeat("1,", count-1) + "1]" }
	key := strings.Repeat("k", 100_000)
	for _, c := range []struct{ content, expected string }{
		{"version: 1\n" + key + ": " + ones(100_000), "line 2"},
		{"version: 1\n? " + key + "\n: " + ones(100_000), "is an unknown key"},
		{`{"version": 1, "` + key + `": ` + ones(100_000) + "}", "is an unknown key"},
		{"version: 1\nlayout: " + key, "it must be one-consumer (A)"},
		{`{"version": 1, "steps": [` + strings.Repeat("{},", 2_000_000) + "{}]}", "more than the limit"},
	} {
		path := writeTempFile(t, c.content)
		assert.Less(t, measureAllocatedBytes(func() {
			assert.Less(t, len(assertFailure(t, c.expected, "simulate", path).stderr), 600)
		}), uint64(memoryLimit), c.expected)
	}
}

func TestSnapshotReadAllocationIsBounded(t *testing.T) {
	const machines, each, shareOfLargest = 1000, 100, 10
	scenario := sim.Scenario{Topics: []sim.Topic{{Name: "t", Partitions: machines * each}}}
	for m := range machines {
		var owned []int32
		for p := range each {
			owned = append(owned, int32(m*each+p))
		}
		scenario.Machines = append(scenario.Machines, sim.Machine{Name: fmt.Sprint(m), Consumers: []sim.Consumer{
			{Group: "g", Topics: []string{"t"}, Owned: map[string][]int32{"t": owned}},
		}})
	}
	snapshot, err := scenariofile.EncodeSnapshot(scenario)
	require.NoError(t, err)
	path := writeTempFile(t, string(snapshot))
	assert.Less(t, measureAllocatedBytes(func() {
		plan, err := scenariofile.Read(path)
		require.NoError(t, err)
		assert.Len(t, plan.Scenario.Machines, machines)
	}), uint64(memoryLimit/shareOfLargest))
}

func TestInterruptAbandonsBlockedRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it names a pipe by /dev/fd")
	}
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		// This is more than a pipe holds, so it returns once the command is reading.
		_, _ = writer.Write(bytes.Repeat([]byte("#"), 2<<20))
		cancel()
	}()
	assert.Equal(t, exitInterrupted, runCommand(ctx, []string{"simulate", fmt.Sprint("/dev/fd/", reader.Fd())}, io.Discard, io.Discard))
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestHTMLFileIsUnchangedOnPrintError(t *testing.T) {
	for _, format := range []string{"--json=false", "--json"} {
		page := writeTempFile(t, "earlier")
		var stderr strings.Builder
		assert.Equal(t, exitFailure, runCommand(t.Context(), []string{"simulate", balanceAwareFlag, "--machines=2", "--html", page, format}, failingWriter{}, &stderr))
		assert.Contains(t, stderr.String(), syscall.ENOSPC.Error())
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		assert.Equal(t, "earlier", string(content))
		entries, err := os.ReadDir(filepath.Dir(page))
		require.NoError(t, err)
		assert.Len(t, entries, 1)
	}
}

func TestNoOutputHasControlCharacters(t *testing.T) {
	const name = "a\u009b31m\u202eb\u007f\U000e0001"
	page := filepath.Join(t.TempDir(), "page.html")
	scenario := writeTempFile(t, `{"version": 1, "layout": "A", "topics": [{"name": "`+name+`", "partitions": 2}]}`)
	args := []string{"simulate", scenario, balanceAwareFlag, "--machines=1", "--skew=1", "--html", page}
	assert.Equal(t, map[string]int{name: 2}, runAndDecodeJSON[simulate.Report](t, args...).Runs[0].Final.Machines[0].Topics)
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, output := range []string{requireSuccess(t, append(args, "--json")...), string(html)} {
		assert.Contains(t, output, `a\u009b31m\u202eb`)
		assert.False(t, strings.ContainsAny(output, "\u009b\u202e\u007f\U000e0001"))
	}
}
