package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/cli/inspect/observe"
	"github.com/kassign/kassign/internal/group/lag"
	"github.com/kassign/kassign/strategies"
)

const (
	// DefaultDiagnosisDuration is six of the clients' default commit periods.
	DefaultDiagnosisDuration = 30 * time.Second
	minDiagnosisDuration     = time.Second
	diagnosisIntervalCount   = 20
	// A partition is backlogged if its lag is above both limits. Less is explained by the
	// delay between commits, or by transaction markers.
	backlogSeconds, backlogRecords = 15, 20
	// minSlowdown is the least ratio of two members' consume rates that is not measurement error.
	minSlowdown = 1.1
)

// diagnosis is the state of a group after Options.DiagnosisDuration.
type diagnosis struct {
	lag.Findings
	duration time.Duration
	// hasCommitted is true if any committed offset advanced.
	hasCommitted bool
	err          error
}

// diagnoseGroups samples the offsets of each group that needs a diagnosis, concurrently.
func (in *inspector) diagnoseGroups(ctx context.Context, analyses []*groupAnalysis) error {
	reader := in.cluster.NewOffsetReader()
	defer reader.Close()
	var waitGroup sync.WaitGroup
	var diagnosed []*groupAnalysis
	var names []string
	for _, a := range analyses {
		if in.DiagnosisDuration > 0 && a.traffic != nil && a.traffic.Lag != nil && (in.AlwaysDiagnose || in.Traffic && a.traffic.hasBacklog) {
			diagnosed, names = append(diagnosed, a), append(names, a.Name)
			waitGroup.Go(func() { a.diagnosis = a.sampleLag(ctx, reader, in.DiagnosisDuration) })
		}
	}
	if diagnosed == nil {
		return nil
	}
	in.cluster.Progress(fmt.Sprintf("sampling offsets for %v (see --diagnose)", in.DiagnosisDuration))
	waitGroup.Wait()
	// The samples were attributed to the initial owners, so those must not have changed.
	groups, err := in.cluster.DescribeGroups(ctx, names, 0)
	if err == nil {
		_, err = in.cluster.FetchTopics(ctx, groups)
	}
	if err != nil {
		return err
	}
	for i, a := range diagnosed {
		if groups[i].Err != nil {
			a.diagnosis.err = fmt.Errorf("it %w", groups[i].Err)
		} else if !hasSameAssignment(a.Members, groups[i].Members) {
			a.diagnosis.err = errors.New("it rebalanced during the sampling; run inspect again")
		}
	}
	// The tables and thresholds use the lag at the end of the sampling.
	return in.measureTraffic(ctx, diagnosed, false)
}

func hasSameAssignment(before, after []observe.Member) bool {
	ownedByID := map[string]map[string][]int32{}
	for _, m := range after {
		ownedByID[m.ID] = m.Owned
	}
	return !slices.ContainsFunc(before, func(m observe.Member) bool { return !maps.EqualFunc(m.Owned, ownedByID[m.ID], slices.Equal) })
}

func (a *groupAnalysis) sampleLag(ctx context.Context, reader observe.OffsetReader, duration time.Duration) *diagnosis {
	group, interval := (*model.Group)(a.model), duration/diagnosisIntervalCount
	estimator, result := lag.NewEstimator(interval, a.config.TopicCost), &diagnosis{duration: duration}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var previous lag.Sample
	var history []lag.Findings
	for i := 0; ; i++ {
		sample, err := reader.SampleOffsets(ctx, a.Name, group.Topics())
		if err != nil {
			return &diagnosis{err: err}
		}
		result.hasCommitted = result.hasCommitted || i > 0 && !slices.Equal(previous.CommittedOffsets, sample.CommittedOffsets)
		result.Findings, previous = estimator.Observe(group, group.PreviousOwners(), sample), sample
		if history = append(history, result.Findings); i == diagnosisIntervalCount {
			averageRates(result.Members, history)
			return result
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return &diagnosis{err: ctx.Err()}
		}
	}
}

// averageRates sets the rates of members to their means over history. One estimate covers about
// one commit period, which the sampling resolves only to within an interval.
func averageRates(members []lag.MemberFindings, history []lag.Findings) {
	for m := range members {
		var produceSum, consumeSum, count float64
		for _, findings := range history {
			if m < len(findings.Members) && findings.Members[m].ConsumeRate > 0 {
				produceSum, consumeSum, count = produceSum+findings.Members[m].ProduceRate, consumeSum+findings.Members[m].ConsumeRate, count+1
			}
		}
		if count > 0 {
			members[m].ProduceRate, members[m].ConsumeRate = produceSum/count, consumeSum/count
		}
	}
}

// listLagVerdicts returns the causes of the group's lag, or nil if it was not sampled.
func (a *groupAnalysis) listLagVerdicts() (verdicts []Verdict) {
	d := a.diagnosis
	switch {
	case d == nil:
		return nil
	case d.err != nil:
		return []Verdict{a.newVerdict(VerdictNotDiagnosed, "", "is not diagnosed: %v", d.err)}
	case !d.hasCommitted && slices.ContainsFunc(d.Members, func(m lag.MemberFindings) bool { return m.Lag > backlogRecords }):
		return []Verdict{a.newVerdict(VerdictNotDiagnosed, "", "has lag, and committed nothing in %v: its consumers are blocked, or commit less often than that (see --diagnose)", d.duration)}
	}
	var stalled exampleList
	for _, topic := range (*model.Group)(a.model).Topics() {
		for _, p := range d.StalledPartitions {
			if p >= topic.Start && p < topic.End {
				stalled.addExample(formatPartition(topic.Name, int(p-topic.Start)))
			}
		}
	}
	if stalled.count > 0 {
		verdicts = append(verdicts, a.newVerdict(VerdictStalledPartition, "",
			"has stalled partitions, with lag and no commits: %d (%s). No assignor helps; look for a record that its handler cannot process", stalled.count, stalled))
	}
	if d.LacksCapacity {
		var produceRate, consumeRate float64
		for _, m := range d.Members {
			produceRate, consumeRate = produceRate+m.ProduceRate, consumeRate+m.ConsumeRate
		}
		return append(verdicts, a.newVerdict(VerdictLacksCapacity, "",
			"lacks capacity: it consumes %.0f of %.0f records/s. No assignor helps; add members or speed them up", consumeRate, produceRate))
	}
	for m, findings := range d.Members {
		if findings.IsSaturated {
			verdicts = append(verdicts, a.diagnoseSaturatedMember(m))
		}
	}
	if verdicts == nil {
		return []Verdict{a.newVerdict(VerdictKeepingUp, "", "keeps up: no member fell measurably behind in %v", d.duration)}
	}
	return verdicts
}

func (a *groupAnalysis) diagnoseSaturatedMember(m int) Verdict {
	findings := a.diagnosis.Members[m]
	remedy, advice := strategies.LoadAwareName, "LoadAware would move load off it"
	switch {
	case !a.isPlannable() || len(a.Members) == 1:
		remedy, advice = "", "No assignor helps"
	case a.runsLoadAware():
		advice = "LoadAware moves load off it within a few intervals, unless it has Weights or IgnoreLag"
	}
	// The reference is the highest rate that a comparable member is seen to sustain.
	peerRate := 0.0
	for peer, peerFindings := range a.diagnosis.Members {
		if peer != m && slices.Equal(a.Members[peer].Subscription.Topics, a.Members[m].Subscription.Topics) {
			peerRate = max(peerRate, peerFindings.ConsumeRate*float64(a.model.Capacity(m))/float64(a.model.Capacity(peer)))
		}
	}
	rates := fmt.Sprintf("%s consumes %.0f of %.0f records/s", a.formatMember(m), findings.ConsumeRate, findings.ProduceRate)
	if findings.ConsumeRate > findings.ProduceRate {
		return a.newVerdict(VerdictBacklog, "", "is draining a backlog: %s, and is %d records behind", rates, findings.Lag)
	}
	for _, hot := range a.traffic.Hot {
		if slices.Contains(a.Members[m].Owned[hot.Topic], hot.Partition) && hot.IsOversized && hot.Rate > max(findings.ConsumeRate, peerRate) {
			return a.newVerdict(VerdictHotPartition, "", "has a hot partition: %s gets %.0f records/s, and %s. No assignor can split it; redistribute its keys",
				formatPartition(hot.Topic, int(hot.Partition)), hot.Rate, rates)
		}
	}
	if peerRate > minSlowdown*findings.ConsumeRate {
		return a.newVerdict(VerdictSlowMember, remedy, "has a slow member, or costly records: %s, while a peer consumes %.0f. %s", rates, peerRate, advice)
	}
	return a.newVerdict(VerdictOverloadedMember, remedy, "has an overloaded member: %s, while others keep up. %s", rates, advice)
}
