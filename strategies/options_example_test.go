package strategies_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kassign/kassign/strategies"
)

// Whoever gets a partition of orders gets the same partition of refunds.
func ExampleCoPartition() {
	printPlan(strategies.BalanceAware(strategies.CoPartition("orders", "refunds")), nil)
	// Output:
	// a: 2 of orders, 2 of refunds
	// b: 1 of orders, 1 of refunds
	// moves: 0, withheld: 0
}

// Run would withhold the partition that moves from a to b. RunEager gives it to b at once.
func ExampleRunEager() {
	topics := []string{"orders"}
	group, err := strategies.NewGroup(
		[]strategies.Member{{ID: "a", Topics: topics, Owned: map[string][]int32{"orders": {0, 1}}}, {ID: "b", Topics: topics}},
		[]strategies.Topic{{Name: "orders", Partitions: 2}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := strategies.RunEager(strategies.BalanceAware(), group)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("moves: %d, withheld: %d\n", plan.Score().Moves, plan.Score().Withheld)
	// Output: moves: 1, withheld: 0
}

// Each member gets the partition whose first replica is in its rack.
func ExampleRackAware() {
	topics := []string{"orders"}
	group, err := strategies.NewGroup(
		[]strategies.Member{{ID: "a", Topics: topics, Rack: "east"}, {ID: "b", Topics: topics, Rack: "west"}},
		[]strategies.Topic{{Name: "orders", Partitions: 2, Racks: [][]string{{"west", "east"}, {"east", "west"}}}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := strategies.Run(strategies.BalanceAware(strategies.RackAware()), group)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Assignments())
	// Output: map[a:map[orders:[1]] b:map[orders:[0]]]
}

// Partition 0 of orders takes as much CPU as the other five, so it gets a member to itself.
func ExampleWeights() {
	cpuSeconds := func(context.Context, map[string]int) (map[string][]float64, error) {
		return map[string][]float64{"orders": {5, 1, 1}, "refunds": {1, 1, 1}}, nil
	}
	printPlan(strategies.LoadAware(strategies.Weights(cpuSeconds)), nil)
	// Output:
	// a: 1 of orders, 0 of refunds
	// b: 2 of orders, 3 of refunds
	// moves: 0, withheld: 0
}

// loggingWrapper prints a line before each plan of the strategy that it wraps.
type loggingWrapper struct{ strategies.Strategy }

func (a loggingWrapper) Unwrap() strategies.Strategy { return a.Strategy }

func (a loggingWrapper) Assign(group *strategies.Group, plan *strategies.Plan) error {
	fmt.Println("planning for", group.Members(), "members")
	return a.Strategy.Assign(group, plan)
}

// Through Unwrap, the adapters still learn of the inner strategy's options.
func ExampleWrapperStrategy() {
	strategy := loggingWrapper{strategies.Sticky(strategies.RackAware())}
	fmt.Println("needs racks:", strategies.NeedsOf(strategy).Racks == strategies.LeaderRack)
	printPlan(strategy, map[string][]int32{"orders": {0, 1, 2}})
	// Output:
	// needs racks: true
	// planning for 2 members
	// a: 3 of orders, 0 of refunds
	// b: 0 of orders, 3 of refunds
	// moves: 0, withheld: 0
}
