package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/cli/inspect/observe"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

const patternHint = "name the machines with --client-id-pattern or --instance-id-pattern"

func (f *Findings) addWarning(format string, args ...any) {
	f.Warnings = append(f.Warnings, strings.TrimRight(fmt.Sprintf(format, args...), ".")+".") // a broker's message may already end in a period
}

func (f *Findings) addWarningIf(condition bool, format string, args ...any) {
	if condition {
		f.addWarning(format, args...)
	}
}

func (a *groupAnalysis) findMembers(matches func(*observe.Member) bool) (found exampleList) {
	for i := range a.Members {
		if m := &a.Members[i]; matches(m) {
			found.addExample(strconv.Quote(m.ID))
		}
	}
	return found
}

// addStateWarnings reports ownership faults, inferred subscriptions and traffic.
func (f *Findings) addStateWarnings(a *groupAnalysis) {
	var inferenceReasons []string
	for _, m := range a.Members {
		if m.Subscription.InferenceReason != "" {
			inferenceReasons = append(inferenceReasons, m.Subscription.InferenceReason)
		}
	}
	for _, reason := range model.NewSortedSet(inferenceReasons) {
		members := a.findMembers(func(m *observe.Member) bool { return m.Subscription.InferenceReason == reason })
		f.addWarning("in group %q, the subscription of %s %s. The topics are inferred from the assignments.", a.Name, members, reason)
	}
	for _, fault := range a.describeFaults() {
		f.addWarning("group %q %s.", a.Name, fault)
	}
	f.addWarningIf(a.model.Topics() == 0, "group %q subscribes to no topic that exists.", a.Name)
	f.addWarningIf(a.getUncheckableReason() != "", "the balance of group %q is not checked, and its plans may be wrong: %s.", a.Name, a.getUncheckableReason())
	f.addWarningIf(a.trafficErr != nil, "%v", a.trafficErr)
	f.addWarningIf(a.lagErr != nil, "the lag of group %q cannot be read: %v.", a.Name, a.lagErr)
	if a.traffic == nil {
		return
	}
	f.addWarningIf(a.traffic.Actual == nil, "the record rate of group %q is below the minimum that LoadAware acts on, so its traffic balance is not checked.", a.Name)
	oversized := a.findOversizedPartitions()
	f.addWarningIf(oversized.count > 0, "group %q has partitions with more traffic than a member's fair share: %d (%s). No assignor can split one, so each counts as one share; redistribute their keys.", a.Name, oversized.count, oversized)
}

func (f *Findings) addProtocolWarnings(a *groupAnalysis) {
	if a.Kind == observe.Consumer {
		f.addWarning("group %q is on the KIP-848 protocol, where the broker assigns. kassign's strategies run only on the classic protocol.", a.Name)
	}
	if a.Assignor == strategies.RangeName && a.config.CoPartitionSets == nil {
		equalSized := a.findEqualSizedTopics()
		f.addWarningIf(equalSized.count > 0, "group %q reads topics of equal size (%s), and range keeps partition p of each on one member. If the application joins them by key, leaving range needs strategies.CoPartition.", a.Name, equalSized)
	}
	if a.Kind == observe.Consumer {
		return
	}
	switch a.Assignor {
	case streamsAssignor:
		f.addWarning("group %q is a Kafka Streams application, which assigns whole tasks. kassign cannot run there, so no plan is shown for it.", a.Name)
	case strategies.RangeName, strategies.RoundRobinName:
		f.addWarning("group %q runs %s, which is not sticky: every rebalance stops all its members and can move most partitions.", a.Name, a.Assignor)
	case strategies.CooperativeStickyName:
		oldVersionCount := a.findMembers(func(m *observe.Member) bool {
			return m.Subscription.InferenceReason == "" && m.SubscriptionVersion < wire.VersionGeneration
		}).count
		f.addWarningIf(oldVersionCount > 0, "in group %q, %d of %d members send a subscription of version 1 or older, and a stock franz-go leader would reshuffle their partitions. In sarama, set Config.Version to 3.2 or later.", a.Name, oldVersionCount, len(a.Members))
	case strategies.StickyName:
		noHistoryCount := a.findMembers(func(m *observe.Member) bool {
			history := wire.DecodeLastAssignment(m.UserData)
			return history.Generation >= 0 && history.Partitions.IsEmpty() && len(m.Owned) > 0
		}).count
		f.addWarningIf(noHistoryCount > 0, "in group %q, %d of %d members rejoined with no history of their partitions, so those can all move. Stock franz-go never sends one under sticky.", a.Name, noHistoryCount, len(a.Members))
	}
}

// findEqualSizedTopics returns the topics that share a subscription with another topic of the
// same partition count.
func (a *groupAnalysis) findEqualSizedTopics() (found exampleList) {
	partitionCounts := a.countPartitionsByTopic()
	equalSized, seen := map[string]bool{}, map[*observe.Subscription]bool{}
	for _, m := range a.Members {
		if seen[m.Subscription] {
			continue
		}
		seen[m.Subscription] = true
		topicBySize := map[int]string{}
		for _, topic := range m.Subscription.Topics {
			if other, exists := topicBySize[partitionCounts[topic]]; exists && partitionCounts[topic] > 0 {
				equalSized[topic], equalSized[other] = true, true
			}
			topicBySize[partitionCounts[topic]] = topic
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(equalSized)) {
		found.addExample(topic)
	}
	return found
}

// addMachineWarnings reports conditions that make per-machine totals unreliable.
func (f *Findings) addMachineWarnings(analyses []*groupAnalysis, hasPattern bool) {
	groupCounts, capacities := map[string]int{}, map[int]bool{}
	countBySource, members := map[nameSource]int{}, 0
	for _, a := range analyses {
		isCounted := map[string]bool{}
		for i, m := range a.machines {
			if !isCounted[m.name] {
				groupCounts[m.name]++
			}
			isCounted[m.name], capacities[a.model.Capacity(i)] = true, true
			countBySource[m.source]++
			members++
		}
	}
	switch {
	case hasPattern:
		f.addWarningIf(countBySource[fromPattern] < members, "the pattern gives no machine for %d of %d members, so they are listed by host.", members-countBySource[fromPattern], members)
	case countBySource[fromMetadata] > 0:
		f.addWarningIf(countBySource[fromAddress] > 0, "%d of %d members send no host name and are listed by address, so a machine may appear twice; %s.", countBySource[fromAddress], members, patternHint)
	default:
		f.addWarningIf(len(groupCounts) == 1 && members > 1, "all members connect from one address. If that is a proxy, %s.", patternHint)
	}
	partialMachineCount := 0
	for _, groups := range groupCounts {
		if groups < len(analyses) {
			partialMachineCount++
		}
	}
	f.addWarningIf(partialMachineCount > 0, "%d of %d machines do not run every group, so the best machine spread is what BalanceAware reaches and not a lower bound.", partialMachineCount, len(groupCounts))
	f.addWarningIf(len(capacities) > 1, "members declare different capacities, and spreads are not weighted by them.")
}
