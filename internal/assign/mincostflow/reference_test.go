package mincostflow

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/kassign/kassign/internal/testutil/seeded"
)

// testProblem is the common input of the solver and the reference implementation.
type testProblem struct {
	supplies []int32
	arcs     []testArc
}

type testArc struct {
	from, to int32
	bounds   Bounds
	cost     ConvexCost
}

// computeUnitCost returns the marginal cost at a flow of k.
func (a testArc) computeUnitCost(k int32) int64 {
	return int64(a.cost.Base) + int64(a.cost.Slope)*int64(k/max(a.cost.Width, 1))
}

// checkProperty runs property with a generator seeded by rapid.
func checkProperty(t *testing.T, property func(*rapid.T, *rand.Rand)) {
	rapid.Check(t, func(t *rapid.T) { property(t, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))) })
}

// addFeasibleArc adds a, and the supplies of a random flow within its bounds.
func (p *testProblem) addFeasibleArc(random *rand.Rand, a testArc) {
	feasibleFlow := a.bounds.Low + random.Int32N(a.bounds.High-a.bounds.Low+1)
	p.supplies[a.from] += feasibleFlow
	p.supplies[a.to] -= feasibleFlow
	p.arcs = append(p.arcs, a)
}

// generateProblem returns a feasible problem.
func generateProblem(random *rand.Rand, nodes, arcs, maxAmount int32, cost func() ConvexCost) *testProblem {
	p := &testProblem{supplies: make([]int32, nodes)}
	for range arcs {
		from, low := random.Int32N(nodes), random.Int32N(maxAmount)*random.Int32N(2)
		to := (from + 1 + random.Int32N(nodes-1)) % nodes
		p.addFeasibleArc(random, testArc{from, to, Bounds{low, low + random.Int32N(maxAmount)}, cost()})
	}
	return p
}

// buildNetwork returns a Network with the same node and arc indexes.
func (p *testProblem) buildNetwork() (*Network, NodeRange) {
	n := new(Network)
	nodes := n.AddNodes(len(p.supplies))
	for v, supply := range p.supplies {
		n.AddSupply(nodes.At(int32(v)), supply)
	}
	for _, a := range p.arcs {
		n.AddConvexArc(nodes.At(a.from), nodes.At(a.to), a.bounds, a.cost)
	}
	return n, nodes
}

func (n *Network) collectFlows() (flows []int32) {
	for a := range n.NextArc() {
		flows = append(flows, n.Flow(a))
	}
	return flows
}

// isFeasible reports whether flows satisfy the bounds and flow conservation.
func (p *testProblem) isFeasible(flows []int32) bool {
	sent := make([]int32, len(p.supplies))
	for i, a := range p.arcs {
		if flows[i] < a.bounds.Low || flows[i] > a.bounds.High {
			return false
		}
		sent[a.from] += flows[i]
		sent[a.to] -= flows[i]
	}
	for v := range sent {
		if sent[v] != p.supplies[v] {
			return false
		}
	}
	return true
}

func (p *testProblem) computeCost(flows []int32) (cost int64) {
	for i, a := range p.arcs {
		for k := range flows[i] {
			cost += a.computeUnitCost(k)
		}
	}
	return cost
}

// solveByShortestPaths returns an optimal flow, or nil if p is infeasible. It
// saturates negative costs, then augments one unit at a time along shortest paths.
func (p *testProblem) solveByShortestPaths() []int32 {
	flows, excess := make([]int32, len(p.arcs)), append([]int32{}, p.supplies...)
	for i, a := range p.arcs {
		for flows[i] = a.bounds.Low; flows[i] < a.bounds.High && a.computeUnitCost(flows[i]) < 0; {
			flows[i]++
		}
		excess[a.from] -= flows[i]
		excess[a.to] += flows[i]
	}
	for source := range excess {
		for ; excess[source] > 0; excess[source]-- {
			distance, parentArcs := p.runBellmanFord(flows, source)
			target := -1
			for v := range excess {
				if excess[v] < 0 && distance[v] < math.MaxInt64 {
					target = v
				}
			}
			if target < 0 {
				return nil
			}
			excess[target]++
			for v := int32(target); int(v) != source; {
				if a := p.arcs[parentArcs[v]]; a.to == v {
					flows[parentArcs[v]]++
					v = a.from
				} else {
					flows[parentArcs[v]]--
					v = a.to
				}
			}
		}
	}
	return flows
}

func (p *testProblem) runBellmanFord(flows []int32, source int) (distance []int64, parentArcs []int) {
	distance, parentArcs = make([]int64, len(p.supplies)), make([]int, len(p.supplies))
	for v := range distance {
		distance[v] = math.MaxInt64
	}
	distance[source] = 0
	for improved := true; improved; {
		improved = false
		relaxArc := func(from, to int32, cost int64, arc int) {
			if distance[from] < math.MaxInt64 && distance[from]+cost < distance[to] {
				distance[to], parentArcs[to], improved = distance[from]+cost, arc, true
			}
		}
		for i, a := range p.arcs {
			if flows[i] < a.bounds.High {
				relaxArc(a.from, a.to, a.computeUnitCost(flows[i]), i)
			}
			if flows[i] > a.bounds.Low {
				relaxArc(a.to, a.from, -a.computeUnitCost(flows[i]-1), i)
			}
		}
	}
	return distance, parentArcs
}
