package raftnode

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"
)

// A connection carries MessagePack maps: a greeting each way, then requests and
// replies in turn. A reader skips fields that it does not know, so a later
// release can add some.

// request has exactly one of its pointers set.
type request struct {
	Append  *raft.AppendEntriesRequest   `codec:",omitempty"`
	Vote    *raft.RequestVoteRequest     `codec:",omitempty"`
	PreVote *raft.RequestPreVoteRequest  `codec:",omitempty"`
	Install *raft.InstallSnapshotRequest `codec:",omitempty"` // the snapshot's bytes follow
	Succeed *succeedRequest              `codec:",omitempty"`
	Poll    *struct{}                    `codec:",omitempty"`
	Join    *joinRequest                 `codec:",omitempty"`

	// Commit goes with Append. It is the leader's commit index, or zero until
	// the leader has committed in its own term.
	Commit uint64 `codec:",omitempty"`
	// Checksum goes with Install.
	Checksum uint32 `codec:",omitempty"`
}

// succeedRequest is the leader of Term asking a voter to take over.
type succeedRequest struct{ Term uint64 }

type reply struct {
	Error   string                        `codec:",omitempty"`
	Append  *raft.AppendEntriesResponse   `codec:",omitempty"`
	Vote    *raft.RequestVoteResponse     `codec:",omitempty"`
	PreVote *raft.RequestPreVoteResponse  `codec:",omitempty"`
	Install *raft.InstallSnapshotResponse `codec:",omitempty"`
	Poll    *standing                     `codec:",omitempty"`
	Join    *joinReply                    `codec:",omitempty"`
}

// remoteError is a refusal that arrived over a sound connection.
type remoteError string

func (e remoteError) Error() string { return string(e) }

// unpack copies the expected part of a reply to where the caller wants it.
func unpack[T any](into, part *T, err error) error {
	if err != nil {
		return err
	}
	if part == nil {
		return errors.New("the peer's reply does not fit the request")
	}
	*into = *part
	return nil
}

// link is a connection to a peer, for one goroutine at a time.
type link struct {
	conn    net.Conn
	reader  *bufio.Reader
	writer  *bufio.Writer
	decoder *codec.Decoder
	encoder *codec.Encoder
	meters  *meters
	detach  func() bool
}

// newLink wraps conn, and closes it when ctx ends.
func newLink(ctx context.Context, conn net.Conn, meters *meters) *link {
	counted := countedConn{conn, meters}
	l := &link{conn: conn, reader: bufio.NewReader(counted), writer: bufio.NewWriter(counted), meters: meters}
	handle := &codec.MsgpackHandle{WriteExt: true}
	l.decoder, l.encoder = codec.NewDecoder(l.reader, handle), codec.NewEncoder(l.writer, handle)
	l.detach = context.AfterFunc(ctx, func() { _ = conn.Close() })
	return l
}

func (l *link) close() {
	l.detach()
	_ = l.conn.Close() // nothing is lost: every message is flushed and answered
}

// allow sets the deadline to d from now, or lifts it if d is zero.
func (l *link) allow(d time.Duration) {
	var deadline time.Time
	if d != 0 {
		deadline = time.Now().Add(d)
	}
	_ = l.conn.SetDeadline(deadline) // on a closed connection the next read or write fails
}

func send[M greeting | request | reply](l *link, message *M) error {
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	return l.writer.Flush()
}

func receive[M greeting | request | reply](l *link) (M, error) {
	var message M
	err := l.decoder.Decode(&message)
	return message, err
}

// call sends a request and waits up to limit for its reply.
func (l *link) call(req *request, limit time.Duration) (reply, error) {
	l.allow(limit)
	l.meters.requestsSent.Add(1)
	if err := send(l, req); err != nil {
		return reply{}, err
	}
	return l.result()
}

func (l *link) result() (reply, error) {
	answer, err := receive[reply](l)
	if err != nil {
		return reply{}, err
	}
	l.meters.responsesReceived.Add(1)
	if answer.Error != "" {
		return reply{}, remoteError(answer.Error)
	}
	return answer, nil
}
