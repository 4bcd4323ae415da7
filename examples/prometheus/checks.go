package main

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kassign/kassign/strategies"
)

// checkMetrics has the figures of the latest check. Only a LoadAware leader exports them.
type checkMetrics struct {
	failed, load, lag, lacksCapacity, rebalanceProgress *prometheus.GaugeVec
	memberLag, memberSaturated, partitionStalled        *prometheus.GaugeVec
}

func newCheckMetrics(gauges func(name, help string, labels ...string) *prometheus.GaugeVec) *checkMetrics {
	return &checkMetrics{
		failed:            gauges("kassign_check_failed", "1 if traffic could not be measured."),
		load:              gauges("kassign_load_ratio", "The highest and lowest member traffic over its fair share.", "extreme"),
		lag:               gauges("kassign_lag_records", "The group's lag."),
		lacksCapacity:     gauges("kassign_lacks_capacity", "1 if most members are behind."),
		rebalanceProgress: gauges("kassign_rebalance_progress", "Consecutive violations over the number that starts a rebalance."),
		memberLag:         gauges("kassign_member_lag_records", "The lag of a host's members.", "host"),
		memberSaturated:   gauges("kassign_member_saturated", "The number of a host's members that cannot keep up.", "host"),
		partitionStalled:  gauges("kassign_partition_stalled", "1 for a partition with lag and no new commit.", "topic", "partition"),
	}
}

func (m *checkMetrics) resetChecks() {
	for _, gauge := range []*prometheus.GaugeVec{m.failed, m.load, m.lag, m.lacksCapacity, m.rebalanceProgress, m.memberLag, m.memberSaturated, m.partitionStalled} {
		gauge.Reset()
	}
}

func (m *checkMetrics) recordCheck(c strategies.Check) {
	m.resetChecks()
	if m.failed.WithLabelValues().Set(convertBool(c.Err != nil)); c.Err != nil {
		return
	}
	m.load.WithLabelValues("peak").Set(c.Peak)
	m.load.WithLabelValues("trough").Set(c.Trough)
	m.lag.WithLabelValues().Set(float64(c.Lag))
	m.lacksCapacity.WithLabelValues().Set(convertBool(c.LacksCapacity))
	m.rebalanceProgress.WithLabelValues().Set(float64(c.Violations) / float64(c.RequiredViolations))
	for _, member := range c.Members {
		m.memberLag.WithLabelValues(member.Host).Add(float64(member.Lag))
		m.memberSaturated.WithLabelValues(member.Host).Add(convertBool(member.Saturated))
	}
	for topic, partitions := range c.StalledPartitions {
		for _, partition := range partitions {
			m.partitionStalled.WithLabelValues(topic, strconv.Itoa(int(partition))).Set(1)
		}
	}
}

func convertBool(value bool) float64 {
	if value {
		return 1
	}
	return 0
}
