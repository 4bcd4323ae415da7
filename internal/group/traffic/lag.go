package traffic

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/group/lag"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

const (
	conditionCommits   conditionlog.Condition = "committed offsets are read"
	conditionSaturated conditionlog.Condition = "no member is saturated"
	conditionStalled   conditionlog.Condition = "no partition is stalled"
	conditionCapacity  conditionlog.Condition = "the group has enough capacity"
)

const (
	// minLagViolations is the number of consecutive checks that start a rebalance for lag. It
	// doubles at every rebalancesPerBackOff rebalances of one episode, up to maxLagViolations.
	minLagViolations, maxLagViolations, rebalancesPerBackOff = 2, 64, 3
	// Lag no longer counts once its latest sample is lagExpiryIntervals old. minLagExpiry
	// lets it outlast a slow rebalance under a short interval.
	lagExpiryIntervals, minLagExpiry = 5, 30 * time.Second
)

// lagState is the part of a Monitor that follows committed offsets.
type lagState struct {
	// estimator is nil if lag is ignored.
	estimator    *lag.Estimator
	commits      broker.CommitFetcher
	findings     lag.Findings
	sampleTime   time.Time
	sampledGroup *model.Group
	// rebalanceCount covers the current episode.
	violationCount, rebalanceCount int
}

func newLagState(needs *strategies.TrafficNeeds, offsets broker.OffsetLister) lagState {
	commits, canFetch := offsets.(broker.CommitFetcher)
	if !canFetch || needs.IgnoreLag || needs.Source != nil {
		return lagState{}
	}
	return lagState{estimator: lag.NewEstimator(needs.Interval, needs.TopicCost), commits: commits}
}

// LagFindings returns the findings of the latest check, which must not be modified. They are
// empty if lag is ignored or has not been sampled recently.
func (m *Monitor) LagFindings() lag.Findings {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expireLag()
	return m.lag.findings
}

// HasSaturatedMember reports whether LagFindings has one.
func (m *Monitor) HasSaturatedMember() bool { return m.LagFindings().HasSaturatedMember() }

func (m *Monitor) expireLag() {
	if m.lag.findings.Members != nil && m.meter.Clock.Now().Sub(m.lag.sampleTime) > max(lagExpiryIntervals*m.needs.Interval, minLagExpiry) {
		m.lag.estimator.DiscardLag()
		m.lag.findings = lag.Findings{}
	}
}

// applyCostFactors returns rates times the factors that lag has shown.
func (m *Monitor) applyCostFactors(group *model.Group, rates []float64) []float64 {
	if m.lag.estimator == nil {
		return rates
	}
	return m.lag.estimator.ApplyFactors(group, rates)
}

// computeReliefWeights returns the weights that include lag, or nil if no member is being relieved.
func (m *Monitor) computeReliefWeights(group *model.Group) []float64 {
	if m.expireLag(); m.lag.estimator == nil {
		return nil
	}
	return m.lag.estimator.ComputeReliefWeights(group)
}

// sampleLag passes the committed offsets, and the end offsets of the latest sample, to the
// estimator. It reports whether it did.
func (m *Monitor) sampleLag(ctx context.Context, group *model.Group, owners []model.MemberIndex) bool {
	if m.expireLag(); m.lag.estimator == nil {
		return false
	}
	committed, err := m.lag.commits.FetchCommittedOffsets(ctx, m.log.GroupID, group.Topics())
	if err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, errors.ErrUnsupported) {
			m.log.Warn(conditionCommits, "lag is ignored: fetching committed offsets failed", slog.Any("error", err))
		}
		return false
	}
	m.log.Resolve(conditionCommits)
	ends := m.meter.EndOffsets()
	sample := lag.Sample{EndOffsets: make([]int64, len(ends)), CommittedOffsets: committed}
	sample.Time = slices.MaxFunc(ends, func(a, b EndOffset) int { return a.Time.Compare(b.Time) }).Time
	for p, end := range ends {
		if sample.EndOffsets[p] = end.Offset; sample.Time.Sub(end.Time) > m.needs.Interval/2 {
			sample.EndOffsets[p] = broker.NoOffset // from an earlier sample
		}
	}
	previous := m.lag.findings
	m.lag.findings, m.lag.sampleTime = m.lag.estimator.Observe(group, owners, sample), sample.Time
	m.lag.sampledGroup = group
	m.logLagFindings(group, previous)
	return true
}

// checkLag samples the lag. While a member is being relieved, it decides in place of the
// trigger for rates, and returns the reason for a rebalance or "".
func (m *Monitor) checkLag(ctx context.Context, group *model.Group, owners []model.MemberIndex) (reason string, isRelieving bool) {
	isSampled, state := m.sampleLag(ctx, group, owners), &m.lag
	weights := m.computeReliefWeights(group)
	requiredViolations := min(minLagViolations<<min(state.rebalanceCount/rebalancesPerBackOff, 8), maxLagViolations)
	m.status.requiredViolations = requiredViolations
	switch {
	case weights == nil:
		state.violationCount, state.rebalanceCount = 0, 0
		return "", false
	case !isSampled:
		return "", true
	case !state.findings.NeedsRelief || !m.canRelieve(group, owners, weights):
		state.violationCount = 0
		return "", true
	}
	state.violationCount++
	if m.status.violations = state.violationCount; state.violationCount < requiredViolations {
		return "", true
	}
	state.violationCount = 0
	state.rebalanceCount++
	return "consumer lag is uneven: " + formatSaturatedMembers(group, state.findings, nil) + " cannot keep up while others have headroom", true
}

// canRelieve reports whether a trial plan for weights corrects an overloaded host or member.
func (m *Monitor) canRelieve(group *model.Group, owners []model.MemberIndex, weights []float64) bool {
	plan, err := m.runTrialPlan(group.ApplyAssignment(owners).WithWeights(weights, false))
	if err != nil {
		return false // findOutliers logs a strategy that fails
	}
	_, outliers := findCorrectableOutliers(loadsolver.ComputeBalance(plan.Group(), owners), plan, m.needs.Tolerance, 0)
	return slices.ContainsFunc(outliers, func(o outlier) bool { return o.isOverloaded })
}

// logLagFindings logs each finding that previous did not have, and the end of each kind.
func (m *Monitor) logLagFindings(group *model.Group, previous lag.Findings) {
	findings := m.lag.findings
	wasSaturated := map[string]bool{}
	for _, member := range previous.Members {
		if member.IsSaturated {
			wasSaturated[member.ID] = true
		}
	}
	if names := formatSaturatedMembers(group, findings, wasSaturated); names != "" {
		// A backlog that is draining follows every restart and every batch, and needs no operator.
		level := slog.LevelInfo
		if findings.NeedsRelief && slices.ContainsFunc(findings.Members, func(f lag.MemberFindings) bool { return f.IsOverloaded }) {
			level = slog.LevelWarn
		}
		m.log.LogOnce(level, conditionSaturated, "saturated, with lag beyond the commit delay: "+names)
	} else if !findings.HasSaturatedMember() {
		m.log.Resolve(conditionSaturated)
	}

	if len(findings.StalledPartitions) == 0 {
		m.log.Resolve(conditionStalled)
	} else {
		m.log.Warn(conditionStalled, "stalled, with lag but no new commit: "+formatPartitions(group.Topics(), findings.StalledPartitions))
	}

	if findings.LacksCapacity {
		m.log.Warn(conditionCapacity, "the group lacks capacity: most members are saturated and lag is growing, which no assignment can correct; add members")
	} else {
		m.log.Resolve(conditionCapacity)
	}
}

// formatSaturatedMembers names the first few saturated members whose IDs are not in
// isExcluded. It returns "" if there are none.
func formatSaturatedMembers(group *model.Group, findings lag.Findings, isExcluded map[string]bool) string {
	const maxNameCount = 5
	var names []string
	for i, member := range findings.Members {
		if !member.IsSaturated || isExcluded[member.ID] {
			continue
		}
		if len(names) == maxNameCount {
			return strings.Join(names, ", ") + " and others"
		}
		name := "member " + member.ID
		if host := group.MemberDetails(i).Host; host != "" {
			name += " on " + host
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
