package docs_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layers lists directories in import order. Outside its tests, a package imports only its own layer and earlier ones.
var layers = [][]string{
	{"internal/contextcall"},
	{"internal/assign"},
	{"internal/kafka"},
	{"strategies"},
	{"internal/group"},
	{"adapters"},
	{"internal/harness", "coordcore"},
	{"internal/cli"},
	{"cmd", "bench", "proptest", "docs"},
	{"internal/testutil"}, // last, so that only tests import it
}

// standardLibraryOnly are the directories whose packages import no other module.
var standardLibraryOnly = []string{"internal/contextcall", "internal/assign"}

func isUnderAny(path string, directories []string) bool {
	return slices.ContainsFunc(directories, func(directory string) bool { return strings.HasPrefix(path+"/", module+directory+"/") })
}

func findLayerIndex(t *testing.T, path string) int {
	index := slices.IndexFunc(layers, func(directories []string) bool { return isUnderAny(path, directories) })
	require.GreaterOrEqual(t, index, 0, "package %s is in no layer", path)
	return index
}

func TestImportOrder(t *testing.T) {
	for _, line := range runGoList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		paths := strings.Fields(line)
		importer, layerIndex := paths[0], findLayerIndex(t, paths[0])
		for _, imported := range paths[1:] {
			host, _, _ := strings.Cut(imported, "/")
			if strings.HasPrefix(imported, module) {
				assert.LessOrEqual(t, findLayerIndex(t, imported), layerIndex, "%s imports %s", importer, imported)
			} else if strings.Contains(host, ".") {
				assert.False(t, isUnderAny(importer, standardLibraryOnly), "%s imports %s", importer, imported)
			}
		}
	}
}
