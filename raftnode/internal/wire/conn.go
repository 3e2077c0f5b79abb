package wire

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/meter"
)

// writeStep is how many bytes count as progress in a write.
const writeStep = 64 << 10

// progressConn times out on a lack of progress, however long the whole takes. It
// also counts its bytes.
type progressConn struct {
	net.Conn
	traffic *meter.Traffic
	// readLimit is a time.Duration, and zero for none.
	readLimit  atomic.Int64
	writeLimit time.Duration
	written    atomic.Int64
}

func (c *progressConn) Read(p []byte) (int, error) {
	var deadline time.Time
	if limit := time.Duration(c.readLimit.Load()); limit != 0 {
		deadline = time.Now().Add(limit)
	}
	_ = c.SetReadDeadline(deadline) // on a closed connection the read fails
	n, err := c.Conn.Read(p)
	c.traffic.BytesReceived.Add(uint64(n))
	return n, err
}

func (c *progressConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		_ = c.SetWriteDeadline(time.Now().Add(c.writeLimit)) // on a closed connection the write fails
		var n int
		n, err = c.Conn.Write(p[written:min(written+writeStep, len(p))])
		written += n
	}
	c.written.Add(int64(written))
	c.traffic.BytesSent.Add(uint64(written))
	return written, err
}
