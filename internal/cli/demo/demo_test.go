package demo

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

func TestRunWithDefaults(t *testing.T) {
	var progress strings.Builder
	result, err := Run(t.Context(), Options{}, &progress)
	require.NoError(t, err)

	assert.Contains(t, result.FormatText(), "Layout B")
	assert.Regexp(t, `│ +1 to 10 +│( 4){10} +│( [12]){10} +│`, result.FormatText())
	assert.Regexp(t, `│ Per machine +│ 1 to 4 +│ 1 to 2 +│`, result.FormatText())
	assert.Contains(t, progress.String(), "80 machines: 1 to 2 partitions each")
}

func TestLoadAwareRebalancesAfterHotSpotMoves(t *testing.T) {
	result, err := compareTraffic(t.Context(), []live.Client{live.Franz}, 500*time.Millisecond, io.Discard)
	require.NoError(t, err)

	// Short measurements on a loaded machine are noisy, so only their order is asserted.
	actual := result.(*Traffic)
	assert.Equal(t, slices.Repeat([]int{partitionCount / machineCount}, machineCount), actual.Skewed.Stock.Partitions)
	assert.Less(t, actual.Followed.Kassign.Busiest, actual.Moved.Kassign.Busiest)
	assert.Positive(t, actual.Moves)
	assert.Contains(t, result.FormatText(), "LoadAware rebalanced by moving")

	last := slowdownPeriodCount - 1
	assert.Less(t, actual.Slowdown.Kassign[last], actual.Slowdown.Stock[last])
	assert.Positive(t, actual.Slowdown.Moves)
}

func TestReportsFitEightyColumns(t *testing.T) {
	clients, err := findClientsByName(mixedClientName)
	require.NoError(t, err)
	measurement := Measurement{Rates: slices.Repeat([]float64{12345}, machineCount), Busiest: 1}
	stage := Stage{measurement, measurement}
	results := []Result{&Traffic{
		Clients: listClientNames(clients), Stock: strategies.CooperativeStickyName,
		Skewed: stage, Moved: stage, Followed: stage, Delay: 100, Moves: partitionCount,
		Slowdown: Slowdown{Interval: 0.25, Period: 2.5, Stock: []float64{100}, Kassign: []float64{100}, Moves: 100},
	}}
	for _, layout := range rollout.Layouts {
		placement := Placement{Assignor: strategies.CooperativeStickyName, Partitions: make([]int, rollout.MachineCount)}
		results = append(results, &Counts{Clients: listClientNames(clients), Layout: layout, Stock: placement, Kassign: placement})
	}
	for _, result := range results {
		for line := range strings.SplitSeq(result.FormatText(), "\n") {
			assert.LessOrEqual(t, utf8.RuneCountInString(line), 80, line)
		}
	}
}

func TestRunRejectsUnknownOptions(t *testing.T) {
	for expected, options := range map[string]Options{
		`--client is "java"; it must be one of franz-go, sarama`: {Client: "java"},
		`--layout is "D"; it must be one-consumer (A)`:           {Layout: "D"},
	} {
		var printed strings.Builder
		_, err := Run(t.Context(), options, &printed)
		require.ErrorContains(t, err, expected)
		assert.Empty(t, printed.String())
	}
}

// cancelingWriter calls cancel when a line contains trigger.
type cancelingWriter struct {
	trigger string
	cancel  context.CancelFunc
}

func (i cancelingWriter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), i.trigger) {
		i.cancel()
	}
	return len(line), nil
}

func TestRunStopsOnContextCancellation(t *testing.T) {
	for trigger, options := range map[string]Options{
		"partitions each": {Client: mixedClientName, Layout: "group-per-topic"},
		"producing":       {Traffic: true},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		result, err := Run(ctx, options, cancelingWriter{trigger, cancel})
		cancel()
		require.Equal(t, context.Canceled, err)
		assert.Nil(t, result)
	}
}
