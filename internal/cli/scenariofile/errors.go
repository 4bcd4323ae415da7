package scenariofile

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/kassign/kassign/coordcore/sim"
)

func newFieldError(field, format string, args ...any) error {
	return &sim.FieldError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

func findLineNumber(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:offset], []byte("\n"))
}

// locateError rewrites an error in the valid JSON text as "line N: field: cause".
func locateError(text []byte, err error) error {
	format := func(offset int64, pointer jsontext.Pointer, cause string) error {
		field := ""
		for token := range pointer.Tokens() {
			if _, err := strconv.Atoi(token); err == nil {
				field += "[" + token + "]"
			} else {
				field += "." + token
			}
		}
		return fmt.Errorf("line %d: %s: %s", findLineNumber(text, offset), cmp.Or(strings.TrimPrefix(field, "."), "the file"), cause)
	}
	if e, ok := errors.AsType[*sim.FieldError](err); ok {
		return fmt.Errorf("line %d: %w", findLineNumber(text, findFieldOffset(text, e.Field)), e)
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(e, jsontext.ErrDuplicateName) {
		return format(e.ByteOffset, e.JSONPointer, "is given twice")
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return format(e.ByteOffset, e.JSONPointer, describeCause(e))
	}
	return err
}

func describeCause(e *json.SemanticError) string {
	switch {
	case errors.Is(e, json.ErrUnknownName):
		var keys []string
		for field := range e.GoType.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			keys = append(keys, key)
		}
		return "is an unknown key; the keys here are " + strings.Join(keys, ", ")
	case e.Err != nil:
		return e.Err.Error()
	case e.GoType.Kind() == reflect.Slice:
		return "it must be a list"
	}
	return "it must be keys and values"
}

// findFieldOffset returns the offset of a field such as "steps[2].batch" in text or, if it
// is absent, of its nearest ancestor.
func findFieldOffset(text []byte, field string) (offset int64) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	for segment := range strings.FieldsFuncSeq(field, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		container, _ := decoder.ReadToken() // an error recurs in SkipValue
		isObject := container.Kind() == '{'
		for index := 0; ; index++ {
			name := strconv.Itoa(index)
			if isObject {
				key, _ := decoder.ReadToken()
				name = key.String()
			}
			if name == segment {
				break
			}
			if name == "}" || decoder.SkipValue() != nil {
				return offset
			}
		}
		// The decoder is after a key, or before the separator that precedes an element.
		if offset = decoder.InputOffset(); !isObject {
			offset = int64(len(text) - len(bytes.TrimLeft(text[offset:], ", \t\r\n")))
		}
	}
	return offset
}

// truncateMessage elides the middle of a message that quotes a very long key or value.
func truncateMessage(message string) string {
	const headLength, tailLength, maxLength = 100, 250, 450 // runes; the tail has the cause and the valid keys
	runes := []rune(message)
	if len(runes) <= maxLength {
		return message
	}
	return string(runes[:headLength]) + "..." + string(runes[len(runes)-tailLength:])
}
