package main

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/cli/demo"
	"github.com/kassign/kassign/internal/harness/offline"
)

func TestDemoPrintsOnlyJSONOnStandardOutput(t *testing.T) {
	o := runKassign(t, "demo", "--layout", "one-consumer", "--json")
	require.Zero(t, o.status, o.stderr)
	var counts demo.Counts
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &counts))
	assert.Equal(t, 1, counts.Version)
	assert.Equal(t, "cooperative-sticky", counts.Stock.Assignor)
	require.Len(t, counts.Kassign.Partitions, 80)
	assert.Equal(t, 2, slices.Max(counts.Kassign.Partitions))
	assert.Equal(t, 1, counts.Kassign.TopicSpread)
}

func TestDemoCompletesEveryClientName(t *testing.T) {
	offered := runKassign(t, "__complete", "demo", "--client", "").stdout
	for _, name := range offline.ClientNames() {
		assert.Contains(t, offered, name)
	}
}

func TestDemoRejectsLayoutWithTraffic(t *testing.T) {
	assertFailure(t, "[layout traffic] were all set", "demo", "--traffic", "--layout", "A")
}
