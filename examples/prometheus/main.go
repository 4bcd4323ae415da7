// Command prometheus is a franz-go consumer that is configured from the environment and exports kassign's hooks as
// Prometheus metrics.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/strategies"
)

type config struct {
	Brokers  []string `env:"KAFKA_BROKERS,notEmpty"`
	Group    string   `env:"KAFKA_GROUP,notEmpty"`
	Topics   []string `env:"KAFKA_TOPICS,notEmpty"`
	Rack     string   `env:"KAFKA_RACK"`
	Strategy string   `env:"KASSIGN_STRATEGY" envDefault:"balance-aware-sticky"`
	Capacity int      `env:"KASSIGN_CAPACITY" envDefault:"1"`
	Listen   string   `env:"METRICS_ADDRESS" envDefault:"localhost:9464"`
}

func (c config) newStrategy() (strategies.Strategy, error) {
	spec := c.Strategy
	if c.Capacity != 1 {
		spec += fmt.Sprint(",capacity=", c.Capacity)
	}
	if c.Rack != "" && !strings.Contains(spec, "rack-aware") {
		spec += ",rack-aware"
	}
	return strategies.Parse(spec)
}

func main() {
	c, err := env.ParseAs[config]()
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = runConsumer(ctx, c, listener)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// runConsumer consumes and serves the metrics on listener until ctx is done.
func runConsumer(ctx context.Context, c config, listener net.Listener) error {
	strategy, err := c.newStrategy()
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	m := newMetrics(prometheus.WrapRegistererWith(prometheus.Labels{"group": c.Group, "strategy": strategy.Name()}, registry), max(strategies.NeedsOf(strategy).Capacity, 1))

	opts := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.ConsumerGroup(c.Group), kgo.ConsumeTopics(c.Topics...), kgo.Rack(c.Rack)}
	hooks := []kfranz.Option{kfranz.OnAssignment(m.recordAssignment), kfranz.OnPlan(m.recordPlan), kfranz.ListMoves(), kfranz.OnCheck(m.recordCheck)}
	client, err := kgo.NewClient(append(opts, kfranz.Opts(strategy, hooks...)...)...)
	if err != nil {
		return err
	}
	defer client.Close()

	server := &http.Server{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() { slog.Info("no longer serving metrics", "cause", server.Serve(listener)) }()

	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		}
		fetches.EachError(func(topic string, partition int32, err error) {
			slog.Error("fetching failed", "topic", topic, "partition", partition, "error", err)
		})
		// Your own processing goes here.
		m.records.Add(float64(fetches.NumRecords()))
	}
}
