package broker

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kassign/kassign/internal/contextcall"
)

// DialFunc opens and authenticates a connection. It closes what it opened if ctx ends first.
type DialFunc func(ctx context.Context, address string) (Conn, error)

// idleTimeout exceeds the default period of the traffic check, so that a leader keeps its
// connections and a former leader does not.
const idleTimeout = time.Minute

// connectionPool keeps at most one idle connection per broker.
type connectionPool struct {
	dial DialFunc

	mu   sync.Mutex
	idle map[string]idleConn
	// epoch counts the calls of CloseConnections. A connection acquired in an earlier epoch
	// is closed on release.
	epoch int
}

type idleConn struct {
	Conn
	closeTimer *time.Timer
}

// sendRequest calls send on a connection to address, and closes that connection if ctx ends
// first or the request fails without a response.
func (p *connectionPool) sendRequest[T any](ctx context.Context, address string, send func(Conn) (T, error)) (response T, err error) {
	for ctx.Err() == nil {
		conn, epoch := p.acquireConn(address)
		isReused := conn != nil
		if !isReused {
			if conn, err = p.dial(ctx, address); err != nil {
				break
			}
		}
		response, err = contextcall.Call(ctx, func() (T, error) { return send(conn) })
		if _, isErrorCode := errors.AsType[codeError](err); err == nil || isErrorCode {
			p.releaseConn(address, conn, epoch)
			return response, err
		}
		conn.Close()
		if !isReused { // otherwise the broker may have closed it while idle
			break
		}
	}
	return response, cmp.Or(ctx.Err(), err)
}

// acquireConn returns a nil Conn if none is idle.
func (p *connectionPool) acquireConn(address string) (_ Conn, epoch int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	conn, found := p.idle[address]
	delete(p.idle, address)
	if !found || !conn.closeTimer.Stop() {
		return nil, p.epoch
	}
	return conn.Conn, p.epoch
}

func (p *connectionPool) releaseConn(address string, conn Conn, epoch int) {
	p.mu.Lock()
	_, hasIdle := p.idle[address]
	isPooled := !hasIdle && epoch == p.epoch
	if isPooled {
		p.idle[address] = idleConn{conn, time.AfterFunc(idleTimeout, conn.Close)}
	}
	p.mu.Unlock()
	if !isPooled {
		conn.Close()
	}
}

// CloseConnections implements AdminClient.
func (p *connectionPool) CloseConnections() {
	p.mu.Lock()
	idle := p.idle
	p.idle = map[string]idleConn{}
	p.epoch++
	p.mu.Unlock()
	for _, conn := range idle {
		conn.closeTimer.Stop()
		conn.Close()
	}
}
