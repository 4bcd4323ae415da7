package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/kassign/kassign/strategies"
)

// metrics implements kassign's hooks. Only OnCheck runs concurrently with the others.
type metrics struct {
	// Exported by every member.
	inForce    *prometheus.GaugeVec
	partitions prometheus.Gauge
	records    prometheus.Counter

	// Incremented only by the leader.
	plans, rebalances   *prometheus.CounterVec
	moves, ownerChanges prometheus.Counter
	duration            prometheus.Histogram

	// Exported only by the member that computed the current plan.
	spread, skipped, busiest *prometheus.GaugeVec
	plannedGeneration        int32
	*checkMetrics
}

func newMetrics(registry prometheus.Registerer, capacity int) *metrics {
	auto := promauto.With(registry)
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return auto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauges("kassign_capacity", "The member's share, relative to the others'.").WithLabelValues().Set(float64(capacity))
	m := &metrics{
		inForce:      gauges("kassign_in_force", "1 if the group runs the member's strategy, else 0.", "protocol"),
		partitions:   gauges("kassign_assigned_partitions", "Partitions assigned to the member.").WithLabelValues(),
		records:      counters("kassign_records_total", "Records that the member has read.").WithLabelValues(),
		plans:        counters("kassign_plans_total", "Plans that the member has made or failed to make.", "result"),
		moves:        counters("kassign_moves_total", "Partitions that its plans have moved.").WithLabelValues(),
		rebalances:   counters("kassign_rebalances_total", "Rebalances that the member has led.", "cause"),
		ownerChanges: counters("kassign_owner_changes_total", "Owner changes in its plans, including partitions of members that left.").WithLabelValues(),
		checkMetrics: newCheckMetrics(gauges),
		duration:     auto.NewHistogram(prometheus.HistogramOpts{Name: "kassign_plan_seconds", Help: "Time spent on a plan."}),
		spread:       gauges("kassign_plan_spread", "Most partitions minus fewest, in the current plan.", "over"),
		skipped:      gauges("kassign_plan_skipped_goals", "Goals that the current plan skipped; the log has the cause."),
		busiest:      gauges("kassign_plan_busiest_host_ratio", "The busiest host's traffic over its fair share, when planned."),
	}
	// A counter that first appears at 1 would not count as an increase.
	m.plans.WithLabelValues("ok")
	m.plans.WithLabelValues("error")
	return m
}

func (m *metrics) recordPlan(s strategies.Summary) {
	if s.Err != nil {
		m.plans.WithLabelValues("error").Inc()
		return
	}
	m.plans.WithLabelValues("ok").Inc()
	m.moves.Add(float64(s.Moves))
	m.rebalances.WithLabelValues(string(s.Cause)).Inc()
	m.ownerChanges.Add(float64(len(s.OwnerChanges)))
	m.duration.Observe(s.Duration.Seconds())

	m.plannedGeneration = s.Generation
	m.spread.WithLabelValues("members").Set(float64(s.MemberSpread))
	m.spread.WithLabelValues("topics").Set(float64(s.TopicSpread))
	m.spread.WithLabelValues("hosts").Set(float64(s.HostSpread))
	m.skipped.WithLabelValues().Set(float64(len(s.Skipped)))
	if m.busiest.Reset(); s.Traffic != nil {
		m.busiest.WithLabelValues().Set(s.Traffic.BusiestHost)
	}
}

func (m *metrics) recordAssignment(a strategies.Assignment) {
	m.inForce.Reset()
	if gauge := m.inForce.WithLabelValues(a.Protocol); a.InForce {
		gauge.Set(1)
	}
	count := 0
	for _, partitions := range a.Partitions {
		count += len(partitions)
	}
	m.partitions.Set(float64(count))
	if a.Generation != m.plannedGeneration {
		m.spread.Reset()
		m.skipped.Reset()
		m.busiest.Reset()
		m.resetChecks()
	}
}
