package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/harness/rollout"
)

// defaultDowntime is how long a restart keeps a machine down.
const defaultDowntime = 10 * time.Second

const (
	defaultBatchCount = rollout.MachineCount / rollout.BatchSize
	maxBatchSizes     = 8
)

// buildVariants returns s with generated steps, once per batch size: a start (a rebalance if
// the machines already run), followed by the deploy.
func (o Options) buildVariants(s sim.Scenario) ([]Variant, error) {
	machineCount := cmp.Or(len(s.Machines), rollout.MachineCount)
	overrideIfSet(&machineCount, o.Machines)
	if err := validateRange("machines", machineCount, 1, sim.MaxMachines); err != nil {
		return nil, err
	}
	deploy, err := o.buildDeploySteps()
	if err != nil {
		return nil, err
	}
	defaultBatchSize := (machineCount + defaultBatchCount - 1) / defaultBatchCount
	batches, err := o.parseBatchSizes(machineCount * max(s.Pods, 1))
	if err != nil {
		return nil, err
	}
	switch {
	case len(batches) > maxBatchSizes:
		return nil, fmt.Errorf("--batch has %d sizes; the limit is %d", len(batches), maxBatchSizes)
	case len(batches) == 0 && s.Pods > 0:
		batches = []int{1}
	case len(batches) == 0:
		batches = []int{defaultBatchSize}
	}
	var variants []Variant
	for i, batch := range batches {
		if err := validateRange("batch", batch, 1, sim.MaxMachines); err != nil {
			return nil, err
		}
		if slices.Contains(batches[:i], batch) {
			return nil, fmt.Errorf("--batch has %d twice", batch)
		}
		setupStep := sim.Step{Action: sim.Start, Machines: machineCount, Batch: batch}
		if len(s.Machines) > 0 {
			setupStep = sim.Step{Action: sim.Rebalance}
		} else if s.Pods > 0 {
			setupStep.Batch = defaultBatchSize // batch counts pods, but Start counts machines
		}
		s.Steps = []sim.Step{setupStep}
		for _, step := range deploy {
			if step.Action == sim.Deploy {
				batch = 0 // only the start has one
			}
			step.Batch = batch
			s.Steps = append(s.Steps, step)
		}
		variants = append(variants, Variant{batch, s})
	}
	return variants, nil
}

// parseBatchSizes resolves each percentage against total. As in a Kubernetes Deployment, it
// rounds up for a surge and otherwise down, to at least 1.
func (o Options) parseBatchSizes(total int) (sizes []int, err error) {
	for _, spec := range o.Batches {
		digits, isPercent := strings.CutSuffix(strings.TrimSpace(spec), "%")
		size, err := strconv.Atoi(digits)
		if isPercent {
			var percent float64
			if percent, err = strconv.ParseFloat(strings.TrimSpace(digits), 64); err == nil && !(percent > 0 && percent <= 100) {
				err = strconv.ErrRange
			}
			round := math.Floor
			if sim.Action(o.Deploy) == sim.Surge {
				round = math.Ceil
			}
			size = max(int(round(percent*float64(total)/100)), 1)
		}
		if err != nil {
			return nil, fmt.Errorf("--batch has %q; each must be a count, or a percentage above 0%% and up to 100%%", spec)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// buildDeploySteps returns the steps after the start, with Batch unset.
func (o Options) buildDeploySteps() ([]sim.Step, error) {
	if o.Deployment != (sim.Deployment{}) {
		_, _, err := o.Deployment.ResolveLimits(1)
		if field, ok := errors.AsType[*sim.FieldError](err); ok {
			return nil, fmt.Errorf("--%s %s", strings.ReplaceAll(field.Field, "_", "-"), field.Problem)
		}
		return []sim.Step{{Action: sim.Deploy, Deployment: o.Deployment}}, nil
	}
	action := cmp.Or(sim.Action(o.Deploy), sim.Replace)
	if o.Downtime != nil && action != sim.Restart {
		return nil, errors.New("--downtime applies only to --deploy restart")
	}
	switch action {
	case sim.Replace, sim.Surge:
		return []sim.Step{{Action: action}}, nil
	case sim.Restart:
		downtime := defaultDowntime
		overrideIfSet(&downtime, o.Downtime)
		return []sim.Step{{Action: action, Duration: downtime}}, validateRange("downtime", downtime, 0, sim.MaxDuration)
	case "none":
		return nil, nil
	}
	return nil, fmt.Errorf("--deploy is %q; it must be replace, restart, surge or none", o.Deploy)
}
