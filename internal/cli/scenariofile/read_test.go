package scenariofile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/printable"
	_ "github.com/kassign/kassign/internal/testutil/seeded"
)

const sample = `version: 1
topics:
  - name: orders
    partitions: 12
  - {name: audit, partitions: 3}
layout: A
# How the deploy goes.
timing:
  jitter: 2s
steps:
  - action: start
    machines: 4
  - action: pause
    duration: 1m
`

func TestErrorsNameLineAndField(t *testing.T) {
	for _, c := range []struct{ old, new, expected string }{
		{"version: 1", "version: 2\ncolour: red", "line 1: version: is 2; this release reads version 1"},
		{"version: 1\n", "", "line 1: version: is missing"},
		{"layout: A", "layuot: A", `line 6: layuot: is an unknown key; the keys here are version, topics, layout`},
		{"machines: 4", "machine: 4", `line 12: steps[0].machine: is an unknown key`},
		{"layout: A", "layout: A\nlayout: B", `line 7: layout: is given twice`},
		{"layout: A", "layout: [A]", "line 6: layout: it must be a name"},
		{"layout: A", "layout: A\nstatic: maybe", `line 7: static: is "maybe"; it must be true or false`},
		{"layout: A", "layout: A\nstrategies: [range]", `line 7: strategies[0]: strategy "range" must begin`},
		{"partitions: 12", "partitions: 1.2", `line 4: topics[0].partitions: is "1.2"; it must be a whole number`},
		{"partitions: 12", "partitions: 99999999999", `line 4: topics[0].partitions: is "99999999999"`},
		{"partitions: 12", "partitions: 2000000", "line 4: topics[0].partitions: is 2000000; it must be from 0 to 1000000"},
		{", partitions: 3", "", "line 5: topics[1].partitions: is missing"},
		{"jitter: 2s", "jitter: 2000", `line 9: timing.jitter: is "2000"; it must be a time with its unit`},
		{"jitter: 2s", "heartbeat: 40s", "line 9: timing.heartbeat: is 40s"},
		{"machines: 4", "machines:", "line 12: steps[0].machines: has no value"},
		{"    duration: 1m\n", "", "line 13: steps[1].duration: action pause needs it"},
		{"action: pause", "action: nap", `line 13: steps[1].action: is "nap"`},
		{"partitions: 3}", "partitions: 3", `line 6: did not find expected ',' or '}', near "layout: A", while parsing a flow mapping from line 5`},
		{"layout: A", "layout: *größe", "line 6: unknown anchor 'größe'"},
		{"layout: A", "layout: A\nracks: east", "line 7: racks: it must be a list"},
		{"layout: A", "layout: A\nracks:", "line 7: racks: has no value"},
		{"layout: A", "layout: A\ncapacities: [1, 2,\n  3, 4x]", `line 8: capacities[3]: is "4x"`},
		{"layout: A", "machines: [{consumers: [{owned: {a/b: [0],\n  a/b: [1]}}]}]", "line 7: machines[0].consumers[0].owned.a/b: is given twice"},
		{"layout: A", "machines: [{consumers: [" + strings.Repeat("{},", sim.MaxConsumers) + "{}]}]", "more than the limit of 50000 consumers"},
		{"layout: A", "timing: &a {<<: *a}", "line 6: it is nested more than 32 deep"},
		{"duration: 1m\n", "duration: 1m\n---\nversion: 1\n", "line 16: a second document"},
		{"layout: A", "layout: " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "line 6: it is nested more than 32 deep"},
		{"version: 1", "version:\u00a01", "line 1 has a tab or a no-break space"},
		{"  jitter", "\tjitter", "line 9 has a tab"},
		{"layout: A", "layout: D", `line 6: layout: is "D"; it must be one-consumer (A), consumer-per-topic (B) or`},
		{"layout: A", "layout: &a [*a]", "line 6: it is nested more than 32 deep"},
		{"layout: A", "layout: A\npods: 101", "line 7: pods: is 101; it must be from 0 to 100"},
		{"layout: A", "layout: A\ncapacities:\n  - 1\n  - 17", "line 9: capacities[1]: is 17"},
		{"partitions: 3}", "partitions: 3, traffic: [1, 2]}", "line 5: topics[1].traffic: there are 2 rates for 3 partitions"},
		{"partitions: 3}", "partitions: 3, traffic: [1, NaN, 2]}", "line 5: topics[1].traffic[1]: is NaN"},
		{"partitions: 3}", "partitions: 3, traffic: 500}", "line 5: topics[1].traffic: it must be a list with a rate for each partition, or"},
		{"partitions: 3}", "partitions: 3, traffic: {skew: 1}}", "line 5: topics[1].traffic: needs a total"},
		{"partitions: 3}", "partitions: 3, traffic: {total: 9, skew: -1}}", "line 5: topics[1].traffic.skew: is -1"},
		{sample, "```yaml\n" + sample, "line 1: found character that cannot start any token, near \"```yaml\""},
		{sample, "{\n// a: b\n\"version\": 1}", "as JSON, line 2: invalid character '/'"},
		{sample, "- a list\n", "line 1: the file: it must be keys and values"},
		{"layout: A", "a: &a [" + strings.Repeat("x", 1<<18) + "]\nb: [" + strings.Repeat("*a,", 3000) + "*a]", "with its aliases written out"},
		{"partitions: 3}", "partitions: 1, racks: [East]}\nracks: [east]", `line 5: topics[1].racks[0]: "East" is not among the file's racks`},
		{"layout: A", "groups: [g]\nmachines: [{name: m, consumers: [{group: G}]}]", `line 7: machines[0].consumers[0].group: "G" is not among`},
		{"orders", "ord\xe9rs", "save it as UTF-8"},
		{sample, "# nothing\n", "it is empty"},
		{sample, strings.Repeat("#", maxFileSize+1), "larger than the limit"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			_, err := parsePlan([]byte(strings.ReplaceAll(strings.Replace(sample, c.old, c.new, 1), "\n", newline)))
			assert.ErrorContains(t, err, c.expected, "newline %q", newline)
		}
	}
}

func TestEquivalentSyntaxDecodesEqually(t *testing.T) {
	expected, err := parsePlan([]byte(sample))
	require.NoError(t, err)
	assert.Equal(t, []sim.Step{{Action: sim.Start, Machines: 4}, {Action: sim.Pause, Duration: time.Minute}}, expected.Scenario.Steps)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for _, spelling := range []string{
		utf16, "\ufeff" + sample, "---\n" + sample + "...\n", strings.ReplaceAll(sample, "\n", "\r\n"),
		"%YAML 1.2\n---\n" + sample, strings.Replace(sample, "layout: A", "layout: one-consumer", 1),
		strings.Replace(sample, "- action: pause", "- <<: [{action: pause}, {action: stop, duration: 1s}]", 1),
		`{"version": 1, "topics": [{"name": "orders", "partitions": 12}, {"name": "\u0061udit", "partitions": "3"}], "layout": "A",
		  "timing": {"jitter": "2s"}, "steps": [{"action": "start", "machines": 4}, {"action": "pause", "duration": "1m"}]}`,
		strings.Replace(sample, "12", "012", 1), strings.Replace(sample, "12", `"12"`, 1),
	} {
		actual, err := parsePlan([]byte(spelling))
		require.NoError(t, err, spelling)
		assert.Equal(t, expected, actual, spelling)
	}
}

func TestNumericNamesAndAliasesKeepSourceText(t *testing.T) {
	plan, err := parsePlan([]byte("version: 1\nlayout: A\ntopics: [{name: 1.10, partitions: &n 5}, {name: 007, partitions: *n}]"))
	require.NoError(t, err)
	assert.Equal(t, []sim.Topic{{Name: "1.10", Partitions: 5}, {Name: "007", Partitions: 5}}, plan.Scenario.Topics)
}

func TestSnapshotRoundTripsArbitraryNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.StringN(1, 20, 80)
		topic := names.Draw(t, "topic")
		expected := sim.Scenario{
			Topics: []sim.Topic{{Name: topic, Partitions: 2, Racks: []string{"", names.Draw(t, "rack")}, Traffic: []float64{0.0125, 123456}}},
			Machines: []sim.Machine{{Name: names.Draw(t, "machine"), Consumers: []sim.Consumer{{
				Group: names.Draw(t, "group"), Topics: []string{topic}, Owned: map[string][]int32{topic: {1, 0}},
				Rack: "east", Capacity: 3, Static: true,
			}}}},
			Timing: sim.DefaultTiming(),
		}
		data, err := EncodeSnapshot(expected)
		require.NoError(t, err)
		require.Equal(t, string(printable.EscapeJSON(data)), string(data))
		plan, err := parsePlan(data)
		require.NoError(t, err)
		expected.Racks = slices.Compact(slices.Sorted(slices.Values([]string{"east", expected.Topics[0].Racks[1]})))
		require.Equal(t, expected, plan.Scenario)
	})
}

func TestDistributionUsesCurrentPartitionCount(t *testing.T) {
	plan, err := parsePlan([]byte(sample + `  - {action: set-traffic, topic: audit, traffic: {total: 30}}
  - {action: grow-topic, topic: audit, partitions: 5, traffic: {total: 10}}
  - {action: set-traffic, topic: audit, traffic: {total: 50, skew: 1, seed: 4}}
`))
	require.NoError(t, err)
	steps := plan.Scenario.Steps[2:]
	assert.InDeltaSlice(t, []float64{10, 10, 10}, steps[0].Traffic, 1e-9)
	assert.InDeltaSlice(t, []float64{2, 2, 2, 2, 2}, steps[1].Traffic, 1e-9)
	assert.Equal(t, sim.SkewedTraffic("audit", 5, 50, 1, 4), steps[2].Traffic)

	_, err = parsePlan([]byte(sample + "  - {action: set-traffic, topic: audits, traffic: {total: 30}}"))
	assert.EqualError(t, err, `line 15: steps[2].topic: "audits" does not exist`)
}

func TestFirstErrorIsReported(t *testing.T) {
	for range 20 {
		_, err := parsePlan([]byte(sample + "zebra: 1\napple: 2\nmango: 3\n"))
		require.ErrorContains(t, err, "line 15: zebra: is an unknown key")
	}
}

func TestJSONErrorsNameLine(t *testing.T) {
	_, err := parsePlan([]byte("{\"version\": 1, \"layout\": \"A\",\n\"topics\": [{\"name\": \"a\", \"partitions\": 1},\n{\"name\": \"b\"}]}"))
	assert.EqualError(t, err, "line 3: topics[1].partitions: is missing")
}

func TestEncodeSnapshotRejectsInvalidScenario(t *testing.T) {
	_, err := EncodeSnapshot(sim.Scenario{Topics: []sim.Topic{{Name: "t", Partitions: sim.MaxPartitions + 1}}})
	assert.ErrorContains(t, err, "it must be from 0 to 1000000")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"version":1,"topics":[{"name":&t "t","partitions":1}],"machines":[{"name":"m","consumers":[{"group":"g","owned":{*t :[0]}}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if plan, err := parsePlan(data); err == nil {
			assert.NotEmpty(t, plan.Scenario.Topics)
		}
	})
}

func TestRareVersion1SyntaxIsAccepted(t *testing.T) {
	for spelling, name := range map[string]string{
		"\n  -\t{name: a, partitions: 1}\n":                   "a",
		"\r\n  - {name: 'a}#b',# é\r\n    partitions: 1}#c\n": "a}#b",
		"\n  - name: a}#b\n    partitions: '1'# c\n":          "a}#b",
		"[{name: what?now, partitions: 1}]":                   "what?now",
		"[{name: a, partitions: &n.1 1}]\nseed: *n.1":         "a",
		`[{name: "a\/b", partitions: 1}] # a comment`:         "a/b",
		`[{name: "\ud83d\ude00", partitions: 1}] # a pair`:    "\U0001F600",
		"[{name: é, partitions: &größe 1}]\nseed: *größe":     "é",
		`[{name: '\ud83d\ude00', partitions: 1}]`:             `\ud83d\ude00`,
		`[{name: "\\ud83d", partitions: 1}]`:                  `\ud83d`,
		"\n  - name: a\x01b\n    partitions: 1\n":             "a\x01b",
	} {
		plan, err := parsePlan([]byte("version: 1\nlayout: A\ntopics: " + spelling))
		require.NoError(t, err, spelling)
		assert.Equal(t, []sim.Topic{{Name: name, Partitions: 1}}, plan.Scenario.Topics, spelling)
	}
}

func TestLongNumberListsAreMaskedAndDecodeEqually(t *testing.T) {
	const pairCount = 100_000
	const name = "a[1, 2,3] ,4 5"
	text := "version: 1\nlayout: A\ntopics:\n  - name: " + name + "\n    partitions: 1\n  - {name: '" + name + "!', partitions: 12, racks: []}\n" +
		"capacities: [ 3,\n  " + strings.Repeat("1, 2,", pairCount) + "\"4\", &n 5,6, *n]\n"
	require.Less(t, strings.Count(string(newMasker().maskText([]byte(text))), ","), 100, "commas left for the parser")
	plan, err := parsePlan([]byte(text))
	require.NoError(t, err)
	assert.Equal(t, name, plan.Scenario.Topics[0].Name)
	assert.Equal(t, name+"!", plan.Scenario.Topics[1].Name)
	assert.Equal(t, slices.Concat([]int{3}, slices.Repeat([]int{1, 2}, pairCount), []int{4, 5, 6, 5}), plan.Scenario.Capacities)
}
