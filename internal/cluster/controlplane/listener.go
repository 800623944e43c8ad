package controlplane

import (
	"context"
	"net"
)

// severingListener closes its connections when its context ends. Left to
// itself, the API server waits a minute for clients to end their watches.
type severingListener struct {
	net.Listener
	ctx context.Context
}

func (l severingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return severableConn{conn, context.AfterFunc(l.ctx, func() { _ = conn.Close() })}, nil
}

type severableConn struct {
	net.Conn
	forget func() bool
}

func (c severableConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
