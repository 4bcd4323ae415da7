//go:build interop

package interop

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// TestLargeGroupFitsMetadataRecord has about 900 kB of subscriptions and assignments. The broker stores them in one
// record of at most 1 MB.
func TestLargeGroupFitsMetadataRecord(t *testing.T) {
	cluster, topics := connectToSharedBroker(t, 3*livetest.HeartbeatInterval), live.Topics{}
	prefix := livetest.GenerateUniqueName("long")
	for i := range 200 {
		name := fmt.Sprintf("%s-%03d-", prefix, i)
		topics[name+strings.Repeat("x", 240-len(name))] = 6
	}
	created, err := admin.CreateTopics(livetest.NewTimeoutContext(t), 6, 1, nil, topics.Names()...)
	require.NoError(t, err)
	require.NoError(t, created.Error())
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_, err := admin.DeleteTopics(ctx, topics.Names()...)
		require.NoError(t, err)
	})
	// This waits until the broker serves every partition.
	require.NoError(t, cluster.NewGroupForExistingTopics(prefix, topics).ProduceProbeRecords(livetest.NewTimeoutContext(t)))
	livetest.AssertUserDataSize(t, cluster, topics, 7, livetest.SaramaDefault, strategies.BalanceAware())
}
