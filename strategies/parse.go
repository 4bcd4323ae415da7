package strategies

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// optionSyntax is the text form of one option.
type optionSyntax struct {
	// build returns the option for a key with no value. It is nil if a value is required.
	build func() Option
	// parse returns the option for a value. If it is nil, the value is true or false.
	parse func(value string) (Option, error)
	// expected describes a valid value, for error messages.
	expected     string
	isRepeatable bool
}

var syntaxByKey = map[string]optionSyntax{
	"host":                newValueSyntax(Host, func(s string) (string, error) { return s, nil }, "a host name"),
	"capacity":            newValueSyntax(Capacity, strconv.Atoi, "an integer, such as 2"),
	"interval":            newValueSyntax(Interval, time.ParseDuration, "a duration with a unit, such as 30s"),
	"tolerance":           newValueSyntax(Tolerance, parseFloat, "a fraction, such as 0.1"),
	"topic-cost":          newValueSyntax(TopicCost, parseTopicCosts, "distinct topics with costs, such as orders:3+audit:0.5"),
	"revision":            newValueSyntax(Revision, func(s string) (string, error) { return s, nil }, "a name, such as v1.4.2"),
	"rollout-timeout":     newValueSyntax(RolloutTimeout, time.ParseDuration, "a duration with a unit, such as 2m, or 0"),
	"rack-aware":          {build: RackAware},
	"rack-aware-replicas": {build: RackAwareReplicas},
	"independent-topics":  {build: IndependentTopics},
	"ignore-lag":          {build: IgnoreLag},
	"fleet":               {parse: parseFleet, expected: "distinct groups with topics, the own group first, such as billing:orders+payments/audit:logs"},
	"co-partition": {
		build: func() Option { return CoPartition() }, parse: parseCoPartition,
		expected: "two or more topics, such as orders+payments", isRepeatable: true,
	},
}

// errSyntax is replaced by the key's optionSyntax.expected.
var errSyntax = errors.New("invalid syntax")

// Parse returns the built-in strategy that spec describes, so that one environment
// variable can select it. spec is a protocol name followed by comma-separated options,
// such as "load-aware-sticky,tolerance=0.2". Case is ignored in the name and the keys,
// as are spaces around separators.
//
//	host=NAME                               Host
//	capacity=2                              Capacity
//	rack-aware, rack-aware-replicas         RackAware, RackAwareReplicas
//	co-partition=orders+payments            CoPartition; once for each set
//	co-partition                            CoPartition with no topics
//	independent-topics                      IndependentTopics
//	fleet=billing:orders+payments/audit:log Fleet; the own group comes first
//	revision=v1.4.2                         Revision
//	rollout-timeout=2m                      RolloutTimeout
//	interval=30s                            Interval
//	tolerance=0.2                           Tolerance
//	topic-cost=orders:3+audit:0.5           TopicCost
//	ignore-lag                              IgnoreLag
//
// The rack keys, independent-topics and ignore-lag also accept =true and =false.
// [Weights] has no text form.
func Parse(spec string) (Strategy, error) {
	fields := splitAndTrim(spec, ",")
	name := strings.ToLower(fields[0])
	if _, found := solverByName[name]; !found {
		return ByName(fields[0]) // its error lists the names
	}
	var options []Option
	isSeen := map[string]bool{}
	for _, field := range fields[1:] {
		if field == "" {
			continue
		}
		option, isEnabled, err := parseOption(field, isSeen)
		if err == nil && isEnabled {
			options, err = append(options, option), option.validateFor(name)
		}
		if err != nil {
			return nil, fmt.Errorf("kassign: strategy setting %q: %w", field, err)
		}
	}
	return ByName(name, options...)
}

// parseOption parses "key" or "key=value", and adds the key to isSeen. isEnabled is false
// for a flag with the value false.
func parseOption(field string, isSeen map[string]bool) (option Option, isEnabled bool, err error) {
	key, value, hasValue := strings.Cut(field, "=")
	key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
	syntax, found := syntaxByKey[key]
	if !found {
		return option, false, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(syntaxByKey)), ", "))
	}
	if isSeen[key] && !syntax.isRepeatable {
		return option, false, fmt.Errorf("key %q is given twice", key)
	}
	isSeen[key] = true
	switch {
	case !hasValue && syntax.build != nil:
		return syntax.build(), true, nil
	case syntax.parse == nil:
		if isEnabled, err = strconv.ParseBool(value); err != nil {
			return option, false, errors.New("expected no value, true or false")
		}
		return syntax.build(), isEnabled, nil
	}
	if option, err = syntax.parse(value); err != nil || value == "" {
		return option, false, errors.New("expected " + syntax.expected)
	}
	return option, true, nil
}

// newValueSyntax returns the syntax of an option that takes one value.
func newValueSyntax[T any](build func(T) Option, parseValue func(string) (T, error), expected string) optionSyntax {
	return optionSyntax{expected: expected, parse: func(text string) (Option, error) {
		value, err := parseValue(text)
		return build(value), err
	}}
}

func splitAndTrim(text, separator string) []string {
	fields := strings.Split(text, separator)
	for i, field := range fields {
		fields[i] = strings.TrimSpace(field)
	}
	return fields
}

func parseFloat(text string) (float64, error) { return strconv.ParseFloat(text, 64) }

// isInvalidTopicName reports whether name is empty or has a character that Kafka forbids.
func isInvalidTopicName(name string) bool {
	const validCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name == "" || strings.Trim(name, validCharacters) != ""
}

func parseCoPartition(text string) (Option, error) {
	topics := splitAndTrim(text, "+")
	if len(topics) < 2 || slices.ContainsFunc(topics, isInvalidTopicName) {
		return Option{}, errSyntax
	}
	return CoPartition(topics...), nil
}

func parseTopicCosts(text string) (map[string]float64, error) {
	costs := map[string]float64{}
	for _, entry := range splitAndTrim(text, "+") {
		pair := splitAndTrim(entry, ":")
		cost, err := parseFloat(pair[len(pair)-1])
		if _, isRepeated := costs[pair[0]]; err != nil || len(pair) != 2 || isRepeated || isInvalidTopicName(pair[0]) {
			return nil, errSyntax
		}
		costs[pair[0]] = cost
	}
	return costs, nil
}

func parseFleet(text string) (Option, error) {
	ownGroup, topicsByGroup := "", map[string][]string{}
	for i, entry := range splitAndTrim(text, "/") {
		group, list, _ := strings.CutLast(entry, ":")
		group, topics := strings.TrimSpace(group), splitAndTrim(list, "+")
		if group == "" || topicsByGroup[group] != nil || slices.ContainsFunc(topics, isInvalidTopicName) {
			return Option{}, errSyntax
		}
		if topicsByGroup[group] = topics; i == 0 {
			ownGroup = group
		}
	}
	return Fleet(ownGroup, topicsByGroup), nil
}
