package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTrackerDistinguishesTransferFromOverlap(t *testing.T) {
	tracker, p := newOwnershipTracker(), Partition{"x", 0}
	tracker.recordAcquisition("a", 1, p)
	tracker.recordRelease("a", p)
	tracker.recordAcquisition("b", 3, p)
	assert.Empty(t, tracker.Overlaps())
	assert.Equal(t, Owners{p: "b"}, tracker.Owners())

	tracker.recordAcquisition("c", 2, p)
	assert.Empty(t, tracker.Owners())
	tracker.recordRelease("b", p)
	assert.Equal(t, Owners{p: "c"}, tracker.Owners())
	assert.Equal(t, []Overlap{{p, "b", "c", 3}}, tracker.Overlaps())
	assert.Equal(t, map[string]int{"a": 1, "b": 1}, tracker.ReleaseCounts())
}

func TestTrackerDetectsSkippedRecord(t *testing.T) {
	tracker, p := newOwnershipTracker(), Partition{"x", 0}
	tracker.markConsumed(recordPosition{p, 0})
	for offset := range int64(3) {
		tracker.markProduced(recordPosition{p, offset})
	}
	tracker.markConsumed(recordPosition{p, 2})
	tracker.markConsumed(recordPosition{p, 2})

	consumed, unconsumed := tracker.CountRecords()
	assert.Equal(t, 2, consumed)
	assert.Equal(t, 1, unconsumed)
}
