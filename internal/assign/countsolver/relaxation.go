package countsolver

import (
	"math"
)

// The continuous relaxation of goal 2 allows fractional shares:
//
//	share = max(0, (topic potential - member potential - Base) / Slope + 1/2)
//
// Its dual is solved by block coordinate ascent, which alternates Newton steps on the
// topic potentials and on the member potentials. The result only warm-starts the exact
// solver. Each product is converted to float64, which forbids fused multiply-add, so
// that ties are broken identically on every architecture.

const (
	maxSweepCount = 32
	// maxLoadError is the fraction of partitions outside the load bounds at which the
	// ascent stops.
	maxLoadError = 0.01
)

// relaxedClass is the state of a member class in the relaxation.
type relaxedClass struct {
	// A share is rate × (topic potential - threshold), if that is positive.
	threshold, rate float64
	// The total load in this sweep, and its derivative by the topic potentials.
	load, slope float64
	// The potential after the last Newton step, and that plus momentum.
	potential, extrapolated float64
}

// relaxedShare is the flow from one topic to a member class. rate is summed over members.
type relaxedShare struct {
	threshold, rate float64
	class           int32
}

// setRelaxedPotentials sets the initial potentials from the continuous relaxation.
func (n *shareNetwork) setRelaxedPotentials(quadratic quadraticCost) {
	p, w := n.problem, n.inputBounds
	classes, topicPotentials := make([]relaxedClass, len(p.memberClasses)), make([]float64, len(p.topicClasses))
	for c, class := range p.memberClasses {
		cost := quadratic.computeArcCost(class.capacity, 1)
		classes[c] = relaxedClass{threshold: float64(2*cost.Base-cost.Slope) / 2, rate: 1 / float64(cost.Slope)}
	}
	var shares []relaxedShare
	for sweep := range maxSweepCount {
		for i, b := range p.topicClasses {
			shares = shares[:0]
			shareBounds := w.topicClassShares(p, b)
			for s, c := range p.subscriberClasses(b) {
				if shareBounds[s].High > 0 {
					shares = append(shares, relaxedShare{classes[c].threshold, float64(p.memberClasses[c].memberCount) * classes[c].rate, c})
				}
			}
			potential := updateTopicPotential(topicPotentials[i], float64(b.topicSize), shares)
			for _, share := range shares {
				if potential > share.threshold {
					c, rate := &classes[share.class], float64(float64(b.topicCount)*share.rate)
					c.load, c.slope = c.load+float64(rate*(potential-share.threshold)), c.slope+rate
				}
			}
			topicPotentials[i] = potential
		}
		loadError, momentum := 0.0, float64(sweep)/float64(sweep+3) // Nesterov's schedule
		for c, class := range p.memberClasses {
			load := multiplyBounds(w.loads[p.membersByClass.At(int32(c))[0]], class.memberCount)
			loadError += classes[c].updatePotential(load, momentum)
		}
		if loadError < maxLoadError*float64(p.group.PartitionCount()) {
			break
		}
	}
	for i, potential := range topicPotentials {
		n.SetInitialPotential(n.topicClasses.At(int32(i)), int64(math.Round(potential)))
	}
	for c := range classes {
		n.SetInitialPotential(n.memberClasses.At(int32(c)), int64(math.Round(classes[c].potential)))
	}
}

// updateTopicPotential takes Newton steps from potential toward the value at which
// shares sum to size.
func updateTopicPotential(potential, size float64, shares []relaxedShare) float64 {
	const maxStepCount, maxSizeError = 16, 0.25
	for range maxStepCount {
		sum, slope, minThreshold := 0.0, 0.0, math.MaxFloat64
		for _, share := range shares {
			if potential > share.threshold {
				sum, slope = sum+float64(share.rate*(potential-share.threshold)), slope+share.rate
			} else if share.threshold < minThreshold {
				minThreshold = share.threshold
			}
		}
		if slope == 0 {
			potential = minThreshold + 1
		} else if potential += (size - sum) / slope; math.Abs(size-sum) < maxSizeError*size {
			break
		}
	}
	return potential
}

// updatePotential takes a Newton step toward the load bounds, and returns the number
// of the class's partitions that were outside them. The sink has potential 0, so a
// positive potential requires load.High and a negative one load.Low.
func (c *relaxedClass) updatePotential(load bounds, momentum float64) (loadError float64) {
	excess, deficit, slope := c.load-float64(load.High), float64(load.Low)-c.load, c.slope
	if slope == 0 {
		slope = float64(max(load.High, 1)) * c.rate // without a share, lower it by about one Slope
	}
	potential := max(c.extrapolated+excess/slope, min(c.extrapolated-deficit/slope, 0))
	extrapolated := potential + float64(momentum*(potential-c.potential))
	c.threshold += extrapolated - c.extrapolated
	c.potential, c.extrapolated, c.load, c.slope = potential, extrapolated, 0, 0
	return max(excess, deficit, 0)
}
