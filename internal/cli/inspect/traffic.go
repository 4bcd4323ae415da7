package inspect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/cli/inspect/observe"
	"github.com/kassign/kassign/internal/contextcall"
	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/strategies"
)

// hotPartitionCount is the number of highest-rate partitions that are reported.
const hotPartitionCount = 5

// Traffic is the distribution of one group's record rate.
type Traffic struct {
	Flow
	// Actual and LoadAware are nil if the record rate is below the minimum that LoadAware acts on.
	// LoadAware is also nil for Kafka Streams.
	Actual    *Shares `json:"actual,omitempty"`
	LoadAware *Shares `json:"load_aware,omitempty"`
	// Moves is the cost of LoadAware's plan.
	Moves    int              `json:"moves"`
	Machines []MachineTraffic `json:"machines"`
	// Hot holds the highest-rate partitions, and every oversized one.
	Hot []HotPartition `json:"hot_partitions"`
	// Sizes is set only in an Inspection under Options.Traffic.
	Sizes []GroupSize `json:"group_sizes,omitempty"`

	// memberLags excludes each partition with a lag of 1, which may be a transaction marker.
	// markerLagCount is the number of those partitions.
	memberLags     []int64
	markerLagCount int
	// hasBacklog is true if any partition is above backlogSeconds and backlogRecords.
	hasBacklog bool
	// planned is set if LoadAware is.
	planned scoredAssignment
	// imbalance is the reason that a LoadAware leader would rebalance, or "".
	imbalance string
	// rates has each partition's records per second, by topic.
	rates map[string][]float64
}

// Flow is the record rate and lag of a set of partitions.
type Flow struct {
	Rate float64 `json:"records_per_second"`
	// Lag is nil if none of the partitions has a committed offset.
	Lag *int64 `json:"lag,omitempty"`
}

func (f *Flow) addFlow(other Flow) {
	f.Rate += other.Rate
	if other.Lag != nil {
		f.Lag = new(*cmp.Or(f.Lag, new(int64)) + *other.Lag)
	}
}

// Shares are load ratios relative to the fair share, as in strategies.TrafficScore.
type Shares struct {
	// Peak is the greater of BusiestMachine and BusiestMember. It is BusiestMachine if the
	// members of a machine have different subscriptions, because they are then not comparable.
	Peak            float64 `json:"peak"`
	BusiestMachine  float64 `json:"busiest_machine"`
	LightestMachine float64 `json:"lightest_machine"`
	BusiestMember   float64 `json:"busiest_member"`
	LightestMember  float64 `json:"lightest_member"`
}

func computeShares(balance *loadsolver.Balance, binCount int) *Shares {
	shares := &Shares{0, slices.Max(balance.Hosts), slices.Min(balance.Hosts), slices.Max(balance.Members), slices.Min(balance.Members)}
	// A single host is usually a proxy or NAT address, and its ratio is always 1.
	if shares.Peak = shares.BusiestMachine; binCount == len(balance.Members) || len(balance.Hosts) == 1 {
		shares.Peak = max(shares.Peak, shares.BusiestMember)
	}
	return shares
}

// MachineTraffic is one machine's actual and planned traffic.
type MachineTraffic struct {
	Name string `json:"name"`
	Flow
	LoadAwareRate float64 `json:"load_aware_records_per_second"`
}

// HotPartition is one of a group's highest-rate partitions.
type HotPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Machine is empty unless the partition has exactly one subscribed owner.
	Machine string `json:"machine"`
	Flow
	// IsOversized is true if the partition alone exceeds a member's fair share.
	IsOversized bool `json:"too_heavy"`
}

// runsLoadAware reports whether the group balances traffic rather than counts.
func (a *groupAnalysis) runsLoadAware() bool { return a.Assignor == strategies.LoadAwareName }

// requiresTraffic reports whether a failure to measure the group's traffic is an error.
func (o Options) requiresTraffic(a *groupAnalysis) bool {
	return o.Traffic || o.AlwaysDiagnose || o.MaxPeak != nil || o.MaxLag != nil || o.Check && a.runsLoadAware() && a.getUncheckableReason() == ""
}

// measureTraffic sets traffic or trafficErr in each analysis that needs it.
func (in *inspector) measureTraffic(ctx context.Context, analyses []*groupAnalysis, isListing bool) error {
	analyses = slices.DeleteFunc(slices.Clone(analyses), func(a *groupAnalysis) bool {
		isRequested := in.requiresTraffic(a) || !isListing && a.runsLoadAware() && a.getUncheckableReason() == ""
		return a.skipReason != nil || a.model.Topics() == 0 || !isRequested
	})
	if len(analyses) == 0 {
		return nil
	}
	in.cluster.Progress("measuring the traffic")
	measurements := make([]*observe.Traffic, len(analyses))
	for i, a := range analyses {
		measurements[i] = &observe.Traffic{Group: a.Name, Topics: (*model.Group)(a.model).Topics()}
	}
	_, err := contextcall.Call(ctx, func() (struct{}, error) {
		in.cluster.MeasureTraffic(ctx, measurements, in.Window)
		for i, a := range analyses {
			if a.trafficErr, a.lagErr = measurements[i].Err, measurements[i].LagErr; a.trafficErr == nil {
				a.traffic, a.trafficErr = in.analyzeTraffic(a, measurements[i])
			}
			if a.trafficErr != nil {
				a.trafficErr = fmt.Errorf("the traffic of group %q cannot be measured: %w", a.Name, a.trafficErr)
			}
		}
		return struct{}{}, nil
	})
	return cmp.Or(err, ctx.Err())
}

// analyzeTraffic computes the actual distribution, and that of a LoadAware plan.
func (in *inspector) analyzeTraffic(a *groupAnalysis, measurement *observe.Traffic) (*Traffic, error) {
	rates := measurement.Meter.ComputeRates()
	t := &Traffic{rates: splitByTopic(rates, measurement.Topics), memberLags: make([]int64, len(a.Members))}
	owners := (*model.Group)(a.model).PreviousOwners()
	planned, isOversized := owners, map[int32]bool{}

	measurement.Meter.Costs = a.config.TopicCost
	binCount := traffic.CountLoadBins((*model.Group)(a.model))
	if weights, noise := measurement.Meter.ComputeWeights(binCount); weights != nil {
		plan, err := in.planLoadAware(a, t.rates, in.getRackMode())
		if err != nil {
			return nil, trimErrorPrefix(err)
		}
		// The plan's group has the topics' costs applied.
		actualBalance := loadsolver.ComputeBalance(plan.Group(), owners)
		t.Actual = computeShares(actualBalance, binCount)
		for _, oversized := range actualBalance.OversizedPartitions {
			isOversized[oversized.Partition] = true
		}
		if a.isPlannable() {
			planned, t.Moves = plan.TargetAssignment(), model.CountMoves(plan.Input().PreviousOwners(), plan.TargetAssignment())
			t.LoadAware = computeShares(loadsolver.ComputeBalance(plan.Group(), planned), binCount)
			t.planned = newScoredAssignment((*strategies.Plan)(plan), a.model)
			t.imbalance = traffic.DescribeImbalance(actualBalance, plan, a.config.Tolerance, noise)
		}
		if t.imbalance != "" && in.isWithinNoise(a, measurement, plan, owners) ||
			a.runsLoadAware() && t.imbalance != "" && !in.isCorrectableInEveryRackMode(a, t.rates, actualBalance, noise) {
			t.imbalance = ""
		}
	}

	getFlow := func(p int32) Flow {
		if measurement.Lags == nil || measurement.Lags[p] == observe.NoCommit {
			return Flow{Rate: rates[p]}
		}
		return Flow{rates[p], &measurement.Lags[p]}
	}
	machines := trafficByMachine{}
	for _, m := range a.machines {
		machines.getOrCreate(m.name)
	}
	for p, owner := range owners {
		flow := getFlow(int32(p))
		t.addFlow(flow)
		t.hasBacklog = t.hasBacklog || flow.Lag != nil && float64(*flow.Lag) > max(backlogSeconds*flow.Rate, backlogRecords)
		if flow.Lag != nil && *flow.Lag == 1 {
			t.markerLagCount++
		} else if flow.Lag != nil && owner != model.NoOwner {
			t.memberLags[owner] += *flow.Lag
		}
		if owner != model.NoOwner {
			machines.getOrCreate(a.machines[owner].name).addFlow(flow)
		}
		if planned[p] != model.NoOwner {
			machines.getOrCreate(a.machines[planned[p]].name).LoadAwareRate += rates[p]
		}
	}
	t.Machines, t.Hot = machines.sortByRate(), a.listHotPartitions(rates, isOversized, getFlow)
	return t, nil
}

// isWithinNoise reports whether a leader would attribute the gain of plan to noise. It
// evaluates co-partitioned units, and denoises the rates.
func (in *inspector) isWithinNoise(a *groupAnalysis, measurement *observe.Traffic, plan *model.Plan, owners []model.MemberIndex) bool {
	meter := measurement.Meter
	meter.Units = traffic.IndexUnits(plan)
	weights, noise := meter.ComputeWeights(traffic.CountLoadBins(plan.Group()))
	if weights == nil {
		return true
	}
	denoised, err := in.planLoadAware(a, splitByTopic(meter.DenoiseRates(weights, plan.Group(), owners), measurement.Topics), in.getRackMode())
	return err == nil && traffic.DescribeImbalance(loadsolver.ComputeBalance(denoised.Group(), owners), denoised, a.config.Tolerance, noise) == ""
}

func splitByTopic(rates []float64, topics []model.Topic) map[string][]float64 {
	ratesByTopic := make(map[string][]float64, len(topics))
	for _, topic := range topics {
		ratesByTopic[topic.Name] = rates[topic.Start:topic.End]
	}
	return ratesByTopic
}

// isCorrectableInEveryRackMode reports whether a plan reduces the imbalance under each
// RackMode. Members do not declare the mode, and a leader with no better plan does not
// rebalance, so the alert would never clear.
func (in *inspector) isCorrectableInEveryRackMode(a *groupAnalysis, rates map[string][]float64, actualBalance *loadsolver.Balance, noise float64) bool {
	if a.findMembers(func(m *observe.Member) bool { return m.Rack != "" }).count == 0 {
		return true
	}
	for _, racks := range []strategies.RackMode{strategies.IgnoreRacks, strategies.LeaderRack, strategies.ReplicaRacks} {
		if plan, err := in.planLoadAware(a, rates, racks); err == nil && traffic.DescribeImbalance(actualBalance, plan, a.config.Tolerance, noise) == "" {
			return false
		}
	}
	return true
}

func (in *inspector) buildWeightedTopics(a *groupAnalysis, rates map[string][]float64, racks strategies.RackMode) []strategies.Topic {
	topics := in.buildModelTopics(a.ListTopics(), racks)
	for i := range topics {
		topics[i].Weights = rates[topics[i].Name]
	}
	return topics
}

func (in *inspector) planLoadAware(a *groupAnalysis, rates map[string][]float64, racks strategies.RackMode) (*model.Plan, error) {
	group, err := strategies.NewGroup(a.buildModelMembers(racks), in.buildWeightedTopics(a, rates, racks))
	if err != nil {
		return nil, err
	}
	strategy, err := newLoadAware(a.config, racks)
	if err != nil {
		return nil, err
	}
	plan, err := a.runStrategy(strategy, group)
	return (*model.Plan)(plan), err
}

func (a *groupAnalysis) listHotPartitions(rates []float64, isOversized map[int32]bool, getFlow func(int32) Flow) []HotPartition {
	group, hot := (*model.Group)(a.model), []HotPartition{}
	minRate := max(slices.Sorted(slices.Values(rates))[max(len(rates)-hotPartitionCount, 0)], math.SmallestNonzeroFloat64)
	for _, topic := range group.Topics() {
		for p := topic.Start; p < topic.End; p++ {
			if isOversized[p] || rates[p] >= minRate {
				partition := HotPartition{Topic: topic.Name, Partition: p - topic.Start, Flow: getFlow(p), IsOversized: isOversized[p]}
				if owner := group.PreviousOwners()[p]; owner != model.NoOwner {
					partition.Machine = a.machines[owner].name
				}
				hot = append(hot, partition)
			}
		}
	}
	slices.SortStableFunc(hot, func(a, b HotPartition) int { return cmp.Compare(b.Rate, a.Rate) })
	count := min(len(hot), hotPartitionCount)
	return append(hot[:count], slices.DeleteFunc(hot[count:], func(h HotPartition) bool { return !h.IsOversized })...)
}

// trafficByMachine accumulates traffic by machine name.
type trafficByMachine map[string]*MachineTraffic

func (totals trafficByMachine) getOrCreate(name string) *MachineTraffic {
	if totals[name] == nil {
		totals[name] = &MachineTraffic{Name: name}
	}
	return totals[name]
}

func (totals trafficByMachine) sortByRate() (machines []MachineTraffic) {
	for _, machine := range totals {
		machines = append(machines, *machine)
	}
	slices.SortFunc(machines, func(a, b MachineTraffic) int { return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.Name, b.Name)) })
	return machines
}
