//go:build race

package livetest

// TimeScale multiplies the intervals of the traffic tests. The race detector multiplies the CPU time per record.
const TimeScale = 2
