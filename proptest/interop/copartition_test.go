//go:build interop

package interop

import (
	"testing"

	"github.com/kassign/kassign/proptest/internal/livetest"
)

func TestKeyedJoin(t *testing.T) {
	livetest.NewKeyedJoinCases(connectToSharedBroker(t, livetest.HeartbeatInterval)).Run(t)
}
