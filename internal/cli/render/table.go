package render

import (
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/kassign/kassign/internal/cli/printable"
)

const (
	maxHeaderWidth  = 12
	minWrappedWidth = 12
	// Spaces between columns. Compact tables also break headers at every separator.
	defaultGap, compactGap = 2, 1
)

// Table is a grid of cells for the terminal and the page. Column 0 holds the row labels.
type Table struct {
	Header []string
	Rows   [][]string
	// TextColumnCount is the number of left-aligned columns after the labels.
	TextColumnCount int
	// WrapText wraps labels and text columns before the table is split.
	WrapText bool
}

// AddRow appends a row. Cells beyond the length of Header are dropped.
func (t *Table) AddRow(cells ...string) { t.Rows = append(t.Rows, cells[:len(t.Header)]) }

// WriteTables writes the tables and then the notes, in lines of at most width columns.
func WriteTables(w io.Writer, width int, notes []string, tables ...Table) error {
	var output strings.Builder
	for _, t := range tables {
		gap := defaultGap
		widths, overflow := t.fitColumns(width, gap)
		if compactWidths, compactOverflow := t.fitColumns(width, compactGap); overflow > 0 && compactOverflow <= 0 {
			gap, widths = compactGap, compactWidths
		}
		// A table that still overflows is split, and each part repeats the labels.
		for column := 1; column < len(widths); {
			columns, lineWidth := []int{0}, widths[0]
			for ; column < len(widths) && (len(columns) == 1 || lineWidth+gap+widths[column] <= width); column++ {
				columns, lineWidth = append(columns, column), lineWidth+gap+widths[column]
			}
			output.WriteString(t.renderColumns(columns, widths, gap) + "\n\n")
		}
	}
	_, err := io.WriteString(w, output.String()+wrapParagraphs(notes, width))
	return err
}

func wrapParagraphs(paragraphs []string, width int) string {
	var output strings.Builder
	for _, paragraph := range paragraphs {
		for line := range strings.SplitSeq(text.WrapSoft(printable.EscapeText(paragraph), width), "\n") {
			output.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	return output.String()
}

// fitColumns returns the width of each column, and by how much the table exceeds maxWidth.
func (t Table) fitColumns(maxWidth, gap int) (widths []int, overflow int) {
	overflow = gap*(len(t.Header)-1) - maxWidth
	for column := range t.Header {
		width := text.LongestLineLen(t.wrapHeader(column, gap))
		for _, row := range t.Rows {
			width = max(width, text.StringWidth(printable.EscapeText(row[column])))
		}
		if column == 0 {
			width = min(width, maxWidth/2)
		}
		widths, overflow = append(widths, width), overflow+width
	}
	for textWidths := widths[:1+t.TextColumnCount]; t.WrapText && overflow > 0 && slices.Max(textWidths) > minWrappedWidth; overflow-- {
		textWidths[slices.Index(textWidths, slices.Max(textWidths))]--
	}
	return widths, overflow
}

func (t Table) renderColumns(columns, widths []int, gap int) string {
	writer, style := table.NewWriter(), table.StyleDefault
	style.Options = table.Options{SeparateHeader: true, SeparateColumns: true}
	style.Box = table.BoxStyle{MiddleHorizontal: "-", MiddleVertical: strings.Repeat(" ", gap), MiddleSeparator: strings.Repeat(" ", gap)}
	style.Format.Header = text.FormatDefault
	writer.SetStyle(style)
	writer.SuppressTrailingSpaces()
	header, rows, configs := table.Row{}, make([]table.Row, len(t.Rows)), []table.ColumnConfig{}
	for i, column := range columns {
		header = append(header, t.wrapHeader(column, gap))
		for r, row := range t.Rows {
			rows[r] = append(rows[r], wrapCell(row[column], widths[column], widths[column]/2, false))
		}
		if column > t.TextColumnCount {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	writer.SetColumnConfigs(configs)
	writer.AppendHeader(header)
	writer.AppendRows(rows)
	return writer.Render()
}

func (t Table) wrapHeader(column, gap int) string {
	if column == 0 {
		return t.Header[0]
	}
	return wrapCell(t.Header[column], maxHeaderWidth, 0, gap == compactGap)
}

// wrapCell escapes cell and breaks it into lines of at most maxWidth columns: after the
// last separator beyond minWidth, or else mid-word. breakAll breaks after every separator.
func wrapCell(cell string, maxWidth, minWidth int, breakAll bool) string {
	cell = printable.EscapeText(cell)
	var wrapped strings.Builder
	lineStart, lineWidth, breakIndex := 0, 0, 0
	for i, r := range cell {
		if lineWidth += text.RuneWidth(r); i > lineStart && (lineWidth > maxWidth || breakAll && breakIndex == i) {
			if breakIndex <= lineStart || r == ' ' {
				breakIndex = i
			}
			wrapped.WriteString(strings.TrimRight(cell[lineStart:breakIndex], " ") + "\n")
			lineStart, lineWidth = breakIndex, text.StringWidth(cell[breakIndex:i])+text.RuneWidth(r)
		}
		if lineWidth > minWidth && strings.ContainsRune(" .,-_/@", r) {
			breakIndex = i + 1
		}
	}
	return strings.ReplaceAll(wrapped.String()+cell[lineStart:], "\n ", "\n")
}
