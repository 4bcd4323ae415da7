// Package docs_test checks the documentation against the code.
package docs_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/kassign/kassign/"

// snippetImports are in scope for a snippet that is not a whole file.
var snippetImports = []string{
	"context", "fmt", "log", "log/slog", "os", "strconv", "testing", "time",
	"github.com/IBM/sarama", "github.com/twmb/franz-go/pkg/kgo", "github.com/segmentio/kafka-go", "pgregory.net/rapid",
	module + "adapters/franz", module + "adapters/sarama", module + "adapters/segmentio",
	module + "bench", module + "coordcore", module + "coordcore/sim", module + "proptest", module + "strategies",
}

// userDeclarations are variables that snippets assume the user's program declares.
const userDeclarations = "var (opts []kgo.Opt; addrs []string; cfg *sarama.Config; config kafka.ReaderConfig)\n"

func runGoList(t *testing.T, args ...string) []string {
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func readPages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "../*.md"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			texts[path] = string(text)
		}
	}
	return texts
}

// TestSnippetsCompile type-checks each page's Go. A snippet is a whole file,
// declarations that the rest of the page can use, or statements. One that needs a
// framework's module is fenced as "go unchecked".
func TestSnippetsCompile(t *testing.T) {
	exports := map[string]string{}
	for _, line := range runGoList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "os/signal"}, snippetImports...)...) {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	positions := token.NewFileSet()
	packages := importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	check := func(page, source string, isWholeFile bool) {
		file, err := parser.ParseFile(positions, page, source, 0)
		require.NoError(t, err)
		config := types.Config{Importer: packages, Error: func(err error) {
			if isWholeFile || !strings.HasSuffix(err.Error(), "and not used") && !strings.Contains(err.Error(), "declared and not used") {
				t.Error(err)
			}
		}}
		_, _ = config.Check("main", positions, []*ast.File{file}, nil) // reported above
	}

	snippets := 0
	for page, text := range readPages(t) {
		fragments := "package page\nimport (\"" + strings.Join(snippetImports, "\"; \"") + "\")\n" + userDeclarations
		for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			snippets++
			switch snippet := match[1]; {
			case strings.HasPrefix(snippet, "package "):
				check(page, snippet, true)
			case regexp.MustCompile(`(?m)^(func|type) `).MatchString(snippet):
				fragments += snippet
			default:
				fragments += fmt.Sprintf("func _() {\n%s}\n", snippet)
			}
		}
		check(page, fragments, false)
	}
	require.Positive(t, snippets)
}

func TestLinkTargetsExist(t *testing.T) {
	for page, text := range readPages(t) {
		for _, match := range regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, "linked from %s", page) && match[2] != "" {
				content, err := os.ReadFile(target)
				require.NoError(t, err)
				assert.Contains(t, listAnchors(string(content)), match[2], "linked from %s to %s", page, target)
			}
		}
	}
}

// listAnchors returns the anchors that GitHub generates for the headings in text.
func listAnchors(text string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
