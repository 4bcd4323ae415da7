// Package inspect measures the balance of live consumer groups, and compares it with the plans
// of kassign's strategies.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/inspect/connect"
	"github.com/kassign/kassign/internal/cli/inspect/observe"
	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/contextcall"
	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

// transferGracePeriod is how long a partition may be unowned before a check fails. A
// cooperative group is Stable between the two rounds of a transfer.
const transferGracePeriod = 3 * time.Second

// DefaultWindow is the time over which LoadAware smooths traffic by default.
const DefaultWindow = traffic.WindowIntervals * strategies.DefaultInterval

const minWindow = traffic.WindowIntervals * strategies.MinInterval

// Options holds the flags of "kassign inspect".
type Options struct {
	Connection connect.Options
	// Groups holds names or glob patterns. Empty selects every group.
	Groups []string
	// Sum aggregates the groups that patterns match, like named groups.
	Sum bool
	// Wait is the timeout for the groups to become stable.
	Wait time.Duration
	// A pattern's first capture group, or else its whole match, names the machine.
	ClientIDPattern, InstanceIDPattern string
	// RackAware includes racks in the model, the plan and the snapshot.
	RackAware bool
	// Members adds a per-member table.
	Members bool
	// Traffic measures each partition's record rate over the last Window. MaxPeak and MaxLag imply
	// it, as does a LoadAware group outside a plain listing.
	Traffic bool
	Window  time.Duration
	// DiagnosisDuration is how long to sample offsets for the causes of lag, or 0 for not at all.
	// It applies to every group under AlwaysDiagnose, and otherwise to backlogged groups under Traffic.
	DiagnosisDuration time.Duration
	AlwaysDiagnose    bool
	// If set, these override the strategy options that members declare.
	Tolerance       float64
	TopicCost       map[string]float64
	CoPartitionSets [][]string
	// Check fills Result.Problems. Expect, if set, is the required assignor.
	Check  bool
	Expect string
	// MaxSpread, if set, is the limit on the machine and topic spreads.
	MaxSpread *int
	// MaxPeak, if set, is the limit on Shares.Peak. MaxLag is the limit on each member's lag.
	MaxPeak *float64
	MaxLag  *int64
}

// HasCheck reports whether any check or threshold is set.
func (o Options) HasCheck() bool {
	return o.Check || o.MaxSpread != nil || o.MaxPeak != nil || o.MaxLag != nil
}

// Result is the output of Run.
type Result struct {
	// Report is a *Listing (one row per group), an *Inspection (aggregated), or nil.
	Report render.Report
	// Problems are the reasons that a check failed.
	Problems []string
	// Failures describe the requested groups and metrics that could not be read.
	Failures []string

	buildSnapshot func() sim.Scenario
}

// Snapshot returns the observed groups as a simulator scenario.
func (r *Result) Snapshot() (sim.Scenario, error) {
	if r.buildSnapshot == nil {
		return sim.Scenario{}, errors.New("--save requires group names, or --sum")
	}
	return r.buildSnapshot(), nil
}

type inspector struct {
	Options
	cluster            observe.Cluster
	memberHostResolver *memberHostResolver
	topics             map[string]observe.Topic
}

// Run inspects the groups, and reports its current step to progress.
func Run(ctx context.Context, options Options, progress func(string)) (*Result, error) {
	if slices.Contains(options.Groups, "") {
		return nil, errors.New("group name is empty")
	}
	if options.Window < minWindow {
		return nil, fmt.Errorf("--window is %v; it must be at least %v", options.Window, minWindow)
	}
	if options.DiagnosisDuration != 0 && options.DiagnosisDuration < minDiagnosisDuration {
		return nil, fmt.Errorf("--diagnose is %v; it must be 0, or at least %v", options.DiagnosisDuration, minDiagnosisDuration)
	}
	if peak := options.MaxPeak; peak != nil && !(*peak >= 1 && *peak <= math.MaxFloat64) {
		return nil, fmt.Errorf("--max-peak is %v; it must be a ratio of at least 1, such as 1.5", *peak)
	}
	if options.MaxLag != nil && *options.MaxLag < 0 {
		return nil, fmt.Errorf("--max-lag is %d; it must be a number of records, 0 or more", *options.MaxLag)
	}
	if err := options.validateStrategyOptions(); err != nil {
		return nil, err
	}
	resolver, err := newMemberHostResolver(options)
	if err != nil {
		return nil, err
	}
	progress("connecting")
	client, err := connect.Open(ctx, options.Connection)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	in := &inspector{Options: options, cluster: observe.Cluster{Client: client, Progress: progress}, memberHostResolver: resolver}
	selection, err := in.selectGroups(ctx)
	if err != nil {
		return nil, err
	}
	analyses, err := in.analyzeGroups(ctx, selection.names)
	if err == nil && in.Check && in.Wait > 0 && slices.ContainsFunc(analyses, func(a *groupAnalysis) bool { return a.faults.unowned.count > 0 }) {
		progress("waiting for a cooperative transfer to complete")
		if err = (broker.WallClock{}).Sleep(ctx, min(in.Wait, transferGracePeriod)); err == nil {
			analyses, err = in.analyzeGroups(ctx, selection.names)
		}
	}
	if err == nil {
		err = in.measureTraffic(ctx, analyses, selection.isListing)
	}
	if err == nil {
		err = in.diagnoseGroups(ctx, analyses)
	}
	if err != nil {
		return nil, err
	}
	return contextcall.Call(ctx, func() (*Result, error) { return in.buildResult(selection, analyses) })
}

func (in *inspector) analyzeGroups(ctx context.Context, names []string) ([]*groupAnalysis, error) {
	groups, err := in.cluster.DescribeGroups(ctx, names, in.Wait)
	if err != nil {
		return nil, err
	}
	if in.topics, err = in.cluster.FetchTopics(ctx, groups); err != nil {
		return nil, err
	}
	in.cluster.Progress("planning")
	// Planning is not cancelable, and can take seconds for a very large group.
	return contextcall.Call(ctx, func() ([]*groupAnalysis, error) {
		analyses := make([]*groupAnalysis, len(groups))
		for i, g := range groups {
			analyses[i] = in.analyzeGroup(g)
		}
		return analyses, nil
	})
}

func (in *inspector) buildResult(selection groupSelection, analyses []*groupAnalysis) (*Result, error) {
	result := &Result{}
	// A plain listing is best effort. A check or a sum that omits a group must fail.
	isStrict := in.HasCheck() || !selection.isListing
	findings := Findings{Version: render.Version, Warnings: []string{}}
	for _, warning := range in.cluster.Client.Warnings {
		findings.addWarning("%s", warning)
	}
	if selection.listErr != nil {
		findings.addWarning("some groups may be missing: %v.", selection.listErr)
		if isStrict {
			result.Failures = append(result.Failures, selection.listErr.Error())
		}
	}
	var measured []*groupAnalysis
	for _, a := range analyses {
		switch {
		case a.skipReason == nil:
			measured = append(measured, a)
		case selection.isNamed[a.Name] || isStrict && a.isUnreadable():
			result.Failures = append(result.Failures, fmt.Sprintf("group %q %v", a.Name, a.skipReason))
		}
		if isStrict && a.trafficErr != nil && in.requiresTraffic(a) {
			result.Failures = append(result.Failures, a.trafficErr.Error())
		}
		if in.Check {
			findings.Problems = append(findings.Problems, in.findProblems(a)...)
		}
		if a.skipReason == nil {
			findings.Verdicts = append(findings.Verdicts, a.listVerdicts()...)
		}
		if a.traffic != nil {
			problems, failures := in.checkTrafficLimits(a)
			findings.Problems, result.Failures = append(findings.Problems, problems...), append(result.Failures, failures...)
		}
	}
	if isStrict && len(measured) == 0 && len(result.Failures) == 0 {
		result.Failures = append(result.Failures, "none of the groups is a consumer group with members")
	}

	reported := &findings
	switch {
	case selection.isListing:
		listing := in.buildListing(findings, analyses)
		result.Report, reported = listing, &listing.Findings
	case len(measured) > 0:
		inspection, err := in.buildInspection(findings, analyses, measured)
		if err != nil {
			return nil, err
		}
		result.Report, reported = inspection, &inspection.Findings
		result.buildSnapshot = func() sim.Scenario { return in.buildSnapshot(measured) }
	}
	if result.Problems = reported.Problems; in.HasCheck() {
		reported.CheckPassed = new(len(result.Problems)+len(result.Failures) == 0)
	}
	return result, nil
}
