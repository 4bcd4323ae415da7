package sim_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
)

var waitOneHour = sim.Step{Action: sim.Wait, Duration: time.Hour}

func TestBatchingCausesLagButNoRebalance(t *testing.T) {
	scenario := newFleetScenario(4, waitOneHour)
	scenario.Topics = []sim.Topic{{Name: "orders", Partitions: 12, Traffic: slices.Repeat([]float64{20}, 12), Batching: sim.Batching{Records: 600}}}
	assert.Zero(t, runScenario(t, scenario, loadAware).Stages[1].Cost)

	// A member is faster than its mean rate of 60, and slower than the producer's 240.
	scenario.Consumption.Speed = 120
	batchedAge := runScenario(t, scenario, loadAware).Stages[1].WorstAge
	scenario.Topics[0].Batching = sim.Batching{}
	assert.Greater(t, batchedAge, 2*runScenario(t, scenario, loadAware).Stages[1].WorstAge)
}

func TestPeriodicJobEndsInPlanForMeanRates(t *testing.T) {
	scenario := newFleetScenario(4, waitOneHour, waitOneHour)
	job := sim.Job{Period: 6 * time.Minute, Duration: 2 * time.Minute, Factor: 10, Partitions: []int32{0, 1, 2, 3}}
	scenario.Topics = []sim.Topic{{Name: "orders", Partitions: 32, Traffic: sim.SkewedTraffic("orders", 32, 4000, 0.3, 0), Job: job}}
	stages := runScenario(t, scenario, loadAware).Stages
	assert.Positive(t, stages[1].Moves)
	assert.Zero(t, stages[2].Cost)
	assert.Less(t, stages[2].Peak, 1.15)
}

func TestInvalidPatternNamesField(t *testing.T) {
	const minute = time.Minute
	for field, topic := range map[string]sim.Topic{
		"batching.records":   {Batching: sim.Batching{Producers: 2}},
		"batching.producers": {Batching: sim.Batching{Records: 1, Producers: -1}},
		"job.period":         {Job: sim.Job{Factor: 2}},
		"job.duration":       {Job: sim.Job{Period: minute, Duration: 2 * minute}},
		"job.factor":         {Job: sim.Job{Period: minute, Duration: minute, Factor: math.NaN()}},
		"job.partitions":     {Job: sim.Job{Period: minute, Duration: minute, Factor: 2}},
		"job.partitions[0]":  {Job: sim.Job{Period: minute, Duration: minute, Factor: 2, Partitions: []int32{4}}},
		"job.partitions[1]":  {Job: sim.Job{Period: minute, Duration: minute, Factor: 2, Partitions: []int32{1, 1}}},
	} {
		scenario := newFleetScenario(1)
		topic.Name, topic.Partitions = "orders", 4
		scenario.Topics = []sim.Topic{topic}
		var fieldErr *sim.FieldError
		require.ErrorAs(t, scenario.Validate(), &fieldErr, field)
		assert.Equal(t, "topics[0]."+field, fieldErr.Field)
	}
}
