package traffic

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// DenoiseRates returns rates in which all partitions of a topic have its mean, if noise
// explains their differences. A plan that fitted that noise would promise a gain that it
// does not deliver. It returns rates itself if that would hide a significant part of some
// member's or host's load under owners, which may contain [model.NoOwner].
func (m *Meter) DenoiseRates(rates []float64, group *model.Group, owners []model.MemberIndex) []float64 {
	if m.Source != nil || rates == nil {
		return rates
	}
	hostIndexes, hostCount := group.IndexHosts()
	// residuals sums, for each member and then each host, the load that denoising removes.
	residuals := make([]struct{ sum, variance float64 }, len(hostIndexes)+hostCount)
	denoised, unitFactor := slices.Clone(rates), m.estimateUnitFactor()
	for _, topic := range m.Topics {
		topicRates, variances, cost := rates[topic.Start:topic.End], m.computeVariances(topic, rates), m.getCost(topic.Name)
		mean, meanVariance := computeMean(topicRates), computeMean(variances)
		if !isUniformWithinNoise(topicRates, variances) {
			continue
		}
		for p := topic.Start; p < topic.End; p++ {
			if denoised[p] = mean; owners[p] == model.NoOwner {
				continue
			}
			for _, bin := range [2]int{int(owners[p]), len(hostIndexes) + int(hostIndexes[owners[p]])} {
				residuals[bin].sum += cost * (rates[p] - mean)
				residuals[bin].variance += cost * cost * max(meanVariance, variances[p-topic.Start]) * unitFactor
			}
		}
	}
	zScore := computeZScore(max(len(hostIndexes), 1))
	for _, residual := range residuals {
		if math.Abs(residual.sum) > zScore*math.Sqrt(residual.variance) {
			return rates
		}
	}
	return denoised
}

// isUniformWithinNoise tests the sum of the squared deviations from the mean, and the largest.
func isUniformWithinNoise(rates, variances []float64) bool {
	count, mean, meanVariance := float64(len(rates)), computeMean(rates), computeMean(variances)
	// The variances are estimates too, so both limits allow for twice their value.
	const varianceMargin = 2
	zScore, squaredDeviations := computeZScore(len(rates)), 0.0
	for p, rate := range rates {
		squared := (rate - mean) * (rate - mean)
		if squaredDeviations += squared; squared > varianceMargin*zScore*zScore*max(meanVariance, variances[p]) {
			return false
		}
	}
	// The mean of count squares has a relative standard deviation of sqrt(2/count).
	const maxDeviations = 3
	return squaredDeviations/count <= varianceMargin*meanVariance*(1+maxDeviations*math.Sqrt(2/count))
}

func computeMean(values []float64) float64 { return computeSum(values) / float64(len(values)) }
