package observe

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/kafka/broker"
)

const (
	maxProbeDuration = 5 * time.Second
	// NoCommit is the lag of a partition with no committed offset.
	NoCommit = -1
)

// Traffic holds the input and output of measuring one group. Slices use the partition indexes
// of Topics.
type Traffic struct {
	Group  string
	Topics []model.Topic

	// Meter has the rates, unless Err is set.
	Meter *traffic.Meter
	Err   error
	// Lags counts the records after each committed offset, unless LagErr is set.
	Lags   []int64
	LagErr error
}

// MeasureTraffic estimates the rates over the last window, as a new LoadAware leader does.
// Errors are per group.
func (c Cluster) MeasureTraffic(ctx context.Context, groups []*Traffic, window time.Duration) {
	reader := c.NewOffsetReader()
	defer reader.Close()
	var waitGroup sync.WaitGroup
	for _, t := range groups {
		waitGroup.Go(func() {
			t.Meter = &traffic.Meter{
				Topics: t.Topics, Interval: window / traffic.WindowIntervals, Offsets: reader,
				Clock: probeClock{probeDuration: min(window/10, maxProbeDuration)},
			}
			// A leader substitutes a rate for a missing partition, but a report must not.
			if t.Err = cmp.Or(t.Meter.Measure(ctx), t.Meter.MissingErr()); t.Err == nil {
				t.Lags, t.LagErr = reader.fetchLags(ctx, t.Group, t.Topics)
			}
		})
	}
	waitGroup.Wait()
}

// probeClock extends the meter's end-offset probe of partitions with inconclusive timestamps.
// A leader probes briefly because a rebalance is waiting, but the command measures only once.
type probeClock struct {
	broker.WallClock
	probeDuration time.Duration
}

func (c probeClock) Sleep(ctx context.Context, duration time.Duration) error {
	return c.WallClock.Sleep(ctx, max(duration, c.probeDuration))
}

func (r OffsetReader) fetchLags(ctx context.Context, group string, topics []model.Topic) ([]int64, error) {
	sample, err := r.SampleOffsets(ctx, group, topics)
	if err != nil {
		return nil, err
	}
	lags := make([]int64, len(sample.EndOffsets))
	for p, committed := range sample.CommittedOffsets {
		if lags[p] = NoCommit; committed >= 0 {
			lags[p] = max(sample.EndOffsets[p]-committed, 0)
		}
	}
	return lags, nil
}
