package sim_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/strategies"
)

func Example() {
	for _, assignor := range []sim.Assignor{
		sim.Stock(sim.Franz, strategies.CooperativeStickyName),
		sim.BuiltIn(sim.Franz, strategies.BalanceAwareName),
	} {
		result, err := sim.Run(context.Background(), sim.Rollout(sim.LayoutB), assignor)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("worst machine spread:", result.Worst.Host)
	}
	// Output:
	// worst machine spread: 4
	// worst machine spread: 1
}

// firstSubscriber gives each topic to one member.
type firstSubscriber struct{}

func (firstSubscriber) Name() string { return "first-subscriber" }

func (firstSubscriber) Assign(group *strategies.Group, assignments *strategies.Plan) error {
	for topic := range group.Topics() {
		member := group.Subscribers(topic)[0]
		for partition := range group.Partitions(topic) {
			assignments.Assign(topic, partition, member)
		}
	}
	return nil
}

func ExampleCustom() {
	scenario := sim.Scenario{
		Topics: []sim.Topic{{Name: "orders", Partitions: 12}},
		Layout: sim.LayoutA,
		Steps:  []sim.Step{{Action: sim.Start, Machines: 3}, {Action: sim.Crash, Machines: 1}},
	}
	assignor := sim.Custom(sim.Sarama, func(sim.Member) strategies.Strategy { return firstSubscriber{} })
	result, err := sim.Run(context.Background(), scenario, assignor)
	if err != nil {
		log.Fatal(err)
	}
	for _, stage := range result.Stages {
		fmt.Printf("%s: spread %d\n", stage.Name, stage.Spread.Host)
	}
	// Output:
	// start 1-3: spread 12
	// crash 1: spread 12
}
