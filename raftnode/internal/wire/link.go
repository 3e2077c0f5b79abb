package wire

import (
	"bufio"
	"context"
	"net"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/controllerd/controllerd/raftnode/internal/meter"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// extendedFormat is the first Profile.Format of the releases that know the fields
// which the messages mark as extended.
const extendedFormat = 2

var handle = &codec.MsgpackHandle{WriteExt: true}

// Link is a connection to a peer. One goroutine at a time may send, and one receive.
type Link struct {
	conn    *progressConn
	reader  *bufio.Reader
	writer  *bufio.Writer
	decoder *codec.Decoder
	encoder *codec.Encoder
	limits  wait.Limits
	detach  func() bool
	peer    roster.Member // from its greeting
}

// NewLink wraps conn, and closes it when ctx ends.
func NewLink(ctx context.Context, conn net.Conn, limits wait.Limits, traffic *meter.Traffic) *Link {
	// A peer may stop reading while it waits for its disk.
	l := &Link{conn: &progressConn{Conn: conn, traffic: traffic, writeLimit: limits.DiskExchange()}, limits: limits}
	l.reader, l.writer = bufio.NewReader(l.conn), bufio.NewWriter(l.conn)
	l.decoder, l.encoder = codec.NewDecoderBytes(nil, handle), codec.NewEncoder(l.writer, handle)
	l.detach = context.AfterFunc(ctx, func() { _ = conn.Close() })
	return l
}

// Close may be called from any goroutine.
func (l *Link) Close() {
	l.detach()
	_ = l.conn.Close() // nothing is lost: every message is flushed and answered
}

// extended is false until the peer's greeting has said otherwise.
func (l *Link) extended() bool { return l.peer.Profile.Reads(extendedFormat) }

// allowSilence sets for how long a read may wait for its next byte. Zero is for ever.
func (l *Link) allowSilence(d time.Duration) { l.conn.readLimit.Store(int64(d)) }

// SendGreeting writes this node's greeting.
func (l *Link) SendGreeting(g *Greeting) error { return l.send(g) }

// ReceiveGreeting reads the peer's greeting.
func (l *Link) ReceiveGreeting() (*Greeting, error) {
	l.allowSilence(l.limits.Exchange())
	var g Greeting
	if err := l.receive(&g, maxSmallBytes); err != nil {
		return nil, err
	}
	g.From.Reserved = false // only a leader says that
	l.peer = g.From
	return &g, nil
}

// message is a greeting, a request or a reply.
type message interface {
	// basic returns a copy without the extended fields.
	basic() message
	// check says why the message cannot be from a sound peer at the end of a link.
	check(*Link) error
}

func (l *Link) send(m message) error {
	if !l.extended() {
		m = m.basic()
	}
	if err := l.encoder.Encode(m); err != nil {
		return err
	}
	return l.writer.Flush()
}

func (l *Link) receive(m message, maxBytes int64) error {
	frame, err := readFrame(l.reader, maxBytes)
	if err != nil {
		return err
	}
	l.decoder.ResetBytes(frame)
	defer l.decoder.ResetBytes([]byte{}) // an idle link must not keep a large frame
	if err := l.decoder.Decode(m); err != nil {
		return malformed("%v", err)
	}
	return m.check(l)
}
