package strategies_test

import (
	"fmt"
	"log"

	"github.com/kassign/kassign/strategies"
)

// printPlan plans two topics of three partitions over members a and b, and prints what
// each gets in the first round. owned is what a has before that.
func printPlan(strategy strategies.Strategy, owned map[string][]int32) {
	topics := []string{"orders", "refunds"}
	group, err := strategies.NewGroup(
		[]strategies.Member{{ID: "a", Topics: topics, Owned: owned}, {ID: "b", Topics: topics}},
		[]strategies.Topic{{Name: "orders", Partitions: 3}, {Name: "refunds", Partitions: 3}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := strategies.Run(strategy, group)
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range []string{"a", "b"} {
		counts := plan.Assignments()[id]
		fmt.Printf("%s: %d of orders, %d of refunds\n", id, len(counts["orders"]), len(counts["refunds"]))
	}
	fmt.Printf("moves: %d, withheld: %d\n", plan.Score().Moves, plan.Score().Withheld)
}

// The first member gets the remainder partition of every topic.
func ExampleRange() {
	printPlan(strategies.Range(), nil)
	// Output:
	// a: 2 of orders, 2 of refunds
	// b: 1 of orders, 1 of refunds
	// moves: 0, withheld: 0
}

func ExampleRoundRobin() {
	printPlan(strategies.RoundRobin(), nil)
	// Output:
	// a: 2 of orders, 1 of refunds
	// b: 1 of orders, 2 of refunds
	// moves: 0, withheld: 0
}

// The totals are even, so nothing moves, although each topic is on one member.
func ExampleSticky() {
	printPlan(strategies.Sticky(), map[string][]int32{"orders": {0, 1, 2}})
	// Output:
	// a: 3 of orders, 0 of refunds
	// b: 0 of orders, 3 of refunds
	// moves: 0, withheld: 0
}

func ExampleCooperativeSticky() {
	printPlan(strategies.CooperativeSticky(), map[string][]int32{"refunds": {0, 1, 2}})
	// Output:
	// a: 0 of orders, 3 of refunds
	// b: 3 of orders, 0 of refunds
	// moves: 0, withheld: 0
}

// One partition of orders moves, to even that topic out. b gets it in a second round,
// once a has revoked it.
func ExampleBalanceAware() {
	printPlan(strategies.BalanceAware(), map[string][]int32{"orders": {0, 1, 2}})
	// Output:
	// a: 2 of orders, 1 of refunds
	// b: 0 of orders, 2 of refunds
	// moves: 1, withheld: 1
}

func ExampleByName() {
	_, err := strategies.ByName("range", strategies.Capacity(2))
	fmt.Println(err)
	// Output: kassign: option Capacity does not apply to strategy "range"
}
