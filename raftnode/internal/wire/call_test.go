package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/meter"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// trickle reads 64 KiB a second.
type trickle struct{ net.Conn }

func (c trickle) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	time.Sleep(time.Duration(n) * time.Second / (64 << 10))
	return n, err
}

// slowLinks returns the two ends of a slow connection, and an install for it.
func slowLinks(t *testing.T, snapshot []byte) (near, far *Link, install *Request) {
	limits := wait.Limits{Timeout: 250 * time.Millisecond, Disk: 10 * time.Second}
	member := roster.Member{ID: 1, Disk: uuid.New(), Voter: true, Profile: roster.Profile{Format: extendedFormat}}
	a, b := net.Pipe()
	near, far = NewLink(t.Context(), a, limits, new(meter.Traffic)), NewLink(t.Context(), trickle{b}, limits, new(meter.Traffic))
	near.peer, far.peer = member, member
	sum := store.NewChecksum()
	if _, err := sum.Write(snapshot); err != nil {
		t.Fatal(err)
	}
	id := []byte(member.ServerID())
	return near, far, &Request{Checksum: sum.Sum32(), Install: &raft.InstallSnapshotRequest{
		RPCHeader: raft.RPCHeader{ID: id, Addr: id}, SnapshotVersion: 1, Term: 1, LastLogIndex: 1, LastLogTerm: 1,
		Size: int64(len(snapshot)), Configuration: raft.EncodeConfiguration(roster.Roster{member}.Configuration()),
	}}
}

func TestATransferMayTakeAnyTimeWhileItProgresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		snapshot := make([]byte, 8<<20)
		near, far, install := slowLinks(t, snapshot)
		far.conn.Conn = buffered(t, far.conn.Conn)
		go func() {
			_ = far.Serve(func(req *Request) (Reply, error) { // it ends after an install
				_, err := io.Copy(io.Discard, far.Snapshot(req.Install.Size, req.Checksum))
				time.Sleep(time.Minute) // restoring
				return Reply{Install: &raft.InstallSnapshotResponse{Success: true}}, err
			})
		}()
		began := time.Now()
		if reply, err := near.CallWithSnapshot(install, bytes.NewReader(snapshot)); err != nil || !reply.Install.Success {
			t.Errorf("after %v: %+v, %v", time.Since(began), reply, err)
		}
	})
}

func TestATransferThatStallsEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		snapshot := make([]byte, 1<<20)
		near, _, install := slowLinks(t, snapshot)
		if _, err := near.CallWithSnapshot(install, bytes.NewReader(snapshot)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

// sendBuffer takes writes at once, as a socket does and a pipe does not.
type sendBuffer struct {
	net.Conn
	writes chan []byte
}

func (b sendBuffer) Write(p []byte) (int, error) {
	b.writes <- bytes.Clone(p)
	return len(p), nil
}

func (sendBuffer) SetWriteDeadline(time.Time) error { return nil }

func buffered(t *testing.T, conn net.Conn) net.Conn {
	b := sendBuffer{conn, make(chan []byte, 1<<12)}
	go func() {
		for {
			select {
			case p := <-b.writes:
				_, _ = conn.Write(p) // the other end reports a failure
			case <-t.Context().Done():
				return
			}
		}
	}()
	return b
}
