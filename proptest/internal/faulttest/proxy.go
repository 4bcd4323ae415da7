package faulttest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Request is a request that a client sent through a [Proxy].
type Request struct {
	kmsg.Request
	// Broker is the address that the client dialed.
	Broker string
	// ConnectionID is unique within the proxy.
	ConnectionID int
}

// Fault is what a [Proxy] does to one request. The zero value forwards it.
type Fault struct {
	// Delay also delays the later requests of the connection, since a broker serves them in order.
	Delay time.Duration
	// Reset closes the connection with a TCP reset instead of forwarding the request.
	Reset bool
}

// Proxy relays the plaintext connections of one client over loopback, records its requests, and injects faults. The
// client uses it as its dialer, so brokers need not advertise it. It is safe for concurrent use.
type Proxy struct {
	ctx context.Context

	mu             sync.Mutex
	selectFault    func(Request) Fault
	requests       []Request
	connections    map[int]context.CancelFunc
	lastID         int
	expulsionCount int
}

// NewProxy returns a proxy that closes its connections and refuses new ones once ctx is done.
func NewProxy(ctx context.Context) *Proxy {
	return &Proxy{ctx: ctx, connections: map[int]context.CancelFunc{}}
}

// SetFaults calls selectFault for each later request. A nil selectFault forwards every request.
func (p *Proxy) SetFaults(selectFault func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.selectFault = selectFault
}

// FindRequests returns the recorded requests for which matches is true, oldest first.
func (p *Proxy) FindRequests(matches func(Request) bool) []Request {
	p.mu.Lock()
	requests := slices.Clone(p.requests)
	p.mu.Unlock()
	return slices.DeleteFunc(requests, func(r Request) bool { return !matches(r) })
}

// OpenConnectionIDs returns the IDs of the connections that neither side has closed.
func (p *Proxy) OpenConnectionIDs() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.connections))
}

// ExpulsionCount returns the number of JoinGroup, SyncGroup and Heartbeat responses with UNKNOWN_MEMBER_ID.
func (p *Proxy) ExpulsionCount() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.expulsionCount
}

// ResetConnections closes every open connection with a TCP reset.
func (p *Proxy) ResetConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cancel := range p.connections {
		cancel()
	}
}

// Dial implements sarama's dialer.
func (p *Proxy) Dial(network, address string) (net.Conn, error) {
	return p.DialContext(p.ctx, network, address)
}

// DialContext returns a relayed connection to address, which must be a loopback IP address and a port.
func (p *Proxy) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("proxy: %q is not a loopback address", address)
	}
	if err := p.ctx.Err(); err != nil {
		return nil, fmt.Errorf("proxy is closed: %w", err)
	}
	upstream, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	client, downstream, err := openLoopbackPair()
	if err != nil {
		return nil, errors.Join(err, upstream.Close())
	}
	p.startRelay(address, downstream, upstream)
	return client, nil
}

// openLoopbackPair returns both ends of a TCP connection. Closing the second one sends a reset.
func openLoopbackPair() (client, server net.Conn, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if client, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	accepted, err := listener.AcceptTCP()
	if err != nil {
		return nil, nil, errors.Join(err, client.Close())
	}
	return client, accepted, accepted.SetLinger(0)
}

func (p *Proxy) startRelay(broker string, downstream, upstream net.Conn) {
	ctx, cancel := context.WithCancel(p.ctx)
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.connections[id] = cancel
	p.mu.Unlock()
	context.AfterFunc(ctx, func() {
		downstream.Close()
		upstream.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.connections, id)
	})

	// Reading ahead detects that the client closes the connection during a delay.
	frames := make(chan []byte, 64)
	go func() {
		defer cancel()
		for frame, err := readFrame(downstream); err == nil; frame, err = readFrame(downstream) {
			select {
			case frames <- frame:
			case <-ctx.Done():
			}
		}
	}()
	go func() {
		defer cancel()
		for {
			select {
			case frame := <-frames:
				if p.relayRequest(ctx, Request{Broker: broker, ConnectionID: id}, frame, downstream, upstream) != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}()
}

var errInjectedReset = errors.New("injected connection reset")

// relayRequest forwards frame and its response. A consumer sends no request without a response.
func (p *Proxy) relayRequest(ctx context.Context, request Request, frame []byte, downstream, upstream net.Conn) (err error) {
	if request.Request, err = decodeRequest(frame); err != nil {
		return err
	}
	p.mu.Lock()
	p.requests = append(p.requests, request)
	selectFault := p.selectFault
	p.mu.Unlock()
	var fault Fault
	if selectFault != nil {
		fault = selectFault(request)
	}
	select {
	case <-time.After(fault.Delay):
	case <-ctx.Done():
		return ctx.Err()
	}
	if fault.Reset {
		return errInjectedReset
	}
	if _, err := upstream.Write(frame); err != nil {
		return err
	}
	response, err := readFrame(upstream)
	if err != nil {
		return err
	}
	if decodeGroupErrorCode(request, response) == kerr.UnknownMemberID.Code {
		p.mu.Lock()
		p.expulsionCount++
		p.mu.Unlock()
	}
	_, err = downstream.Write(response)
	return err
}

const lengthSize = 4

// readFrame returns one message with its length prefix.
func readFrame(conn net.Conn) ([]byte, error) {
	frame := make([]byte, lengthSize)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	_, err := io.ReadFull(conn, frame[lengthSize:])
	return frame, err
}

func decodeRequest(frame []byte) (kmsg.Request, error) {
	reader := kbin.Reader{Src: frame[lengthSize:]}
	key := reader.Int16()
	request := kmsg.RequestForKey(key)
	if request == nil {
		return nil, fmt.Errorf("unknown API key %d", key)
	}
	request.SetVersion(reader.Int16())
	reader.Int32()          // correlation ID
	reader.NullableString() // client ID
	if request.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	return request, request.ReadFrom(reader.Src)
}

// decodeGroupErrorCode returns the error code of a JoinGroup, SyncGroup or Heartbeat response, and 0 for any other.
func decodeGroupErrorCode(request Request, frame []byte) int16 {
	reader := kbin.Reader{Src: frame[lengthSize:]}
	reader.Int32() // correlation ID
	if request.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	switch response := request.ResponseKind().(type) {
	case *kmsg.JoinGroupResponse:
		_ = response.ReadFrom(reader.Src) // the client reports a malformed response
		return response.ErrorCode
	case *kmsg.SyncGroupResponse:
		_ = response.ReadFrom(reader.Src)
		return response.ErrorCode
	case *kmsg.HeartbeatResponse:
		_ = response.ReadFrom(reader.Src)
		return response.ErrorCode
	}
	return 0
}
