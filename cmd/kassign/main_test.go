package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain isolates the tests from the user's credentials, and keeps the AWS SDK on loopback.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "KASSIGN_") || name == "KAFKA_OPTS" {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

type commandResult struct {
	status         int
	stdout, stderr string
}

func runKassign(t *testing.T, args ...string) commandResult {
	var stdout, stderr strings.Builder
	status := runCommand(t.Context(), args, &stdout, &stderr)
	return commandResult{status, stdout.String(), stderr.String()}
}

func requireSuccess(t *testing.T, args ...string) string {
	t.Helper()
	o := runKassign(t, args...)
	require.Zero(t, o.status, o.stderr)
	assert.Empty(t, o.stderr, "progress is printed only to a terminal")
	return o.stdout
}

func runAndDecodeJSON[T any](t *testing.T, args ...string) (decoded T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(requireSuccess(t, append(args, "--json")...)), &decoded))
	return decoded
}

func assertFailure(t *testing.T, expected string, args ...string) commandResult {
	t.Helper()
	o := runKassign(t, args...)
	assert.Equal(t, exitFailure, o.status, args)
	assert.Contains(t, o.stderr, expected)
	assert.Empty(t, o.stdout)
	return o
}

func TestHelpCompletionAndVersion(t *testing.T) {
	for _, command := range []string{"help", "simulate", "inspect", "demo"} {
		help := requireSuccess(t, command, "--help")
		assert.Contains(t, help, "Usage:")
		for line := range strings.SplitSeq(help, "\n") {
			assert.LessOrEqual(t, len(line), defaultWidth, line)
		}
	}
	assert.Contains(t, requireSuccess(t, "version"), "kassign version ")
	assert.Equal(t, requireSuccess(t, "version"), requireSuccess(t, "--version"))
	assert.Contains(t, requireSuccess(t, "completion", "bash"), "__start_kassign")
	assert.Contains(t, runKassign(t, "__complete", "simulate", "--deploy", "").stdout, "surge")
	assertFailure(t, `unknown command "simulat"`, "simulat")
}

func TestDemoValidatesFlags(t *testing.T) {
	assertFailure(t, `"java"`, "demo", "--client", "java")
	assertFailure(t, `"Z"`, "demo", "--layout", "Z")
}

func TestInterruptExitStatus(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, exitInterrupted, runCommand(ctx, []string{"simulate"}, io.Discard, io.Discard))
}

func TestLibrariesDoNotLinkCommandDependencies(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps",
		"./strategies", "./adapters/...", "./coordcore/...", "./proptest", "./bench")
	list.Dir = "../.."
	linked, err := list.Output()
	require.NoError(t, err)
	require.Contains(t, string(linked), "kassign/coordcore/sim")
	for _, module := range []string{"spf13/", "magiconair/", "go.yaml.in/yaml", "go-pretty", "atomicwriter", "x/term", "pkg/kadm", "pkg/kfake", "github.com/aws/", "pkcs12", "keystore-go", "go.step.sm", "x/oauth2"} {
		assert.NotContains(t, string(linked), module)
	}
}
