//go:build unix

package cliffs_test

import (
	"encoding/gob"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/bench/cliffs"
	"github.com/kassign/kassign/strategies"
)

var (
	seed           = flag.Uint64("seed", 1, "draws other groups of the same shapes")
	scale          = flag.Float64("scale", 1, "multiplies the size of every group")
	mixCount       = flag.Uint64("mixes", 44, "how many mixed shapes to draw")
	listOnly       = flag.Bool("list-only", false, "print the name of each benchmark in place of running it")
	cacheDirectory = flag.String("settled", "", "a directory that caches previous assignments, so that two revisions start from the same owners")
)

func scaleCount(n int) int { return int(float64(n) * *scale) }

// BenchmarkNamed plans each named shape at two sizes, the second with ten times
// the input of the first. Some have a third size between those.
func BenchmarkNamed(b *testing.B) {
	for _, c := range []struct {
		shape string
		sizes []int
	}{
		{"nested", []int{700, 2_400, 1_000}},
		{"replicas", []int{1_000, 10_000}},
		{"zipf-replicas", []int{1_250, 10_000}},
		{"nested-large", []int{1_000, 3_384}},
		{"sparse", []int{6_000, 60_000}},
		{"chain-racks", []int{2_400, 24_000}},
		{"band-racks", []int{500, 5_000}},
		{"capacities", []int{636, 2_162}},
		{"many-racks", []int{2_000, 20_000}},
	} {
		for i, n := range c.sizes {
			runOrList(b, fmt.Sprintf("shape=%s/size=%s", c.shape, sizeNames[i]), func(b *testing.B) {
				measurePlan(b, cliffs.Named()[strings.TrimSuffix(c.shape, "-large")].Draw(scaleCount(n), *seed), (*cliffs.Group).BalanceAware)
			})
		}
	}
}

var candidates = []struct {
	name        string
	newStrategy func(*cliffs.Group) strategies.Strategy
}{{"balance-aware", (*cliffs.Group).BalanceAware}, {"sticky", (*cliffs.Group).Sticky}}

var sizeNames = []string{"small", "large", "medium"}

// BenchmarkMixed searches for cliffs, in shapes that mix every feature.
func BenchmarkMixed(b *testing.B) {
	for mix := range *mixCount {
		shape := cliffs.Mixed(*seed**mixCount + mix)
		for _, s := range candidates {
			for i, input := range []int{30_000, 300_000} {
				runOrList(b, fmt.Sprintf("shape=%d:%s/strategy=%s/size=%s", mix, shape, s.name, sizeNames[i]), func(b *testing.B) {
					measurePlan(b, shape.Draw(shape.Pattern.SizeFor(scaleCount(input)), *seed), s.newStrategy)
				})
			}
		}
	}
}

// BenchmarkLimits plans groups that are at all four limits at once.
func BenchmarkLimits(b *testing.B) {
	for _, c := range []struct {
		name  string
		shape cliffs.Shape
	}{
		{"plain", cliffs.Shape{Pattern: cliffs.Limits, History: cliffs.Joined}},
		{"capacities+hosts", cliffs.Shape{Pattern: cliffs.Limits, Capacities: true, UnevenHosts: true, History: cliffs.Joined}},
		{"racks", cliffs.Shape{Pattern: cliffs.Limits, Racks: 3, History: cliffs.Joined}},
	} {
		for _, s := range candidates {
			runOrList(b, fmt.Sprintf("shape=%s/strategy=%s", c.name, s.name), func(b *testing.B) {
				measurePlan(b, c.shape.Draw(scaleCount(strategies.MaxMembers), *seed), s.newStrategy)
			})
		}
	}
}

func runOrList(b *testing.B, name string, benchmark func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		if *listOnly {
			fmt.Println("name:", b.Name())
			b.SkipNow()
		}
		benchmark(b)
	})
}

// measurePlan times NewGroup and Run. Beside the usual units it reports the CPU
// time, which depends less on background load, the input, and each goal's cost.
func measurePlan(b *testing.B, g *cliffs.Group, newStrategy func(*cliffs.Group) strategies.Strategy) {
	strategy := newStrategy(g)
	if g.Shape.History == cliffs.Joined {
		g.Give(loadPreviousOwners(b, g, strategy))
	}
	var group *strategies.Group
	var plan *strategies.Plan
	runtime.GC()
	b.ReportAllocs()
	start := readCPUTime(b)
	for b.Loop() {
		var err error
		group, err = strategies.NewGroup(g.Members, g.Topics)
		require.NoError(b, err)
		plan, err = strategies.Run(strategy, group)
		require.NoError(b, err)
	}
	b.ReportMetric(float64(readCPUTime(b)-start)/float64(b.N), "cpu-ns/op")
	b.ReportMetric(float64(g.Input()), "input")
	for goal, cost := range g.Cost(strategy, group, plan) {
		const exactInFloat = 1 << 53
		b.ReportMetric(float64(cost%exactInFloat), fmt.Sprint("goal", goal+1))
	}
}

func readCPUTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// loadPreviousOwners returns the assignment before the last member joined, and caches it in
// the -settled directory.
func loadPreviousOwners(b *testing.B, g *cliffs.Group, strategy strategies.Strategy) (owned cliffs.Owned) {
	directory := *cacheDirectory
	if directory == "" {
		directory = b.TempDir()
	}
	path := filepath.Join(directory, fmt.Sprint(strings.ReplaceAll(b.Name(), "/", ","), ",", *seed, ",", *scale))
	if cached, err := os.Open(path); err == nil {
		defer cached.Close()
		require.NoError(b, gob.NewDecoder(cached).Decode(&owned))
		return owned
	}
	owned, err := g.SettleAllButLast(strategy)
	require.NoError(b, err)
	file, err := os.Create(path)
	require.NoError(b, err)
	defer file.Close()
	require.NoError(b, gob.NewEncoder(file).Encode(owned))
	return owned
}
