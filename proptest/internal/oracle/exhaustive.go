package oracle

// SolveExhaustively returns the minimum cost over all plans. ok is false if there are more than maxPlans.
func (p *Problem) SolveExhaustively(maxPlans int) (minCost Cost, ok bool) {
	planCount := 1
	for _, partition := range p.Partitions {
		if planCount *= len(partition.Subscribers); planCount > maxPlans {
			return minCost, false
		}
	}
	owners := make([]int, len(p.Partitions))
	for plan := range planCount {
		digits := plan
		for i, partition := range p.Partitions {
			owners[i] = partition.Subscribers[digits%len(partition.Subscribers)]
			digits /= len(partition.Subscribers)
		}
		if cost := p.ComputeCost(owners); plan == 0 || cost.less(minCost) {
			minCost = cost
		}
	}
	return minCost, true
}
