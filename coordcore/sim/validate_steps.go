package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// scenarioValidator tracks the fleet size and the partition counts through the steps, so that
// every step is validated before the first one runs.
type scenarioValidator struct {
	fleet, templates      []resourceCounts
	partitionCounts       map[string]int
	totalPartitions       int
	startedCount          int
	stepCount, batchCount int
	hasConsumption        bool
}

// resourceCounts is one machine's contribution to the limits.
type resourceCounts struct{ pods, consumers, subscriptions int }

func countResources(machine machineTemplate) resourceCounts {
	counts := resourceCounts{pods: len(machine)}
	for _, pod := range machine {
		counts.consumers += len(pod)
		for _, consumer := range pod {
			counts.subscriptions += len(consumer.Topics)
		}
	}
	return counts
}

func sumResources(fleet []resourceCounts) (total resourceCounts) {
	for _, m := range fleet {
		total = resourceCounts{total.pods + m.pods, total.consumers + m.consumers, total.subscriptions + m.subscriptions}
	}
	return total
}

// applyStep validates the next step and updates the counts. On error it changes nothing.
func (v *scenarioValidator) applyStep(step Step) error {
	var c fieldChecker
	at := fmt.Sprintf("steps[%d].", v.stepCount)
	step.checkFields(&c, at)
	if step.selectsMachines() {
		c.checkCondition(len(v.fleet) > 0, at+"action", "no machines are running; start some first")
		checkRange(&c, at+"skip", step.Skip, 0, len(v.fleet)-1)
		c.checkCondition(step.Machines <= len(v.fleet)-step.Skip, at+"machines", "is %d, but only %d are there to act on", step.Machines, len(v.fleet)-step.Skip)
	}
	v.checkTopic(&c, at, step)
	v.checkConsumptionStep(&c, at, step)
	if c.firstErr != nil {
		return c.firstErr
	}
	count := step.countMachines(len(v.fleet))
	batched := count
	if step.selectsMachines() {
		batched = sumResources(v.fleet[step.Skip:][:count]).pods
	}
	if step.Action == Deploy {
		maxSurge, maxUnavailable, _ := step.ResolveLimits(batched)
		step.Batch = maxSurge + maxUnavailable
	}
	batches := v.batchCount + 1 + (max(batched, 1)-1)/step.resolveBatchSize(batched)
	c.checkCondition(batches <= MaxBatches, at+"batch", "it brings the run to %d batches; the limit is %d", batches, MaxBatches)
	fleet := v.computeFleetAfter(step, count)
	checkFleetLimits(&c, at+"machines", fleet)
	if c.firstErr != nil {
		return c.firstErr
	}
	v.fleet, v.batchCount = fleet, batches
	v.stepCount++
	switch step.Action {
	case Start:
		v.startedCount += count
	case CreateTopic, GrowTopic, DeleteTopic:
		v.resizeTopic(step.Topic, step.Partitions)
	}
	return nil
}

func (v *scenarioValidator) computeFleetAfter(step Step, count int) []resourceCounts {
	fleet := slices.Clone(v.fleet)
	switch {
	case step.Action == Start:
		for i := range count {
			fleet = append(fleet, v.templates[(v.startedCount+i)%len(v.templates)])
		}
	case step.removesMachines():
		fleet = slices.Delete(fleet, step.Skip, step.Skip+count)
	}
	return fleet
}

func (s Step) checkFields(c *fieldChecker, at string) {
	fields, known := actionFields[s.Action]
	c.checkCondition(known, at+"action", "is %q; it must be one of %v", s.Action, slices.Sorted(maps.Keys(actionFields)))
	for _, field := range []struct {
		name  string
		isSet bool
	}{
		{"machines", s.Machines != 0}, {"skip", s.Skip != 0}, {"batch", s.Batch != 0}, {"duration", s.Duration != 0},
		{"topic", s.Topic != ""}, {"partitions", s.Partitions != 0}, {"traffic", s.Traffic != nil},
		{"speed", s.Speed != 0}, {"partition", s.Partition != 0},
		{"max_surge", s.MaxSurge != ""}, {"max_unavailable", s.MaxUnavailable != ""},
		{"startup_delay", s.StartupDelay != 0}, {"readiness_delay", s.ReadinessDelay != 0},
	} {
		isRequired := slices.Contains(fields.required, field.name)
		c.checkCondition(field.isSet || !isRequired, at+field.name, "action %s needs it", s.Action)
		c.checkCondition(!field.isSet || isRequired || slices.Contains(fields.optional, field.name), at+field.name, "action %s does not use it", s.Action)
	}
	checkRange(c, at+"machines", s.Machines, 0, MaxMachines)
	checkRange(c, at+"batch", s.Batch, 0, MaxConsumers)
	checkRange(c, at+"duration", s.Duration, 0, MaxDuration)
	checkRange(c, at+"interval", s.Interval, 0, MaxDuration)
	c.checkCondition(s.Action != Deploy || s.Interval == 0, at+"interval", "action %s does not use it", s.Action)
	s.checkSettings(c, at)
}

func (v *scenarioValidator) checkTopic(c *fieldChecker, at string, step Step) {
	size, known := v.partitionCounts[step.Topic]
	switch step.Action {
	case Subscribe, Unsubscribe:
		c.checkCondition(known, at+"topic", "%q is not among the topics", step.Topic)
	case SetTraffic:
		c.checkCondition(size > 0, at+"topic", "%q does not exist", step.Topic)
		c.checkCondition(len(step.Traffic) > 0, at+"traffic", "has no rates")
	case CreateTopic:
		c.checkName(at+"topic", step.Topic)
		c.checkCondition(size == 0, at+"topic", "%q already exists", step.Topic)
	case GrowTopic, DeleteTopic:
		c.checkCondition(size > 0, at+"topic", "%q does not exist", step.Topic)
		c.checkCondition(step.Action == DeleteTopic || step.Partitions > size, at+"partitions", "is %d, but the topic already has %d", step.Partitions, size)
	}
	v.checkPartitionCount(c, at+"partitions", step.Topic, step.Partitions)
	checkTraffic(c, at+"traffic", step.Traffic, cmp.Or(step.Partitions, size))
}

func (v *scenarioValidator) checkPartitionCount(c *fieldChecker, field, topic string, size int) {
	checkRange(c, field, size, 0, MaxPartitions)
	total := v.totalPartitions - v.partitionCounts[topic] + size
	c.checkCondition(total <= MaxPartitions, field, "it brings all topics to %d partitions; the limit is %d", total, MaxPartitions)
}

func (v *scenarioValidator) resizeTopic(topic string, size int) {
	v.totalPartitions += size - v.partitionCounts[topic]
	v.partitionCounts[topic] = size
}

func checkFleetLimits(c *fieldChecker, field string, fleet []resourceCounts) {
	total := sumResources(fleet)
	c.checkCondition(len(fleet) <= MaxMachines, field, "that makes %d machines; the limit is %d", len(fleet), MaxMachines)
	c.checkCondition(total.consumers <= MaxConsumers, field, "that makes %d consumers; the limit is %d", total.consumers, MaxConsumers)
	c.checkCondition(total.subscriptions <= MaxSubscribed, field, "that makes %d subscriptions to a topic; the limit is %d", total.subscriptions, MaxSubscribed)
}
