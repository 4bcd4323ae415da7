package mincostflow

import "slices"

// ConvexCost is a piecewise linear cost. The marginal cost is Base for the first Width
// units, and rises by Slope every Width units.
type ConvexCost struct {
	Base, Slope, Width int32
}

// AddConvexArc adds an arc with flow bounds and a convex cost.
func (n *Network) AddConvexArc(from, to Node, bounds Bounds, cost ConvexCost) Arc {
	a := n.AddArc(from, to, bounds, cost.Base)
	if cost.Slope != 0 {
		n.convexCosts = slices.Grow(n.convexCosts, cap(n.lowerBounds)-len(n.convexCosts))[:a+1]
		n.convexCosts[a] = cost
		n.updateMarginalCosts(a)
	}
	return a
}

func (n *Network) isConvex(a Arc) bool {
	return int(a) < len(n.convexCosts) && n.convexCosts[a].Slope != 0
}

// updateMarginalCosts sets the residual costs of a for its current flow.
func (n *Network) updateMarginalCosts(a Arc) {
	cost, flow := n.convexCosts[a], n.Flow(a)
	n.residualArcs[a.forwardArc()].cost, n.residualArcs[a.reverseArc()].cost = cost.computeMarginalCost(flow), -cost.computeMarginalCost(flow-1)
}

// computeMarginalCost returns the cost of raising the flow from units to units+1.
func (c ConvexCost) computeMarginalCost(units int32) int64 {
	if c.Width > 1 {
		units /= c.Width
	}
	return int64(c.Base) + int64(c.Slope)*int64(units)
}

// countUnitsBelowCost returns the number of units with a marginal cost below limit.
func (c ConvexCost) countUnitsBelowCost(limit int64) int32 {
	margin := limit - int64(c.Base)
	switch {
	case margin <= 0:
		return 0
	case c.Slope == 0:
		return Unbounded
	case margin <= int64(c.Slope):
		return c.Width
	}
	steps := min((margin-1)/int64(c.Slope)+1, Unbounded)
	return int32(min(steps*int64(c.Width), Unbounded))
}
