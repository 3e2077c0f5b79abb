package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/auth"
)

// keptBuffer is the most that a connection keeps between requests.
const keptBuffer = 64 << 10

// conn is one authenticated connection. As in Kafka, its requests are answered
// one at a time.
type conn struct {
	net.Conn
	server   *Server
	listener string
	origin   origin
	in, out  []byte
}

// origin is who sent a request, or on whose behalf a broker forwarded it.
type origin struct {
	acl.Caller
	byToken bool
}

func (s *Server) serveConn(ctx context.Context, raw net.Conn, listener string, guard *auth.Server) {
	defer func() { _ = raw.Close() }()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	remote, _ := netip.ParseAddrPort(raw.RemoteAddr().String())
	address := remote.Addr().Unmap()

	secured, identity, err := guard.Accept(ctx, raw, func(req *kmsg.ApiVersionsRequest) *kmsg.ApiVersionsResponse {
		resp := kmsg.NewPtrApiVersionsResponse()
		s.describeAPIs(req, resp)
		return resp
	})
	if errors.Is(err, auth.ErrAuthentication) {
		s.audit.Warn("login denied", "client", address, "listener", listener, "error", err)
		return
	}
	if err == nil {
		who := origin{Caller: acl.Caller{Principal: identity.Principal, Addr: address}, byToken: identity.ByToken}
		err = (&conn{Conn: secured, server: s, listener: listener, origin: who}).serve(ctx)
	}
	if err != nil && !hungUp(err) && ctx.Err() == nil {
		s.complain("closing "+address.String(), "closing a connection", "client", raw.RemoteAddr(), "listener", listener, "error", err)
	}
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *conn) serve(ctx context.Context) error {
	reader := bufio.NewReader(c)
	for {
		if err := c.extendDeadline(); err != nil {
			return err
		}
		frame, err := wire.ReadFrame(reader, c.in, c.server.config.Network.MaxRequestBytes)
		if err != nil {
			return err
		}
		header, body, err := wire.ParseHeader(frame)
		if err != nil {
			return err
		}
		request := &call{conn: c, ctx: ctx, header: header, origin: c.origin}
		if header.Key == peerKey {
			return request.handOverToRaft()
		}
		resp, err := request.dispatch(body)
		if err != nil {
			return err
		}
		if err := c.reply(header, resp); err != nil {
			return err
		}
		c.in = keep(frame)
		request.quota.wait(ctx)
	}
}

func (c *conn) extendDeadline() error {
	if idle := c.server.config.Network.MaxIdle; idle > 0 {
		return c.SetDeadline(time.Now().Add(idle))
	}
	return nil
}

func (c *conn) reply(to wire.Header, resp kmsg.Response) error {
	out, err := wire.AppendResponse(c.out[:0], to, resp)
	if err != nil {
		return err
	}
	c.out = keep(out)
	_, err = c.Write(out)
	return err
}

func keep(buffer []byte) []byte {
	if cap(buffer) > keptBuffer {
		return nil
	}
	return buffer
}
