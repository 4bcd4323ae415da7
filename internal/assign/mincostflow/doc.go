// Package mincostflow solves minimum-cost flow problems with convex integer costs
// exactly, by the push-relabel method of Goldberg and Tarjan.
//
// # Optimality
//
// Each node has a potential, the marginal cost of disposing of one more unit there.
// For a residual arc from u to v,
//
//	tension      = potential(u) - potential(v)
//	reduced cost = marginal cost - tension
//
// An arc with a negative reduced cost is admissible. A feasible flow is optimal if
// and only if some potentials leave no arc admissible. By complementary slackness,
// those potentials bound every optimal flow ([Network.OptimalBounds]). A second
// problem with these bounds optimizes lexicographically after the first.
//
// # Method
//
// The solver keeps a pseudoflow epsilon-optimal, and alternates global updates
// (globalupdate.go) with discharge passes (discharge.go). Costs are scaled by more
// than the length of any simple cycle, so a feasible 1-optimal flow is optimal.
//
//   - [Network.Solve] is for linear costs, and runs at epsilon = 1.
//   - [Network.SolveConvex] is for convex arc costs, and uses cost scaling with
//     price refinement.
//   - [Network.SolveByDecomposition] is for convex costs at the sinks only, and needs
//     a few maximum flows.
//
// In dense networks, a [UnitArcMatrix] stores unit-capacity arcs as bits, and the
// last two solvers use arc pricing (pricing.go).
//
// A round takes about linear time. Most networks need a few rounds per epsilon; a
// path-like network needs about the square root of its length.
//
// # Limits
//
// Flows and arc costs are 32-bit, and the supplies must sum to less than [Unbounded].
// A scaled potential beyond 2^60 ends the solve with [ErrOverflow].
package mincostflow
