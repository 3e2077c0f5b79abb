package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/node/crash"
	"github.com/controllerd/controllerd/internal/node/limits"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/auth"
)

// A reply is written in pieces of at most maxWrite, and a client that takes longer than
// writeTimeout over one has stopped reading. Kafka's clients give a request up by then.
const (
	maxWrite     = 256 << 10
	writeTimeout = 30 * time.Second
)

// conn is one authenticated connection. As in Kafka, its requests are answered
// one at a time.
type conn struct {
	*auth.Conn
	server   *Server
	listener string
	origin   origin
	slot     *limits.Slot
	lease    *limits.Lease
	link     crash.Link

	reader *bufio.Reader
	in     []byte // holds requests that are too small for the budget

	caughtUpIn int32 // the epoch in which its Fetch last found nothing new
}

// origin is who sent a request, or on whose behalf a broker forwarded it.
type origin struct {
	acl.Caller
	byToken bool
}

func (s *Server) serveConn(ctx context.Context, raw net.Conn, slot *limits.Slot, listener string, guard *auth.Server) {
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
		lease := s.config.Capacity.Memory.NewLease(func() { s.evictSlow(raw) })
		c := &conn{Conn: secured, server: s, listener: listener, origin: who, slot: slot, lease: lease}
		err = c.serve(ctx)
		s.config.Contacts.Closed(&c.link, err)
	}
	if err != nil && !hungUp(err) && ctx.Err() == nil {
		s.complain("closing "+address.String(), "closing a connection", "client", raw.RemoteAddr(), "listener", listener, "error", err)
	}
}

func (s *Server) evictSlow(raw net.Conn) {
	s.complain("slow", "closing a connection that sends or reads too slowly while other requests wait for memory", "client", raw.RemoteAddr())
	_ = raw.Close()
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) ||
		errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed)
}

func (c *conn) serve(ctx context.Context) error {
	c.reader = bufio.NewReader(c)
	for {
		if err := c.extendDeadline(); err != nil {
			return err
		}
		request := &call{conn: c, ctx: ctx, origin: c.origin}
		if err := request.answer(); err != nil {
			return err
		}
		if request.header.Key == peerKey {
			return request.handOverToRaft()
		}
		request.quota.wait(ctx)
	}
}

func (c *conn) extendDeadline() error {
	if idle := c.server.config.Network.MaxIdle; idle > 0 {
		return c.SetReadDeadline(time.Now().Add(idle))
	}
	return nil
}

// Read and Write count the time that the client takes against what its request holds.
func (c *conn) Read(p []byte) (int, error) { return c.lease.Transfer(c.Conn.Read, p) }

func (c *conn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, maxWrite) {
		if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return written, err
		}
		n, err := c.lease.Transfer(c.Conn.Write, piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
