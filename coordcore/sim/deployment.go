package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/harness/rollout"
)

// Deployment holds the settings of a [Deploy] step, which follows the RollingUpdate strategy of
// a Kubernetes Deployment. A zero field has its default.
type Deployment struct {
	// MaxSurge is how many pods may exist beyond the desired number, and MaxUnavailable how many
	// of that number may be unready. Each is a count, or a percentage such as the default "25%".
	// MaxSurge is rounded up, and MaxUnavailable down.
	MaxSurge, MaxUnavailable string
	// StartupDelay is the mean time from a pod's creation until its consumers start, by default 10s.
	// ReadinessDelay is the mean time from then until it is ready, by default 4.5s; it is negative
	// if pods are ready before they join. Each varies uniformly by half of its value.
	StartupDelay, ReadinessDelay time.Duration
}

const (
	defaultPodLimit       = "25%"
	defaultStartupDelay   = 10 * time.Second
	defaultReadinessDelay = 4500 * time.Millisecond
)

// parsePodLimit returns the number of pods that text allows out of podCount.
func parsePodLimit(text string, podCount int, roundsUp bool) (count int, ok bool) {
	number, isPercentage := strings.CutSuffix(cmp.Or(text, defaultPodLimit), "%")
	value, err := strconv.Atoi(number)
	switch {
	case err != nil || value < 0 || isPercentage && value > 100:
		return 0, false
	case !isPercentage:
		return min(value, podCount), true
	case roundsUp:
		return (podCount*value + 99) / 100, true
	}
	return podCount * value / 100, true
}

// ResolveLimits returns MaxSurge and MaxUnavailable as counts for podCount pods. If both round
// to 0, one pod may be unavailable, as on Kubernetes. It returns a [*FieldError] for invalid settings.
func (d Deployment) ResolveLimits(podCount int) (maxSurge, maxUnavailable int, err error) {
	var c fieldChecker
	if d.checkSettings(&c, ""); c.firstErr != nil {
		return 0, 0, c.firstErr
	}
	maxSurge, _ = parsePodLimit(d.MaxSurge, podCount, true)
	if maxUnavailable, _ = parsePodLimit(d.MaxUnavailable, podCount, false); maxSurge == 0 {
		maxUnavailable = max(maxUnavailable, 1)
	}
	return maxSurge, maxUnavailable, nil
}

func (d Deployment) checkSettings(c *fieldChecker, at string) {
	const expected = "is %q; it must be a count, or a percentage from 0%% to 100%%"
	surge, isSurgeValid := parsePodLimit(d.MaxSurge, 100, true)
	unavailable, isUnavailableValid := parsePodLimit(d.MaxUnavailable, 100, true)
	c.checkCondition(isSurgeValid, at+"max_surge", expected, d.MaxSurge)
	c.checkCondition(isUnavailableValid, at+"max_unavailable", expected, d.MaxUnavailable)
	c.checkCondition(surge+unavailable > 0, at+"max_unavailable", "is 0, and so is the maximum surge; no pod could be replaced")
	checkRange(c, at+"startup_delay", d.StartupDelay, 0, MaxDuration)
	checkRange(c, at+"readiness_delay", d.ReadinessDelay, -MaxDuration, MaxDuration)
}

// deploymentController replaces pods with copies of a new revision.
type deploymentController struct {
	rollout.Controller
	sim                          *Simulation
	startupDelay, readinessDelay time.Duration
	// originals are the pods still to copy, in order. old are those that still run, in order of deletion.
	originals, old           []*pod
	startedCount, readyCount int
}

// executeDeployStep runs until the pods are replaced and the rollout has ended. A stage ends
// whenever the groups are found stable after a rebalance.
func (s *Simulation) executeDeployStep(ctx context.Context, step Step) {
	pods := interleavePods(s.fleet[step.Skip:][:step.countMachines(len(s.fleet))])
	s.revision++
	c := &deploymentController{
		PodCount: len(pods), sim: s, originals: pods, old: slices.Clone(pods),
		startupDelay: cmp.Or(step.StartupDelay, defaultStartupDelay), readinessDelay: cmp.Or(step.ReadinessDelay, defaultReadinessDelay),
	}
	c.MaxSurge, c.MaxUnavailable, _ = step.ResolveLimits(len(pods))
	s.random.Shuffle(len(c.old), func(i, j int) { c.old[i], c.old[j] = c.old[j], c.old[i] })
	start := s.now()
	endStage := func() {
		s.cost.Settle = max(s.lastChange-start, 0)
		s.recordStage(fmt.Sprintf("%s: %d of %d ready", step.Action, c.readyCount, len(pods)), s.isStable())
		start = max(s.lastChange, start)
	}
	for c.reconcile(); s.err == nil && min(c.startedCount, c.readyCount) < len(pods); {
		if s.cost.Rebalances > 0 && s.isStable() {
			endStage()
		}
		s.runUntil(ctx, s.now()+max(s.scenario.Timing.Heartbeat/2, c.startupDelay/10, c.readinessDelay/10))
	}
	if s.waitForRollouts(ctx); s.err == nil {
		endStage()
	}
}

// waitForRollouts runs until the groups are stable and no member has a rollout's timer.
func (s *Simulation) waitForRollouts(ctx context.Context) {
	for s.runUntilStable(ctx); s.err == nil; s.runUntilStable(ctx) {
		delay := time.Duration(-1)
		for p := range s.allProcesses {
			if own, expire := offline.FindRolloutTimer(p.assignor); expire != nil && (delay < 0 || own < delay) {
				delay = own
			}
		}
		if delay < 0 {
			return
		}
		s.runUntil(ctx, s.now()+delay+time.Millisecond)
	}
}

// reconcile deletes and creates as many pods as the limits allow.
func (c *deploymentController) reconcile() {
	deleteCount, createCount := c.Reconcile(c.readyCount)
	for _, original := range c.originals[:createCount] {
		c.createPod(original)
	}
	deleted := c.old[:deleteCount]
	c.originals, c.old = c.originals[createCount:], c.old[deleteCount:]
	stopPods(deleted, true)
	c.sim.removePods(deleted)
	c.sim.invalidateShares()
}

func (c *deploymentController) createPod(original *pod) {
	s := c.sim
	if s.scenario.Pods > 0 && len(original.machine.pods) == 0 {
		s.fleet = append(s.fleet, original.machine) // it was removed with its last pod
	}
	created := s.addReplacementPod(original)
	startupDelay := rollout.DrawDelay(s.random, c.startupDelay)
	s.scheduleEvent(startupDelay, eventFunc(func() {
		c.startedCount++
		s.startPods([]*pod{created}, 0)
		s.invalidateShares()
	}))
	s.scheduleEvent(max(startupDelay+rollout.DrawDelay(s.random, c.readinessDelay), 0), eventFunc(func() {
		c.readyCount++
		c.reconcile()
	}))
}

// startRolloutTimer does what a live member's timer does after an assignment.
func (p *process) startRolloutTimer() {
	delay, expire := offline.FindRolloutTimer(p.assignor)
	if expire == nil {
		return
	}
	generation := p.generation
	p.sim.scheduleEvent(delay, eventFunc(func() {
		if !p.stopped && p.stable && p.generation == generation {
			expire()
		}
	}))
}
