package scenariofile

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// These bound the expansion of nested or recursive aliases.
const (
	maxMergedKeys   = maxFileSize / 2
	maxExpandedSize = 4 * maxFileSize
	maxDepth        = 32
)

// The library rejects "%YAML 1.2", which differs from 1.1 only in conversions that are unused here.
var versionDirective = regexp.MustCompile(`(?m)^%YAML +1\.2`)

// convertYAMLToJSON keeps each value on its line. Every scalar becomes a string of its source
// text, since the library's conversions would read 010 as 8, and a topic named 1.10 as "1.1".
func convertYAMLToJSON(text []byte) ([]byte, error) {
	m := newMasker()
	masked := m.maskText(versionDirective.ReplaceAll(text, []byte("%YAML 1.1")))
	for parsedSize := 0; ; parsedSize += len(masked) {
		output, err := (&jsonWriter{masker: m, line: 1}).writeStream(masked)
		e, ok := errors.AsType[*yaml.LoadError](err)
		if !ok {
			return output, err
		}
		// The format allows a comment directly after a token, as in "[a]# b". Only the parser can
		// distinguish that from a "#" within a value, so insert a space where it stopped and retry.
		if !strings.Contains(e.Message, "comment without preceding whitespace") || parsedSize > maxFileSize {
			return nil, errors.New(m.unmaskText(formatSyntaxError(text, e), false))
		}
		runes := bytes.Runes(masked)
		masked = []byte(string(slices.Insert(runes, min(e.Mark.Index, len(runes)), ' ')))
	}
}

// writeStream returns the JSON for the one non-empty document in text.
func (w *jsonWriter) writeStream(text []byte) ([]byte, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && w.output == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return w.output, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case w.output != nil:
			return nil, fmt.Errorf("line %d: a second document begins; a file holds one scenario", document.Content[0].Line)
		default:
			if err := w.writeNode(document.Content[0], 0); err != nil {
				return nil, err
			}
		}
	}
}

// invalidSpace matches whitespace that looks like a space but is not one in YAML.
var invalidSpace = regexp.MustCompile(`(?m)^ *\t|\x{a0}`)

func formatSyntaxError(text []byte, e *yaml.LoadError) string {
	lines := bytes.SplitN(text, []byte("\n"), e.Mark.Line+2)
	message := fmt.Sprintf("line %d: %s, near %+.40q", e.Mark.Line, e.Message, bytes.Trim(lines[min(max(e.Mark.Line, 1), len(lines))-1], " \r"))
	if e.ContextMsg != "" && e.ContextMark.Line != e.Mark.Line {
		message += fmt.Sprintf(", %s from line %d", e.ContextMsg, e.ContextMark.Line)
	}
	if match := invalidSpace.FindIndex(text); match != nil {
		message += fmt.Sprintf("; line %d has a tab or a no-break space, where YAML needs plain spaces", findLineNumber(text, int64(match[0])))
	}
	return message
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

type jsonWriter struct {
	masker
	output         []byte
	line           int
	mergedKeyCount int // includes overridden keys, which add nothing to output
}

// beginValue writes a comma if one is due, and advances to node's line.
func (w *jsonWriter) beginValue(node *yaml.Node) {
	if len(w.output) > 0 && !strings.ContainsRune("[{:", rune(w.output[len(w.output)-1])) {
		w.output = append(w.output, ',')
	}
	for ; w.line < node.Line; w.line++ {
		w.output = append(w.output, '\n')
	}
}

func (w *jsonWriter) checkLimits(depth int) error {
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d: it is nested more than %d deep", w.line, maxDepth)
	case len(w.output) > maxExpandedSize || w.mergedKeyCount > maxMergedKeys:
		return fmt.Errorf("with its aliases written out, it is larger than the limit of %d MiB", maxExpandedSize>>20)
	}
	return nil
}

func (w *jsonWriter) writeNode(node *yaml.Node, depth int) error {
	w.beginValue(node)
	if err := w.checkLimits(depth); err != nil {
		return err
	}
	switch node = resolveAlias(node); {
	case node.Kind == yaml.SequenceNode:
		w.output = append(w.output, '[')
		for _, element := range node.Content {
			// A plain scalar in a flow sequence contains a comma only if it is masked numbers.
			if node.Style&yaml.FlowStyle != 0 && element.Kind == yaml.ScalarNode && element.Style == 0 && strings.HasPrefix(element.Value, string(w.masker)) {
				for number := range strings.SplitSeq(w.getScalarText(element), ",") {
					w.beginValue(element)
					w.writeString(strings.Trim(number, " "))
				}
			} else if err := w.writeNode(element, depth+1); err != nil {
				return err
			}
		}
		w.output = append(w.output, ']')
	case node.Kind == yaml.MappingNode:
		w.output = append(w.output, '{')
		if err := w.writePairs(node, map[string]*yaml.Node{}, depth); err != nil {
			return err
		}
		w.output = append(w.output, '}')
	case isNull(node):
		w.output = append(w.output, "null"...)
	default:
		w.writeString(w.getScalarText(node))
	}
	return nil
}

func (w *jsonWriter) getScalarText(node *yaml.Node) string {
	return w.unmaskText(node.Value, node.Style&yaml.DoubleQuotedStyle != 0)
}

func (w *jsonWriter) writeString(text string) {
	w.output, _ = jsontext.AppendQuote(w.output, text) // text is valid UTF-8
}

// writePairs writes mapping's own pairs, then those of its "<<" merge keys. sources maps each
// written key to its mapping, and the first mapping wins. A key that one mapping repeats is
// written twice, so that the JSON decoder rejects it.
func (w *jsonWriter) writePairs(mapping *yaml.Node, sources map[string]*yaml.Node, depth int) error {
	var merges []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := resolveAlias(pair[0]), pair[1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key must be a name", pair[0].Line)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.Tag == "!!merge":
			merges = append(merges, value)
		case sources[key.Value] == nil || sources[key.Value] == mapping:
			sources[key.Value] = mapping
			w.beginValue(pair[0])
			w.writeString(w.getScalarText(key))
			w.output = append(w.output, ':')
			if err := w.writeNode(value, depth+1); err != nil {
				return err
			}
		}
	}
	for _, merge := range merges {
		source := *resolveAlias(merge) // a copy, to distinguish two merges of one mapping
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: only keys and values can be merged with <<", merge.Line)
		}
		w.mergedKeyCount += 1 + len(source.Content)/2
		if err := w.checkLimits(depth + 1); err != nil {
			return err
		}
		if err := w.writePairs(&source, sources, depth+1); err != nil {
			return err
		}
	}
	return nil
}
