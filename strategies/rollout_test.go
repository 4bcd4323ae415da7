package strategies_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

func TestRolloutOptions(t *testing.T) {
	parsed, err := strategies.Parse("load-aware-sticky,revision=v1.4.2,rollout-timeout=0")
	require.NoError(t, err)
	assert.Equal(t, &strategies.RolloutNeeds{Revision: "v1.4.2"}, strategies.NeedsOf(parsed).Rollout)
	assert.Nil(t, strategies.NeedsOf(strategies.CooperativeSticky()).Rollout)
	assert.PanicsWithValue(t, "kassign: option RolloutTimeout is -1ns; it must not be negative", func() { strategies.BalanceAware(strategies.RolloutTimeout(-1)) })
	assert.PanicsWithValue(t, "kassign: option Revision needs a name", func() { strategies.BalanceAware(strategies.Revision("")) })
	assert.PanicsWithValue(t, `kassign: option Revision does not apply to strategy "sticky"`, func() { strategies.Sticky(strategies.Revision("v1")) })
}
