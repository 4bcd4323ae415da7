//go:build interop

package interop

import (
	"context"
	"encoding/binary"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// rawClient is a client ID that sends requests unmodified, without retries or version negotiation. Each request has its
// own connection, because a pending request blocks later ones.
type rawClient string

const anonymous rawClient = "anonymous"

// Request implements [kmsg.Requestor].
func (c rawClient) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", brokerAddress)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(string(c)))
	if _, err := conn.Write(formatter.AppendRequest(nil, req, 0)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	body := kbin.Reader{Src: make([]byte, size)}
	if _, err := io.ReadFull(conn, body.Src); err != nil {
		return nil, err
	}
	resp := req.ResponseKind()
	body.Int32() // the correlation ID
	if resp.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	return resp, resp.ReadFrom(body.Src)
}
