package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/strategies"
)

func TestWriteReport(t *testing.T) {
	var out strings.Builder
	small := bench.Sizing{Members: 0.3, Topics: 0.1, Partitions: 1, Seed: 1}
	require.NoError(t, writeReport(&out, []strategies.Strategy{strategies.LoadAware(), bench.Repack()}, small, 1))
	assert.Contains(t, out.String(), "| Join and leave | load-aware-sticky | repack |")
	assert.Regexp(t, `\n\| hot-keys( \| 1\.\d{3}, \d\.\d{3}, \d+\.\d+%){5} \|\n`, out.String())
	assert.Regexp(t, `\n\| geomean moved( \| \d+\.\d+%){2} \|\n`, out.String())
}
