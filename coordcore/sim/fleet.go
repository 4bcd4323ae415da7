package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// machine is a host. If Scenario.Pods is 0, it runs one pod with the machine's name.
type machine struct {
	name         string
	pods         []*pod
	podNameCount int
}

// pod is a set of consumers that start and stop together.
type pod struct {
	machine   *machine
	name      string
	serial    int
	revision  int
	consumers []Consumer
	processes []*process // empty while it awaits its replacement
}

func (s *Simulation) allProcesses(yield func(*process) bool) {
	for _, m := range s.fleet {
		for p := range m.allProcesses {
			if !yield(p) {
				return
			}
		}
	}
}

func (m *machine) allProcesses(yield func(*process) bool) {
	for _, pod := range m.pods {
		for _, p := range pod.processes {
			if !yield(p) {
				return
			}
		}
	}
}

// interleavePods returns the first pod of every machine, then the second, and so on, so that a
// batch takes as few pods as possible from one machine.
func interleavePods(machines []*machine) (pods []*pod) {
	for round, more := 0, true; more; round++ {
		more = false
		for _, m := range machines {
			if round < len(m.pods) {
				pods, more = append(pods, m.pods[round]), true
			}
		}
	}
	return pods
}

// addMachine adds a machine with no pods yet.
func (s *Simulation) addMachine(name string) *machine {
	m := &machine{}
	s.assignMachineName(m, name)
	s.fleet = append(s.fleet, m)
	return m
}

// assignMachineName sets m.name to name, or to a generated unique name if name is empty or
// taken.
func (s *Simulation) assignMachineName(m *machine, name string) {
	for n := len(s.usedMachineNames) + 1; name == "" || s.usedMachineNames[name]; n++ {
		name = fmt.Sprintf("machine-%04d", n)
	}
	m.name, s.usedMachineNames[name] = name, true
}

func (s *Simulation) addPod(m *machine, consumers []Consumer) *pod {
	p := &pod{machine: m, revision: s.revision, consumers: slices.Clone(consumers)}
	s.assignPodName(p)
	m.pods = append(m.pods, p)
	s.subscriptions.updateCounts(p.consumers, +1)
	return p
}

// assignPodName gives p a new name, and therefore new instance IDs.
func (s *Simulation) assignPodName(p *pod) {
	p.name, p.serial = p.machine.name, s.podNameCount
	s.podNameCount++
	if p.machine.podNameCount++; s.scenario.Pods > 0 {
		p.name = fmt.Sprintf("%s/pod-%d", p.machine.name, p.machine.podNameCount)
	}
}

// renameAsReplacement turns the stopped pod p into its replacement: a new pod on the same
// machine or, if Scenario.Pods is 0, a new machine.
func (s *Simulation) renameAsReplacement(p *pod) {
	if s.scenario.Pods == 0 {
		s.assignMachineName(p.machine, "")
	}
	s.assignPodName(p)
}

// addReplacementPod is like renameAsReplacement, but keeps p.
func (s *Simulation) addReplacementPod(p *pod) *pod {
	if s.scenario.Pods == 0 {
		return s.addPod(s.addMachine(""), p.consumers)
	}
	return s.addPod(p.machine, p.consumers)
}

// addMachineFromTemplate adds the next machine of a Start step, and returns its pods.
func (s *Simulation) addMachineFromTemplate() []*pod {
	m := s.addMachine("")
	for _, template := range s.templates[s.startedCount%len(s.templates)] {
		consumers := s.addPod(m, template).consumers
		for i := range consumers {
			if racks := s.scenario.Racks; len(racks) > 0 {
				consumers[i].Rack = racks[s.startedCount%len(racks)]
			}
			if capacities := s.scenario.Capacities; len(capacities) > 0 {
				consumers[i].Capacity = capacities[s.startedCount%len(capacities)]
			}
		}
	}
	s.startedCount++
	return m.pods
}

func (s *Simulation) startPods(pods []*pod, delay time.Duration) {
	for _, pod := range pods {
		delay := delay
		if !s.restoring {
			delay += s.drawDuration(s.scenario.Timing.Jitter)
		}
		s.disruptionEnd = max(s.disruptionEnd, s.now()+delay)
		for i := range pod.consumers {
			p, err := s.newProcess(pod, i)
			if err != nil {
				s.recordError(err)
				return
			}
			pod.processes = append(pod.processes, p)
			p.group.runningCount++
			p.scheduleTask(delay, taskSendJoin)
		}
	}
}

func (s *Simulation) newProcess(pod *pod, index int) (_ *process, err error) {
	consumer := &pod.consumers[index]
	p := &process{
		sim: s, group: s.getOrCreateGroup(consumer.Group), consumer: consumer, client: s.clients[(pod.serial+index)%len(s.clients)],
		name: pod.name + "/" + strconv.Itoa(index), generation: wire.NoGeneration, coordinatorGeneration: wire.NoGeneration,
	}
	p.class = p.group.getOrCreateClass(consumer)
	// Real member IDs end in a UUID, so their order is independent of age and host.
	p.clientID = fmt.Sprintf("%016x", s.random.Uint64())
	if s.scenario.Static || consumer.Static {
		p.instanceID = p.name
	}
	member := Member{
		Group: consumer.Group, Host: pod.machine.name, Rack: consumer.Rack, Revision: strconv.Itoa(pod.revision),
		Capacity: cmp.Or(consumer.Capacity, 1), TopicsByGroup: s.subscriptions.getTopicsByGroup(), getFleetOption: s.subscriptions.getFleetOption,
	}
	if err = s.assignor.initProcess(p, member); err == nil {
		p.protocol, p.cooperative = p.assignor.Name(), p.assignor.Cooperative()
	}
	return p, err
}

func stopPods(pods []*pod, gracefully bool) {
	for _, pod := range pods {
		for _, p := range pod.processes {
			p.stop(gracefully)
		}
		pod.processes = nil
	}
}

// removePods removes pods from the fleet, and any machine left with no pod.
func (s *Simulation) removePods(pods []*pod) {
	for _, removed := range pods {
		s.subscriptions.updateCounts(removed.consumers, -1)
		removed.machine.pods = slices.DeleteFunc(removed.machine.pods, func(p *pod) bool { return p == removed })
	}
	s.fleet = slices.DeleteFunc(s.fleet, func(m *machine) bool { return len(m.pods) == 0 })
}
