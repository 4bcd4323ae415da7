// Package scenariofile reads and writes the files that "kassign simulate" runs:
// scenarios, and snapshots, which list running machines and no steps.
//
// A file is JSON or YAML. YAML is first converted to JSON with the same line numbers,
// so both share one schema and one set of errors. JSON needs no syntax tree, which
// bounds the memory for a large snapshot.
package scenariofile

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kassign/kassign/coordcore/sim"
)

// Version is the version of the file format. Later releases must keep reading it.
const Version = 1

const maxFileSize = 8 << 20

// Plan is a scenario and the strategies to compare on it.
type Plan struct {
	Scenario   sim.Scenario
	Strategies []string
}

// Read reads and validates a scenario or a snapshot. The first error is reported
// with its line and field.
func Read(path string) (Plan, error) {
	source, err := os.Open(path)
	if err != nil {
		return Plan{}, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if err != nil {
		return Plan{}, err
	}
	plan, err := parsePlan(data)
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %s", path, truncateMessage(err.Error()))
	}
	return plan, nil
}

func parsePlan(data []byte) (Plan, error) {
	if len(data) > maxFileSize {
		return Plan{}, fmt.Errorf("it is larger than the limit of %d MiB", maxFileSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return Plan{}, fmt.Errorf("save it as UTF-8: %w", err)
	}
	if jsonErr := json.Unmarshal(text, new(jsontext.Value), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); jsonErr != nil {
		converted, err := convertYAMLToJSON(text)
		if e, ok := errors.AsType[*jsontext.SyntacticError](jsonErr); ok && err != nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
			err = fmt.Errorf("as JSON, line %d: %w; as YAML, %w", findLineNumber(text, e.ByteOffset), e.Err, err)
		}
		if err != nil {
			return Plan{}, err
		}
		text = converted
	}
	doc, err := unmarshalDocument(text)
	if err != nil {
		return Plan{}, locateError(text, err)
	}
	plan, err := buildPlan(doc)
	return plan, locateError(text, err)
}
