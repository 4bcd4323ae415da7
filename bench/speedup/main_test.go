package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWriteReport(t *testing.T) {
	const results = `
BenchmarkLead/client=franz/strategy=cooperative-sticky/workload=a/event=cold/impl=stock-2 1 800 ns/op 90 B/op
BenchmarkLead/client=franz/strategy=cooperative-sticky/workload=a/event=join/impl=stock-2 1 800 ns/op 90 B/op
BenchmarkLead/client=franz/strategy=balance-aware-sticky/workload=a/event=cold/impl=kassign-2 1 100 ns/op 30 B/op
BenchmarkLead/client=franz/strategy=balance-aware-sticky/workload=a/event=join/impl=kassign-2 1 300 ns/op 10 B/op
BenchmarkLead/client=franz/strategy=balance-aware-sticky/workload=a/event=join/impl=kassign-2 1 400 ns/op 10 B/op
BenchmarkLead/client=franz/strategy=balance-aware-sticky/workload=a/event=join/impl=kassign-2 1 9000 ns/op 10 B/op
BenchmarkLead/client=franz/strategy=balance-aware-sticky/workload=b/event=join/impl=kassign-2 1 1 ns/op 1 B/op
`
	var out strings.Builder
	require.NoError(t, writeReport(strings.NewReader(results), &out))
	assert.Contains(t, out.String(), "| Lead | franz | balance-aware-sticky | 2 | 4.0x | 2.0x (a, join) | 3.0x (a, cold) |")
	assert.Contains(t, out.String(), "| a | 2.0x to 8.0x |")
}
