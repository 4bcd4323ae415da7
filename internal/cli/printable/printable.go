// Package printable escapes non-graphic characters, which a terminal would interpret or hide.
// Names from files and from Kafka clients are untrusted.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// EscapeText replaces each non-graphic character of s with its Go escape sequence.
func EscapeText(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// EscapeJSON escapes the non-graphic characters that encoding/json emits verbatim, such as
// U+009B and U+202E. The result decodes to the same value.
func EscapeJSON(encoded []byte) []byte {
	escaped := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if unicode.IsGraphic(r) || r == '\n' {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
