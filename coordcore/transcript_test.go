package coordcore_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore"
)

// TestTranscripts runs the files in testdata; -rewrite regenerates their output.
// A block is a command, optionally with more commands on the lines below it:
//
//	config [delay=] [max-size=]   start again with a new coordinator
//	join NAME [static] [id=] [instance=] [version=] [session=] [rebalance=]
//	          [type=] [protocols=(...)] [metadata=]
//	sync NAME [generation=] [protocol=] [omit=MEMBER]
//	heartbeat NAME [generation=]
//	leave NAME...
//	wait DURATION
//	deadline | describe | delete
//
// NAME is a client. It remembers its arguments and its last join reply, and a
// leader syncs a plan for all members. Any request also takes group=. The word
// quiet after the first command hides the block's output.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := newTranscriptRunner(t, coordcore.DefaultConfig())
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.t = t
			s.output.Reset()
			s.runCommand(d)
			for line := range strings.Lines(d.Input) {
				cmd, args, err := datadriven.ParseLine(line)
				require.NoError(t, err)
				s.runCommand(&datadriven.TestData{Pos: d.Pos, Cmd: cmd, CmdArgs: args})
			}
			if d.HasArg("quiet") {
				return ""
			}
			return s.output.String()
		})
	})
}

type transcriptRunner struct {
	t       *testing.T
	c       *checkedCoordinator
	clients map[string]*client
	senders []*client // by token
	output  strings.Builder
}

type client struct {
	coordcore.JoinRequest
	joinReply coordcore.JoinReply
}

func newTranscriptRunner(t *testing.T, config coordcore.Config) *transcriptRunner {
	return &transcriptRunner{t: t, c: newCheckedCoordinator(t, config), clients: map[string]*client{}}
}

func (s *transcriptRunner) runCommand(d *datadriven.TestData) {
	switch d.Cmd {
	case "config":
		config := coordcore.DefaultConfig()
		s.scanDuration(d, "delay", &config.InitialRebalanceDelay)
		d.MaybeScanArgs(s.t, "max-size", &config.MaxGroupSize)
		*s = *newTranscriptRunner(s.t, config)
	case "join":
		c := s.updateClient(d)
		s.c.Join(s.allocateToken(c), c.JoinRequest)
	case "sync":
		s.sendSync(d)
	case "heartbeat":
		c := s.updateClient(d)
		code := s.c.Heartbeat(coordcore.HeartbeatRequest{
			Group: c.Group, MemberID: c.MemberID, InstanceID: c.InstanceID, Generation: c.joinReply.Generation,
		})
		s.printf("%s <- heartbeat %v", c.ClientID, code)
	case "leave":
		s.sendLeave(d)
	case "wait":
		delay, err := time.ParseDuration(d.CmdArgs[0].Key)
		require.NoError(s.t, err)
		s.c.Advance(s.c.Now() + delay)
	case "deadline":
		if deadline, running := s.c.NextDeadline(); running {
			s.printf("next timer at %v", deadline)
		} else {
			s.printf("no timer")
		}
	case "describe":
		s.printDescription(s.scanGroupID(d))
	case "delete":
		s.printf("delete %v", s.c.Delete(s.scanGroupID(d)))
	default:
		d.Fatalf(s.t, "unknown command %q", d.Cmd)
	}
	s.printOutput(s.c.drainAndCheck())
}

// updateClient applies d's arguments to the client that d names first, and returns it.
func (s *transcriptRunner) updateClient(d *datadriven.TestData) *client {
	name := d.CmdArgs[0].Key
	if s.clients[name] == nil {
		s.clients[name] = &client{JoinRequest: newValidJoinRequest(name)}
	}
	c := s.clients[name]
	if d.HasArg("static") {
		c.InstanceID = name
	}
	for key, field := range map[string]*string{
		"group": &c.Group, "id": &c.MemberID, "instance": &c.InstanceID,
		"type": &c.ProtocolType, "protocol": &c.joinReply.Protocol,
	} {
		d.MaybeScanArgs(s.t, key, field)
	}
	s.scanDuration(d, "session", &c.SessionTimeout)
	s.scanDuration(d, "rebalance", &c.RebalanceTimeout)
	version, generation := int(c.Version), int(c.joinReply.Generation)
	d.MaybeScanArgs(s.t, "version", &version)
	d.MaybeScanArgs(s.t, "generation", &generation)
	c.Version, c.joinReply.Generation = int16(version), int32(generation)

	if d.HasArg("protocols") || d.HasArg("metadata") {
		names, metadata := []string{"range"}, "v1"
		d.MaybeScanArgs(s.t, "protocols", &names)
		d.MaybeScanArgs(s.t, "metadata", &metadata)
		c.Protocols = newProtocols(metadata, names...)
	}
	return c
}

func (s *transcriptRunner) scanGroupID(d *datadriven.TestData) string {
	group := defaultGroup
	d.MaybeScanArgs(s.t, "group", &group)
	return group
}

func (s *transcriptRunner) scanDuration(d *datadriven.TestData, key string, into *time.Duration) {
	var text string
	if d.MaybeScanArgs(s.t, key, &text) {
		var err error
		*into, err = time.ParseDuration(text)
		require.NoError(s.t, err)
	}
}

func (s *transcriptRunner) allocateToken(sender *client) coordcore.Token {
	s.senders = append(s.senders, sender)
	return coordcore.Token(len(s.senders) - 1)
}

func (s *transcriptRunner) sendSync(d *datadriven.TestData) {
	c := s.updateClient(d)
	req := newSyncRequest(c.joinReply)
	req.Group, req.MemberID, req.InstanceID, req.ProtocolType = c.Group, c.MemberID, c.InstanceID, c.ProtocolType
	var omitted string
	d.MaybeScanArgs(s.t, "omit", &omitted)
	req.Assignments = slices.DeleteFunc(req.Assignments, func(a coordcore.Assignment) bool {
		return a.MemberID == omitted
	})
	s.c.Sync(s.allocateToken(c), req)
}

func (s *transcriptRunner) sendLeave(d *datadriven.TestData) {
	req := coordcore.LeaveRequest{Group: s.updateClient(d).Group}
	for _, arg := range d.CmdArgs {
		if c := s.clients[arg.Key]; c != nil {
			req.Members = append(req.Members, coordcore.Identity{MemberID: c.MemberID, InstanceID: c.InstanceID})
		}
	}
	reply := s.c.Leave(req)
	s.printf("leave %v %v", reply.Code, reply.Members)
}

func (s *transcriptRunner) printDescription(group string) {
	d := s.c.Describe(group)
	s.printf("%s generation=%d protocol=%s leader=%s", d.State, d.Generation, d.Protocol, d.Leader)
	for _, m := range d.Members {
		s.printf("  %s client=%s metadata=%s assignment=%s", m.MemberID, m.ClientID, m.Metadata, m.Assignment)
	}
}

func (s *transcriptRunner) printOutput(out coordcore.Output) {
	for _, e := range out.Events {
		s.printf("[%v] %s", e.At, strings.Join(strings.Fields(fmt.Sprintln(e.Kind, e.MemberID, e.Cause)), " "))
	}
	for _, join := range out.Joins {
		c := s.senders[join.Token]
		s.printf("%s <- join %s", c.ClientID, formatJoinReply(join))
		if join.Code == coordcore.OK || join.Code == coordcore.MemberIDRequired {
			c.MemberID = join.MemberID
		}
		if join.Code == coordcore.OK {
			c.joinReply = join
		}
	}
	for _, sync := range out.Syncs {
		s.printf("%s <- sync %v %s", s.senders[sync.Token].ClientID, sync.Code, sync.Assignment)
	}
}

func formatJoinReply(join coordcore.JoinReply) string {
	text := fmt.Sprintf("%v %s", join.Code, join.MemberID)
	if join.Code == coordcore.OK {
		text += fmt.Sprintf(" generation=%d protocol=%s leader=%s", join.Generation, join.Protocol, join.Leader)
	}
	for _, m := range join.Members {
		text += fmt.Sprintf(" [%s %s]", m.MemberID, m.Metadata)
	}
	if join.SkipAssignment {
		text += " skip-assignment"
	}
	return text
}

func (s *transcriptRunner) printf(format string, args ...any) {
	s.output.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}
