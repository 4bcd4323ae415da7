package sim

import "fmt"

// Limits on the consumption model.
const (
	// MaxFactor bounds Topic.Cost and Step.Speed, and its inverse is their minimum.
	MaxFactor = 1000
	// MaxBacklog bounds a partition's backlog, in records.
	MaxBacklog = 1e12
)

const needsSpeed = "has no effect without consumption.speed"

func (s *Scenario) checkConsumption(c *fieldChecker) {
	config := s.Consumption
	c.checkCondition(config.Speed >= 0 && config.Speed <= MaxTraffic, "consumption.speed", "is %v; it must be from 0 to %.0f", config.Speed, MaxTraffic)
	c.checkCondition(config.Speed > 0 || config == Consumption{}, "consumption.speed", "is missing")
	checkRange(c, "consumption.commit_period", config.CommitPeriod, 0, MaxDuration)
	checkRange(c, "consumption.restore_time", config.RestoreTime, 0, MaxDuration)
	for i, topic := range s.Topics {
		if topic.Cost == 0 && topic.Delay == 0 && len(topic.Backlog) == 0 {
			continue
		}
		at := fmt.Sprintf("topics[%d].", i)
		checkFactor(c, at+"cost", topic.Cost)
		checkRange(c, at+"delay", topic.Delay, 0, MaxDuration)
		c.checkCondition(len(topic.Backlog) == 0 || len(topic.Backlog) == topic.Partitions, at+"backlog",
			"there are %d counts for %d partitions", len(topic.Backlog), topic.Partitions)
		for _, count := range topic.Backlog {
			c.checkCondition(count >= 0 && count <= MaxBacklog, at+"backlog", "has the count %v; each must be from 0 to %.0f", count, MaxBacklog)
		}
		c.checkCondition(config.Speed > 0 || topic.Cost == 0, at+"cost", needsSpeed)
		c.checkCondition(config.Speed > 0 || topic.Delay == 0, at+"delay", needsSpeed)
		c.checkCondition(config.Speed > 0, at+"backlog", needsSpeed)
	}
}

// checkFactor accepts 0, which means that the field is not set.
func checkFactor(c *fieldChecker, field string, factor float64) {
	c.checkCondition(factor == 0 || factor >= 1.0/MaxFactor && factor <= MaxFactor, field, "is %v; it must be from %v to %v", factor, 1.0/MaxFactor, MaxFactor)
}

func (v *scenarioValidator) checkConsumptionStep(c *fieldChecker, at string, step Step) {
	if step.Action != SetSpeed && step.Action != Stall {
		return
	}
	c.checkCondition(v.hasConsumption, at+"action", "%s "+needsSpeed, step.Action)
	checkFactor(c, at+"speed", step.Speed)
	if count := v.partitionCounts[step.Topic]; step.Action == Stall {
		c.checkCondition(count > 0, at+"topic", "%q does not exist", step.Topic)
		checkRange(c, at+"partition", step.Partition, 0, count-1)
	}
}
