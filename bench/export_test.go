package bench

import (
	"flag"

	"github.com/kassign/kassign/strategies"
)

// MaxPartitionsFlag is shared with the benchmarks of package bench_test.
var MaxPartitionsFlag = flag.Int("largest", strategies.MaxPartitions, "leave out workloads with more partitions than this")
