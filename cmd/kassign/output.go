package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kassign/kassign/internal/cli/printable"
	"github.com/kassign/kassign/internal/cli/render"
)

const (
	defaultWidth = 80
	newFileMode  = 0o644
)

// output writes a report to standard output and to files.
type output struct {
	cmd  *cobra.Command
	json bool
	html string
	// files are written only once everything else has succeeded.
	files map[string][]byte
}

func newOutput(cmd *cobra.Command) *output {
	o := &output{cmd: cmd, files: map[string][]byte{}}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON in place of tables")
	cmd.Flags().StringVar(&o.html, "html", "", "write a page of heat maps to this `file`")
	return o
}

// validatePaths rejects an --html path that is not writable or is the same file as otherPath.
func (o *output) validatePaths(otherPath string) error {
	if o.html == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(o.html)); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	pageInfo, _ := os.Stat(o.html)
	otherInfo, _ := os.Stat(otherPath)
	if filepath.Clean(o.html) == filepath.Clean(otherPath) || os.SameFile(pageInfo, otherInfo) {
		return fmt.Errorf("--html would overwrite %s", otherPath)
	}
	return checkWritable(o.html)
}

// checkWritable performs every step of an atomic replace except the write.
func checkWritable(path string) error {
	file, err := atomicwriter.New(path, newFileMode)
	if err == nil {
		err = file.Close() // Close does not replace path if nothing was written
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// showProgress overwrites the status line if standard error is a terminal.
func (o *output) showProgress(status string) {
	if width, ok := getTerminalWidth(o.cmd.ErrOrStderr()); ok {
		o.cmd.PrintErr("\r", text.Pad(text.Trim(printable.EscapeText(status), width-1), width-1, ' '), "\r")
	}
}

// writeReport prints before it replaces any file, so that a print error leaves the files
// unchanged.
func (o *output) writeReport(r render.Report) error {
	if o.html != "" {
		var page bytes.Buffer
		if err := r.WriteHTML(&page); err != nil {
			return err
		}
		o.files[o.html] = page.Bytes()
	}
	paths := slices.Sorted(maps.Keys(o.files))
	for _, path := range paths {
		if err := checkWritable(path); err != nil {
			return err
		}
	}
	if err := o.printReport(r); err != nil {
		return err
	}
	for _, path := range paths {
		mode := os.FileMode(newFileMode)
		if old, err := os.Stat(path); err == nil {
			mode = old.Mode().Perm()
		}
		if err := atomicwriter.WriteFile(path, o.files[path], mode); err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
	}
	return nil
}

func (o *output) printReport(r render.Report) error {
	stdout := o.cmd.OutOrStdout()
	if o.json {
		return render.WriteJSON(stdout, r)
	}
	width, _ := getTerminalWidth(stdout)
	return r.WriteText(stdout, width)
}

func getTerminalWidth(w io.Writer) (width int, isTerminal bool) {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width, true
		}
	}
	return defaultWidth, false
}
