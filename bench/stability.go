package bench

import (
	"context"
	"slices"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/harness/trafficgen"
	"github.com/kassign/kassign/strategies"
)

// Stability is what a strategy's own rebalances cost under traffic whose mean is constant.
type Stability struct {
	// Pattern names the traffic.
	Pattern string
	// Rebalances counts generations, of which a cooperative transfer takes two.
	Rebalances, Moves int
	// Peak is the highest mean load over the fair share at the end.
	Peak float64
}

// MeasureStability simulates 100 default intervals of each traffic pattern, with 8 partitions
// and ratePerMember records per second for each of memberCount members. Records have 100 bytes.
func MeasureStability(ctx context.Context, s strategies.Strategy, memberCount int, ratePerMember float64, seed uint64) (results []Stability, err error) {
	const partitionsPerMember, recordSize, interval = 8, 100, strategies.DefaultInterval
	partitionCount := partitionsPerMember * memberCount
	uniformRates := slices.Repeat([]float64{ratePerMember / partitionsPerMember}, max(partitionCount, 0))
	job := sim.Job{Period: 12 * interval, Duration: 4 * interval, Factor: 10}
	for p := range int32(memberCount) {
		job.Partitions = append(job.Partitions, p)
	}
	for _, topic := range []sim.Topic{
		{Name: "franz-go-keyless", Traffic: uniformRates, Batching: sim.Batching{Records: trafficgen.FranzBatchBytes / recordSize}},
		{Name: "java-keyless", Traffic: uniformRates, Batching: sim.Batching{Records: trafficgen.JavaBatchBytes / recordSize, Producers: memberCount}},
		{Name: "periodic-job", Traffic: sim.SkewedTraffic("", len(uniformRates), ratePerMember*float64(memberCount), 0.3, seed), Job: job},
	} {
		topic.Partitions = partitionCount
		result, err := sim.Run(ctx, sim.Scenario{
			Topics: []sim.Topic{topic}, Layout: sim.LayoutA, Seed: seed,
			Steps: []sim.Step{{Action: sim.Start, Machines: memberCount}, {Action: sim.Wait, Duration: 100 * interval}},
		}, sim.Custom(sim.Franz, func(sim.Member) strategies.Strategy { return s }))
		if err != nil {
			return nil, err
		}
		last := result.Stages[len(result.Stages)-1]
		results = append(results, Stability{topic.Name, last.Rebalances, last.Moves, last.Peak})
	}
	return results, nil
}
