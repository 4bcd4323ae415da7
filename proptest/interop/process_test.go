//go:build interop

package interop

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

// javaAssignors maps each standard protocol to its Java class.
var javaAssignors = map[string]string{
	strategies.RangeName:             "org.apache.kafka.clients.consumer.RangeAssignor",
	strategies.RoundRobinName:        "org.apache.kafka.clients.consumer.RoundRobinAssignor",
	strategies.StickyName:            "org.apache.kafka.clients.consumer.StickyAssignor",
	strategies.CooperativeStickyName: "org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
}

// These clients run stock assignors in a child process.
var (
	javaClient = live.Client{Name: "java", Run: func(ctx context.Context, member *live.RunningMember) error {
		return runMemberProcess(ctx, member, javaMember, buildClassicSettings(member, javaAssignors[member.Assignors[0].Protocol]))
	}}
	// kip848Client uses server-side assignment.
	kip848Client = live.Client{Name: "java", Run: func(ctx context.Context, member *live.RunningMember) error {
		return runMemberProcess(ctx, member, javaMember, []string{"group.protocol=consumer"})
	}}
	librdkafkaClient = live.Client{Name: "librdkafka", Run: func(ctx context.Context, member *live.RunningMember) error {
		return runMemberProcess(ctx, member, librdkafkaMember, buildClassicSettings(member, member.Assignors[0].Protocol))
	}}
)

const javaLogLevelFlag = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"

var (
	javaMember = []string{"java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", javaLogLevelFlag, "-cp", javaClasspath, "Member"}
	// Debian's modules are visible only to Debian's interpreter.
	librdkafkaMember = []string{"/usr/bin/python3", "driver/member.py"}
)

func buildClassicSettings(member *live.RunningMember, assignor string) []string {
	return []string{
		"partition.assignment.strategy=" + assignor,
		fmt.Sprint("heartbeat.interval.ms=", member.HeartbeatInterval.Milliseconds()),
		fmt.Sprint("session.timeout.ms=", member.SessionTimeout.Milliseconds()),
	}
}

// runMemberProcess runs a consumer that prints one of these lines at a time:
//
//	poll
//	acquire TOPIC PARTITION...
//	release TOPIC PARTITION...
//	record TOPIC PARTITION OFFSET
//
// It waits for "continue" or "stop" after each, so the tracker records a release before the partition can be
// reassigned.
func runMemberProcess(ctx context.Context, member *live.RunningMember, command, settings []string) error {
	process := exec.CommandContext(member.KillContext, command[0], slices.Concat(command[1:], []string{
		strings.Join(member.Topics, ","), "bootstrap.servers=" + member.Broker, "group.id=" + member.Group,
		"client.id=" + member.Name, "auto.offset.reset=earliest",
	}, settings)...)
	var log strings.Builder
	process.Stderr = &log
	answers, inErr := process.StdinPipe()
	reports, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}

	var err error
	for lines := bufio.NewScanner(reports); err == nil && lines.Scan(); {
		answer := "continue"
		if ctx.Err() != nil {
			answer = "stop"
		}
		if err = handleReportLine(member, lines.Text()); err == nil {
			_, err = fmt.Fprintln(answers, answer)
		}
	}
	if err = errors.Join(err, answers.Close(), process.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, &log)
	}
	return nil
}

func handleReportLine(member *live.RunningMember, line string) error {
	words := strings.Fields(line)
	var values []int32
	for _, word := range words[min(2, len(words)):] {
		number, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			return fmt.Errorf("report %q: %w", line, err)
		}
		values = append(values, int32(number))
	}
	switch {
	case line == "poll":
	case len(values) > 0 && words[0] == "acquire":
		member.RecordAssignedPartitions(words[1], values...)
	case len(values) > 0 && words[0] == "release":
		member.RecordRevokedPartitions(words[1], values...)
	case len(values) == 2 && words[0] == "record":
		member.HandleRecord(live.Record{Topic: words[1], Index: values[0], Offset: int64(values[1])})
	default:
		return fmt.Errorf("unknown report %q", line)
	}
	return nil
}
