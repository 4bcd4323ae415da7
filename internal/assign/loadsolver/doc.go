// Package loadsolver balances a group's traffic with few partition moves.
//
// Minimizing the maximum load is NP-hard (makespan scheduling), so the package
// brings each load into a range, by local search from the previous assignment.
//
// # Terms
//
//   - The fair share is the traffic per unit of capacity, after each heavier (oversized)
//     partition is given a member of its own. Weights are in fair shares (fairshare.go).
//   - A bin is a member or a host (binset.go). Its ratio is load / capacity; 1 is even.
//   - The trigger range is [1 - 2*tolerance, 1 + tolerance]. The target range is half as
//     wide. A bin's penalty is convex in its distance from the target range (ratiorange.go).
//   - A step is a move or a swap from a source bin to a destination bin (step.go). It is
//     admissible if the destination's new ratio is at least minImprovement below the
//     source's old ratio, if a swap transfers at least minImprovement, and if the
//     improvement is at least tolerance/3 times the traffic moved.
//   - An ejection chain is a move that overloads its destination, followed by the steps
//     that unload it (ejectionchain.go). A compensated move is a step between members
//     plus a move that restores the loads of their hosts (compensatedmove.go).
//   - An assignment's cost is its move count plus its cross-rack traffic.
//   - Partitions of negligible weight are balanced by count (negligible.go).
//
// # Algorithm
//
//  1. Initial assignment. Keep every previous owner. Assign the other partitions by
//     the longest-processing-time rule (longestfirst.go), then run steps 3 to 5 on
//     those alone, since moving them costs nothing.
//  2. Trigger. Stop unless a bin outside the trigger range has a step that is admissible
//     with minImprovement = tolerance. This hysteresis keeps noise from causing moves.
//  3. Local search. For each bin outside the target range, apply the step with the
//     highest penalty reduction per cost (stepsearch.go), until no bin has one.
//  4. Cost reduction. Return partitions to their previous owner, or move them to a
//     local rack, where no penalty increases (costreduction.go).
//  5. Count balancing. Within the target range, exchange partitions until no member
//     exceeds its count limits, in total or per topic (countlimit.go, countbalance.go).
//  6. Simulate the second cooperative round, to prevent a third (secondround.go).
//
// A host step decreases the host penalty. A member step decreases the member penalty
// and does not increase the host penalty. The search therefore terminates, and hosts
// have priority.
//
// Each search examines a bounded number of bins (candidates.go) and of partitions near
// the ideal weight (partitionlist.go), and samples any longer list (sampler.go). The number
// of steps has no such bound, so all work is charged to a budget (budget.go).
//
// Example: A owns weights 5, 4 and 3, and B owns 3, 2 and 1. The fair share is 9, so
// the ratios are 1.33 and 0.67. The ideal transfer is 3, which one move achieves.
//
// unmeasured.go handles a group whose traffic measurement failed.
package loadsolver
