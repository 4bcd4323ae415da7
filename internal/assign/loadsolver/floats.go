package loadsolver

import "slices"

// fastMin, fastMax and findMax omit the NaN handling of min, max and slices.Max.
func fastMin(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

func fastMax(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

// findMax returns the maximum of 0 and values.
func findMax(values []float64) (maximum float64) {
	for _, value := range values {
		maximum = fastMax(value, maximum)
	}
	return maximum
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func allEqual(values []float64) bool {
	return !slices.ContainsFunc(values, func(value float64) bool { return value != values[0] })
}
