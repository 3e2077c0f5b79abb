package wire

import (
	"errors"
	"hash"
	"io"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// Snapshot returns the bytes that follow an install. Reading fails if the leader
// stalls, since Raft's main loop waits on it, or if they arrive damaged.
func (l *Link) Snapshot(size int64, checksum uint32) io.Reader {
	return &snapshotStream{link: l, left: size, want: checksum, sum: store.NewChecksum()}
}

type snapshotStream struct {
	link *Link
	left int64
	want uint32
	sum  hash.Hash32
	err  error
}

func (s *snapshotStream) Read(p []byte) (n int, _ error) {
	switch {
	case s.err != nil:
	case s.left > 0:
		n, s.err = s.link.reader.Read(p[:min(int64(len(p)), s.left)])
		s.left -= int64(n)
		if errors.Is(s.err, io.EOF) {
			s.err = io.ErrUnexpectedEOF
		}
		_, _ = s.sum.Write(p[:n]) // a hash cannot fail
	case s.sum.Sum32() != s.want:
		s.err = errors.New("the snapshot was damaged on its way from the leader")
	default:
		s.err = io.EOF
	}
	return n, s.err
}
