package mincostflow

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/bitset"
)

func newLinearCostGenerator(random *rand.Rand) func() ConvexCost {
	return func() ConvexCost { return ConvexCost{Base: random.Int32N(4) - 1 + 1_000*random.Int32N(2)} }
}

func requireOptimal(t *rapid.T, p *testProblem, err error, flows []int32) {
	best := p.solveByShortestPaths()
	if best == nil {
		require.ErrorIs(t, err, ErrInfeasible)
		return
	}
	require.NoError(t, err)
	require.True(t, p.isFeasible(flows))
	require.Equal(t, p.computeCost(best), p.computeCost(flows))
}

// perturbSupplies moves supply between two nodes, which may make p infeasible.
func (p *testProblem) perturbSupplies(random *rand.Rand) {
	amount := random.Int32N(3)
	p.supplies[random.IntN(len(p.supplies))] += amount
	p.supplies[random.IntN(len(p.supplies))] -= amount
}

func TestSolveIsOptimalAfterEachInitialHeuristic(t *testing.T) {
	for name, runHeuristic := range map[string]func(*pushRelabelSolver){
		"none": func(*pushRelabelSolver) {}, "node order": (*pushRelabelSolver).augmentInNodeOrder, "local search": (*pushRelabelSolver).augmentByLocalSearch,
	} {
		t.Run(name, func(t *testing.T) {
			errorCounts := map[error]int{}
			checkProperty(t, func(t *rapid.T, random *rand.Rand) {
				p := generateProblem(random, 2+random.Int32N(30), 1+random.Int32N(90), 6, newLinearCostGenerator(random))
				p.perturbSupplies(random)
				n, _ := p.buildNetwork()
				r := newPushRelabelSolver(n)
				r.buildAdjacency()
				r.saturateAdmissibleArcs(0)
				runHeuristic(r)
				err := r.runRounds(math.MaxInt)
				requireOptimal(t, p, err, n.collectFlows())
				errorCounts[err]++
			})
			assert.Positive(t, errorCounts[nil])
			assert.Positive(t, errorCounts[ErrInfeasible])
		})
	}
}

func TestLargeNetworkWithFewDeficitsUsesLocalSearch(t *testing.T) {
	const pairs = maxCachedAdjacencyLength/minAdjacencyPerDeficit + 1
	var n Network
	for range pairs {
		from, to := n.AddNode(), n.AddNode()
		n.AddSupply(from, 1)
		n.AddSupply(to, -1)
		for cost := range int32(minAdjacencyPerDeficit / 2) {
			n.AddArc(from, to, Bounds{0, 1}, cost)
		}
	}
	r := newPushRelabelSolver(&n)
	r.buildAdjacency()
	r.runInitialHeuristic()
	assert.Zero(t, r.measureImbalance().totalExcess)
	assert.Equal(t, pairs, r.searchCount, "one local search per deficit")
}

func TestUnitArcMatrixMatchesExplicitArcs(t *testing.T) {
	checkProperty(t, func(t *rapid.T, random *rand.Rand) {
		// Either axis may exceed 64 bits.
		rows, width := 1+random.Int32N(6), 1+random.Int32N(80)
		if random.IntN(2) == 0 {
			rows, width = width, rows
		}
		p := generateProblem(random, rows+width, random.Int32N(rows+width), 3, newLinearCostGenerator(random))
		n, nodes := p.buildNetwork()
		supplies, columns := slices.Clone(p.supplies), make([]int32, width)
		for i := range columns {
			columns[i] = rows + int32(i)
		}
		matrix, arcsByRow := n.AddUnitArcMatrix(nodes, columns, 0), make([]bitset.Set, rows)
		for range rows {
			from, cost := random.Int32N(rows), random.Int32N(3)
			arcs, saturated := bitset.New(len(columns)), bitset.New(len(columns))
			for column, to := range columns {
				if random.IntN(2) == 0 {
					arcs.Add(int32(column))
					p.addFeasibleArc(random, testArc{from, to, Bounds{0, 1}, ConvexCost{Base: cost}})
					if cost == 0 && random.IntN(2) == 0 {
						saturated.Add(int32(column))
					}
				}
			}
			arcsByRow[matrix.AddRow(nodes.At(from), cost, arcs, saturated)] = arcs
		}
		p.perturbSupplies(random)
		for v, supply := range p.supplies {
			n.AddSupply(nodes.At(int32(v)), supply-supplies[v])
		}

		err := n.Solve()
		flows := n.collectFlows()
		for row, arcs := range arcsByRow {
			for column := range arcs.All() {
				flows = append(flows, map[bool]int32{true: 1}[matrix.SaturatedArcs(Row(row)).Has(column)])
			}
		}
		requireOptimal(t, p, err, flows)
	})
}

// requireExactOptimalBounds checks that optimalBounds admit exactly the optimal flows
// of p: a secondary cost minimized within them must give the lexicographic optimum.
func requireExactOptimalBounds(t *rapid.T, random *rand.Rand, p *testProblem, optimalBounds []Bounds) {
	const weight = 1 << 12
	restricted, weighted := &testProblem{p.supplies, slices.Clone(p.arcs)}, &testProblem{p.supplies, slices.Clone(p.arcs)}
	for i, a := range p.arcs {
		secondaryCost := random.Int32N(5) - 2
		restricted.arcs[i].bounds, restricted.arcs[i].cost = optimalBounds[i], ConvexCost{Base: secondaryCost}
		weighted.arcs[i].cost = ConvexCost{a.cost.Base*weight + secondaryCost, a.cost.Slope * weight, a.cost.Width}
	}
	flows := restricted.solveByShortestPaths()
	require.NotNil(t, flows)
	require.True(t, p.isFeasible(flows))
	require.Equal(t, weighted.computeCost(weighted.solveByShortestPaths()), weighted.computeCost(flows))
}

func (n *Network) collectOptimalBounds() (optimalBounds []Bounds) {
	for a := range n.NextArc() {
		optimalBounds = append(optimalBounds, n.OptimalBounds(a))
	}
	return optimalBounds
}

// generateSparseOrDenseProblem makes one problem in four dense enough for arc pricing.
func generateSparseOrDenseProblem(random *rand.Rand, cost func() ConvexCost) (p *testProblem, isDense bool) {
	if random.IntN(4) > 0 {
		return generateProblem(random, 2+random.Int32N(15), 1+random.Int32N(40), 8, cost), false
	}
	p = generateProblem(random, 2+random.Int32N(5), 0, 0, nil)
	nodes := int32(len(p.supplies))
	for range 2 * maxActiveArcsPerNode * nodes {
		// Most arcs leave node 0, so that a required arc may start inactive.
		from := max(random.Int32N(8*nodes)-7*nodes, 0)
		p.arcs = append(p.arcs, testArc{from, (from + 1 + random.Int32N(nodes-1)) % nodes, Bounds{0, 1 + random.Int32N(2)}, cost()})
	}
	p.supplies[0], p.supplies[nodes-1] = 2*maxFlowActivationsPerNode+random.Int32N(maxFlowActivationsPerNode), 0
	p.supplies[1] = -p.supplies[0]
	return p, true
}

func TestSolveConvexFindsOptimalBounds(t *testing.T) {
	checkProperty(t, func(t *rapid.T, random *rand.Rand) {
		maxSlope := 1 + random.Int32N(1<<random.IntN(12))
		p, _ := generateSparseOrDenseProblem(random, func() ConvexCost {
			return ConvexCost{random.Int32N(4*maxSlope) - maxSlope, random.Int32N(maxSlope + 1), 1 + random.Int32N(3)}
		})
		p.perturbSupplies(random)
		n, _ := p.buildNetwork()
		err := n.SolveConvex()
		if requireOptimal(t, p, err, n.collectFlows()); err == nil {
			requireExactOptimalBounds(t, random, p, n.collectOptimalBounds())
		}
	})
}

// Flows too large for the reference solver are checked by complementary slackness.
func TestSolveConvexFromAnyInitialPotentials(t *testing.T) {
	checkProperty(t, func(t *rapid.T, random *rand.Rand) {
		const large = 1_000_000
		p := generateProblem(random, 2+random.Int32N(20), 1+random.Int32N(60), large, func() ConvexCost {
			return ConvexCost{random.Int32N(large) - 1_000, random.Int32N(large), 1 + random.Int32N(5)}
		})
		n, nodes := p.buildNetwork()
		for v := range p.supplies {
			n.SetInitialPotential(nodes.At(int32(v)), random.Int64N(large*large))
		}
		require.NoError(t, n.SolveConvex())
		flows := n.collectFlows()
		require.True(t, p.isFeasible(flows))
		for i, a := range p.arcs {
			tension := n.nodes[a.from].potential - n.nodes[a.to].potential
			require.True(t, flows[i] == a.bounds.High || a.computeUnitCost(flows[i]) >= tension, "arc %d has an admissible forward arc", i)
			require.True(t, flows[i] == a.bounds.Low || a.computeUnitCost(flows[i]-1) <= tension, "arc %d has an admissible reverse arc", i)
		}
	})
}

func TestSolveByDecompositionFindsOptimalBounds(t *testing.T) {
	inactiveCount := 0
	checkProperty(t, func(t *rapid.T, random *rand.Rand) {
		p, isDense := generateSparseOrDenseProblem(random, func() ConvexCost { return ConvexCost{} })
		costs := make([]ConvexCost, len(p.supplies))
		total := int32(0)
		for v := range p.supplies {
			if v == 1 || random.IntN(2) == 0 {
				supply := max(-p.supplies[v], 0) + random.Int32N(20)
				p.supplies[v], total = p.supplies[v]+supply, total+supply
				costs[v] = ConvexCost{random.Int32N(9) - 4, 1 + random.Int32N(4), 1 + random.Int32N(3)}
			}
		}
		n, nodes := p.buildNetwork()
		sinkBounds, err := n.SolveByDecomposition(nodes, costs)
		require.NoError(t, err)

		superSink := int32(len(p.supplies))
		if isDense {
			n, _ := p.buildNetwork()
			r := newPushRelabelSolver(n)
			r.deactivateArcsIfDense(maxFlowActivationsPerNode)
			inactiveCount += r.inactiveArcs.Count()
		}
		p.supplies = append(p.supplies, -total)
		optimalBounds := n.collectOptimalBounds()
		for v, cost := range costs {
			if cost.Slope != 0 {
				p.arcs = append(p.arcs, testArc{int32(v), superSink, Bounds{0, 2 * Unbounded / 3}, cost})
				optimalBounds = append(optimalBounds, sinkBounds[v])
			}
		}
		requireExactOptimalBounds(t, random, p, optimalBounds)
	})
	assert.Positive(t, inactiveCount)
}

func TestSolveByDecompositionReportsInfeasibleSupply(t *testing.T) {
	var n Network
	source, sink := n.AddNode(), n.AddNodes(1)
	n.AddSupply(source, 5)
	n.AddArc(source, sink.At(0), Bounds{0, 4}, 0)
	_, err := n.SolveByDecomposition(sink, []ConvexCost{{0, 1, 1}})
	assert.ErrorIs(t, err, ErrInfeasible)
}

func TestSolveReportsPotentialOverflow(t *testing.T) {
	var n Network
	const length = 1 << 17 // the scaled path cost overflows 64 bits
	path := n.AddNodes(length + 1)
	n.AddSupply(path.At(0), 1)
	n.AddSupply(path.At(length), -1)
	for i := range int32(length) {
		n.AddArc(path.At(i), path.At(i+1), Bounds{0, 1}, 1<<29+1)
	}
	assert.ErrorIs(t, n.Solve(), ErrOverflow)
}
