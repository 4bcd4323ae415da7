package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Placement is an assignment, aggregated by machine.
type Placement struct {
	Balance
	Machines []Load `json:"machines"`
}

// Balance holds the metrics of an assignment.
type Balance struct {
	Spread  Spread  `json:"spread"`
	Unowned int     `json:"unowned"`
	OffRack int     `json:"off_rack"`
	Peak    float64 `json:"traffic_peak,omitempty"`
	MaxRate float64 `json:"busiest_records_per_second,omitempty"`
}

// SpreadNote defines a Spread in a report.
const SpreadNote = "A spread is the maximum partition count minus the minimum, ignoring capacity."

// Spread is the maximum partition count minus the minimum, at each level.
type Spread struct {
	Member int `json:"member"`
	Topic  int `json:"topic"`
	Host   int `json:"machine"`
}

// Load is one machine's partition counts and record rate.
type Load struct {
	Machine string         `json:"name"`
	Total   int            `json:"total"`
	Topics  map[string]int `json:"topics"`
	Traffic float64        `json:"records_per_second,omitempty"`
}

// NewPlacement sorts loads in place by descending Total, and then by topic counts so
// that equal machines are adjacent.
func NewPlacement(balance Balance, loads []Load) Placement {
	topicsByMachine := make(map[string][]string, len(loads))
	for _, load := range loads {
		topicsByMachine[load.Machine] = slices.Sorted(maps.Keys(load.Topics))
	}
	slices.SortFunc(loads, func(a, b Load) int {
		compareTopics := func(x, y string) int { return cmp.Or(strings.Compare(x, y), b.Topics[y]-a.Topics[x]) }
		return cmp.Or(b.Total-a.Total, slices.CompareFunc(topicsByMachine[a.Machine], topicsByMachine[b.Machine], compareTopics), strings.Compare(a.Machine, b.Machine))
	})
	return Placement{balance, loads}
}

// ListTopics returns the sorted names of the topics in loads.
func ListTopics(loads []Load) []string {
	topics := map[string]int{}
	for _, load := range loads {
		maps.Copy(topics, load.Topics)
	}
	return slices.Sorted(maps.Keys(topics))
}
