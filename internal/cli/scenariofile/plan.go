package scenariofile

import (
	"cmp"
	"fmt"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/harness/rollout"
)

// maxGeneratedRates bounds the memory that distributions can expand to.
const maxGeneratedRates = 4 * sim.MaxPartitions

// planBuilder converts a document to a Plan, and records the first error.
type planBuilder struct {
	partitionCounts map[string]int // by topic, as of the current step
	generatedRates  int
	err             error
}

// buildPlan validates doc and converts it.
func buildPlan(doc *document) (Plan, error) {
	b := planBuilder{partitionCounts: map[string]int{}}
	s := sim.Scenario{
		Pods: doc.Pods, Racks: doc.Racks, Capacities: doc.Capacities, Static: doc.Static,
		Timing: sim.Timing(doc.Timing), Seed: uint64(doc.Seed), Consumption: sim.Consumption(doc.Consumption),
	}
	if doc.Version == nil {
		return Plan{}, newFieldError("version", `is missing; add "version: %d"`, Version)
	}
	var err error
	if s.Layout, err = rollout.ParseLayout(doc.Layout); err != nil && doc.Layout != "" {
		return Plan{}, newFieldError("layout", "%v", err)
	}
	for i, name := range doc.Strategies {
		if err := sim.Named(name, sim.Franz).Validate(); err != nil {
			return Plan{}, newFieldError(fmt.Sprintf("strategies[%d]", i), "%v", err)
		}
	}
	checkGroup, checkRack := b.newNameCheck("groups", doc.Groups), b.newNameCheck("racks", doc.Racks)
	for i, t := range doc.Topics {
		if t.Partitions == nil {
			return Plan{}, newFieldError(fmt.Sprintf("topics[%d].partitions", i), "is missing")
		}
		for j, rack := range t.Racks {
			checkRack(rack, "topics[%d].racks[%d]", i, j)
		}
		b.partitionCounts[t.Name] = *t.Partitions
		rates := b.resolveRates(t.Traffic, t.Name, fmt.Sprintf("topics[%d].traffic", i))
		s.Topics = append(s.Topics, sim.Topic{
			Name: t.Name, Partitions: *t.Partitions, Racks: t.Racks, Traffic: rates, Batching: sim.Batching(t.Batching), Job: sim.Job(t.Job),
			Cost: t.Cost, Delay: t.Delay, Backlog: b.resolveRates(t.Backlog, t.Name, fmt.Sprintf("topics[%d].backlog", i)),
		})
	}
	for i, m := range doc.Machines {
		s.Machines = append(s.Machines, sim.Machine{Name: m.Name})
		for j, c := range m.Consumers {
			checkGroup(c.Group, "machines[%d].consumers[%d].group", i, j)
			checkRack(c.Rack, "machines[%d].consumers[%d].rack", i, j)
			s.Machines[i].Consumers = append(s.Machines[i].Consumers, sim.Consumer(c))
		}
	}
	for i, step := range doc.Steps {
		action := sim.Action(step.Action)
		if action == sim.CreateTopic || action == sim.GrowTopic {
			b.partitionCounts[step.Topic] = step.Partitions
		}
		s.Steps = append(s.Steps, sim.Step{
			Action: action, Machines: step.Machines, Skip: step.Skip, Batch: step.Batch,
			Duration: step.Duration, Interval: step.Interval, Topic: step.Topic, Partitions: step.Partitions,
			Speed: step.Speed, Partition: step.Partition,
			MaxSurge: string(step.MaxSurge), MaxUnavailable: string(step.MaxUnavailable), StartupDelay: step.StartupDelay, ReadinessDelay: step.ReadinessDelay,
			Traffic: b.resolveRates(step.Traffic, step.Topic, fmt.Sprintf("steps[%d].traffic", i)),
		})
	}
	return Plan{s, doc.Strategies}, cmp.Or(b.err, s.Validate())
}

// newNameCheck returns a check that a name is empty or in declared, the list under key.
// Without it, a misspelled group or rack would silently become another one.
func (b *planBuilder) newNameCheck(key string, declared []string) func(name, fieldFormat string, i, j int) {
	isDeclared := map[string]bool{"": true}
	for _, name := range declared {
		isDeclared[name] = true
	}
	return func(name, fieldFormat string, i, j int) {
		if b.err == nil && !isDeclared[name] {
			b.err = newFieldError(fmt.Sprintf(fieldFormat, i, j), "%+q is not among the file's %s", name, key)
		}
	}
}

// resolveRates returns t's rates, or nil if it has none. It expands a distribution over the
// topic's current partitions; Scenario.Validate reports an invalid partition count.
func (b *planBuilder) resolveRates(t traffic, topic, field string) []float64 {
	d, partitionCount := t.distribution, min(max(b.partitionCounts[topic], 0), sim.MaxPartitions)
	switch {
	case len(t.rates) > 0:
		return t.rates
	case d == nil || b.err != nil:
	case d.Total == nil:
		b.err = newFieldError(field, "needs a total, in records per second")
	case !(*d.Total >= 0 && *d.Total <= sim.MaxTraffic): // the negation also rejects NaN
		b.err = newFieldError(field+".total", "is %v; it must be from 0 to %.0f", *d.Total, sim.MaxTraffic)
	case !(d.Skew >= 0 && d.Skew <= sim.MaxSkew):
		b.err = newFieldError(field+".skew", "is %v; it must be from 0 to %d", d.Skew, sim.MaxSkew)
	case b.generatedRates+partitionCount > maxGeneratedRates:
		b.err = newFieldError(field, "it brings the generated rates above the limit of %d", maxGeneratedRates)
	default:
		b.generatedRates += partitionCount
		return sim.SkewedTraffic(topic, partitionCount, *d.Total, d.Skew, uint64(d.Seed))
	}
	return nil
}
