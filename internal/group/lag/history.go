package lag

import (
	"math"
	"slices"
)

const (
	minSnapshotCount = 8
	maxSnapshotCount = 64
	// maxHistoryOffsets bounds partitions times snapshots, at 16 bytes each.
	maxHistoryOffsets = 1 << 19
)

type snapshot struct {
	time          float64
	ends, commits []int64
	// isCurrent is true, by member, if its commits reflect its position: one has just
	// advanced, or it has no lag.
	isCurrent []bool
}

// history holds snapshots, oldest first. Their spacing grows with their age, so that a
// bounded number covers a delay of hours.
type history []snapshot

func (h *history) add(s snapshot) {
	*h = append(*h, s)
	if len(*h) <= min(max(maxHistoryOffsets/max(len(s.ends), 1), minSnapshotCount), maxSnapshotCount) {
		return
	}
	snapshots, removed, minRelativeGap := *h, 0, math.Inf(1)
	for i := 1; i < len(snapshots)-1-maxWindow; i++ {
		if gap := (snapshots[i+1].time - snapshots[i-1].time) / (s.time - snapshots[i].time); gap < minRelativeGap {
			removed, minRelativeGap = i, gap
		}
	}
	const maxAge = 10_000
	if s.time-snapshots[1].time > maxAge {
		removed = 0
	}
	*h = slices.Delete(snapshots, removed, removed+1)
}

// getRecent returns the snapshot count before the latest, or the oldest.
func (h history) getRecent(count int) *snapshot { return &h[max(len(h)-1-count, 0)] }

// estimateAge interpolates how long ago partition p's record at offset was produced. gap is
// the spacing of the snapshots around that time. ok is false if it precedes the history.
func (h history) estimateAge(p int, offset int64) (age, gap float64, ok bool) {
	after := h.getRecent(0)
	now := after.time
	if offset >= after.ends[p] {
		return 0, 0, true
	}
	for i := len(h) - 2; i >= 0; i-- {
		before := &h[i]
		switch end := before.ends[p]; {
		case end > offset:
			after = before
		case end >= 0:
			gap = after.time - before.time
			return now - before.time - gap*float64(offset-end)/float64(after.ends[p]-end), gap, true
		}
	}
	return 0, 0, false
}

// computeOffsetGrowth returns after - before, or 0 if either offset is unknown or the log shrank.
func computeOffsetGrowth(before, after int64) float64 {
	if before < 0 || after < before {
		return 0
	}
	return float64(after - before)
}
