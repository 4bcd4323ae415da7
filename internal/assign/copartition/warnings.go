package copartition

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kassign/kassign/internal/assign/model"
)

// warningCollector collects the reasons why sets cannot be applied to a group as given.
type warningCollector struct {
	missingTopics, singleTopics []string
	// unassignableSets are the sets that no member subscribes to in full.
	unassignableSets [][]int32
	// unequalPairs has the smallest and largest topic of each set in which they differ.
	unequalPairs [][2]model.Topic
}

func (c *warningCollector) formatWarnings(g *model.Group) (warnings []string) {
	addWarning := func(prefix, list string) {
		if list != "" {
			warnings = append(warnings, prefix+list)
		}
	}
	addWarning("CoPartition leaves out topics that do not exist or that no member reads: ", formatList(model.NewSortedSet(c.missingTopics), strconv.Quote))
	addWarning("CoPartition joins nothing when it is given one topic, so name all the topics of a join in one call: ",
		formatList(model.NewSortedSet(c.singleTopics), strconv.Quote))
	addWarning("co-partitioned topics are kept together only where they have the same subscribers, because no member reads all of ",
		formatList(c.unassignableSets, func(set []int32) string {
			return "(" + formatList(set, func(t int32) string { return strconv.Quote(g.Topics()[t].Name) }) + ")"
		}))
	addWarning("co-partitioned topics differ in size, so they are aligned by partition number but equal keys may not meet: ",
		formatList(c.unequalPairs, func(pair [2]model.Topic) string {
			return fmt.Sprintf("%q has %d partitions and %q has %d", pair[0].Name, pair[0].Len(), pair[1].Name, pair[1].Len())
		}))
	return warnings
}

// formatList formats the first maxListedItems and counts the rest, to bound a log line.
func formatList[T any](items []T, formatItem func(T) string) string {
	const maxListedItems = 5
	var parts []string
	for _, item := range items[:min(len(items), maxListedItems)] {
		parts = append(parts, formatItem(item))
	}
	if len(items) > maxListedItems {
		parts = append(parts, fmt.Sprintf("and %d more", len(items)-maxListedItems))
	}
	return strings.Join(parts, ", ")
}
