package simulate

import (
	"math"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/render"
)

// Report is the result of a Comparison.
type Report struct {
	Version    int        `json:"version"`
	Layout     sim.Layout `json:"layout,omitempty"`
	LayoutName string     `json:"layout_name,omitempty"`
	Pods       int        `json:"pods,omitempty"`
	// Runs is ordered by strategy and then by batch size.
	Runs []Run `json:"strategies"`

	comparison Comparison
}

// Run is the result of one strategy at one batch size.
type Run struct {
	Name  string `json:"name"`
	Batch int    `json:"batch,omitempty"`
	// Worst and Total cover all stages. Deploy and Setup partition the stages.
	Worst    render.Spread    `json:"worst_spread"`
	Total    Cost             `json:"total"`
	Deploy   Phase            `json:"deploy"`
	Setup    Phase            `json:"setup"`
	Stages   []Stage          `json:"stages"`
	Final    render.Placement `json:"final"`
	Timeline []render.Sample  `json:"timeline,omitempty"`

	finalRatios map[string]float64
}

// Phase is the JSON form of [sim.Phase].
type Phase struct {
	Worst     render.Spread `json:"worst_spread"`
	WorstPeak float64       `json:"worst_traffic_peak,omitempty"`
	WorstAge  float64       `json:"worst_record_age_seconds,omitempty"`
	// MeanOwnerChanges is per partition.
	MeanOwnerChanges float64 `json:"owner_changes_per_partition"`
	Cost

	// lastStage is nil if the phase has no stage.
	lastStage *Stage
	// maxUnowned covers the stable stages in which some machine runs.
	maxUnowned int
}

// Stage is the JSON form of [sim.Stage].
type Stage struct {
	Name     string `json:"name"`
	Deploy   bool   `json:"deploy"`
	Machines int    `json:"machines"`
	Settled  bool   `json:"settled"`
	render.Balance
	Cost
	Lag      float64 `json:"lag_records,omitempty"`
	WorstAge float64 `json:"worst_record_age_seconds,omitempty"`
}

// Cost is the JSON form of [sim.Cost].
type Cost struct {
	OwnerChanges    int     `json:"owner_changes"`
	MaxOwnerChanges int     `json:"max_owner_changes"`
	Rebalances      int     `json:"rebalances"`
	Moves           int     `json:"moves"`
	Revocations     int     `json:"revocations"`
	Unconsumed      float64 `json:"unconsumed_partition_seconds"`
	Settle          float64 `json:"settle_seconds"`
	Overlaps        int     `json:"overlaps"`
	Violations      int     `json:"violations"`
}

// newRun converts result, which must have at least one stage.
func newRun(strategy string, variant Variant, result *sim.Result) Run {
	run := Run{
		Name: strategy, Batch: variant.Batch, Worst: render.Spread(result.Worst), Total: convertCost(result.Total),
		Deploy: convertPhase(result.Deploy, result.Partitions), Setup: convertPhase(result.Setup, result.Partitions), finalRatios: indexShares(result.FinalShares),
	}
	for i, s := range result.Stages {
		balance := render.Balance{Spread: render.Spread(s.Spread), Unowned: s.Unowned, OffRack: s.OffRack, Peak: roundToThousandths(s.Peak), MaxRate: roundToThousandths(s.Busiest)}
		stage := Stage{s.Name, s.Deploy, s.Machines, s.Settled, balance, convertCost(s.Cost), math.Round(s.Lag), roundToThousandths(s.WorstAge.Seconds())}
		run.Stages = append(run.Stages, stage)
		// The initial state of a snapshot is not a result of the strategy.
		if phase := run.getPhase(s.Deploy); i > 0 || len(variant.Scenario.Machines) == 0 {
			if phase.lastStage = &stage; s.Settled && s.Machines > 0 {
				phase.maxUnowned = max(phase.maxUnowned, s.Unowned)
			}
		}
	}
	loads := make([]render.Load, len(result.Final))
	for i, load := range result.Final {
		loads[i] = render.Load{Machine: load.Machine, Total: load.Total, Topics: load.Topics, Traffic: roundToThousandths(load.Traffic)}
	}
	run.Final = render.NewPlacement(run.Stages[len(run.Stages)-1].Balance, loads)
	for _, sample := range result.Timeline {
		run.Timeline = append(run.Timeline, render.Sample{
			Seconds: sample.At.Seconds(), Deploy: sample.Deploy, Peak: roundToThousandths(sample.Peak()), RatioByMachine: indexShares(sample.Machines),
			Lag: math.Round(sample.Lag), Age: roundToThousandths(sample.Age.Seconds()),
		})
	}
	return run
}

func indexShares(shares []sim.Share) map[string]float64 {
	ratios := make(map[string]float64, len(shares))
	for _, share := range shares {
		ratios[share.Machine] = share.OfFair
	}
	return ratios
}

func (r *Run) getPhase(isDeploy bool) *Phase {
	if isDeploy {
		return &r.Deploy
	}
	return &r.Setup
}

func convertPhase(p sim.Phase, partitionCount int) Phase {
	return Phase{
		MeanOwnerChanges: roundToThousandths(float64(p.OwnerChanges) / float64(max(partitionCount, 1))),
		Worst:            render.Spread(p.Worst), WorstPeak: roundToThousandths(p.WorstPeak), WorstAge: roundToThousandths(p.WorstAge.Seconds()), Cost: convertCost(p.Cost),
	}
}

func convertCost(c sim.Cost) Cost {
	return Cost{c.OwnerChanges, c.MaxOwnerChanges, c.Rebalances, c.Moves, c.Revocations, roundToThousandths(c.Unconsumed), roundToThousandths(c.Settle.Seconds()), c.Overlaps, c.Violations}
}

func roundToThousandths(value float64) float64 { return math.Round(value*1000) / 1000 }
