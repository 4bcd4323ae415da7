package proptest_test

import (
	"fmt"
	"strings"

	"github.com/kassign/kassign/proptest"
	"github.com/kassign/kassign/strategies"
)

func ExampleCheck() {
	fmt.Println(proptest.Check(strategies.CooperativeSticky(), proptest.EvenMembers, proptest.FewestMoves))
	// Output: <nil>
}

func ExampleCheckGroup() {
	group := proptest.Group{
		Members: []strategies.Member{{ID: "a", Topics: []string{"x", "y"}}, {ID: "b", Topics: []string{"x", "y"}}},
		Topics:  []strategies.Topic{{Name: "x", Partitions: 1}, {Name: "y", Partitions: 1}},
	}
	err := proptest.CheckGroup(strategies.Range(), group, proptest.EvenMembers)
	fmt.Println(strings.Split(err.Error(), ";")[0])
	// Output:
	// strategy "range":
	// the goal of even members costs 4, but 2 is possible
}
