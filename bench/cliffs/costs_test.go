package cliffs_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench/cliffs"
	"github.com/kassign/kassign/strategies"
)

// These groups are too large for the oracles. The minimum cost under each goal is unique, and
// testdata/costs.txt has the values from a solver with a different algorithm.
func TestCostsMatchGoldenFile(t *testing.T) {
	groups := []*cliffs.Group{cliffs.Named()["nested"].Draw(500, 1), cliffs.Named()["zipf-replicas"].Draw(300, 1)}
	for seed := range uint64(44) {
		if shape := cliffs.Mixed(seed); shape.History != cliffs.Joined {
			groups = append(groups, shape.Draw(shape.Pattern.SizeFor(8_000), seed))
		}
	}
	var costs strings.Builder
	for _, g := range groups {
		group, err := strategies.NewGroup(g.Members, g.Topics)
		require.NoError(t, err)
		for _, strategy := range []strategies.Strategy{g.BalanceAware(), g.Sticky()} {
			plan, err := strategies.Run(strategy, group)
			require.NoError(t, err)
			fmt.Fprintln(&costs, g.Shape, strategy.Name(), g.Cost(strategy, group, plan))
		}
	}
	expected, err := os.ReadFile("testdata/costs.txt")
	require.NoError(t, err)
	require.Equal(t, string(expected), costs.String())
}
