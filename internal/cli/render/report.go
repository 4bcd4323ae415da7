// Package render formats plain values as text tables, JSON or an HTML page.
package render

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/kassign/kassign/internal/cli/printable"
)

// Version is the schema version of the JSON output. Adding a key does not change it.
const Version = 1

// Report is the result of a command. Its exported fields are the JSON output.
type Report interface {
	// WriteText writes tables that fit a terminal of width columns.
	WriteText(w io.Writer, width int) error
	WriteHTML(w io.Writer) error
}

// WriteJSON writes value as indented JSON, with non-graphic characters escaped.
func WriteJSON(w io.Writer, value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = w.Write(append(printable.EscapeJSON(encoded), '\n'))
	}
	return err
}

// FormatCount returns count followed by noun, in the plural unless count is 1.
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
