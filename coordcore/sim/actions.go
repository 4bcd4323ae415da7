package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// executeStep runs a step that the validator has accepted.
func (s *Simulation) executeStep(ctx context.Context, step Step) {
	switch step.Action {
	case CreateTopic, GrowTopic, DeleteTopic:
		s.resizeTopic(step.Topic, step.Partitions)
		s.cluster.setTraffic(step.Topic, step.Traffic, s.now())
		s.runStage(ctx, fmt.Sprint(step.Action, " ", step.Topic), step.Interval)
	case SetTraffic:
		s.cluster.setTraffic(step.Topic, step.Traffic, s.now())
		s.disruptionEnd = max(s.disruptionEnd, s.now()+cmp.Or(step.Duration, DefaultWait))
		s.runStage(ctx, fmt.Sprint(step.Action, " ", step.Topic), step.Interval)
	case SetSpeed, Stall:
		s.consumption.applyStep(step)
		s.disruptionEnd = max(s.disruptionEnd, s.now()+cmp.Or(step.Duration, DefaultWait))
		s.runStage(ctx, string(step.Action), step.Interval)
	case Wait:
		s.disruptionEnd = max(s.disruptionEnd, s.now()+step.Duration)
		s.runStage(ctx, fmt.Sprint(step.Action, " ", step.Duration), step.Interval)
	case Rebalance:
		s.requestLeaderRejoins()
		s.runStage(ctx, string(Rebalance), step.Interval)
	case Deploy:
		s.executeDeployStep(ctx, step)
	case Start:
		s.executeStartStep(ctx, step)
	default:
		s.executeSelectionStep(ctx, step)
	}
}

// formatBatchName returns a name such as "start 11-20", for the size items after offset.
func formatBatchName(prefix string, offset, size int) string {
	if size == 1 {
		return fmt.Sprintf("%s %d", prefix, offset+1)
	}
	return fmt.Sprintf("%s %d-%d", prefix, offset+1, offset+size)
}

func (s *Simulation) executeStartStep(ctx context.Context, step Step) {
	for done := 0; done < step.Machines && s.err == nil; {
		size := min(step.resolveBatchSize(step.Machines), step.Machines-done)
		var pods []*pod
		for range size {
			pods = append(pods, s.addMachineFromTemplate()...)
		}
		s.startPods(pods, 0)
		s.runStage(ctx, formatBatchName(string(Start), done, size), step.Interval)
		done += size
	}
}

// executeSelectionStep runs a step that acts on existing machines.
func (s *Simulation) executeSelectionStep(ctx context.Context, step Step) {
	selected := s.fleet[step.Skip:][:step.countMachines(len(s.fleet))]
	// A change to all machines also applies to the machines that later steps start.
	if (step.Action == Subscribe || step.Action == Unsubscribe) && len(selected) == len(s.fleet) {
		for _, consumers := range slices.Concat(s.templates...) {
			updateSubscriptions(consumers, step)
		}
	}
	prefix, done := string(step.Action), step.Skip
	if s.scenario.Pods > 0 {
		prefix, done = prefix+" pod", 0
	}
	pods := interleavePods(selected)
	for batch := range slices.Chunk(pods, step.resolveBatchSize(len(pods))) {
		if s.err != nil {
			return
		}
		s.executeBatch(step, batch, func(suffix string) {
			if s.err == nil {
				s.runStage(ctx, formatBatchName(prefix, done, len(batch))+suffix, step.Interval)
			}
		})
		done += len(batch)
	}
}

// executeBatch applies step to batch, and calls endStage to advance the time.
func (s *Simulation) executeBatch(step Step, batch []*pod, endStage func(suffix string)) {
	suffix := ""
	switch step.Action {
	case Stop, Restart, Crash:
		stopPods(batch, step.Action != Crash)
		if step.removesMachines() {
			s.removePods(batch)
		} else {
			s.startPods(batch, step.Duration)
		}
	case Replace:
		stopPods(batch, true)
		endStage(": stop")
		for _, pod := range batch {
			s.renameAsReplacement(pod)
		}
		s.startPods(batch, 0)
		suffix = ": start"
	case Surge:
		replacements := make([]*pod, len(batch))
		for i, pod := range batch {
			replacements[i] = s.addReplacementPod(pod)
		}
		s.startPods(replacements, 0)
		endStage(": start")
		stopPods(batch, true)
		s.removePods(batch)
		suffix = ": stop"
	case Pause:
		s.pauseProcesses(s.injectFault(batch, step.Duration), step.Duration)
	case LoseReplies:
		for _, p := range s.injectFault(batch, step.Duration) {
			p.dropRepliesUntil = max(p.dropRepliesUntil, s.now()+step.Duration)
		}
	case Subscribe, Unsubscribe:
		for _, pod := range batch {
			s.subscriptions.updateCounts(pod.consumers, -1)
			for _, changed := range updateSubscriptions(pod.consumers, step) {
				p := pod.processes[changed]
				p.class, p.rejoinRequested = p.group.getOrCreateClass(p.consumer), true
			}
			s.subscriptions.updateCounts(pod.consumers, +1)
		}
	}
	endStage(suffix)
}

// injectFault extends disruptionEnd to cover duration, and returns the processes of pods.
func (s *Simulation) injectFault(pods []*pod, duration time.Duration) (affected []*process) {
	s.disruptionEnd = max(s.disruptionEnd, s.now()+duration)
	for _, pod := range pods {
		affected = append(affected, pod.processes...)
	}
	return affected
}

func (s *Simulation) pauseProcesses(processes []*process, duration time.Duration) {
	for _, p := range processes {
		p.paused, p.pausedUntil = true, max(p.pausedUntil, s.now()+duration)
	}
	s.scheduleEvent(duration, eventFunc(func() {
		for _, p := range processes {
			if p.paused = s.now() < p.pausedUntil; !p.paused && p.hasDeferredEvent {
				p.scheduleTask(0, p.nextTask)
				p.hasDeferredEvent = false
			}
		}
		s.lastChange = s.now()
		s.recountUnconsumed()
	}))
}

// updateSubscriptions applies step to one pod's consumers, and returns the indexes of those
// that changed.
func updateSubscriptions(consumers []Consumer, step Step) (changed []int) {
	for i := range consumers {
		if !consumers[i].isSubscribed(step.Topic) {
			continue
		}
		if step.Action == Subscribe {
			return nil
		}
		consumers[i].Topics = slices.DeleteFunc(slices.Clone(consumers[i].Topics), func(t string) bool { return t == step.Topic })
		changed = append(changed, i)
	}
	if step.Action == Subscribe {
		consumers[0].Topics = slices.Concat(consumers[0].Topics, []string{step.Topic})
		slices.Sort(consumers[0].Topics)
		return []int{0}
	}
	return changed
}

func (s *Simulation) resizeTopic(topic string, size int) {
	s.cluster.resizeTopic(topic, size, nil)
	if size == 0 {
		s.consumption.deleteTopic(topic)
	}
	for _, g := range s.groups {
		if g.topics[topic] != nil {
			g.resizeCount++
		}
	}
}

// requestLeaderRejoins makes each group's leader rejoin. It queries the coordinator, since a
// restarted sarama leader does not know its role. A group with no leader is already
// rebalancing.
func (s *Simulation) requestLeaderRejoins() {
	leaders := map[*group]string{}
	for name, g := range s.groups {
		leaders[g] = s.coordinator.Describe(name).Leader
	}
	for p := range s.allProcesses {
		p.rejoinRequested = p.rejoinRequested || p.memberID == leaders[p.group]
	}
}
