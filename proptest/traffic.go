package proptest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kassign/kassign/proptest/internal/oracle"
	"github.com/kassign/kassign/strategies"
)

// epsilon absorbs rounding error: a value within epsilon of a limit passes the check.
const epsilon = 1e-4

// trafficChecker checks one rebalance against [EvenTraffic]. A load ratio is a load divided by
// its fair share. The range of tolerance t is the load ratios from 1 - 2t to 1 + t.
type trafficChecker struct {
	start          Group
	partitions     []topicPartition
	problem        *oracle.Problem
	members, hosts oracle.Shares
	tolerance      float64
	// negligibleWeight is the normalized weight up to which a partition is balanced by count.
	negligibleWeight float64
	// before and after have each partition's member index, or -1.
	before, after []int
}

func checkTraffic(s strategies.Strategy, start, stable Group, promises []Promise) error {
	c := newTrafficChecker(s, start, stable, promises)
	if c.hasEqualWeights() {
		if err := checkPromises(start, stable, append(slices.Clone(promises), EvenMembers, EvenTopics, EvenHosts, FewestMoves, ByCapacity)); err != nil {
			return fmt.Errorf("with equal weights, %w", err)
		}
		return nil
	}
	err := c.checkMaxLoad()
	dependsOnRounding := slices.ContainsFunc(c.members.Weights, func(weight float64) bool {
		return math.Abs(weight-c.negligibleWeight) < c.negligibleWeight*epsilon
	})
	if !dependsOnRounding && !c.members.IsAmbiguous && !c.hosts.IsAmbiguous {
		err = errors.Join(err, c.checkNoMovesWithinRange(), c.checkNegligibleSpread(c.after, hasSameTopic), c.checkNoImprovingMove(), c.checkRackLocality())
	}
	if err != nil {
		return fmt.Errorf("%w\nthe final assignment is %v", err, stable.collectOwned())
	}
	return nil
}

func newTrafficChecker(s strategies.Strategy, start, stable Group, promises []Promise) *trafficChecker {
	problem := newProblem(start, append(slices.Clone(promises), ByCapacity))
	c := &trafficChecker{
		start: start, partitions: start.listPartitions(), problem: problem, after: start.findOwnerIndexes(stable),
		members: problem.ComputeMemberShares(), hosts: problem.ComputeHostShares(), tolerance: strategies.DefaultTolerance,
	}
	if traffic := strategies.NeedsOf(s).Traffic; traffic != nil {
		c.tolerance = traffic.Tolerance
	}
	totalWeight := 0.0
	for i, partition := range problem.Partitions {
		c.before, totalWeight = append(c.before, partition.PreviousOwner), totalWeight+c.members.Weights[i]
	}
	if c.members.FairShare != 0 {
		c.negligibleWeight = c.tolerance / 10 * totalWeight / float64(len(c.partitions))
	}
	return c
}

func (c *trafficChecker) hasEqualWeights() bool {
	all := c.problem.Partitions
	return !slices.ContainsFunc(all, func(p oracle.Partition) bool { return p.Weight != all[0].Weight })
}

func (c *trafficChecker) isNegligible(i int) bool { return c.members.Weights[i] <= c.negligibleWeight }

func (c *trafficChecker) memberID(index int) string { return c.start.Members[index].ID }

// isOutsideRange reports whether ratio is outside the range of tolerance, widened by margin.
func isOutsideRange(ratio, tolerance, margin float64) bool {
	return ratio < 1-2*tolerance-margin || ratio > 1+tolerance+margin
}

func (c *trafficChecker) checkNoMovesWithinRange() error {
	ratios := append(c.members.ComputeLoadRatios(c.before), c.hosts.ComputeLoadRatios(c.before)...)
	if slices.Contains(c.before, -1) || slices.ContainsFunc(ratios, func(r float64) bool { return isOutsideRange(r, c.tolerance, -epsilon) }) ||
		c.checkNegligibleSpread(c.before, hasSameTopic) != nil || c.checkNegligibleSpread(c.before, hasSameSubscribers) != nil {
		return nil
	}
	for i := range c.before {
		if c.before[i] != c.after[i] {
			return fmt.Errorf("%v moves to member %q, although every load was within the tolerance", c.partitions[i], c.memberID(c.after[i]))
		}
	}
	return nil
}

// checkMaxLoad applies only if all members have the same subscription and capacity.
func (c *trafficChecker) checkMaxLoad() error {
	loads, maxWeight := make([]float64, len(c.problem.Members)), 0.0
	for i, partition := range c.problem.Partitions {
		if len(partition.Subscribers) < len(loads) {
			return nil
		}
		loads[c.after[i]] += partition.Weight
		maxWeight = max(maxWeight, partition.Weight)
	}
	capacity := slices.Max(c.members.Capacities)
	limit := c.members.FairShare*capacity*(1+c.tolerance) + maxWeight
	if maxLoad := slices.Max(loads); capacity == slices.Min(c.members.Capacities) && maxLoad > limit*(1+epsilon) {
		return fmt.Errorf("member %q has a load of %.6g; its share, the tolerance and the heaviest partition add up to %.6g",
			c.memberID(slices.Index(loads, maxLoad)), maxLoad, limit)
	}
	return nil
}

func hasSameTopic(a, b oracle.Partition) bool { return a.Topic == b.Topic }
func hasSameSubscribers(a, b oracle.Partition) bool {
	return slices.Equal(a.Subscribers, b.Subscribers)
}

// checkNegligibleSpread checks that no member owns more than twice its share of any class of
// negligible partitions.
func (c *trafficChecker) checkNegligibleSpread(owners []int, isSameClass func(a, b oracle.Partition) bool) error {
	for i, partition := range c.problem.Partitions {
		if !c.isNegligible(i) {
			continue
		}
		classSize, ownedCount, capacity := 0.0, 0.0, 0.0
		for j, other := range c.problem.Partitions {
			if c.isNegligible(j) && isSameClass(partition, other) {
				if classSize++; owners[j] == owners[i] {
					ownedCount++
				}
			}
		}
		for _, m := range partition.Subscribers {
			capacity += c.members.Capacities[m]
		}
		if limit := math.Ceil(2 * classSize * c.members.Capacities[owners[i]] / capacity); ownedCount > limit {
			return fmt.Errorf("member %q has %v of the %v negligible partitions of topic %q; the limit is %v",
				c.memberID(owners[i]), ownedCount, classSize, c.partitions[i].topic, limit)
		}
	}
	return nil
}

// singleMove reassigns one partition of the stable assignment to another subscriber.
type singleMove struct {
	partition, source, destination int
	members, hosts                 moveEffect
}

// moveEffect has the load ratios of a move's source and destination, as members or as hosts.
type moveEffect struct {
	source, destination, sourceAfter, destinationAfter float64
	// ignoreUnderload is set if there are fewer partitions with traffic than owners.
	ignoreUnderload bool
}

// listSingleMoves omits negligible partitions. It returns nil for a large group, in which a
// bounded search may miss a move.
func (c *trafficChecker) listSingleMoves() (moves []singleMove) {
	const maxMembers = 39
	memberRatios, hostRatios := c.members.ComputeLoadRatios(c.after), c.hosts.ComputeLoadRatios(c.after)
	for i, partition := range c.problem.Partitions {
		for _, destination := range partition.Subscribers {
			if destination != c.after[i] && !c.isNegligible(i) && len(c.problem.Members) <= maxMembers {
				m := singleMove{partition: i, source: c.after[i], destination: destination}
				m.members, m.hosts = m.computeEffect(c.members, memberRatios), m.computeEffect(c.hosts, hostRatios)
				moves = append(moves, m)
			}
		}
	}
	return moves
}

func (m singleMove) computeEffect(s oracle.Shares, ratios []float64) moveEffect {
	from, to := s.OwnerByMember[m.source], s.OwnerByMember[m.destination]
	e := moveEffect{ratios[from], ratios[to], ratios[from], ratios[to], s.FairShare == 0}
	if from != to {
		e.sourceAfter -= s.Weights[m.partition] / s.Capacities[from]
		e.destinationAfter += s.Weights[m.partition] / s.Capacities[to]
	}
	return e
}

// staysInTargetRange reports whether the move leaves both sides in the range of tolerance / 2.
func (e moveEffect) staysInTargetRange(tolerance float64) bool {
	return e.source == e.sourceAfter || e.sourceAfter > 1-tolerance+epsilon && e.destinationAfter < 1+tolerance/2-epsilon
}

// isImprovement reports whether the move corrects a side outside the range of targetTolerance,
// and leaves the destination below the source's new ratio and a tolerance below its old one.
func (e moveEffect) isImprovement(targetTolerance, tolerance float64) bool {
	correctsOutlier := e.source > 1 && isOutsideRange(e.source, targetTolerance, epsilon) ||
		!e.ignoreUnderload && e.destination < 1 && isOutsideRange(e.destination, targetTolerance, epsilon)
	return correctsOutlier && e.source > e.sourceAfter+epsilon && e.destinationAfter < e.sourceAfter &&
		e.destinationAfter < e.source-tolerance*max(e.source, 1)-epsilon
}

func (c *trafficChecker) checkNoImprovingMove() error {
	targetTolerance, hasMixedHosts := c.tolerance, c.problem.HasMixedHosts()
	for i, previous := range c.before {
		if previous >= 0 && previous != c.after[i] && !c.isNegligible(i) {
			targetTolerance = c.tolerance / 2 // a plan that moves traffic must reach the narrower range
		}
	}
	const format = "%s %q and %q end at %.3f and %.3f of their shares, which moving %v would improve"
	for _, m := range c.listSingleMoves() {
		source, destination := c.start.Members[m.source], c.start.Members[m.destination]
		if m.members.isImprovement(targetTolerance, c.tolerance) && m.hosts.staysInTargetRange(c.tolerance) && (!hasMixedHosts || len(c.hosts.Capacities) == 1) {
			return fmt.Errorf(format, "members", source.ID, destination.ID, m.members.source, m.members.destination, c.partitions[m.partition])
		}
		// Without mixed hosts, balancing hosts must not overload a member.
		if m.hosts.isImprovement(targetTolerance, c.tolerance) && (hasMixedHosts || m.members.destinationAfter < 1+c.tolerance) {
			return fmt.Errorf(format, "hosts", source.Host, destination.Host, m.hosts.source, m.hosts.destination, c.partitions[m.partition])
		}
	}
	return nil
}

// checkRackLocality checks only the partitions assigned in the last round: in the first of two
// rounds, the local rack may have had no spare capacity.
func (c *trafficChecker) checkRackLocality() error {
	if !c.problem.IsGoalEnabled[oracle.GoalRacks] {
		return nil
	}
	claimants, tookTwoRounds := indexOwners(c.start.collectOwned()), false
	for i, p := range c.partitions {
		tookTwoRounds = tookTwoRounds || len(claimants[p]) > 0 && c.before[i] != c.after[i]
	}
	for _, m := range c.listSingleMoves() {
		crossRack := c.problem.Partitions[m.partition].CrossRackSubscribers
		isFromLastRound := c.before[m.partition] != m.source && (!tookTwoRounds || c.before[m.partition] >= 0)
		if isFromLastRound && slices.Contains(crossRack, m.source) && !slices.Contains(crossRack, m.destination) &&
			m.members.staysInTargetRange(c.tolerance) && m.hosts.staysInTargetRange(c.tolerance) {
			return fmt.Errorf("%v goes to member %q in another rack, although the tolerance allows member %q",
				c.partitions[m.partition], c.memberID(m.source), c.memberID(m.destination))
		}
	}
	return nil
}
