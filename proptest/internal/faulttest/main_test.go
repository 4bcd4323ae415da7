package faulttest

import (
	"flag"
	"maps"
	"slices"
	"testing"
)

func TestMain(m *testing.M) {
	// The cases are mostly idle, so the default of GOMAXPROCS is too low.
	_ = flag.Set("test.parallel", "32")
	m.Run()
}

func runCases(t *testing.T, cases Cases) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cases[name](t)
		})
	}
}

func startDefaultCluster(t *testing.T) *Cluster { return startFakeCluster(t) }
