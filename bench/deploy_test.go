package bench_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/strategies"
)

func measureDeploy(t *testing.T, d bench.Deploy, assignor sim.Assignor, seedCount int) bench.DeployCost {
	cost, err := bench.MeasureDeploy(t.Context(), d, assignor, 1, seedCount)
	require.NoError(t, err)
	return cost
}

func TestDeploysMeetTargets(t *testing.T) {
	t.Parallel()
	targets := map[[2]string]float64{{"1", "0"}: 1.05, {"25%", "0"}: 1.05, {"0", "1"}: 1.25}
	otherSizes := slices.Concat(bench.DeploysFor(17, sim.LayoutA, 7, 31, 64), bench.DeploysFor(21, sim.LayoutA, 10))
	for _, d := range slices.Concat(bench.Deploys(), bench.PerTopicDeploys(), otherSizes) {
		for _, protocol := range []string{strategies.BalanceAwareName, strategies.LoadAwareName} {
			if target, found := targets[[2]string{d.MaxSurge, d.MaxUnavailable}]; found {
				name := fmt.Sprintf("%s, %d pods, %v partitions, %s / %s", protocol, d.Pods, d.Partitions, d.MaxSurge, d.MaxUnavailable)
				cost := measureDeploy(t, d, sim.BuiltIn(sim.Franz, protocol), 1)
				assert.LessOrEqual(t, cost.OwnerChanges, target, name)
				assert.True(t, cost.FinalSpread <= 1 || protocol == strategies.LoadAwareName, name)
			}
		}
	}
}

func TestDefaultDeployCostsNoMoreThanStock(t *testing.T) {
	t.Parallel()
	const seedCount = 5
	computeGeomean := func(assignor sim.Assignor) float64 {
		deploys, sum := slices.DeleteFunc(bench.Deploys(), func(d bench.Deploy) bool { return d.MaxUnavailable != "25%" }), 0.0
		for _, d := range deploys {
			sum += math.Log(measureDeploy(t, d, assignor, seedCount).OwnerChanges)
		}
		geomean := math.Exp(sum / float64(len(deploys)))
		t.Logf("%.3f owner changes per partition", geomean)
		return geomean
	}
	stock := computeGeomean(sim.Stock(sim.Franz, strategies.CooperativeStickyName))
	assert.LessOrEqual(t, computeGeomean(sim.BuiltIn(sim.Franz, strategies.BalanceAwareName)), stock)
	assert.LessOrEqual(t, computeGeomean(sim.BuiltIn(sim.Franz, strategies.LoadAwareName)), stock)
}
