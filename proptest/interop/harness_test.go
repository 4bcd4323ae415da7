//go:build interop

// Package interop tests kassign against real Kafka brokers. Start it with the script named run in this directory, which
// provides Kafka's jars.
package interop

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	// brokerAddress is the shared broker. If KASSIGN_BROKER is not set, TestMain starts one.
	brokerAddress = os.Getenv("KASSIGN_BROKER")
	javaClasspath = os.Getenv("KASSIGN_CLASSPATH")

	// admin is connected to the broker before any test runs.
	admin *kadm.Client
)

func TestMain(m *testing.M) {
	if err := runWithBroker(m); err != nil {
		fmt.Fprintln(os.Stderr, "interop:", err)
		os.Exit(1)
	}
}

func runWithBroker(m *testing.M) error {
	if javaClasspath == "" {
		return errors.New("KASSIGN_CLASSPATH is not set; use proptest/interop/run")
	}
	if brokerAddress == "" {
		directory, err := os.MkdirTemp("", "kafka")
		if err != nil {
			return err
		}
		defer os.RemoveAll(directory)
		cluster, err := startKafka(directory, "", "")
		defer cluster.close()
		if err != nil {
			return err
		}
		brokerAddress = cluster[0].address
	}
	if err := connectAdminClient(); err != nil {
		return err
	}
	defer admin.Close()
	// The parallel tests mostly wait for heartbeats and timers.
	_ = flag.Set("test.parallel", "5")
	m.Run()
	return nil
}

// connectAdminClient returns once the group coordinator is available. The broker creates and loads its offsets topic on
// the first group request.
func connectAdminClient() (err error) {
	if admin, err = kadm.NewOptClient(kgo.SeedBrokers(brokerAddress)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		if _, err = admin.FetchOffsets(ctx, "warm-up"); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
