package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kassign/kassign/coordcore"
	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

// Limits on a scenario. The extra machines of a [Surge] and the subscriptions that
// [Subscribe] adds do not count towards them.
const (
	MaxMachines  = 10_000
	MaxConsumers = 50_000
	// MaxPods bounds the pods on one machine.
	MaxPods       = 100
	MaxGroups     = 100
	MaxTopics     = 10_000
	MaxPartitions = 1_000_000
	// MaxSubscribed bounds the sum of the consumers' numbers of topics.
	MaxSubscribed = 5_000_000
	// MaxBatches bounds the sum of the steps' numbers of batches.
	MaxBatches  = 2_000
	MaxDuration = time.Hour
	// MaxTraffic bounds a partition's records per second.
	MaxTraffic = 1e9
	// MaxSkew is the highest skew that the command gives [SkewedTraffic].
	MaxSkew = 10

	maxNameLength = 249
)

// FieldError is a validation error in one field of a scenario.
type FieldError struct {
	// Field is a path in lower case, such as "steps[2].batch".
	Field   string
	Problem string
}

// Error implements error.
func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

// fieldChecker records the first validation error.
type fieldChecker struct{ firstErr error }

func (c *fieldChecker) checkCondition(ok bool, field, problem string, args ...any) {
	if !ok && c.firstErr == nil {
		c.firstErr = &FieldError{field, fmt.Sprintf(problem, args...)}
	}
}

func (c *fieldChecker) checkName(field, name string) {
	c.checkCondition(name != "" && len(name) <= maxNameLength, field, "needs a name of 1 to %d bytes", maxNameLength)
}

func checkRange[N int | time.Duration](c *fieldChecker, field string, value, low, high N) {
	c.checkCondition(low <= value && value <= high, field, "is %v; it must be from %v to %v", value, low, high)
}

// Validate returns the scenario's first validation error as a [*FieldError], or nil.
func (s *Scenario) Validate() error {
	v, err := s.newValidator()
	for i := 0; err == nil && i < len(s.Steps); i++ {
		err = v.applyStep(s.Steps[i])
	}
	return err
}

// newValidator validates all fields except Steps, and returns the validator for those.
func (s *Scenario) newValidator() (*scenarioValidator, error) {
	var c fieldChecker
	v := &scenarioValidator{partitionCounts: map[string]int{}, hasConsumption: s.Consumption.Speed > 0}
	c.checkCondition(len(s.Topics) > 0 && len(s.Topics) <= MaxTopics, "topics", "there must be 1 to %d, not %d", MaxTopics, len(s.Topics))
	for i, topic := range s.Topics {
		at := fmt.Sprintf("topics[%d].", i)
		_, listed := v.partitionCounts[topic.Name]
		c.checkCondition(!listed, at+"name", "%q is listed twice", topic.Name)
		c.checkName(at+"name", topic.Name)
		v.checkPartitionCount(&c, at+"partitions", topic.Name, topic.Partitions)
		c.checkCondition(len(topic.Racks) == 0 || len(topic.Racks) == topic.Partitions, at+"racks",
			"there are %d for %d partitions", len(topic.Racks), topic.Partitions)
		checkTraffic(&c, at+"traffic", topic.Traffic, topic.Partitions)
		topic.checkPattern(&c, at)
		v.resizeTopic(topic.Name, topic.Partitions)
	}
	if s.Layout == "" {
		c.checkCondition(len(s.Machines) > 0, "layout", "is missing; give %s, %s or %s, or list machines", LayoutA.Label(), LayoutB.Label(), LayoutC.Label())
	} else {
		c.checkCondition(slices.Contains(rollout.Layouts, s.Layout), "layout", "is %q; it must be A, B or C", s.Layout)
	}
	for i, rack := range s.Racks {
		c.checkName(fmt.Sprintf("racks[%d]", i), rack)
	}
	for i, capacity := range s.Capacities {
		if c.firstErr == nil && (capacity < 1 || capacity > strategies.MaxCapacity) {
			checkRange(&c, fmt.Sprintf("capacities[%d]", i), capacity, 1, strategies.MaxCapacity)
		}
	}
	cmp.Or(s.Timing, DefaultTiming()).checkRanges(&c)
	s.checkConsumption(&c)
	checkRange(&c, "pods", s.Pods, 0, MaxPods)
	if c.firstErr == nil {
		s.checkMachines(&c, v)
	}
	return v, c.firstErr
}

func checkTraffic(c *fieldChecker, field string, traffic []float64, partitions int) {
	c.checkCondition(len(traffic) == 0 || len(traffic) == partitions, field, "there are %d rates for %d partitions", len(traffic), partitions)
	for i, rate := range traffic {
		if !(rate >= 0 && rate <= MaxTraffic) { // the negation also rejects NaN
			c.checkCondition(false, fmt.Sprintf("%s[%d]", field, i), "is %v; it must be from 0 to %.0f records a second", rate, MaxTraffic)
			return
		}
	}
}

func (s *Scenario) checkMachines(c *fieldChecker, v *scenarioValidator) {
	names, groups := map[string]bool{}, map[string]bool{}
	for i, machine := range s.Machines {
		at := fmt.Sprintf("machines[%d].", i)
		c.checkCondition(machine.Name != "", at+"name", "is missing")
		c.checkCondition(!names[machine.Name], at+"name", "%q is listed twice", machine.Name)
		names[machine.Name] = true
		c.checkCondition(len(machine.Consumers) > 0, at+"consumers", "there are none")
		for j, consumer := range machine.Consumers {
			consumer.checkFields(c, fmt.Sprintf("%sconsumers[%d].", at, j), v.partitionCounts)
			groups[consumer.Group] = true
		}
		v.fleet = append(v.fleet, countResources(s.splitIntoPods(machine)))
	}
	checkFleetLimits(c, "machines", v.fleet)
	c.checkCondition(len(groups) <= MaxGroups, "machines", "they run %d groups; the limit is %d", len(groups), MaxGroups)
	if c.firstErr != nil {
		return
	}
	for _, template := range s.buildTemplates() {
		v.templates = append(v.templates, countResources(template))
		for _, consumer := range template[0] {
			groups[consumer.Group] = true
		}
	}
	c.checkCondition(len(groups) <= MaxGroups, "layout", "it makes %d groups; the limit is %d", len(groups), MaxGroups)
}

func (consumer *Consumer) checkFields(c *fieldChecker, at string, partitionCounts map[string]int) {
	c.checkCondition(consumer.Group != "", at+"group", "is missing")
	checkRange(c, at+"capacity", cmp.Or(consumer.Capacity, 1), 1, strategies.MaxCapacity)
	if consumer.Rack != "" {
		c.checkName(at+"rack", consumer.Rack)
	}
	for _, topic := range consumer.Topics {
		if _, listed := partitionCounts[topic]; !listed {
			c.checkCondition(false, at+"topics", "%q is not among the topics", topic)
		}
	}
	for _, topic := range sortedKeys(consumer.Owned) {
		for _, partition := range consumer.Owned[topic] {
			if partition < 0 || int(partition) >= partitionCounts[topic] {
				c.checkCondition(false, at+"owned", "topic %q has no partition %d", topic, partition)
			}
		}
	}
}

func (t Timing) checkRanges(c *fieldChecker) {
	broker := coordcore.DefaultConfig()
	checkRange(c, "timing.session_timeout", t.SessionTimeout, broker.MinSessionTimeout, broker.MaxSessionTimeout)
	checkRange(c, "timing.heartbeat", t.Heartbeat, 100*time.Millisecond, t.SessionTimeout/2)
	checkRange(c, "timing.rebalance_timeout", t.RebalanceTimeout, 2*t.Heartbeat, MaxDuration)
	checkRange(c, "timing.latency", t.Latency, time.Millisecond, t.Heartbeat/4)
	checkRange(c, "timing.initial_delay", t.InitialDelay, 0, MaxDuration)
	checkRange(c, "timing.jitter", t.Jitter, 0, MaxDuration)
}
