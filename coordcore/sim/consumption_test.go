package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

// newConsumptionScenario has two machines that each receive 60 records/s and can process 100.
func newConsumptionScenario(steps ...Step) Scenario {
	return Scenario{
		Topics: []Topic{{Name: "orders", Partitions: 4, Traffic: slices.Repeat([]float64{30}, 4)}},
		Layout: LayoutA, Consumption: Consumption{Speed: 100},
		Steps: append([]Step{{Action: Start, Machines: 2}, {Action: Wait, Duration: time.Minute}}, steps...),
	}
}

func TestConsumptionMatchesTheQueueingArithmetic(t *testing.T) {
	const duration = 10 * time.Minute
	wait := Step{Action: Wait, Duration: duration}
	for name, test := range map[string]struct {
		step                     Step
		edit                     func(*Scenario)
		expectedLag, expectedAge float64
	}{
		"healthy":      {step: wait},
		"delay":        {step: wait, edit: func(s *Scenario) { s.Topics[0].Delay = time.Hour }},
		"slow machine": {step: Step{Action: SetSpeed, Machines: 1, Speed: 0.3, Duration: duration}, expectedLag: 30 * 600, expectedAge: 300},
		"stall":        {step: Step{Action: Stall, Topic: "orders", Partition: 3, Duration: duration}, expectedLag: 30 * 600, expectedAge: 600},
		"cost":         {step: wait, edit: func(s *Scenario) { s.Topics[0].Cost = 10 }, expectedLag: 100 * 665, expectedAge: 665 * 5 / 6},
		"capacity":     {step: wait, edit: func(s *Scenario) { s.Topics[0].Cost, s.Capacities = 3, []int{2} }},
		"backlog": {step: wait, expectedLag: 200_000 - 100*660, expectedAge: 665, edit: func(s *Scenario) {
			s.Topics[0].Traffic, s.Topics[0].Backlog = nil, []float64{200_000, 0, 0, 0}
		}},
		"restore time": {step: Step{Action: Stop, Machines: 1, Interval: 50 * time.Second}, expectedLag: 60 * 50, expectedAge: 50, edit: func(s *Scenario) {
			s.Consumption.RestoreTime = time.Minute
		}},
		"recreated topic": {step: Step{Action: DeleteTopic, Topic: "orders"}, edit: func(s *Scenario) {
			s.Steps = append(s.Steps, Step{Action: CreateTopic, Topic: "orders", Partitions: 2, Traffic: []float64{1, 1}}, wait, wait)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			scenario := newConsumptionScenario(test.step)
			if test.edit != nil {
				test.edit(&scenario)
			}
			result, err := Run(t.Context(), scenario, BuiltIn(Franz, strategies.BalanceAwareName))
			require.NoError(t, err)
			last := result.Stages[len(result.Stages)-1]
			assert.InDelta(t, test.expectedLag, last.Lag, 0.03*test.expectedLag)
			assert.InDelta(t, test.expectedAge, last.WorstAge.Seconds(), 0.03*test.expectedAge)
			assert.GreaterOrEqual(t, result.Deploy.WorstAge, last.WorstAge)
		})
	}
}

func TestCommittedLagFollowsTheCommitPeriod(t *testing.T) {
	scenario := newConsumptionScenario()
	scenario.Consumption.CommitPeriod = 10 * time.Minute
	simulation, err := New(t.Context(), scenario, BuiltIn(Franz, strategies.BalanceAwareName))
	require.NoError(t, err)
	require.NoError(t, simulation.Do(t.Context(), scenario.Steps...))
	assert.InEpsilonSlice(t, slices.Repeat([]float64{30 * 60}, 4), simulation.Lag("consumers", "orders"), 0.15)
}

func TestInvalidConsumptionNamesTheField(t *testing.T) {
	for field, edit := range map[string]func(*Scenario){
		"consumption.speed":        func(s *Scenario) { s.Consumption = Consumption{CommitPeriod: time.Second} },
		"consumption.restore_time": func(s *Scenario) { s.Consumption.RestoreTime = -1 },
		"topics[0].cost":           func(s *Scenario) { s.Topics[0].Cost = -1 },
		"topics[0].backlog":        func(s *Scenario) { s.Topics[0].Backlog = []float64{1} },
		"topics[0].delay":          func(s *Scenario) { s.Topics[0].Delay, s.Consumption.Speed = time.Second, 0 },
		"steps[1].speed":           func(s *Scenario) { s.Steps[1] = Step{Action: SetSpeed} },
		"steps[1].partition":       func(s *Scenario) { s.Steps[1] = Step{Action: Stall, Topic: "orders", Partition: 4} },
		"steps[1].action":          func(s *Scenario) { s.Steps[1], s.Consumption.Speed = Step{Action: SetSpeed, Speed: 2}, 0 },
	} {
		scenario := newConsumptionScenario()
		edit(&scenario)
		var fieldErr *FieldError
		require.ErrorAs(t, scenario.Validate(), &fieldErr, field)
		assert.Equal(t, field, fieldErr.Field)
	}
}
