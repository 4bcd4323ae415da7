package bench_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/bench"
)

func TestWorkloadsAreDeterministic(t *testing.T) {
	small := bench.Sizing{Members: 0.1, Topics: 0.1, Partitions: 0.1, Seed: 3}
	first, second := bench.Workloads(small), bench.Workloads(small)
	assert.Equal(t, first, second)
	small.Seed++
	assert.NotEqual(t, first, bench.Workloads(small))
}

func TestVariantsDoNotModifyWorkload(t *testing.T) {
	w := bench.Workloads(bench.Standard)[0]
	variant := w.WithRacks().WithCapacities()
	assert.Equal(t, "tiny+racks+capacities", variant.Name)
	assert.Len(t, variant.Topics[0].Racks, w.Topics[0].Partitions)
	assert.Equal(t, bench.Workloads(bench.Standard)[0], w)
}

func ExampleWorkload_Split() {
	perTopic := bench.Workloads(bench.Standard)[2]
	for _, event := range bench.Events() {
		before, after := perTopic.Split(event)
		fmt.Println(perTopic.Name, event, len(before), len(after))
	}
	// Output:
	// per-topic cold 0 320
	// per-topic leave 320 288
	// per-topic join 288 320
	// per-topic one-joins 319 320
}
