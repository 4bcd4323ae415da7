package docs_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	franz   = "github.com/twmb/franz-go/pkg/kgo"
	sarama  = "github.com/IBM/sarama"
	kafkaGo = "github.com/segmentio/kafka-go"
	rapid   = "pgregory.net/rapid"
)

func listDependencies(t *testing.T, args ...string) (internal, external []string) {
	for _, path := range runGoList(t, append([]string{"-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}"}, args...)...) {
		if strings.HasPrefix(path, module) {
			internal = append(internal, path)
		} else if path != "" {
			external = append(external, path)
		}
	}
	return internal, external
}

// TestExternalDependencies limits each public package to the external packages that docs/architecture.md lists.
func TestExternalDependencies(t *testing.T) {
	for name, allowed := range map[string][]string{
		"strategies":         {"fmt"},
		"coordcore":          {"fmt"},
		"adapters/franz":     {franz},
		"adapters/sarama":    {sarama},
		"adapters/segmentio": {kafkaGo},
		"coordcore/sim":      {franz, sarama, kafkaGo},
		"bench":              {franz, sarama, kafkaGo},
		"proptest":           {franz, sarama, kafkaGo, rapid},
	} {
		_, permitted := listDependencies(t, allowed...)
		_, linked := listDependencies(t, module+name)
		assert.Subset(t, permitted, linked, name)
	}
}

// A program's go.sum also lists what the tests of its dependencies import.
func TestAdapterDependsOnOneClient(t *testing.T) {
	clients := map[string]string{"franz": "github.com/twmb/franz-go", "sarama": sarama, "segmentio": kafkaGo}
	for adapter := range clients {
		linked, _ := listDependencies(t, module+"adapters/"+adapter)
		_, needed := listDependencies(t, append([]string{"-test"}, linked...)...)
		for other, client := range clients {
			isRequired := slices.ContainsFunc(needed, func(path string) bool { return strings.HasPrefix(path, client) })
			assert.Equal(t, other == adapter, isRequired, "adapters/%s and %s", adapter, client)
		}
	}
}
