// Package countsolver finds the plan that lexicographically minimizes five goals.
//
//	Goal  Minimize                                    Solved by
//	1     Σ load² / capacity over members             balanceMembers
//	2     Σ share² / capacity over (topic, member)    balanceTopics, if Goals.Spread
//	3     Σ load² / capacity over hosts               balanceHosts, if Goals.Spread
//	4     cross-rack partitions                       solveCounts, by crossRackCost
//	5     partitions that leave their previous owner  solveCounts, by moveCost
//
// A share is a member's partition count in one topic, and a load is the total of a
// member or a host. A host has the capacity of its largest member.
//
// # Network
//
// A plan is a flow of partitions, and each goal is a cost on one layer of arcs:
//
//	           goals 4, 5        goal 2          goal 1        goal 3
//	partition ───────────▶ (topic, member) ───▶ member ───────▶ host ───────▶ sink
//	                                      share          load          load
//
// Solving a goal gives bounds on each arc that admit exactly the optimal plans (see
// package mincostflow), and the next goal is solved within them. The bounds of a
// single arc need not be tight.
//
// The full network would be too large. Goals 1 to 3 depend only on counts, and goals
// 4 and 5 only on locality and ownership, so each part has a smaller network.
//
// # Stages
//
//	aggregateProblem      group → problem           problem.go
//	computeOptimalBounds  problem → bounds          bounds.go, hosts.go, shares.go
//	solveCounts           problem, bounds → counts  counts.go, locality.go, by*.go
//	assignPartitions      counts → owners           partitions.go
//
// aggregateProblem builds member classes and topic classes. That is lossless: the
// flow between two classes can be distributed round-robin so that their shares differ
// by at most 1, which is optimal.
//
// computeOptimalBounds narrows the bounds for each of goals 1 to 3 on this network:
//
//	topic class ──share──▶ member class ──load──▶ host ──load──▶
//
// solveCounts solves goals 4 and 5 together. A batch is a topic or, without goal 2,
// all topics of a subscriber set. Its partitions form locality classes by the racks
// that they are local to. A rack node is the class that is local to one rack only, and
// supplies that rack's members. Each batch has this network, and all share the members:
//
//	   ┌───────── retention: -moveCost, + crossRackCost if cross-rack ──┐
//	   │                                                                ▼
//	locality class ──local──▶ rack node ─────────── receive ───────▶ member ──▶ host ──▶ sink
//	                             │ ▲
//	               crossRackCost ▼ │
//	                        neutral class
//
// Without goal 2 a member may receive any amount (bysubscriberset.go). With it, the
// lower bound of a share is a demand at the rack node (bytopic.go), and the only
// variable of a (topic, member) is one remainder partition (remainder.go).
//
// assignPartitions avoids giving one member the same partition numbers of several
// topics, since they may have the same hot keys (collisions.go).
//
// # Example
//
// Topics x and y have 3 and 4 partitions, and members A, B and C subscribe to both.
// A and B share a host, and C has just joined on another. A owns x0, x1, y0 and y1,
// and B owns x2, y2 and y3.
//
//	classes  one member class and two topic classes
//	goal 1   each load is 2 to 3
//	goal 2   each share of x is 1, and each share of y is 1 to 2
//	goal 3   host loads (4, 3) cost less than (5, 2), so the loads are A 2, B 2, C 3
//	counts   C gets the remainder of y; A and B each retain one x and one y
//	owners   C gets an x and a y from A, and a y from B: three moves
//
// # Shortcuts
//
// None changes the cost of any goal, and the tests compare each with the general path.
//
//   - The bounds in which all counts differ by at most 1 are tried first, and
//     computeOptimalBounds runs only if they are infeasible (ideal.go).
//   - With only goals 1 and 5, and equal or disjoint subscriptions, the counts follow
//     from a division (separable.go).
//   - With goal 2, such subscriptions and no racks, a greedy pass usually finds counts
//     that it can prove optimal, and no network is built (greedy.go).
//   - Goal 2 starts from the potentials of its continuous relaxation (relaxation.go).
//   - The remainder arcs are bit matrices or explicit arcs, by size (remainder.go).
//   - The initial flow breaks ties so that later scale-outs move less (warmstart.go).
//
// # Adding a goal
//
// A goal must be a convex cost on one layer of arcs, and layers must nest, as members
// do in hosts. A goal on counts always ranks above a goal on individual partitions.
//
// A goal on counts is a function like balanceHosts, called from computeOptimalBounds.
// A new layer needs a field in planBounds, arcs in newLocalityNetwork, and either
// ideal bounds or a false result in computeIdealBounds.
//
// A goal on individual partitions is a cost in localityNetwork that exceeds the sum
// of all lower-ranked costs. Split the locality classes and the rack classes by what
// it distinguishes, exclude it in isSeparable and from greedySolver, preserve it in
// collisionReducer, and check that topicNetwork may still retain the partitions at a
// member's rack node first.
package countsolver
