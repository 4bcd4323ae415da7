package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/coordcore/sim"
)

func TestWriteReport(t *testing.T) {
	var report strings.Builder
	deploys := bench.DeploysFor(4, sim.LayoutA, 16)
	require.NoError(t, writeReport(&report, deploys, strings.Split(defaultAssignors, ","), sim.Franz, 1, 1))
	assert.Regexp(t, `\| 4, 16 \| 1 / 0 \|([^|]+\|){3}( 1\.00, [^|]+\|){2}\n`, report.String())
	require.ErrorContains(t, writeReport(&report, deploys, []string{"range"}, sim.Franz, 1, 1), "must begin with kassign/")
}
