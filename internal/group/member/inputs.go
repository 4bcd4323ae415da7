package member

import (
	"fmt"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

// planningInputs is a group with the racks, weights and partition counts that its strategy needs.
type planningInputs struct {
	group *model.Group
	// warnings describes each input that is missing.
	warnings    []string
	requestTime time.Duration
}

func (p *planningInputs) addWarning(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// fetchPlanningInputs sends all its requests under one deadline. A failure becomes a
// warning, so that it cannot stall the group. replayed is the plan that this round
// repeats, or nil.
func (m *member) fetchPlanningInputs(group *model.Group, metadata broker.Metadata, replayed *cachedPlan) planningInputs {
	inputs, client, topics := planningInputs{group: group}, &m.Options.Client, m.needs.OtherTopics
	needsRacks := m.needs.Racks != strategies.IgnoreRacks && group.HasMemberRacks()
	if m.isRackAware() && !needsRacks {
		inputs.addWarning("racks are ignored: no member has a rack")
	}
	// The fleet's counts are fetched even for an empty group, since the leader watches them.
	isEmpty := group.PartitionCount() == 0
	if needsRacks = needsRacks && !isEmpty; !needsRacks && topics == nil && (m.monitor == nil || isEmpty) {
		return inputs
	}
	start := m.startTimer()
	ctx, cancel := client.NewPlanningContext()
	defer cancel()
	if needsRacks {
		topics = model.NewSortedSet(broker.ListTopicNames(group.Topics()), topics)
	}
	var fetchErr error
	if client.Admin != nil && len(topics) > 0 {
		var fetched broker.Metadata
		if fetched, fetchErr = client.Admin.FetchMetadata(ctx, topics); fetchErr == nil {
			metadata = fetched
		}
	}
	inputs.requestTime = measureElapsed(start)
	if needsRacks {
		m.loadReplicaRacks(&inputs, metadata, fetchErr)
	}
	if m.needs.OtherTopics != nil {
		m.loadFleetPartitionCounts(&inputs, metadata, fetchErr)
	}
	if m.monitor != nil && replayed != nil {
		inputs.group = inputs.group.WithWeights(replayed.group.Weights(), replayed.group.IsUnmeasured())
	} else if m.monitor != nil && !isEmpty {
		var err error
		start = m.startTimer()
		if inputs.group, err = m.monitor.ApplyWeights(ctx, inputs.group); err != nil {
			inputs.addWarning("traffic is not balanced: measurement failed: %v", err)
		}
		inputs.requestTime += measureElapsed(start)
	}
	return inputs
}

// loadFleetPartitionCounts keeps the last known counts after fetchErr, so that the hosts'
// quotas do not change.
func (m *member) loadFleetPartitionCounts(inputs *planningInputs, metadata broker.Metadata, fetchErr error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := make(map[string]int32, len(m.needs.OtherTopics))
	var missing []string
	for _, topic := range m.needs.OtherTopics {
		if counts[topic] = metadata.PartitionCount(topic); fetchErr != nil {
			counts[topic] = m.state.fleetPartitionCounts[topic]
		} else if counts[topic] == 0 {
			missing = append(missing, topic)
		}
	}
	m.state.fleetPartitionCounts, inputs.group = counts, inputs.group.WithOtherPartitionCounts(counts)
	const countAsEmpty = "the fleet's topics %q count as empty: they do not exist, or Describe is denied"
	switch client := &m.Options.Client; {
	case fetchErr != nil:
		inputs.addWarning("the fleet's partition counts are the last known: metadata request failed: %v", fetchErr)
	case missing != nil && client.Admin == nil:
		inputs.addWarning(countAsEmpty+"; to rule out their auto-creation, %s", missing, client.RemediationHint)
	case missing != nil:
		inputs.addWarning(countAsEmpty, missing)
	}
}
