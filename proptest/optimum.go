package proptest

import (
	"fmt"
	"slices"

	"github.com/kassign/kassign/strategies"
)

// Gap summarizes, over many groups, how far a strategy's highest host load is
// above the optimum. A gap of 0.05 is 5% more.
type Gap struct {
	Groups                    int
	Mean, Percentile99, Worst float64
	// WorstGroup is the group that has the worst gap.
	WorstGroup Group
}

// String describes the gap in a sentence.
func (g Gap) String() string {
	return fmt.Sprintf("on %d groups the peak is above the optimum by %.1f%% on average, %.1f%% at the 99th percentile and %.1f%% at worst",
		g.Groups, 100*g.Mean, 100*g.Percentile99, 100*g.Worst)
}

// CompareWithOptimum rebalances a fixed series of [WeightedGroups], of up to five
// members and twelve partitions, and compares each with an exhaustive search. It
// fails only if a group fails [CheckGroup], since no fast method is always optimal.
func CompareWithOptimum(s strategies.Strategy, groups int) (Gap, error) {
	var result Gap
	var gaps []float64
	groupGenerator := WeightedGroups(Size{Members: 5, Topics: 2, Partitions: 6})
	for seed := 0; len(gaps) < groups; seed++ {
		start := groupGenerator.Example(seed)
		stable := start.clone()
		if err := (&checker{strategy: s}).rebalanceAndCheck(&stable); err != nil {
			return Gap{}, err
		}
		c := newTrafficChecker(s, start, stable, nil)
		if len(c.hosts.Capacities) == 1 || c.hasEqualWeights() || c.hosts.IsAmbiguous {
			continue // the plan is forced or decided by counts, or the load ratios are ambiguous
		}
		minPeak := c.problem.FindMinPeak(c.hosts)
		// A peak below 1, which few partitions with traffic can cause, counts as 1.
		gap := max(slices.Max(c.hosts.ComputeLoadRatios(c.after))/max(minPeak, 1)-1, 0)
		if gaps = append(gaps, gap); gap >= result.Worst {
			result.Worst, result.WorstGroup = gap, start
		}
		result.Mean += gap / float64(groups)
	}
	if slices.Sort(gaps); len(gaps) > 0 {
		result.Groups, result.Percentile99 = len(gaps), gaps[len(gaps)*99/100]
	}
	return result, nil
}
