package scenariofile

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore/sim"
)

func TestReadTrafficPatterns(t *testing.T) {
	readTopic := func(keys string) (Plan, error) {
		path := filepath.Join(t.TempDir(), "scenario.yaml")
		require.NoError(t, os.WriteFile(path, []byte("version: 1\nlayout: A\ntopics:\n  - {name: x, partitions: 4, "+keys+"}\n"), 0o600))
		return Read(path)
	}
	plan, err := readTopic("batching: {records: 600, producers: 2}, job: {period: 6m, duration: 2m, factor: 10, partitions: [1, 3]}")
	require.NoError(t, err)
	assert.Equal(t, sim.Batching{Records: 600, Producers: 2}, plan.Scenario.Topics[0].Batching)
	assert.Equal(t, sim.Job{Period: 6 * time.Minute, Duration: 2 * time.Minute, Factor: 10, Partitions: []int32{1, 3}}, plan.Scenario.Topics[0].Job)

	_, err = readTopic("job: {period: 1m, duration: 2m}")
	assert.ErrorContains(t, err, "line 4: topics[0].job.duration: is 2m0s")
}
