package mincostflow

import (
	"errors"
	"math"
)

// Errors of the solvers.
var (
	ErrInfeasible = errors.New("min-cost flow: no flow satisfies the supplies and bounds")
	ErrOverflow   = errors.New("min-cost flow: node potentials overflow 64 bits")
	errRoundLimit = errors.New("min-cost flow: round limit reached")
)

// maxAbsPotential ensures that a potential difference plus a cost and a distance fits
// in an int64.
const maxAbsPotential = 1 << 60

// Thresholds that select the initial heuristic of Solve.
const (
	// A longer adjacency array does not fit in the CPU cache.
	maxCachedAdjacencyLength = 1 << 18
	// Deficits this sparse rarely compete for the same excess.
	minAdjacencyPerDeficit = 128
)

// Solve finds a minimum-cost flow in a network without convex arcs. Supplies must sum
// to zero, and an unbounded arc must not have a negative cost.
//
// In a small network, ties tend to be broken by routing each excess, in node order, to
// the nearest remaining deficit.
func (n *Network) Solve() error {
	r := newPushRelabelSolver(n)
	r.buildAdjacency()
	r.saturateAdmissibleArcs(0)
	r.runInitialHeuristic()
	return r.runRounds(math.MaxInt)
}

func (r *pushRelabelSolver) runInitialHeuristic() {
	if len(r.adjacency) <= maxCachedAdjacencyLength {
		r.augmentInNodeOrder()
	} else if r.measureImbalance().deficitNodeCount*minAdjacencyPerDeficit <= len(r.adjacency) {
		r.augmentByLocalSearch()
	}
}

// augmentInNodeOrder runs a few rounds that push only along complete paths to a
// deficit. Unlike partial pushes, those stay close to the initial flow.
func (r *pushRelabelSolver) augmentInNodeOrder() {
	const roundLimit = 4
	for range roundLimit {
		if current := r.measureImbalance(); current.totalExcess == 0 || current.maxAbsPotential > maxAbsPotential || r.runGlobalUpdate(current.excessNodeCount) > 0 {
			return
		}
		for v := range Node(len(r.nodes)) {
			if r.nodes[v].excess > 0 {
				r.dischargeNode(v, augmentDepth)
			}
		}
	}
}

// augmentByLocalSearch runs a bounded search from each deficit in node order. In a
// large network its memory locality makes it several times faster than rounds.
func (r *pushRelabelSolver) augmentByLocalSearch() {
	const maxWorkPerSearch, maxPassCount = 1 << 10, 4
	end := r.work + maxPassCount*len(r.adjacency)
	for v := Node(0); int(v) < len(r.nodes) && r.work < end; v++ {
		for previous := int64(math.MinInt64); previous < r.nodes[v].excess && r.nodes[v].excess < 0; {
			previous = r.nodes[v].excess
			r.resetSearch()
			r.setDistance(v, 0)
			if r.runDijkstra(1, maxWorkPerSearch) == 0 {
				r.lowerPotentials()
				r.dischargeNode(r.scannedNodes[len(r.scannedNodes)-1], augmentDepth)
			}
		}
	}
}

// runRounds runs up to roundLimit rounds, each a global update and a discharge pass,
// until no excess is left.
//
// A global update gives each excess an admissible path, but only to its nearest
// deficit. So after each round that makes progress the network is reversed, which
// gives each deficit a path.
func (r *pushRelabelSolver) runRounds(roundLimit int) error {
	defer func() {
		if r.isReversed {
			r.reverseNetwork()
		}
	}()
	current := r.measureImbalance()
	for round, previous := 0, current; ; round, previous, current = round+1, current, r.measureImbalance() {
		switch {
		case current.maxAbsPotential > maxAbsPotential:
			return ErrOverflow
		case current.totalExcess == 0:
			return nil
		case round == roundLimit:
			return errRoundLimit
		case current.totalExcess < previous.totalExcess:
			r.reverseNetwork()
			current.excessNodeCount = current.deficitNodeCount
		}
		if r.runGlobalUpdate(current.excessNodeCount) > 0 {
			return ErrInfeasible
		}
		r.dischargeActiveNodes()
	}
}

// imbalance summarizes the excesses and potentials of a pseudoflow.
type imbalance struct {
	excessNodeCount, deficitNodeCount int
	totalExcess                       int64
	maxAbsPotential                   int64
}

func (r *pushRelabelSolver) measureImbalance() (i imbalance) {
	for v := range r.nodes {
		u := &r.nodes[v]
		if i.maxAbsPotential = max(i.maxAbsPotential, u.potential, -u.potential); u.excess > 0 {
			i.excessNodeCount, i.totalExcess = i.excessNodeCount+1, i.totalExcess+u.excess
		} else if u.excess < 0 {
			i.deficitNodeCount++
		}
	}
	return i
}
