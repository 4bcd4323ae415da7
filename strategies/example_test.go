package strategies_test

import (
	"fmt"
	"log"

	"github.com/kassign/kassign/strategies"
)

// Two members have a topic each. Their totals are even, but the topics are not.
func ExampleRun() {
	topics := []string{"clicks", "orders"}
	group, err := strategies.NewGroup(
		[]strategies.Member{
			{ID: "a", Topics: topics, Owned: map[string][]int32{"clicks": {0, 1, 2, 3}}},
			{ID: "b", Topics: topics, Owned: map[string][]int32{"orders": {0, 1, 2, 3}}},
		},
		[]strategies.Topic{{Name: "clicks", Partitions: 4}, {Name: "orders", Partitions: 4}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := strategies.Run(strategies.BalanceAware(), group)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("now:   %+v\nafter: %+v\n", group.Score(), plan.Score())
	// Output:
	// now:   {MemberSpread:0 TopicSpread:4 HostSpread:0 Moves:0 Withheld:0 OffRack:0 Traffic:<nil>}
	// after: {MemberSpread:0 TopicSpread:0 HostSpread:0 Moves:4 Withheld:4 OffRack:0 Traffic:<nil>}
}

// failover gives each topic whole to one member, and leaves it there.
type failover struct{}

func (failover) Name() string { return "failover" }

func (failover) Assign(group *strategies.Group, plan *strategies.Plan) error {
	for topic := range group.Topics() {
		active, ok := group.Previous(topic, 0)
		if !ok {
			active = group.Subscribers(topic)[0]
		}
		for partition := range group.Partitions(topic) {
			plan.Assign(topic, partition, active)
		}
	}
	return nil
}

func ExampleStrategy() {
	group, err := strategies.NewGroup(
		[]strategies.Member{
			{ID: "a", Topics: []string{"orders"}},
			{ID: "b", Topics: []string{"orders"}, Owned: map[string][]int32{"orders": {0}}},
		},
		[]strategies.Topic{{Name: "orders", Partitions: 3}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := strategies.Run(failover{}, group)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Assignments())
	// Output: map[a:map[] b:map[orders:[0 1 2]]]
}
