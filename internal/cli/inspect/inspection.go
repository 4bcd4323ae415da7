package inspect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/strategies"
)

// Inspection is the report of one or more groups, aggregated by machine.
type Inspection struct {
	Findings
	// Best is BalanceAware's plan, which takes Moves. Kafka Streams groups are unchanged in it.
	Actual render.Placement `json:"actual"`
	Best   render.Placement `json:"best"`
	Moves  int              `json:"moves"`

	// trafficPanels are the heat maps of the page if traffic was measured.
	trafficPanels []render.Panel
}

func (in *inspector) buildInspection(findings Findings, all, measured []*groupAnalysis) (*Inspection, error) {
	report := &Inspection{Findings: findings}
	for _, a := range all {
		report.addWarningIf(a.skipReason != nil, "group %q is excluded because it %v.", a.Name, a.skipReason)
	}
	topicsByGroup := map[string][]string{}
	for _, a := range measured {
		if a.isPlannable() && a.model.Topics() > 0 {
			topicsByGroup[a.Name] = slices.Sorted(maps.Keys(a.countPartitionsByTopic()))
		}
	}
	fleetTopics := in.buildModelTopics(slices.Sorted(maps.Keys(in.topics)), in.getRackMode())
	actual, best := newPlacementBuilder(), newPlacementBuilder()
	for _, a := range measured {
		planned, err := in.planInFleet(a, topicsByGroup, fleetTopics)
		if err != nil {
			return nil, fmt.Errorf("planning group %q: %w", a.Name, err)
		}
		actual.addAssignment(a.machines, a.actual)
		best.addAssignment(a.machines, planned)
		actual.Unowned += a.faults.unowned.count
		if !a.isPlannable() {
			best.Unowned += a.faults.unowned.count
		}
		if in.Traffic && a.traffic != nil {
			if a.traffic.Sizes, err = in.predictGroupSizes(a); err != nil {
				report.addWarning("other sizes of group %q cannot be planned: %v", a.Name, trimErrorPrefix(err))
			}
		}
		report.Moves += planned.score.Moves
		report.Groups = append(report.Groups, a.describeGroup())
		report.addProtocolWarnings(a)
		report.addStateWarnings(a)
		if in.Members {
			report.Members = append(report.Members, a.describeMembers()...)
		}
	}
	report.Actual, report.Best = actual.buildPlacement(), best.buildPlacement()
	report.trafficPanels = buildTrafficPanels(measured)
	report.addMachineWarnings(measured, in.memberHostResolver.pattern != nil)
	report.Problems = append(report.Problems, in.checkMaxSpread("", report.Actual.Spread)...)
	return report, nil
}

// buildTrafficPanels returns the actual assignment and LoadAware's, or nil unless every group has a plan.
func buildTrafficPanels(analyses []*groupAnalysis) []render.Panel {
	actual, planned := newPlacementBuilder(), newPlacementBuilder()
	fairRates := map[string]float64{}
	for _, a := range analyses {
		if a.traffic == nil || a.traffic.LoadAware == nil {
			return nil
		}
		actual.addAssignment(a.machines, a.actual)
		planned.addAssignment(a.machines, a.traffic.planned)
		totalCapacity := 0
		for m := range a.machines {
			totalCapacity += a.model.Capacity(m)
		}
		for m, machine := range a.machines {
			fairRates[machine.name] += a.traffic.Rate * float64(a.model.Capacity(m)) / float64(totalCapacity)
		}
		for _, machine := range a.traffic.Machines {
			actual.addRate(machine.Name, machine.Rate)
			planned.addRate(machine.Name, machine.LoadAwareRate)
		}
	}
	return []render.Panel{actual.buildTrafficPanel("Actual", fairRates), planned.buildTrafficPanel("LoadAware", fairRates)}
}

// planInFleet plans one group with the Fleet option if there are several, and with racks if requested.
func (in *inspector) planInFleet(a *groupAnalysis, topicsByGroup map[string][]string, fleetTopics []strategies.Topic) (scoredAssignment, error) {
	if len(topicsByGroup) > 1 && len(topicsByGroup[a.Name]) > 0 {
		// Fleet quotas depend on the partition counts of the other groups' topics.
		model, err := strategies.NewGroup(a.buildModelMembers(in.getRackMode()), fleetTopics)
		if err != nil {
			return scoredAssignment{}, err
		}
		return a.planBalanceAware(model, append([]strategies.Option{strategies.Fleet(a.Name, topicsByGroup)}, rackOptions[in.getRackMode()]...)...)
	}
	if in.RackAware {
		return a.planBalanceAware(a.model, rackOptions[in.getRackMode()]...)
	}
	return a.best, nil
}

// placementBuilder sums one assignment per group by machine.
type placementBuilder struct {
	render.Balance
	loads map[string]render.Load
}

func newPlacementBuilder() *placementBuilder {
	return &placementBuilder{loads: map[string]render.Load{}}
}

func (b *placementBuilder) addRate(machineName string, rate float64) {
	load := b.loads[machineName]
	load.Traffic += rate
	b.loads[machineName] = load
}

func (b *placementBuilder) addAssignment(machines []machine, assignment scoredAssignment) {
	b.OffRack += assignment.score.OffRack
	b.Spread.Member = max(b.Spread.Member, assignment.score.MemberSpread)
	b.Spread.Topic = max(b.Spread.Topic, assignment.score.TopicSpread)
	for m, counts := range assignment.partitionCounts {
		load, exists := b.loads[machines[m].name]
		if !exists {
			load = render.Load{Machine: machines[m].name, Topics: map[string]int{}}
		}
		for topic, count := range counts {
			load.Topics[topic] += count
			load.Total += count
		}
		b.loads[load.Machine] = load
	}
}

func (b *placementBuilder) buildPlacement() render.Placement {
	placement := render.NewPlacement(b.Balance, slices.Collect(maps.Values(b.loads)))
	placement.Spread.Host = placement.Machines[0].Total - placement.Machines[len(b.loads)-1].Total
	return placement
}

func (b *placementBuilder) buildTrafficPanel(title string, fairRates map[string]float64) render.Panel {
	panel := render.Panel{Title: title, Machines: b.buildPlacement().Machines, RatioByMachine: map[string]float64{}}
	for name, load := range b.loads {
		panel.RatioByMachine[name] = load.Traffic / fairRates[name]
	}
	return panel
}
