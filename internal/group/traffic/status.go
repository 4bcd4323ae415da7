package traffic

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/strategies"
)

// checkStatus is what the latest check leaves for DescribeLastCheck.
type checkStatus struct {
	err                            error
	balance                        *loadsolver.Balance // nil without weights
	violations, requiredViolations int
}

// IsPlannedByLag reports whether the last result of ApplyWeights includes lag or cost factors.
func (m *Monitor) IsPlannedByLag() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isPlannedByLag
}

// DescribeLastCheck is valid after a call of Check that was not canceled.
func (m *Monitor) DescribeLastCheck() strategies.Check {
	m.mu.Lock()
	defer m.mu.Unlock()
	status, findings, group := &m.status, &m.lag.findings, m.group
	if status.err != nil {
		return strategies.Check{Group: m.log.GroupID, Err: status.err}
	}
	check := strategies.Check{
		Group: m.log.GroupID, Members: make([]strategies.MemberCheck, len(group.Members())),
		Violations: status.violations, RequiredViolations: status.requiredViolations,
	}
	// The findings are of an earlier group if this check could not read the committed offsets.
	hasFindings := m.lag.sampledGroup == group && len(findings.Members) == len(check.Members)
	for i, member := range group.Members() {
		entry := &check.Members[i]
		if entry.ID, entry.Host = member.ID, group.MemberDetails(i).Host; status.balance != nil {
			entry.Load = status.balance.Members[i]
		}
		if hasFindings {
			entry.Lag, entry.Saturated = findings.Members[i].Lag, findings.Members[i].IsSaturated
			check.Lag += entry.Lag
		}
	}
	if status.balance != nil {
		check.Peak, check.Trough = slices.Max(status.balance.Members), slices.Min(status.balance.Members)
	}
	if hasFindings {
		check.LacksCapacity, check.StalledPartitions = findings.LacksCapacity, map[string][]int32{}
		for _, p := range findings.StalledPartitions {
			topic := group.Topics()[group.FindTopicByPartition(p)]
			check.StalledPartitions[topic.Name] = append(check.StalledPartitions[topic.Name], p-topic.Start)
		}
	}
	return check
}
