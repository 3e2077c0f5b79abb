package wire

import (
	"errors"
	"hash"
	"io"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// CallWithSnapshot is Call for an install, whose bytes follow the request.
func (l *Link) CallWithSnapshot(req *Request, data io.Reader, limit time.Duration) (Reply, error) {
	l.Allow(limit)
	l.traffic.RequestsSent.Add(1)
	if err := Send(l, req); err != nil {
		return Reply{}, err
	}
	if _, err := io.Copy(l.writer, data); err != nil {
		return Reply{}, err
	}
	if err := l.writer.Flush(); err != nil {
		return Reply{}, err
	}
	return l.result()
}

// Snapshot returns the bytes that follow an install. Reading fails if the leader
// stalls for limit, since Raft's main loop waits on it, or if they arrive damaged.
func (l *Link) Snapshot(size int64, checksum uint32, limit time.Duration) io.Reader {
	return &snapshotStream{link: l, left: size, want: checksum, sum: store.NewChecksum(), limit: limit}
}

type snapshotStream struct {
	link  *Link
	left  int64
	want  uint32
	sum   hash.Hash32
	limit time.Duration
	err   error
}

func (s *snapshotStream) Read(p []byte) (n int, _ error) {
	switch {
	case s.err != nil:
	case s.left > 0:
		s.link.Allow(s.limit)
		n, s.err = s.link.reader.Read(p[:min(int64(len(p)), s.left)])
		s.left -= int64(n)
		_, _ = s.sum.Write(p[:n]) // a hash cannot fail
	case s.sum.Sum32() != s.want:
		s.err = errors.New("the snapshot was damaged on its way from the leader")
	default:
		s.err = io.EOF
	}
	return n, s.err
}
