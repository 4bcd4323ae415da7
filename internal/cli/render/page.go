package render

import (
	_ "embed" // for pageSource
	"html/template"
	"io"
	"slices"

	"github.com/kassign/kassign/internal/cli/printable"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"printable": printable.EscapeText, "buildHeatMaps": buildHeatMaps, "plotTimeline": plotTimeline,
}).Parse(pageSource))

// Page is a report. Its text form omits Title and Panels.
type Page struct {
	Title     string
	Headlines []string
	Tables    []Table
	Notes     []string
	Panels    []Panel
}

// Panel is a heat map of Machines, with optional charts below it.
type Panel struct {
	Title    string
	Machines []Load
	// RatioByMachine is traffic over the fair share. It is empty if there is no traffic.
	RatioByMachine map[string]float64
	Charts         []BarChart
	Timeline       Timeline
}

// HasTraffic reports whether the heat maps are shaded by traffic instead of partition counts.
func (p Page) HasTraffic() bool {
	return slices.ContainsFunc(p.Panels, func(panel Panel) bool { return len(panel.RatioByMachine) > 0 })
}

// BarChart has one bar per stage, on an axis from 0 to Max.
type BarChart struct {
	Title, Note string
	Max         int
	Bars        []Bar
}

// Bar is the value of one stage.
type Bar struct {
	Label               string
	Value               int
	IsSetup, IsUnstable bool
}

// ComputePercent returns value as a percentage of Max, rounded up to keep small bars visible.
func (c BarChart) ComputePercent(value int) int { return (100*value + c.Max - 1) / c.Max }

// WriteText writes lines of at most width columns.
func (p Page) WriteText(w io.Writer, width int) error {
	if len(p.Headlines) > 0 {
		if _, err := io.WriteString(w, wrapParagraphs(p.Headlines, width)+"\n"); err != nil {
			return err
		}
	}
	return WriteTables(w, width, p.Notes, p.Tables...)
}

// WriteHTML writes a self-contained document.
func (p Page) WriteHTML(w io.Writer) error { return pageTemplate.Execute(w, p) }
