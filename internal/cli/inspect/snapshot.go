package inspect

import (
	"maps"
	"slices"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/assign/model"
)

// buildSnapshot returns the groups as a scenario, with topics and machines sorted by name.
func (in *inspector) buildSnapshot(analyses []*groupAnalysis) (scenario sim.Scenario) {
	var topics []string
	consumers := map[string][]sim.Consumer{}
	rates := map[string][]float64{}
	for _, a := range analyses {
		if a.traffic != nil {
			maps.Copy(rates, a.traffic.rates)
		}
		topics = append(topics, a.ListTopics()...)
		for i, m := range a.Members {
			consumer := sim.Consumer{Group: a.Name, Topics: m.Subscription.Topics, Owned: m.Owned, Capacity: getCapacity(&m), Static: m.InstanceID != ""}
			if in.RackAware {
				consumer.Rack = m.Rack
			}
			consumers[a.machines[i].name] = append(consumers[a.machines[i].name], consumer)
		}
	}
	for _, name := range model.NewSortedSet(topics) {
		topic := sim.Topic{Name: name, Partitions: in.topics[name].PartitionCount(), Traffic: rates[name]}
		if in.RackAware {
			topic.Racks = in.topics[name].LeaderRacks()
		}
		scenario.Topics = append(scenario.Topics, topic)
	}
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		scenario.Machines = append(scenario.Machines, sim.Machine{Name: name, Consumers: consumers[name]})
	}
	return scenario
}
