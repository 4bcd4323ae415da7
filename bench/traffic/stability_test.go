package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
)

func TestWriteStabilityReport(t *testing.T) {
	var out strings.Builder
	require.NoError(t, writeStabilityReport(&out, bench.Sizing{Members: 0.4, Seed: 1}, 2))
	assert.Contains(t, out.String(), "| franz-go-keyless | java-keyless | periodic-job |")
	assert.Equal(t, 4, strings.Count(out.String(), "| 0.0, 0.0, 1.00 | 0.0, 0.0, 1.00 |"), out.String())
}
