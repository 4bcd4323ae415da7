package traffic

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/weightsource"
	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

const (
	conditionMeasurement conditionlog.Condition = "traffic is measured"
	conditionMissing     conditionlog.Condition = "every partition has an end offset"
	conditionTimestamps  conditionlog.Condition = "look-ups by timestamp succeed"
	conditionMinRate     conditionlog.Condition = "the record rate is above the minimum"
	conditionTrialPlan   conditionlog.Condition = "trial plans succeed"
	conditionOversized   conditionlog.Condition = "no partition exceeds a member's fair share"
	conditionBackOff     conditionlog.Condition = "traffic is not periodic"
)

// Monitor supplies a leader's weights, and decides when they justify a rebalance. It is
// safe for concurrent use.
type Monitor struct {
	strategy strategies.Strategy
	needs    *strategies.TrafficNeeds
	log      *conditionlog.Logger
	// hasCoPartitionSets is true if the strategy declares any.
	hasCoPartitionSets bool

	mu      sync.Mutex
	meter   Meter
	trigger trigger
	lag     lagState
	status  checkStatus
	// group is the argument of the last setGroup.
	group *model.Group
	// lastEstimate stands in while the rate is below the minimum.
	lastEstimate estimate
	// isPlannedByCount is true if the last plan had no weights.
	isPlannedByCount bool
	isPlannedByLag   bool
	// oversizedCount is the number of consecutive checks with an oversized partition.
	oversizedCount int
	lastTimeout    time.Time // zero unless the latest measurement timed out
}

// NewMonitor returns a monitor for a strategy whose Needs.Traffic is set. offsets may be
// nil if the strategy has a weight source. Lag is followed only if it is also a
// [broker.CommitFetcher], for the group log.GroupID.
func NewMonitor(strategy strategies.Strategy, offsets broker.OffsetLister, clock broker.Clock, log *conditionlog.Logger) *Monitor {
	needs := strategies.NeedsOf(strategy)
	lag := newLagState(needs.Traffic, offsets)
	return &Monitor{strategy: strategy, needs: needs.Traffic, log: log, hasCoPartitionSets: len(needs.Joined) > 0, lag: lag, meter: Meter{
		Interval: needs.Traffic.Interval, Costs: needs.Traffic.TopicCost, Clock: clock,
		Source: weightsource.SerializeCalls(needs.Traffic.Source), Offsets: offsets,
	}}
}

// setGroup adopts the topics and the co-partitioned units of group.
func (m *Monitor) setGroup(group *model.Group) {
	if group == m.group {
		return
	}
	if previousIndexes := m.meter.SetTopics(group.Topics()); previousIndexes != nil {
		m.trigger.remapPartitions(previousIndexes)
		m.lastEstimate.weights = remapPartitions(m.lastEstimate.weights, previousIndexes, 0)
	}
	// Only a plan tells which of the requested sets the strategy keeps together.
	if m.group, m.meter.Units = group, nil; m.meter.Source == nil && (m.hasCoPartitionSets || group.Aggregator() != nil) {
		if plan, err := m.runTrialPlan(group.WithWeights(make([]float64, group.PartitionCount()), true)); err == nil {
			m.meter.Units = IndexUnits(plan)
		}
	}
}

func (m *Monitor) takeSample(ctx context.Context) error {
	err := m.meter.Measure(ctx)
	if m.lastTimeout = (time.Time{}); errors.Is(err, context.DeadlineExceeded) {
		m.lastTimeout = m.meter.Clock.Now()
	}
	if err != nil {
		return err
	}
	m.log.Resolve(conditionMeasurement)
	if missing := m.meter.missing; missing.firstErr == nil {
		m.log.Resolve(conditionMissing)
	} else if !errors.Is(ctx.Err(), context.Canceled) {
		m.log.Warn(conditionMissing, "some partitions have no end offset, and keep their last rate",
			slog.String("partitions", formatPartitions(m.meter.Topics, missing.partitions)), slog.Any("error", missing.firstErr))
	}
	if err := m.meter.timestampErr; err != nil {
		m.log.LogOnce(slog.LevelInfo, conditionTimestamps, "a look-up by timestamp failed, so traffic is measured from end offsets alone", slog.Any("error", err))
	}
	return nil
}

// estimateLoad is the only source of weights, for plans and for checks.
func (m *Monitor) estimateLoad(group *model.Group, owners []model.MemberIndex) estimate {
	e := m.meter.estimateLoad(m.trigger.selectRates(m.meter.ComputeRates()), CountLoadBins(group))
	e.weights = m.applyCostFactors(group, m.meter.DenoiseRates(e.weights, group, owners))
	// A precise estimate outlasts the noisy ones of declining traffic.
	if e.weights != nil && !m.meter.isRough && (m.isPrecise(e) || !m.isPrecise(m.lastEstimate)) {
		m.lastEstimate = e
	}
	return e
}

func (m *Monitor) isPrecise(e estimate) bool { return e.weights != nil && e.noise <= m.needs.Tolerance }

// ApplyWeights returns group with the weights for a plan. Unless they are reliable, group
// is marked as unmeasured, so that owners keep their partitions. It is usable after an error.
func (m *Monitor) ApplyWeights(ctx context.Context, group *model.Group) (_ *model.Group, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trigger.consecutiveViolations = nil
	m.setGroup(group)
	switch {
	case !m.meter.IsStale():
	case !m.lastTimeout.IsZero() && m.meter.Clock.Now().Sub(m.lastTimeout) < 2*m.meter.Interval:
		err = context.DeadlineExceeded // or every rebalance of a deploy would wait for another timeout
	default:
		err = m.takeSample(ctx)
	}
	e := m.estimateLoad(group, group.PreviousOwners())
	weights, keepsOwners := m.computeReliefWeights(group), err != nil
	if m.isPlannedByLag = weights != nil || m.lag.estimator != nil && m.lag.estimator.HasFactors(); weights == nil {
		weights, keepsOwners = m.selectPlanWeights(group, e, err != nil)
	}
	if m.isPlannedByCount = weights == nil && !keepsOwners; m.isPlannedByCount {
		weights = make([]float64, group.PartitionCount())
	}
	return group.WithWeights(weights, keepsOwners), err
}

// selectPlanWeights returns nil weights for a plan by counts.
func (m *Monitor) selectPlanWeights(group *model.Group, e estimate, hasFailed bool) (weights []float64, keepsOwners bool) {
	owners := newOwnership(group)
	keepsOwners = !owners.isColdStart()
	switch {
	case hasFailed && e.weights == nil:
		return m.lastEstimate.weights, true
	case hasFailed:
		return e.weights, true
	case e.weights == nil && m.lastEstimate.weights != nil:
		return m.lastEstimate.weights, keepsOwners && !m.isPrecise(m.lastEstimate)
	case e.weights == nil && (!keepsOwners || m.isPlannedByCount && !m.meter.isRough || owners.hasEvenCounts()):
		return nil, false
	case keepsOwners && (e.weights == nil || m.meter.isRough):
		return owners.inferWeights(e.weights, m.meter.getCost), true
	}
	return e.weights, keepsOwners && !m.isPrecise(e) && m.isImbalanceWithinNoise(group, e)
}

// isImbalanceWithinNoise reports whether balancing e gains no more than noise over keeping the owners.
func (m *Monitor) isImbalanceWithinNoise(group *model.Group, e estimate) bool {
	stickyPlan, stickyErr := m.runTrialPlan(group.WithWeights(e.weights, true))
	balancedPlan, err := m.runTrialPlan(group.WithWeights(e.weights, false))
	return stickyErr == nil && err == nil &&
		DescribeImbalance(loadsolver.ComputeBalance(balancedPlan.Group(), stickyPlan.TargetAssignment()), balancedPlan, m.needs.Tolerance, e.noise) == ""
}

func (m *Monitor) runTrialPlan(group *model.Group) (*model.Plan, error) {
	plan, err := strategies.Run(m.strategy, (*strategies.Group)(group))
	return (*model.Plan)(plan), err
}

// Check takes a sample, and returns the reason for a rebalance or "". group is the input
// of the current plan, and owners its target. A failed sample neither increments nor
// resets the violation counts.
func (m *Monitor) Check(ctx context.Context, group *model.Group, owners []model.MemberIndex) (reason string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.setGroup(group)
	err := m.takeSample(ctx)
	if m.status = (checkStatus{err: err}); errors.Is(ctx.Err(), context.Canceled) {
		return ""
	} else if err != nil {
		m.log.Warn(conditionMeasurement, "traffic rebalancing suspended: measurement failed", slog.Any("error", err))
		m.log.Log(slog.LevelDebug, "traffic checked", slog.Any("error", err))
		return ""
	}
	lagReason, isRelieving := m.checkLag(ctx, group, owners)
	windowRates := m.meter.ComputeRates()
	m.trigger.addRates(windowRates)
	m.trigger.expireReversals(windowRates, func(a, b []float64) bool { return m.hasSimilarLoads(group, owners, a, b) })
	e := m.estimateLoad(group, owners)
	reason, outliers := m.findOutliers(group, owners, e)
	if isRelieving {
		reason, outliers = lagReason, nil
	}
	violations := m.trigger.recordCheck(outliers)
	if !isRelieving {
		m.status.violations, m.status.requiredViolations = violations, m.trigger.computeRequiredViolations()
	}
	m.log.Log(slog.LevelDebug, "traffic checked", slog.Int("violations", violations), slog.Float64("noise", e.noise), slog.String("imbalance", reason))
	if !isRelieving && (violations < m.trigger.computeRequiredViolations() || !m.trigger.confirmRebalance(group.Weights(), e.weights)) {
		reason = ""
	}
	if m.trigger.isBackedOff() {
		m.log.LogOnce(slog.LevelInfo, conditionBackOff, "traffic is periodic: rebalances undid each other, so plans use the long-term mean")
	} else {
		m.log.Resolve(conditionBackOff)
	}
	return reason
}

// hasSimilarLoads reports whether two lists of rates give each member the same share of
// the traffic, within the tolerance or the noise.
func (m *Monitor) hasSimilarLoads(group *model.Group, owners []model.MemberIndex, earlier, later []float64) bool {
	e := m.meter.estimateLoad(slices.Clone(later), CountLoadBins(group))
	computeRatios := func(rates []float64) []float64 {
		return loadsolver.ComputeBalance(group.WithWeights(rates, false).WithCosts(m.needs.TopicCost), owners).Members
	}
	// Both lists are noisy.
	maxDifference := max(m.needs.Tolerance, math.Sqrt2*e.noise)
	return e.weights == nil || slices.EqualFunc(computeRatios(earlier), computeRatios(later), func(a, b float64) bool { return math.Abs(a-b) <= maxDifference })
}

// findOutliers compares owners with a trial plan for e.
func (m *Monitor) findOutliers(group *model.Group, owners []model.MemberIndex, e estimate) (description string, outliers []outlier) {
	if e.weights == nil {
		m.log.LogOnce(slog.LevelInfo, conditionMinRate, "traffic rebalancing suspended: record rate per member is below the minimum")
		return "", nil
	}
	m.log.Resolve(conditionMinRate)
	plan, err := m.runTrialPlan(group.ApplyAssignment(owners).WithWeights(e.weights, false))
	if err != nil {
		m.log.Warn(conditionTrialPlan, "traffic rebalancing suspended: trial plan failed", slog.Any("error", err))
		return "", nil
	}
	m.log.Resolve(conditionTrialPlan)
	current := loadsolver.ComputeBalance(plan.Group(), owners)
	m.status.balance = current
	m.logOversizedPartitions(plan.Group(), current.OversizedPartitions, e)
	return findCorrectableOutliers(current, plan, m.needs.Tolerance, e.noise)
}

// logOversizedPartitions warns once a partition has exceeded the largest fair share by a
// margin for ViolationsToRebalance checks, so that neither a burst nor a rate near the
// limit toggles the warning.
func (m *Monitor) logOversizedPartitions(group *model.Group, oversized []loadsolver.OversizedPartition, e estimate) {
	if len(oversized) == 0 {
		m.oversizedCount = 0
		m.log.Resolve(conditionOversized)
		return
	}
	largest := slices.MaxFunc(group.Members(), func(a, b model.Member) int { return int(a.Capacity - b.Capacity) })
	if m.oversizedCount++; !e.hasOversized || oversized[0].Weight <= (1+max(m.needs.Tolerance, e.noise))*float64(largest.Capacity) {
		m.oversizedCount = 0
	}
	if m.oversizedCount < ViolationsToRebalance {
		return
	}
	partitions := make([]int32, len(oversized))
	for i, o := range oversized {
		partitions[i] = o.Partition
	}
	m.log.Warn(conditionOversized, "partition traffic exceeds a member's fair share, which no assignment can balance; "+
		"spread the keys or increase member capacity", slog.String("partitions", formatPartitions(group.Topics(), partitions)))
}

// formatPartitions names the first few of some partitions, as in "x/0 y/3".
func formatPartitions(topics []model.Topic, partitions []int32) string {
	const maxNameCount = 10
	var names []string
	for _, p := range partitions[:min(len(partitions), maxNameCount)] {
		topic := topics[sort.Search(len(topics), func(t int) bool { return topics[t].End > p })]
		names = append(names, fmt.Sprintf("%s/%d", topic.Name, p-topic.Start))
	}
	if omittedCount := len(partitions) - len(names); omittedCount > 0 {
		names = append(names, fmt.Sprintf("and %d more", omittedCount))
	}
	return strings.Join(names, " ")
}
