package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/scenariofile"
	"github.com/kassign/kassign/internal/harness/rollout"
)

// meanRate is the mean records per second of a partition under Options.Skew.
const meanRate = 100

// Options holds the command line. A nil or empty field keeps the file's value or the default.
type Options struct {
	File string
	// Each element of Topics is COUNT or NAME=COUNT.
	Topics []string
	// Skew gives every topic traffic; see [sim.SkewedTraffic].
	Skew           *float64
	Machines, Pods *int
	Layout, Deploy string
	// Batches are the batch sizes to compare, each as COUNT or PERCENT%.
	Batches  []string
	Downtime *time.Duration
	Static   *bool
	// Deployment, unless it is zero, selects a [sim.Deploy] step.
	Deployment sim.Deployment

	InitialDelay, SessionTimeout, RebalanceTimeout, Heartbeat *time.Duration

	Seed       *uint64
	Strategies []string
}

// Comparison is the scenarios to run, and the strategies to run each of them under.
type Comparison struct {
	// Variants differ only in their steps.
	Variants   []Variant
	Strategies []string
}

// isLarge reports whether the scenario is large enough to trade run time for memory.
func (c Comparison) isLarge() bool {
	// The unit is one partition. A consumer uses about as much memory as ten.
	const threshold, consumerSize = 100_000, 10
	size, scenario := 0, &c.Variants[0].Scenario
	for _, topic := range scenario.Topics {
		size += topic.Partitions
	}
	for _, machine := range scenario.Machines {
		for _, consumer := range machine.Consumers {
			size += consumerSize + len(consumer.Topics)
		}
	}
	return size > threshold
}

// Variant is the scenario at one batch size, which is zero for a [sim.Deploy] step or a file's steps.
type Variant struct {
	Batch    int
	Scenario sim.Scenario
}

// loadComparison reads File, applies the flags, and validates each variant.
func (o Options) loadComparison() (Comparison, error) {
	file := scenariofile.Plan{Scenario: sim.Rollout(sim.LayoutB)}
	file.Scenario.Steps = nil
	var err error
	if o.File != "" {
		if file, err = scenariofile.Read(o.File); err != nil {
			return Comparison{}, err
		}
	}
	if err := o.applyOverrides(&file.Scenario); err != nil {
		return Comparison{}, err
	}
	comparison := Comparison{Variants: []Variant{{Scenario: file.Scenario}}, Strategies: file.Strategies}
	if len(o.Strategies) > 0 {
		comparison.Strategies = o.Strategies
	}
	if len(file.Scenario.Steps) == 0 {
		if comparison.Variants, err = o.buildVariants(file.Scenario); err != nil {
			return Comparison{}, err
		}
	}
	for _, variant := range comparison.Variants {
		if err := variant.Scenario.Validate(); err != nil {
			return Comparison{}, fmt.Errorf("with these flags, %w", err)
		}
	}
	return comparison, nil
}

// applyOverrides copies every flag that does not affect the steps into s.
func (o Options) applyOverrides(s *sim.Scenario) (err error) {
	if len(s.Machines) > 0 && (o.Topics != nil || o.Machines != nil || o.Layout != "") {
		return errors.New("--topics, --machines and --layout do not apply to a file that lists machines")
	}
	if len(s.Steps) > 0 && (o.Machines != nil || o.Batches != nil || o.Deploy != "" || o.Downtime != nil) {
		return errors.New("--machines, --batch, --deploy and --downtime do not apply to a file that lists steps")
	}
	if o.Deployment != (sim.Deployment{}) && (len(s.Steps) > 0 || o.Batches != nil || o.Deploy != "" || o.Downtime != nil) {
		return errors.New("--max-surge, --max-unavailable and their delays exclude --batch, --deploy, --downtime and a file that lists steps")
	}
	if o.Topics != nil {
		if s.Topics, err = parseTopics(o.Topics); err != nil {
			return err
		}
	}
	if o.Layout != "" {
		if s.Layout, err = rollout.ParseLayout(o.Layout); err != nil {
			return fmt.Errorf("--layout %w", err)
		}
	}
	if o.Pods != nil {
		if err := validateRange("pods", *o.Pods, 1, sim.MaxPods); err != nil {
			return err
		}
	}
	overrideIfSet(&s.Pods, o.Pods)
	overrideIfSet(&s.Static, o.Static)
	overrideIfSet(&s.Seed, o.Seed)
	overrideIfSet(&s.Timing.InitialDelay, o.InitialDelay)
	overrideIfSet(&s.Timing.SessionTimeout, o.SessionTimeout)
	overrideIfSet(&s.Timing.RebalanceTimeout, o.RebalanceTimeout)
	overrideIfSet(&s.Timing.Heartbeat, o.Heartbeat)
	if o.Skew != nil {
		return addSkewedTraffic(s, *o.Skew)
	}
	return nil
}

func overrideIfSet[T any](field, value *T) { *field = *cmp.Or(value, field) }

func validateRange[N int | float64 | time.Duration](flag string, value, minValue, maxValue N) error {
	if value >= minValue && value <= maxValue {
		return nil
	}
	return fmt.Errorf("--%s is %v; it must be from %v to %v", flag, value, minValue, maxValue)
}

func addSkewedTraffic(s *sim.Scenario, skew float64) error {
	if err := validateRange("skew", skew, 0, sim.MaxSkew); err != nil {
		return err
	}
	// Validate the partition counts before allocating a rate for each partition.
	if err := s.Validate(); err != nil {
		return fmt.Errorf("with these flags, %w", err)
	}
	for i, topic := range s.Topics {
		s.Topics[i].Traffic = sim.SkewedTraffic(topic.Name, topic.Partitions, meanRate*float64(topic.Partitions), skew, s.Seed)
	}
	return nil
}

// topicNamePattern is the rule of Kafka's Topic.validate, which also rejects "." and "..".
var topicNamePattern = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func parseTopics(specs []string) ([]sim.Topic, error) {
	namesByMetricName := map[string]string{}
	topics := make([]sim.Topic, len(specs))
	for i, spec := range specs {
		name, size, hasName := strings.Cut(spec, "=")
		if !hasName {
			name, size = fmt.Sprint("topic-", i+1), spec
		}
		partitions, err := strconv.Atoi(strings.TrimSpace(size))
		if err != nil || partitions < 1 {
			return nil, fmt.Errorf("--topics has %q; each must be a number of partitions, or NAME=NUMBER", spec)
		}
		name = strings.TrimSpace(name)
		if !topicNamePattern.MatchString(name) || name == "." || name == ".." {
			return nil, fmt.Errorf(`--topics has the name %.80q; Kafka allows 1 to 249 ASCII letters, digits, ".", "_" and "-", but not "." or ".."`, name)
		}
		metricName := strings.ReplaceAll(name, ".", "_")
		if other, exists := namesByMetricName[metricName]; exists && other != name {
			return nil, fmt.Errorf(`--topics has %q and %q; Kafka rejects names that differ only in "." and "_"`, other, name)
		}
		namesByMetricName[metricName] = name
		topics[i] = sim.Topic{Name: name, Partitions: partitions}
	}
	return topics, nil
}
