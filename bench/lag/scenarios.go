package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kassign/kassign/coordcore/sim"
)

// parameters describes the group of every scenario.
type parameters struct {
	memberCount, partitionsPerMember int
	// utilization is the produced work over the capacity, before any fault.
	utilization float64
	// slowSpeed is the speed factor of a slow member, and cost that of a costly record.
	slowSpeed, cost float64
	restoreTime     time.Duration
	client          sim.Client
	// These are as in sim.Scenario. The costly-topic scenario ignores them.
	racks      []string
	capacities []int
	pods       int
	// isCoPartitioned joins the two topics, which then have equal partition counts.
	isCoPartitioned bool
}

var defaultParameters = parameters{
	memberCount: 12, partitionsPerMember: 8, utilization: 0.75, slowSpeed: 0.5, cost: 5, restoreTime: 5 * time.Second, client: sim.Franz,
}

const (
	groupID     = "consumers"
	memberSpeed = 1000
	faultTime   = 5 * time.Minute
	// idealDrainTime is the backlog's work over the group's spare capacity.
	idealDrainTime = 20 * time.Minute
)

// workload is a simulator scenario, and the steps to run at given times.
type workload struct {
	sim.Scenario
	stepsByTime map[time.Duration][]sim.Step
	duration    time.Duration
}

type scenario struct {
	name string
	// edit turns a healthy workload into the scenario.
	edit func(*workloadBuilder)
	// memberDivisor, if set, divides parameters.memberCount.
	memberDivisor int
}

var scenarios = []scenario{
	{name: "healthy", edit: func(*workloadBuilder) {}},
	{name: "slow-member", edit: (*workloadBuilder).slowDownFirstMachine},
	{name: "slow-of-4", edit: (*workloadBuilder).slowDownFirstMachine, memberDivisor: 3},
	{name: "slow-then-well", edit: func(b *workloadBuilder) {
		b.slowDownFirstMachine()
		b.addStep(20*time.Minute, sim.Step{Action: sim.SetSpeed, Machines: 1, Speed: 1})
		b.duration = 2 * time.Hour
	}},
	{name: "costly-topic", edit: (*workloadBuilder).concentrateCostlyTopic},
	{name: "all-slow", edit: func(b *workloadBuilder) {
		b.addStep(faultTime, sim.Step{Action: sim.SetSpeed, Speed: 0.8 * b.utilization})
		b.addStep(20*time.Minute, sim.Step{Action: sim.SetSpeed, Speed: 1})
	}},
	{name: "stalled-partition", edit: func(b *workloadBuilder) {
		topic := b.Topics[0]
		b.addStep(faultTime, sim.Step{Action: sim.Stall, Topic: topic.Name, Partition: slices.Index(topic.Traffic, slices.Max(topic.Traffic))})
	}},
	{name: "delay-topic", edit: func(b *workloadBuilder) { b.Topics[1].Delay = 10 * time.Minute }},
	{name: "rare-commits", edit: func(b *workloadBuilder) { b.Consumption.CommitPeriod = 5 * time.Minute }},
	{name: "batching-producer", edit: (*workloadBuilder).produceInBatches},
	{name: "backlog", edit: func(b *workloadBuilder) {
		b.addBacklog(1)
		b.Topics[0].Traffic, b.Topics[1].Traffic = nil, nil
	}},
	{name: "backlog-with-traffic", edit: func(b *workloadBuilder) { b.addBacklog(1 - b.utilization) }},
}

type workloadBuilder struct {
	workload
	parameters
	random *rand.Rand
	// capacity is the group's records per second.
	capacity float64
}

// buildWorkload gives a quarter of the partitions to the second topic.
func (s scenario) buildWorkload(p parameters, seed uint64) workload {
	p.memberCount /= max(s.memberDivisor, 1)
	b := &workloadBuilder{parameters: p, random: rand.New(rand.NewPCG(seed, 0))}
	machineCount, partitionCount := p.memberCount/max(p.pods, 1), p.memberCount*p.partitionsPerMember
	for m := range machineCount {
		capacity := 1
		if len(p.capacities) > 0 {
			capacity = p.capacities[m%len(p.capacities)]
		}
		b.capacity += float64(memberSpeed * capacity * max(p.pods, 1))
	}
	split := partitionCount * 3 / 4
	if p.isCoPartitioned {
		split = partitionCount / 2
	}
	rates := b.drawLogNormal(partitionCount, p.utilization*b.capacity)
	b.workload = workload{stepsByTime: map[time.Duration][]sim.Step{}, duration: time.Hour, Scenario: sim.Scenario{
		Topics: []sim.Topic{
			{Name: "orders", Partitions: split, Traffic: rates[:split]},
			{Name: "reports", Partitions: partitionCount - split, Traffic: rates[split:]},
		},
		Layout: sim.LayoutA, Racks: p.racks, Capacities: p.capacities, Pods: p.pods, Seed: seed,
		Consumption: sim.Consumption{Speed: memberSpeed, RestoreTime: p.restoreTime},
		Steps:       []sim.Step{{Action: sim.Start, Machines: machineCount}},
	}}
	s.edit(b)
	return b.workload
}

// drawLogNormal returns count values with a sum of total. It truncates the distribution at
// about half of a member's share, so that an even assignment exists.
func (b *workloadBuilder) drawLogNormal(count int, total float64) []float64 {
	const sigma = 0.8
	limit := math.Exp(sigma*sigma/2) * float64(b.partitionsPerMember) / 2
	values, sum := make([]float64, count), 0.0
	for i := range values {
		values[i] = min(math.Exp(sigma*b.random.NormFloat64()), limit)
		sum += values[i]
	}
	return scaleValues(values, total/sum)
}

func scaleValues(values []float64, factor float64) []float64 {
	scaled := make([]float64, len(values))
	for i, value := range values {
		scaled[i] = value * factor
	}
	return scaled
}

func (b *workloadBuilder) addStep(at time.Duration, step sim.Step) {
	b.stepsByTime[at] = append(b.stepsByTime[at], step)
}

func (b *workloadBuilder) slowDownFirstMachine() {
	b.addStep(faultTime, sim.Step{Action: sim.SetSpeed, Machines: 1, Speed: b.slowSpeed})
}

// addBacklog takes the group's spare capacity as a fraction.
func (b *workloadBuilder) addBacklog(headroom float64) {
	split := b.Topics[0].Partitions
	backlog := b.drawLogNormal(split+b.Topics[1].Partitions, headroom*b.capacity*idealDrainTime.Seconds())
	b.Topics[0].Backlog, b.Topics[1].Backlog = backlog[:split], backlog[split:]
}

// produceInBatches writes each five minutes' records within one stage.
func (b *workloadBuilder) produceInBatches() {
	const period = 5 * time.Minute
	for _, topic := range b.Topics {
		for at := faultTime; at < b.duration; at += period {
			b.addStep(at, sim.Step{Action: sim.SetTraffic, Topic: topic.Name, Traffic: scaleValues(topic.Traffic, float64(period/stageDuration))})
			b.addStep(at+stageDuration, sim.Step{Action: sim.SetTraffic, Topic: topic.Name, Traffic: make([]float64, topic.Partitions)})
		}
	}
}

// concentrateCostlyTopic makes the second topic quiet and costly, and starts from an
// assignment of even rates in which a third of the members own that topic.
func (b *workloadBuilder) concentrateCostlyTopic() {
	cheap, costly := &b.Topics[0], &b.Topics[1]
	const costlyRateRatio = 0.5
	totalWork := b.utilization * memberSpeed * float64(b.memberCount)
	costlyWork := b.cost * costlyRateRatio * float64(costly.Partitions)
	costlyWork *= totalWork / (costlyWork + float64(cheap.Partitions))
	cheap.Traffic = b.drawLogNormal(cheap.Partitions, totalWork-costlyWork)
	b.partitionsPerMember /= 2 // for a lower truncation, since each partition is more work
	costly.Traffic, costly.Cost = b.drawLogNormal(costly.Partitions, costlyWork/b.cost), b.cost

	owned, loads := make([]map[string][]int32, b.memberCount), make([]float64, b.memberCount)
	for m := range owned {
		owned[m] = map[string][]int32{}
		consumer := sim.Consumer{Group: groupID, Topics: []string{cheap.Name, costly.Name}, Owned: owned[m]}
		b.Machines = append(b.Machines, sim.Machine{Name: fmt.Sprint("machine-", m), Consumers: []sim.Consumer{consumer}})
	}
	assignLongestFirst := func(topic *sim.Topic, loads []float64) {
		order := b.random.Perm(topic.Partitions)
		slices.SortFunc(order, func(p, q int) int { return cmp.Compare(topic.Traffic[q], topic.Traffic[p]) })
		for _, p := range order {
			m := slices.Index(loads, slices.Min(loads))
			loads[m] += topic.Traffic[p]
			owned[m][topic.Name] = append(owned[m][topic.Name], int32(p))
			slices.Sort(owned[m][topic.Name])
		}
	}
	assignLongestFirst(costly, loads[:max(b.memberCount/3, 1)])
	assignLongestFirst(cheap, loads)
	b.Steps, b.Pods = []sim.Step{{Action: sim.Rebalance}}, 0
}
