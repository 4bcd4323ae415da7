//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kassign/kassign/coordcore"
)

// An observation is the client-visible state of one frame: the replies received and the DescribeGroups result.
// Observations are compared as strings.
type observation struct {
	replies []reply
	group   coordcore.Description
}

// A reply is a response from either coordinator, with coordcore's member IDs.
type reply = fmt.Stringer

type (
	joinReply coordcore.JoinReply
	syncReply coordcore.SyncReply
	codeReply struct {
		token coordcore.Token
		codes []coordcore.Code
	}
)

func (r joinReply) String() string {
	var members []string
	for _, m := range r.Members {
		members = append(members, fmt.Sprintf("%s(%s)=%s", m.MemberID, m.InstanceID, m.Metadata))
	}
	slices.Sort(members)
	return fmt.Sprintf("#%d %v id=%s generation=%d protocol=%s leader=%s members=%s skip=%t",
		r.Token, r.Code, r.MemberID, r.Generation, r.Protocol, r.Leader, members, r.SkipAssignment)
}

func (r syncReply) String() string {
	return fmt.Sprintf("#%d %v assignment=%s", r.Token, r.Code, r.Assignment)
}

func (r codeReply) String() string { return fmt.Sprintf("#%d %v", r.token, r.codes) }

// String sorts what the broker lists in hash order, and omits fields that it returns only for a Stable group.
func (o observation) String() string {
	lines := []string{fmt.Sprintf("group %s type=%s", o.group.State, o.group.ProtocolType)}
	for _, m := range o.group.Members {
		line := fmt.Sprintf("member %s(%s) client=%s", m.MemberID, m.InstanceID, m.ClientID)
		if o.group.State == coordcore.Stable {
			line += fmt.Sprintf(" %s=%s assignment=%s", o.group.Protocol, m.Metadata, m.Assignment)
		}
		lines = append(lines, line)
	}
	for _, r := range o.replies {
		lines = append(lines, r.String())
	}
	slices.Sort(lines)
	return "    " + strings.Join(lines, "\n    ") + "\n"
}

// findLeaderReply returns the JoinGroup reply of the leader, which has the member list.
func (o observation) findLeaderReply() (joinReply, bool) {
	for _, r := range o.replies {
		if join, ok := r.(joinReply); ok && len(join.Members) > 0 && join.MemberID == join.Leader {
			return join, true
		}
	}
	return joinReply{}, false
}

// withLeader returns o with leader as the elected member.
func (o observation) withLeader(leader string) observation {
	elected, _ := o.findLeaderReply()
	o.replies = slices.Clone(o.replies)
	for i, r := range o.replies {
		if join, ok := r.(joinReply); ok && join.Code == coordcore.OK {
			join.Leader, join.Members = leader, nil
			if join.MemberID == leader {
				join.Members = elected.Members
			}
			o.replies[i] = join
		}
	}
	return o
}
