//go:build !race

package livetest

// TimeScale multiplies the intervals of the traffic tests. It is above 1 only under the race detector.
const TimeScale = 1
