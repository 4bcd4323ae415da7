package demo

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
)

func TestDeployMovesEachPartitionOnce(t *testing.T) {
	t.Parallel()
	result, err := compareDeploys(t.Context(), []live.Client{live.Franz}, 2, io.Discard)
	require.NoError(t, err)
	actual := result.(*Deploy)
	assert.Equal(t, DeployCost{"balance-aware-sticky", actual.Partitions, 1}, actual.Kassign)
	assert.Greater(t, actual.Stock.OwnerChanges, actual.Partitions)
	assert.Regexp(t, `│ Per partition +│ 1\.\d\d +│ 1\.00 +│`, result.FormatText())
}
