// Command kassign shows how a live Kafka consumer group shares its partitions, and
// predicts what a deploy will do to it. See docs/command.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kassign/kassign/internal/cli/printable"
)

const (
	exitFailure     = 1
	exitCheckFailed = 2
	exitInterrupted = 130
)

// exitError sets the exit status. Each reason is printed on its own line.
type exitError struct {
	status  int
	reasons []string
}

func (e exitError) Error() string { return strings.Join(e.reasons, "; ") }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal then ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(runCommand(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func runCommand(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:          "kassign",
		Short:        "See a Kafka consumer group's skew, and predict a deploy",
		Version:      readVersion(),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(newInspectCommand(), newSimulateCommand(), newDemoCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { cmd.Println("kassign version", root.Version) },
	})
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(stderr, "kassign: interrupted")
		return exitInterrupted
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitFailure, []string{strings.NewReplacer("\n\t", " ", "\n\n", " ", "\n", " ").Replace(err.Error())}}
	}
	for _, reason := range exit.reasons {
		// A reason can quote a file or a broker.
		fmt.Fprintln(stderr, "kassign:", printable.EscapeText(reason))
	}
	return exit.status
}

func readVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
