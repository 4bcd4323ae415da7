package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// startConsumer returns its configuration, and a function that waits for lines of its metrics page.
func startConsumer(t *testing.T, strategy string) (config, func(lines ...string) string) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "orders"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	c, err := env.ParseAsWithOptions[config](env.Options{Environment: map[string]string{
		"KAFKA_BROKERS": cluster.ListenAddrs()[0], "KAFKA_GROUP": "billing", "KAFKA_TOPICS": "orders", "KASSIGN_STRATEGY": strategy,
	}})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- runConsumer(ctx, c, listener) }()
	t.Cleanup(func() { stop(); assert.NoError(t, <-done) })

	return c, func(lines ...string) (page string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
			require.NoError(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			page = string(body)
			for _, line := range lines {
				assert.Contains(t, page, line+"\n")
			}
		}, time.Minute, 50*time.Millisecond)
		return page
	}
}

func TestLeaderExportsChecks(t *testing.T) {
	_, waitForMetrics := startConsumer(t, "load-aware-sticky,interval=100ms")
	waitForMetrics(`kassign_check_failed{group="billing",strategy="load-aware-sticky"} 0`,
		`kassign_lag_records{group="billing",strategy="load-aware-sticky"} 0`,
		`kassign_rebalance_progress{group="billing",strategy="load-aware-sticky"} 0`,
		`kassign_rebalances_total{cause="new-group",group="billing",strategy="load-aware-sticky"} 1`)
}

func TestMetricsReflectGroupState(t *testing.T) {
	c, waitForMetrics := startConsumer(t, "balance-aware-sticky")
	waitForMetrics(`kassign_in_force{group="billing",protocol="balance-aware-sticky",strategy="balance-aware-sticky"} 1`,
		`kassign_assigned_partitions{group="billing",strategy="balance-aware-sticky"} 4`,
		`kassign_plan_spread{group="billing",over="members",strategy="balance-aware-sticky"} 0`)

	stock, err := kgo.NewClient(kgo.SeedBrokers(c.Brokers...), kgo.ConsumerGroup(c.Group), kgo.ConsumeTopics(c.Topics...))
	require.NoError(t, err)
	defer stock.Close()
	page := waitForMetrics(`kassign_in_force{group="billing",protocol="cooperative-sticky",strategy="balance-aware-sticky"} 0`,
		`kassign_assigned_partitions{group="billing",strategy="balance-aware-sticky"} 2`)
	assert.NotContains(t, page, "kassign_plan_spread{", "kassign did not make this plan")
}

func TestInvalidSettingReturnsError(t *testing.T) {
	require.ErrorContains(t, runConsumer(t.Context(), config{Strategy: "fair", Capacity: 1}, nil), `there is no strategy "fair"`)
	require.ErrorContains(t, runConsumer(t.Context(), config{Strategy: "range", Capacity: 2}, nil), "option Capacity does not apply")
}
