package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// SkewedTraffic distributes total records per second over a topic's partitions by Zipf's law:
// the nth highest rate is 1/n^skew of the highest, so skew 0 is uniform. topic and seed
// determine the order of the partitions.
func SkewedTraffic(topic string, partitions int, total, skew float64, seed uint64) []float64 {
	rates, sum := make([]float64, partitions), 0.0
	for partition, rank := range rand.New(rand.NewPCG(seed, hashTopicName(topic))).Perm(partitions) {
		rates[partition] = math.Pow(float64(rank+1), -skew)
		sum += rates[partition]
	}
	for partition := range rates {
		rates[partition] = total * (rates[partition] / sum)
	}
	return rates
}

// HasTraffic reports whether a topic or a step gives any traffic.
func (s *Scenario) HasTraffic() bool {
	return slices.ContainsFunc(s.Topics, func(t Topic) bool { return len(t.Traffic)+len(t.Backlog) > 0 }) ||
		slices.ContainsFunc(s.Steps, func(s Step) bool { return len(s.Traffic) > 0 })
}

// initialTrafficAge is how long Topic.Traffic has been produced at virtual time 0.
const initialTrafficAge = 24 * time.Hour

// trafficHistory is one topic's produce rates over time.
type trafficHistory []ratePeriod

// ratePeriod is a period of constant mean rates. Partitions beyond len(rates) have rate 0.
type ratePeriod struct {
	start time.Duration
	rates []float64
	// pattern is nil if records arrive uniformly.
	pattern *patternCounter
}

// getCurrentRate returns partition's records per second.
func (h trafficHistory) getCurrentRate(partition int32) float64 {
	if len(h) == 0 {
		return 0
	}
	return h[len(h)-1].getRate(partition)
}

// computeEndOffset returns partition's end offset at time at.
func (h trafficHistory) computeEndOffset(partition int32, at time.Duration) int64 {
	return int64(h.countRecords(partition, at))
}

// countRecords returns the records produced to partition until time at, with any fraction.
func (h trafficHistory) countRecords(partition int32, at time.Duration) (records float64) {
	for _, period := range slices.Backward(h) {
		if period.start < at {
			records += period.countRecords(partition, at)
			at = period.start
		}
	}
	return records
}

func (p ratePeriod) countRecords(partition int32, end time.Duration) float64 {
	if p.pattern != nil {
		return p.pattern.countRecords(partition, end)
	}
	return p.getRate(partition) * (end - p.start).Seconds()
}

func (p ratePeriod) getRate(partition int32) float64 {
	if int(partition) >= len(p.rates) {
		return 0
	}
	return p.rates[partition]
}

func (c *cluster) hasTraffic() bool { return len(c.traffic) > 0 }

// setTraffic starts a ratePeriod at now, unless rates is empty.
func (c *cluster) setTraffic(topic string, rates []float64, now time.Duration) {
	if len(rates) == 0 {
		return
	}
	period := ratePeriod{start: now, rates: rates}
	if traffic, hasPattern := c.patterns[topic]; hasPattern {
		traffic.Rates = rates
		period.rates, period.pattern = traffic.ComputeMeanRates(), &patternCounter{traffic, []checkpoint{{now, make([]float64, len(rates))}}}
	}
	c.traffic[topic] = append(c.traffic[topic], period)
}
