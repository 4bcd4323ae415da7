package lag

import "math"

const (
	// minBacklogAdvances is the number of commits that tell a backlog from one delayed batch.
	minBacklogAdvances = 3
	// steadyDuration is how long a backlog's age must be constant to count as a delay. An age
	// that has grown must be constant for twice that, which leaves time for relief.
	steadyDuration = 10
	// These are the fractions by which the produce rate may have risen or fallen during a
	// delay that precedes the history. A false backlog costs more than false growth.
	maxRateRise, maxRateFall = 0.1, 0.2
)

// ageReading is a partition's offsets at a commit, and the results of estimateAge.
type ageReading struct {
	time, age, gap float64
	end, committed int64
	hasAge         bool
}

// ageBaseline is the reading that a partition's age is compared with. Its age is taken for a
// constant delay until the age falls.
type ageBaseline struct {
	ageReading
	// drift is the latest change in age since the reading, and minDrift the lowest.
	drift, minDrift float64
	// drift has been near steadyDrift since steadyStart.
	steadyDrift, steadyStart float64
	advanceCount             int
	// isBacklog is true if none of the lag is a constant delay.
	isSet, isBacklog bool
}

func (b *ageBaseline) reset(reading ageReading, isBacklog bool) {
	*b = ageBaseline{ageReading: reading, steadyStart: reading.time, isSet: true, isBacklog: isBacklog}
}

// update takes threshold, the least change in age that is not noise. It extends groupExpiry
// while a backlog drains.
func (b *ageBaseline) update(current ageReading, threshold float64, owner *memberState, groupExpiry *float64) {
	now := current.time
	if b.updateDrift(current); math.Abs(b.drift-b.steadyDrift) > threshold {
		b.steadyDrift, b.steadyStart = b.drift, now
	}
	switch hasFallen := b.drift < -threshold; {
	case current.hasAge && current.age < 1:
		if b.isBacklog || hasFallen {
			b.reset(current, false)
		}
	case b.isBacklog:
		if now-b.time >= steadyDuration {
			if math.Abs(b.computeRawDrift(current)) > threshold {
				*groupExpiry = now + steadyDuration + 1
			}
			b.reset(current, now < *groupExpiry)
		}
	case hasFallen && b.advanceCount >= minBacklogAdvances:
		owner.backlogExpiry, *groupExpiry = now+steadyDuration, now+steadyDuration+1
		b.reset(current, true)
	case owner.isSaturated && now < owner.backlogExpiry:
		// While a member drains a backlog, the age of its busiest partitions may still grow.
		b.reset(current, true)
	case b.drift-b.minDrift > threshold && now-b.steadyStart >= 2*steadyDuration:
		b.reset(current, false)
	}
}

// computeExcess returns the lag and the age beyond the constant delay.
func (b *ageBaseline) computeExcess(current ageReading) (lag, age float64) {
	lag, age = computeOffsetGrowth(current.committed, current.end), b.drift-b.minDrift
	switch {
	case b.isBacklog:
		return lag, math.Inf(1)
	case !current.hasAge:
		return max(lag-computeOffsetGrowth(b.committed, b.end), 0), age
	case age < current.age:
		return lag * age / current.age, age
	}
	return lag, age
}

// computeRawDrift returns the change in age from b to current. Without both ages, it
// converts the change in lag at the mean rate.
func (b *ageBaseline) computeRawDrift(current ageReading) float64 {
	if b.hasAge && current.hasAge {
		return current.age - b.age
	}
	produced, consumed := float64(current.end-b.end), float64(current.committed-b.committed)
	return (current.time - b.time) * (produced - consumed) / max(produced, consumed, 1)
}

// updateDrift sets drift to the change in age less its uncertainty.
func (b *ageBaseline) updateDrift(current ageReading) {
	b.advanceCount++
	drift := b.computeRawDrift(current)
	// The second term is the wait for the next record of a quiet partition.
	uncertainty := max(current.gap-1, 0)/2 + min(3*(current.time-b.time)/float64(max(current.end-b.end, current.committed-b.committed, 1)), 1)
	if !b.hasAge || !current.hasAge {
		// Three standard deviations of the difference of two Poisson counts.
		relativeError := 3 * math.Sqrt(2/float64(max(current.end-b.end, current.committed-b.committed, 1)))
		rateChange := maxRateRise
		if drift < 0 {
			rateChange = maxRateFall
		}
		uncertainty = (current.time - b.time) * max(rateChange, relativeError)
	}
	b.drift = math.Copysign(max(math.Abs(drift)-uncertainty, 0), drift)
	b.minDrift = min(b.minDrift, b.drift)
	if !b.hasAge && current.hasAge && !b.isBacklog {
		b.age, b.hasAge = current.age-b.drift, true
	}
}
