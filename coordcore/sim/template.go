package sim

import (
	"fmt"
	"slices"
)

// machineTemplate lists the consumers of each of a machine's pods.
type machineTemplate [][]Consumer

// buildTemplates returns the machines that Start copies round-robin.
func (s *Scenario) buildTemplates() (templates []machineTemplate) {
	if s.Layout == "" {
		for _, machine := range s.Machines {
			templates = append(templates, s.splitIntoPods(machine))
		}
		return templates
	}
	names := make([]string, len(s.Topics))
	for i, topic := range s.Topics {
		names[i] = topic.Name
	}
	var consumers []Consumer
	for _, consumer := range s.Layout.ListConsumers("consumers", names) {
		consumers = append(consumers, Consumer{Group: consumer.Group, Topics: consumer.Topics})
	}
	return []machineTemplate{slices.Repeat(machineTemplate{consumers}, max(s.Pods, 1))}
}

// splitIntoPods treats consumers with the same group and topics as replicas, and distributes
// them round-robin over the pods.
func (s *Scenario) splitIntoPods(machine Machine) (pods machineTemplate) {
	if s.Pods <= 1 {
		return machineTemplate{machine.Consumers}
	}
	replicas := map[[2]string]int{}
	for _, consumer := range machine.Consumers {
		replicaKey := [2]string{consumer.Group, fmt.Sprintf("%q", toSortedSet(consumer.Topics))}
		pod := replicas[replicaKey] % s.Pods
		replicas[replicaKey]++
		if pod == len(pods) {
			pods = append(pods, nil)
		}
		pods[pod] = append(pods[pod], consumer)
	}
	return pods
}

// topicListInterner deduplicates sorted topic lists, so that consumers share them.
// A shared list must be replaced, not modified.
type topicListInterner map[string][]string

func (interner topicListInterner) internTopics(consumers []Consumer) []Consumer {
	shared := slices.Clone(consumers)
	for i := range shared {
		topics := toSortedSet(shared[i].Topics)
		key := fmt.Sprintf("%q", topics)
		if _, known := interner[key]; !known {
			interner[key] = topics
		}
		shared[i].Topics = interner[key]
	}
	return shared
}

func toSortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
