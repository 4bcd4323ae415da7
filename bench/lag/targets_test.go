package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/strategies"
)

var intervalSeconds = strategies.DefaultInterval.Seconds()

// checkTargets asserts the targets of docs/lag.md on the mean outcome of a scenario.
func checkTargets(t *testing.T, name string, o outcome) {
	t.Logf("%+v", o)
	switch name {
	case "slow-member", "slow-of-4", "slow-then-well":
		maxMoves := 0.15 * o.partitionCount
		if name == "slow-of-4" {
			maxMoves *= 2
		}
		assert.LessOrEqual(t, o.worstAge, 4*intervalSeconds)
		assert.Less(t, o.lateAge, intervalSeconds)
		assert.LessOrEqual(t, o.moves, maxMoves)
		assert.LessOrEqual(t, o.laterMoves, maxMoves)
		assert.GreaterOrEqual(t, o.minShare, 0.25)
		if name == "slow-then-well" {
			assert.Greater(t, o.finalShare, 1-2*strategies.DefaultTolerance)
		}
	case "costly-topic":
		assert.LessOrEqual(t, o.worstAge, 6*intervalSeconds)
		assert.Less(t, o.lateAge, intervalSeconds)
	case "backlog", "backlog-with-traffic":
		assert.LessOrEqual(t, o.drainTime, 1.1*idealDrainTime.Seconds())
	case "all-slow":
		assert.LessOrEqual(t, o.rebalances, 3.0)
	default:
		assert.Zero(t, o.moves+o.rebalances)
	}
}

func runScenarios(t *testing.T, p parameters, filter string, seedCount int) {
	for _, s := range scenarios {
		if strings.Contains(s.name, filter) {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				mean, err := measureMean(t.Context(), s, p, estimator, 1, seedCount)
				require.NoError(t, err)
				checkTargets(t, s.name, mean)
			})
		}
	}
}

func TestTargets(t *testing.T) { runScenarios(t, defaultParameters, "", 2) }

func TestSlowMemberTargetsInOtherGroups(t *testing.T) {
	for name, edit := range map[string]func(*parameters){
		"utilization 85%": func(p *parameters) { p.utilization = 0.85 },
		"utilization 50%": func(p *parameters) { p.utilization, p.slowSpeed = 0.5, 0.4 },
		"racks":           func(p *parameters) { p.racks = []string{"a", "b", "c"} },
		"capacities":      func(p *parameters) { p.capacities = []int{1, 2, 1} },
		"pods on a host":  func(p *parameters) { p.memberCount, p.pods = 24, 2 },
		"co-partitioned":  func(p *parameters) { p.partitionsPerMember, p.isCoPartitioned = 16, true },
		"sarama":          func(p *parameters) { p.client = sim.Sarama },
		"kafka-go":        func(p *parameters) { p.client = sim.KafkaGo },
	} {
		p := defaultParameters
		edit(&p)
		t.Run(name, func(t *testing.T) { runScenarios(t, p, "slow-member", 2) })
	}
}

func TestReportShowsThatRatesAloneLeaveASlowMemberBehind(t *testing.T) {
	var out strings.Builder
	config := reportConfig{defaultParameters, []method{ratesOnly, ratesPlusLag, estimator}, "slow-of-4", 1, 1}
	require.NoError(t, writeReport(t.Context(), &out, config))
	assert.Regexp(t, `\| slow-of-4 \| \d{4}, \d{4}, 0\.0, 0\.0 \| \d{3}, \d{3}, [^|]+ \| \d{2,3}, \d{1,2}, [^|]+ \|`, out.String())
}
