// Package rollout describes the fleet that the simulator, the demo, the tests and
// the benchmarks all use: the ways in which a machine can run its consumers, and
// the deploy that shows a sticky assignor's skew.
package rollout

import (
	"fmt"
	"slices"
	"strings"
)

// Layout is a way for each machine to run consumers of all the topics. Its value
// is its letter.
type Layout string

// The layouts.
const (
	OneConsumer      Layout = "A"
	ConsumerPerTopic Layout = "B"
	GroupPerTopic    Layout = "C"
)

// Layouts lists them in order of letter.
var Layouts = []Layout{OneConsumer, ConsumerPerTopic, GroupPerTopic}

var layoutTexts = map[Layout]struct{ name, description string }{
	OneConsumer:      {"one-consumer", "one consumer per machine, reading every topic"},
	ConsumerPerTopic: {"consumer-per-topic", "one consumer per topic per machine, all in one group"},
	GroupPerTopic:    {"group-per-topic", "one consumer per topic per machine, one group per topic"},
}

// Name returns the descriptive name, such as "consumer-per-topic".
func (l Layout) Name() string { return layoutTexts[l].name }

// Label returns the name with the letter, such as "consumer-per-topic (B)".
func (l Layout) Label() string { return fmt.Sprintf("%s (%s)", l.Name(), string(l)) }

// Description explains the layout in one line.
func (l Layout) Description() string { return layoutTexts[l].description }

// ParseLayout parses a layout's name or letter, ignoring case. The caller prefixes
// its error with the flag or key.
func ParseLayout(text string) (Layout, error) {
	for _, l := range Layouts {
		if strings.EqualFold(text, string(l)) || strings.EqualFold(text, l.Name()) {
			return l, nil
		}
	}
	return "", fmt.Errorf("is %q; it must be %s, %s or %s", text, OneConsumer.Label(), ConsumerPerTopic.Label(), GroupPerTopic.Label())
}

// Consumer is one of the consumers that a machine runs.
type Consumer struct {
	Group  string
	Topics []string
}

// ListConsumers returns what each machine runs. They all join sharedGroup, except
// under GroupPerTopic, where each group is named after its topic.
func (l Layout) ListConsumers(sharedGroup string, topics []string) []Consumer {
	if l == OneConsumer {
		return []Consumer{{sharedGroup, slices.Clone(topics)}}
	}
	consumers := make([]Consumer, len(topics))
	for i, topic := range topics {
		consumers[i] = Consumer{sharedGroup, []string{topic}}
		if l == GroupPerTopic {
			consumers[i].Group = topic
		}
	}
	return consumers
}
