package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

func TestTrafficShadingAllowsForCapacity(t *testing.T) {
	scenario := writeTempFile(t, `{"version": 1, "layout": "A", "capacities": [1, 4], "topics": [{"name": "x", "partitions": 100}]}`)
	twoPodsOnOneHost := newStableGroup("g", strategies.LoadAwareName,
		newMember("a", "orders").withPartitions(0, 1), newMember("a", "orders").withPartitions(2, 3), newMember("b", "orders").withPartitions(4, 5))
	page := filepath.Join(t.TempDir(), "page.html")
	for _, args := range [][]string{
		{"simulate", scenario, "--machines=4", "--skew=0", "--deploy=none", "--strategy=kassign/load-aware-sticky"},
		newFakeCluster(t).stubGroups(twoPodsOnOneHost).stubRates(ratesByTopic{"orders": {50, 50, 50, 50, 50, 50}}).buildInspectArgs("g"),
	} {
		requireSuccess(t, append(args, "--html", page)...)
		html, err := os.ReadFile(page)
		require.NoError(t, err)
		assert.Contains(t, string(html), "of its fair share\">")
		assert.NotRegexp(t, `<i class="s[1-4]" title`, string(html))
	}
}
