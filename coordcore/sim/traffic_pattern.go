package sim

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/harness/trafficgen"
)

// Limits of [Batching] and [Job].
const (
	MaxBatchRecords = 1_000_000
	MaxProducers    = 1_000
	MaxJobFactor    = 1_000
)

// Batching makes a topic's producers keyless. Each sends Records consecutive records to one
// partition, which it selects at random in proportion to the partitions' rates.
type Batching struct {
	// Records is 0 for no batching. Default partitioners switch after 64 KiB (franz-go) or
	// 16 KiB (Java).
	Records int
	// Producers share the topic's rate equally. Zero means 1.
	Producers int
}

// Job multiplies the rates of Partitions by Factor for the last Duration of each Period.
// A [Share] counts its mean rate.
type Job struct {
	// Period is 0 for no job.
	Period, Duration time.Duration
	// Factor is at least 1.
	Factor     float64
	Partitions []int32
}

func (t *Topic) checkPattern(c *fieldChecker, at string) {
	if b := t.Batching; b != (Batching{}) {
		checkRange(c, at+"batching.records", b.Records, 1, MaxBatchRecords)
		checkRange(c, at+"batching.producers", b.Producers, 0, MaxProducers)
	}
	j := t.Job
	if j.Period == 0 && j.Duration == 0 && j.Factor == 0 && len(j.Partitions) == 0 {
		return
	}
	checkRange(c, at+"job.period", j.Period, time.Second, MaxDuration)
	checkRange(c, at+"job.duration", j.Duration, time.Millisecond, j.Period)
	c.checkCondition(j.Factor >= 1 && j.Factor <= MaxJobFactor, at+"job.factor", "is %v; it must be from 1 to %d", j.Factor, MaxJobFactor)
	c.checkCondition(len(j.Partitions) > 0, at+"job.partitions", "is missing")
	isListed := map[int32]bool{}
	for i, partition := range j.Partitions {
		field := fmt.Sprintf("%sjob.partitions[%d]", at, i)
		checkRange(c, field, int(partition), 0, cmp.Or(t.Partitions, MaxPartitions)-1)
		c.checkCondition(!isListed[partition], field, "%d is listed twice", partition)
		isListed[partition] = true
	}
}

// addPattern applies topic's Batching and Job to all of its later rate periods.
func (c *cluster) addPattern(topic Topic, seed uint64) {
	if topic.Batching.Records > 0 || topic.Job.Period > 0 {
		c.patterns[topic.Name] = trafficgen.Traffic{
			Batching: trafficgen.Batching(topic.Batching), Job: trafficgen.Job(topic.Job), Seed: seed ^ hashTopicName(topic.Name),
		}
	}
}

func hashTopicName(topic string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(topic))
	return hash.Sum64()
}

// patternCounter counts the records of a rate period that has a pattern. The cost of a count
// grows with its time span, so each starts from the nearest of the latest checkpoints.
type patternCounter struct {
	traffic     trafficgen.Traffic
	checkpoints []checkpoint
}

// checkpoint has each partition's records from the start of the period until time.
type checkpoint struct {
	time   time.Duration
	counts []float64
}

func (c *patternCounter) countRecords(partition int32, at time.Duration) float64 {
	const maxCheckpointCount = 8
	if int(partition) >= len(c.traffic.Rates) {
		return 0
	}
	nearest := slices.MinFunc(c.checkpoints, func(a, b checkpoint) int { return cmp.Compare((a.time - at).Abs(), (b.time - at).Abs()) })
	if nearest.time == at {
		return nearest.counts[partition]
	}
	counts := c.traffic.CountRecords(min(nearest.time, at), max(nearest.time, at))
	for p, count := range counts {
		counts[p] = max(nearest.counts[p]+float64(cmp.Compare(at, nearest.time))*count, 0)
	}
	c.checkpoints = append(c.checkpoints[max(len(c.checkpoints)+1-maxCheckpointCount, 0):], checkpoint{at, counts})
	return counts[partition]
}
