// Package sim predicts what a deploy does to Kafka consumer groups.
//
// Simulated members talk to the coordinator of package coordcore on virtual
// time. Their assignors are the real ones and exchange real wire bytes, so a run
// can compare kassign's strategies, your own, and the stock assignors of
// franz-go, sarama and kafka-go. The same seed always gives the same run, except
// under a stock assignor, which may make random choices of its own. Topics can carry
// traffic, which LoadAware measures and acts on as it would in a live group.
//
// Describe the fleet and the deploy in a [Scenario], choose an [Assignor], and
// call [Run]. To decide each step as you go, use [New].
//
// # Invariants
//
// Among the members that joined a group's current generation, no partition has two owners.
// After the last fault and one more rebalance, every partition is owned. A violation fails the
// run with [ErrInvariant], except under a stock assignor, where it is only counted.
//
// The protocol lets a member that missed a rebalance keep its partitions until it detects
// that, and can leave partitions unowned while a static member is absent. [Cost.Overlaps] and
// [Stage.Unowned] count those cases.
package sim
