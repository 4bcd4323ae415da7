package sim

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// Consumption is how members process records. It is a fluid model with a step of one second,
// in which a member reads equally many records from each of its partitions that has any.
type Consumption struct {
	// Speed is the records of cost 1 that a member of capacity 1 processes per second. Zero
	// turns the model off: members then commit nothing, and no lag is reported.
	Speed float64
	// CommitPeriod is the mean time between a member's commits. Zero means [DefaultCommitPeriod].
	CommitPeriod time.Duration
	// RestoreTime is the time from a partition's change of owner until it is read again.
	RestoreTime time.Duration
}

// DefaultCommitPeriod is that of franz-go and the Java client.
const DefaultCommitPeriod = 5 * time.Second

const consumptionStep = time.Second

// consumptionModel is the state behind Scenario.Consumption.
type consumptionModel struct {
	sim    *Simulation
	topics map[string]*Topic
	// progress is by group and topic, and then by partition.
	progress     map[[2]string][]partitionProgress
	speedFactors map[string]float64 // by machine name, so that a replacement starts at 1
	nextCommits  map[*process]time.Duration
	stalled      map[topicPartition]bool
	// lag and age are over all groups at the latest step. stageAge is the stage's highest age.
	lag           float64
	age, stageAge time.Duration
}

type topicPartition struct {
	topic     string
	partition int32
}

type partitionProgress struct {
	position, committed float64
	owner               *process
	resumeTime          time.Duration
	// available is the records that the owner can read in this step.
	available, cost float64
}

func (s *Simulation) startConsumption() {
	s.consumption = consumptionModel{
		sim: s, topics: map[string]*Topic{}, progress: map[[2]string][]partitionProgress{},
		speedFactors: map[string]float64{}, nextCommits: map[*process]time.Duration{}, stalled: map[topicPartition]bool{},
	}
	for i, topic := range s.scenario.Topics {
		s.consumption.topics[topic.Name] = &s.scenario.Topics[i]
	}
	if s.scenario.Consumption.Speed > 0 {
		s.consumption.handleEvent()
	}
}

// getTopic returns the zero Topic for one that a step created.
func (c *consumptionModel) getTopic(name string) *Topic { return cmp.Or(c.topics[name], &Topic{}) }

// getProgress returns group's progress on each partition of topic. A partition starts at its
// end, less any backlog and delay.
func (c *consumptionModel) getProgress(group, topic string) []partitionProgress {
	key, s := [2]string{group, topic}, c.sim
	progress, config := c.progress[key], c.getTopic(topic)
	if count := int(s.cluster.Partitions[topic]); len(progress) != count {
		progress = progress[:min(len(progress), count)]
		for p := len(progress); p < count; p++ {
			position := s.cluster.traffic[topic].countRecords(int32(p), s.now()-config.Delay)
			if p < len(config.Backlog) {
				position = max(position-config.Backlog[p], 0)
			}
			progress = append(progress, partitionProgress{position: position, committed: position, cost: cmp.Or(config.Cost, 1)})
		}
		c.progress[key] = progress
	}
	return progress
}

// deleteTopic discards the offsets of topic, as the broker does.
func (c *consumptionModel) deleteTopic(topic string) {
	for group := range c.sim.groups {
		delete(c.progress, [2]string{group, topic})
	}
}

// handleEvent runs one step.
func (c *consumptionModel) handleEvent() {
	s := c.sim
	for _, m := range s.fleet {
		for p := range m.allProcesses {
			if !p.paused && len(p.owned) > 0 {
				c.consumeRecords(p, s.scenario.Consumption.Speed*cmp.Or(c.speedFactors[m.name], 1)*float64(cmp.Or(p.consumer.Capacity, 1)))
			}
		}
	}
	c.lag, c.age = 0, 0
	topicsByGroup := s.subscriptions.getTopicsByGroup()
	for _, group := range sortedKeys(topicsByGroup) {
		for _, topic := range topicsByGroup[group] {
			history, readTime := s.cluster.traffic[topic], s.now()-c.getTopic(topic).Delay
			for p, progress := range c.getProgress(group, topic) {
				if lag := history.countRecords(int32(p), readTime) - progress.position; lag >= 1 {
					c.lag += lag
					c.age = max(c.age, min(history.computeAge(int32(p), lag, readTime), s.now()-s.timeline.origin))
				}
			}
		}
	}
	c.stageAge = max(c.stageAge, c.age)
	s.scheduleEvent(consumptionStep, c)
}

// consumeRecords runs one step of p, and commits if that is due.
func (c *consumptionModel) consumeRecords(p *process, speed float64) {
	s, config := c.sim, &c.sim.scenario.Consumption
	var readable []*partitionProgress
	for _, topic := range sortedKeys(p.owned) {
		all, readTime := c.getProgress(p.group.name, topic), s.now()-c.getTopic(topic).Delay
		for _, partition := range p.owned[topic] {
			if int(partition) >= len(all) || c.stalled[topicPartition{topic, partition}] {
				continue
			}
			progress := &all[partition]
			if previous := progress.owner; previous != p {
				if progress.owner, progress.committed = p, progress.position; previous != nil {
					progress.resumeTime = s.now() + config.RestoreTime
				}
			}
			if s.now() >= progress.resumeTime {
				progress.available = max(s.cluster.traffic[topic].countRecords(partition, readTime)-progress.position, 0)
				readable = append(readable, progress)
			}
		}
	}
	distributeWork(readable, speed*consumptionStep.Seconds())
	if s.now() < c.nextCommits[p] {
		return
	}
	for _, progress := range readable {
		progress.committed = progress.position
	}
	// The jitter keeps commits from staying in phase with the leader's checks.
	period := cmp.Or(config.CommitPeriod, DefaultCommitPeriod)
	c.nextCommits[p] = s.now() + period*9/10 + s.drawDuration(period/5) - consumptionStep/2
}

// distributeWork spends budget so that the records read are max-min fair among partitions.
func distributeWork(partitions []*partitionProgress, budget float64) {
	slices.SortStableFunc(partitions, func(a, b *partitionProgress) int { return cmp.Compare(a.available, b.available) })
	remainingCost := 0.0
	for _, progress := range partitions {
		remainingCost += progress.cost
	}
	for _, progress := range partitions {
		records := min(progress.available, max(budget, 0)/max(remainingCost, progress.cost))
		progress.position += records
		budget, remainingCost = budget-records*progress.cost, remainingCost-progress.cost
	}
}

// applyStep applies a SetSpeed or Stall step.
func (c *consumptionModel) applyStep(step Step) {
	if step.Action == Stall {
		c.stalled[topicPartition{step.Topic, int32(step.Partition)}] = true
		return
	}
	for _, m := range c.sim.fleet[step.Skip:][:step.countMachines(len(c.sim.fleet))] {
		c.speedFactors[m.name] = step.Speed
	}
}

// finishStage sets stage's lag and age.
func (c *consumptionModel) finishStage(stage *Stage) {
	stage.Lag, stage.WorstAge, c.stageAge = c.lag, c.stageAge, c.age
}

// Lag returns, by partition, the end offsets of topic less group's committed offsets. It
// returns zeros if the scenario has no Consumption.
func (s *Simulation) Lag(group, topic string) []float64 {
	lags := make([]float64, s.cluster.Partitions[topic])
	for p, progress := range s.consumption.progress[[2]string{group, topic}] {
		lags[p] = max(s.cluster.traffic[topic].countRecords(int32(p), s.now())-progress.committed, 0)
	}
	return lags
}

// commitFetcher implements [broker.CommitFetcher] for one group.
type commitFetcher struct {
	sim   *Simulation
	group string
}

func (f commitFetcher) FetchCommittedOffsets(_ context.Context, _ string, topics []model.Topic) ([]int64, error) {
	offsets := slices.Repeat([]int64{-1}, int(broker.CountPartitions(topics)))
	for _, topic := range topics {
		progress := f.sim.consumption.progress[[2]string{f.group, topic.Name}]
		for p := range min(len(progress), int(topic.Len())) {
			offsets[int(topic.Start)+p] = int64(progress[p].committed)
		}
	}
	return offsets, nil
}

// computeAge returns how long before time at the oldest of partition's last count records was produced.
func (h trafficHistory) computeAge(partition int32, count float64, at time.Duration) time.Duration {
	end := at
	for _, period := range slices.Backward(h) {
		if period.start >= end {
			continue
		}
		rate := period.getRate(partition)
		if rate*(end-period.start).Seconds() >= count {
			return at - end + time.Duration(count/rate*float64(time.Second))
		}
		count, end = count-rate*(end-period.start).Seconds(), period.start
	}
	return at - end
}

// addBacklog produces topic's backlog in the second before its traffic begins.
func (c *cluster) addBacklog(topic Topic) {
	if len(topic.Backlog) > 0 {
		c.traffic[topic.Name] = trafficHistory{{start: -initialTrafficAge - time.Second, rates: topic.Backlog}, {start: -initialTrafficAge}}
	}
}
