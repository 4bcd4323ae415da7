//go:build interop

package interop

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/coordcore"
)

// A request can be sent to either coordinator.
type request interface {
	fmt.Stringer
	// applyToModel returns the reply if the model returns it synchronously.
	applyToModel(model *coordcore.Coordinator, token coordcore.Token) []reply
	// sendToBroker blocks until the broker replies.
	sendToBroker(g *brokerGroup, token coordcore.Token) (reply, error)
}

type joinRequest coordcore.JoinRequest

func (r joinRequest) String() string {
	return fmt.Sprintf("join v%d group=%s client=%s %s(%s) session=%v rebalance=%v %s %s", r.Version, r.Group,
		r.ClientID, r.MemberID, r.InstanceID, r.SessionTimeout, r.RebalanceTimeout, r.ProtocolType, r.Protocols)
}

func (r joinRequest) applyToModel(model *coordcore.Coordinator, token coordcore.Token) []reply {
	model.Join(token, coordcore.JoinRequest(r))
	return nil
}

func (r joinRequest) sendToBroker(g *brokerGroup, token coordcore.Token) (reply, error) {
	req := &kmsg.JoinGroupRequest{
		Version:                r.Version,
		Group:                  g.toBrokerGroupName(r.Group),
		MemberID:               g.toBrokerID(r.MemberID),
		InstanceID:             nullIfEmpty(r.InstanceID),
		SessionTimeoutMillis:   int32(r.SessionTimeout.Milliseconds()),
		RebalanceTimeoutMillis: int32(r.RebalanceTimeout.Milliseconds()),
		ProtocolType:           r.ProtocolType,
	}
	for _, p := range r.Protocols {
		req.Protocols = append(req.Protocols, kmsg.JoinGroupRequestProtocol{Name: p.Name, Metadata: p.Metadata})
	}
	resp, err := req.RequestWith(g.ctx, rawClient(r.ClientID))
	if err != nil {
		return nil, err
	}
	join := joinReply{
		Token:          token,
		Code:           coordcore.Code(resp.ErrorCode),
		MemberID:       g.toModelID(resp.MemberID),
		Generation:     resp.Generation,
		Protocol:       emptyIfNull(resp.Protocol),
		Leader:         g.toModelID(resp.LeaderID),
		SkipAssignment: resp.SkipAssignment,
	}
	for _, m := range resp.Members {
		join.Members = append(join.Members, g.toModelMember(m.MemberID, m.InstanceID, m.ProtocolMetadata))
	}
	return join, nil
}

type syncRequest coordcore.SyncRequest

func (r syncRequest) String() string {
	return fmt.Sprintf("sync group=%s %s(%s) generation=%d %s %s %s",
		r.Group, r.MemberID, r.InstanceID, r.Generation, r.ProtocolType, r.Protocol, r.Assignments)
}

func (r syncRequest) applyToModel(model *coordcore.Coordinator, token coordcore.Token) []reply {
	model.Sync(token, coordcore.SyncRequest(r))
	return nil
}

func (r syncRequest) sendToBroker(g *brokerGroup, token coordcore.Token) (reply, error) {
	req := &kmsg.SyncGroupRequest{
		Version:      5,
		Group:        g.toBrokerGroupName(r.Group),
		MemberID:     g.toBrokerID(r.MemberID),
		InstanceID:   nullIfEmpty(r.InstanceID),
		Generation:   r.Generation,
		ProtocolType: &r.ProtocolType,
		Protocol:     &r.Protocol,
	}
	if r.Protocol == "" {
		req.Version = 4 // the last without a protocol
	}
	for _, a := range r.Assignments {
		req.GroupAssignment = append(req.GroupAssignment,
			kmsg.SyncGroupRequestGroupAssignment{MemberID: g.toBrokerID(a.MemberID), MemberAssignment: a.Data})
	}
	resp, err := req.RequestWith(g.ctx, anonymous)
	if err != nil {
		return nil, err
	}
	return syncReply{Token: token, Code: coordcore.Code(resp.ErrorCode), Assignment: resp.MemberAssignment}, nil
}

type heartbeatRequest coordcore.HeartbeatRequest

func (r heartbeatRequest) String() string {
	return fmt.Sprintf("heartbeat %+v", coordcore.HeartbeatRequest(r))
}

func (r heartbeatRequest) applyToModel(model *coordcore.Coordinator, token coordcore.Token) []reply {
	return []reply{codeReply{token, []coordcore.Code{model.Heartbeat(coordcore.HeartbeatRequest(r))}}}
}

func (r heartbeatRequest) sendToBroker(g *brokerGroup, token coordcore.Token) (reply, error) {
	req := &kmsg.HeartbeatRequest{
		Version:    4,
		Group:      g.toBrokerGroupName(r.Group),
		MemberID:   g.toBrokerID(r.MemberID),
		InstanceID: nullIfEmpty(r.InstanceID),
		Generation: r.Generation,
	}
	resp, err := req.RequestWith(g.ctx, anonymous)
	if err != nil {
		return nil, err
	}
	return codeReply{token, []coordcore.Code{coordcore.Code(resp.ErrorCode)}}, nil
}

type leaveRequest coordcore.LeaveRequest

func (r leaveRequest) String() string { return fmt.Sprintf("leave %+v", coordcore.LeaveRequest(r)) }

func (r leaveRequest) applyToModel(model *coordcore.Coordinator, token coordcore.Token) []reply {
	left := model.Leave(coordcore.LeaveRequest(r))
	return []reply{codeReply{token, append([]coordcore.Code{left.Code}, left.Members...)}}
}

func (r leaveRequest) sendToBroker(g *brokerGroup, token coordcore.Token) (reply, error) {
	req := &kmsg.LeaveGroupRequest{Version: 5, Group: g.toBrokerGroupName(r.Group)}
	for _, m := range r.Members {
		req.Members = append(req.Members,
			kmsg.LeaveGroupRequestMember{MemberID: g.toBrokerID(m.MemberID), InstanceID: nullIfEmpty(m.InstanceID)})
	}
	resp, err := req.RequestWith(g.ctx, anonymous)
	if err != nil {
		return nil, err
	}
	codes := []coordcore.Code{coordcore.Code(resp.ErrorCode)}
	for _, m := range resp.Members {
		codes = append(codes, coordcore.Code(m.ErrorCode))
	}
	return codeReply{token, codes}, nil
}

type deleteRequest struct{}

func (deleteRequest) String() string { return "delete" }

func (deleteRequest) applyToModel(model *coordcore.Coordinator, token coordcore.Token) []reply {
	return []reply{codeReply{token, []coordcore.Code{model.Delete(scriptGroup)}}}
}

func (deleteRequest) sendToBroker(g *brokerGroup, token coordcore.Token) (reply, error) {
	req := &kmsg.DeleteGroupsRequest{Version: 2, Groups: []string{g.name}}
	resp, err := req.RequestWith(g.ctx, anonymous)
	if err != nil {
		return nil, err
	}
	return codeReply{token, []coordcore.Code{coordcore.Code(resp.Groups[0].ErrorCode)}}, nil
}

func nullIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func emptyIfNull(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
