package segmentiobroker

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"strings"

	"github.com/segmentio/kafka-go"
)

// InterceptConnections returns a copy of a dialer that passes each new connection through wrap,
// above TLS and before SASL. A nil dialer stands for kafka-go's default.
//
// kafka-go lets a caller supply only the connection below TLS, so the copy does the
// handshake itself, with the same configuration and server name.
func InterceptConnections(dialer *kafka.Dialer, wrap func(net.Conn) net.Conn) *kafka.Dialer {
	copied := *cmp.Or(dialer, kafka.DefaultDialer)
	dial, config := copied.DialFunc, copied.TLS
	if dial == nil {
		dial = (&net.Dialer{LocalAddr: copied.LocalAddr, FallbackDelay: copied.FallbackDelay, KeepAlive: copied.KeepAlive}).DialContext
	}
	copied.TLS = nil
	copied.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err == nil && config != nil {
			conn, err = performTLSHandshake(ctx, conn, config, address)
		}
		if err != nil {
			return nil, err
		}
		return wrap(conn), nil
	}
	return &copied
}

func performTLSHandshake(ctx context.Context, conn net.Conn, config *tls.Config, address string) (net.Conn, error) {
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName = address[:strings.LastIndex(address, ":")] // the dialer always adds a port
	}
	tlsConn := tls.Client(conn, config)
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return tlsConn, nil
}
