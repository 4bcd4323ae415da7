package sim

import (
	"slices"
	"time"
)

const (
	initialSampleInterval = time.Second
	maxSamples            = 200
)

// timeline samples the machines' traffic. The run's duration is unknown, so above maxSamples
// it doubles interval and drops every other sample.
type timeline struct {
	origin, interval time.Duration
	next             time.Duration // after origin
	samples          []Sample
}

// recordSamplesUntil records the samples due before end. No event precedes end, so they are
// identical.
func (s *Simulation) recordSamplesUntil(end time.Duration) {
	t := &s.timeline
	if t.origin+t.next >= end || s.restoring {
		return
	}
	if !s.cluster.hasTraffic() && len(t.samples) == 0 {
		t.next = (end - t.origin + t.interval - 1).Truncate(t.interval)
		return
	}
	shares := s.computeShares()
	for t.origin+t.next < end {
		t.samples = append(t.samples, Sample{At: t.next, Deploy: s.deploying, Machines: shares, Lag: s.consumption.lag, Age: s.consumption.age})
		if len(t.samples) > maxSamples {
			t.interval *= 2
			t.samples = slices.DeleteFunc(t.samples, func(sample Sample) bool { return sample.At%t.interval != 0 })
		}
		t.next = (t.next + t.interval).Truncate(t.interval)
	}
}
