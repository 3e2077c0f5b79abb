package wire

import (
	"bufio"
	"context"
	"net"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/controllerd/controllerd/raftnode/internal/meter"
)

// Link is a connection to a peer, for one goroutine at a time.
type Link struct {
	conn    net.Conn
	reader  *bufio.Reader
	writer  *bufio.Writer
	decoder *codec.Decoder
	encoder *codec.Encoder
	traffic *meter.Traffic
	detach  func() bool
}

// NewLink wraps conn, and closes it when ctx ends.
func NewLink(ctx context.Context, conn net.Conn, traffic *meter.Traffic) *Link {
	counted := countedConn{conn, traffic}
	l := &Link{conn: conn, reader: bufio.NewReader(counted), writer: bufio.NewWriter(counted), traffic: traffic}
	handle := &codec.MsgpackHandle{WriteExt: true}
	l.decoder = codec.NewDecoder(l.reader, handle)
	l.encoder = codec.NewEncoder(l.writer, handle)
	l.detach = context.AfterFunc(ctx, func() { _ = conn.Close() })
	return l
}

// Close may be called from any goroutine.
func (l *Link) Close() {
	l.detach()
	_ = l.conn.Close() // nothing is lost: every message is flushed and answered
}

// Allow sets the deadline to d from now, or lifts it if d is zero.
func (l *Link) Allow(d time.Duration) {
	var deadline time.Time
	if d != 0 {
		deadline = time.Now().Add(d)
	}
	_ = l.conn.SetDeadline(deadline) // on a closed connection the next read or write fails
}

// AwaitEnd returns when a connection on which nothing is sent has ended.
func (l *Link) AwaitEnd() {
	l.Allow(0)
	_, _ = l.reader.ReadByte() // whatever it returns, the connection is of no more use
}

// Send writes one message.
func Send[M Greeting | Request | Reply](l *Link, message *M) error {
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	return l.writer.Flush()
}

// Receive reads one message.
func Receive[M Greeting | Request | Reply](l *Link) (M, error) {
	var message M
	err := l.decoder.Decode(&message)
	return message, err
}

// Call sends a request and waits up to limit for its reply.
func (l *Link) Call(req *Request, limit time.Duration) (Reply, error) {
	l.Allow(limit)
	l.traffic.RequestsSent.Add(1)
	if err := Send(l, req); err != nil {
		return Reply{}, err
	}
	return l.result()
}

func (l *Link) result() (Reply, error) {
	reply, err := Receive[Reply](l)
	if err != nil {
		return Reply{}, err
	}
	l.traffic.ResponsesReceived.Add(1)
	if reply.Error != "" {
		return Reply{}, Refusal(reply.Error)
	}
	return reply, nil
}

type countedConn struct {
	net.Conn
	traffic *meter.Traffic
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.traffic.BytesReceived.Add(uint64(n))
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.traffic.BytesSent.Add(uint64(n))
	return n, err
}
