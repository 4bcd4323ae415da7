package loadsolver

// ratioRange is a closed interval of load / fair share that needs no correction.
type ratioRange struct{ lower, upper float64 }

// ratioEpsilon keeps a ratio that equals a bound inside the range despite rounding.
const ratioEpsilon = 1e-7

func newRatioRange(tolerance float64) ratioRange {
	return ratioRange{1 - 2*tolerance - ratioEpsilon, 1 + tolerance + ratioEpsilon}
}

func (r ratioRange) contains(ratio float64) bool { return r.lower <= ratio && ratio <= r.upper }

// computePenalty returns the penalty of ratio per unit of capacity. It is convex, so
// equalizing two loads never increases it. A deficit counts half as much as an excess.
func (r ratioRange) computePenalty(ratio float64) float64 {
	if excess := ratio - r.upper; excess > 0 {
		return excess * (1 + excess)
	}
	if deficit := r.lower - ratio; deficit > 0 {
		return deficit * (1 + deficit) / 2
	}
	return 0
}
