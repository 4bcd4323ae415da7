package ksegmentio_test

import (
	"context"
	"fmt"
	"log"

	"github.com/segmentio/kafka-go"

	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/strategies"
)

func ExampleNewReader() {
	reader, err := ksegmentio.NewReader(kafka.ReaderConfig{
		Brokers:     []string{"localhost:9092"},
		GroupID:     "billing",
		GroupTopics: []string{"orders", "payments"},
	}, strategies.BalanceAware())
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	for {
		message, err := reader.ReadMessage(context.Background())
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(message.Topic, message.Partition, message.Offset)
	}
}

func ExampleNewConsumerGroup() {
	group, err := ksegmentio.NewConsumerGroup(kafka.ConsumerGroupConfig{
		Brokers: []string{"localhost:9092"},
		ID:      "billing",
		Topics:  []string{"orders", "payments"},
	}, strategies.BalanceAware())
	if err != nil {
		log.Fatal(err)
	}
	defer group.Close()

	for {
		generation, err := group.Next(context.Background())
		if err != nil {
			log.Print(err)
			continue // kafka-go joins again by itself
		}
		fmt.Println(generation.ID, generation.Assignments)
	}
}

// kafka-go's strategy balancers give all three of these topics to one member.
func ExampleBalancer() {
	topics := []string{"audit", "orders", "payments"}
	members := []kafka.GroupMember{{ID: "a", Topics: topics}, {ID: "b", Topics: topics}, {ID: "c", Topics: topics}}
	partitions := []kafka.Partition{{Topic: "audit"}, {Topic: "orders"}, {Topic: "payments"}}

	balancer := ksegmentio.Balancer(strategies.RoundRobin())
	fmt.Println(balancer.AssignGroups(members, partitions))
	// Output: map[a:map[audit:[0]] b:map[orders:[0]] c:map[payments:[0]]]
}
