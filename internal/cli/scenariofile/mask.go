package scenariofile

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json/jsontext"
	"fmt"
	"regexp"
	"strings"
)

// maskedText matches the text that is hidden from the YAML parser:
//   - Control and non-ASCII characters, and surrogate escapes. The format allows them, but
//     the parser rejects the first anywhere, the second in anchors and the third in quotes.
//   - Comma-separated numbers, most of a large file, at 200 bytes of syntax tree each.
//
// It also matches an escaped backslash, so that this cannot start a surrogate escape.
var maskedText = regexp.MustCompile(`[^\t\n\r -~\x{85}\x{2028}\x{2029}\x{feff}]+|(?:\\u[dD][89a-fA-F][[:xdigit:]]{2})+|[\[,]\s*\d[\d.]*(?: *, *\d[\d.]*)+|\\\\`)

// masker replaces maskedText with placeholders: its own random prefix, the text in hex, and "_".
type masker string

func newMasker() masker { return masker("q" + rand.Text()[:8]) }

func (m masker) maskText(text []byte) []byte {
	return maskedText.ReplaceAllFunc(text, func(match []byte) []byte {
		if string(match) == `\\` {
			return match
		}
		masked := bytes.TrimLeft(match, "[, \t\r\n")
		return fmt.Appendf(nil, "%s%s%x_", match[:len(match)-len(masked)], m, masked)
	})
}

// unmaskText restores the placeholders in value, and decodes its surrogate escapes if isDoubleQuoted.
func (m masker) unmaskText(value string, isDoubleQuoted bool) string {
	parts := strings.Split(value, string(m))
	for i, part := range parts[1:] {
		digits, suffix, _ := strings.Cut(part, "_")
		original, _ := hex.DecodeString(digits) // written by maskText
		if isDoubleQuoted && bytes.HasPrefix(original, []byte(`\`)) {
			original, _ = jsontext.AppendUnquote(nil, `"`+string(original)+`"`) // an unpaired surrogate becomes U+FFFD
		}
		parts[i+1] = string(original) + suffix
	}
	return strings.Join(parts, "")
}
