package auth

import (
	"fmt"
	"io"
	"net"
	"slices"
)

// httpOpenings are the first four bytes of HTTP requests. As the size of a Kafka
// frame, each would be over a gigabyte.
var httpOpenings = []string{"GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI", "PATC", "CONN", "PRI "}

const checkProtocol = "check its security.protocol or listener.security.protocol.map"

// sniff tells from a connection's first bytes whether its client is at the
// wrong port or has the wrong security.protocol. It returns a connection that
// reads those bytes again.
func sniff(conn net.Conn, wantTLS bool) (net.Conn, error) {
	head := make([]byte, 4)
	if _, err := io.ReadFull(conn, head); err != nil {
		return nil, err
	}
	const handshakeRecord, majorVersion = 0x16, 3
	switch isTLS := head[0] == handshakeRecord && head[1] == majorVersion; {
	case slices.Contains(httpOpenings, string(head)):
		return nil, fmt.Errorf("%w: an HTTP client reached the controller listener, which speaks Kafka's protocol; HTTP has its own port",
			ErrWrongProtocol)
	case isTLS && !wantTLS:
		return nil, fmt.Errorf("%w: a TLS client reached a listener without TLS; %s", ErrWrongProtocol, checkProtocol)
	case !isTLS && wantTLS:
		return nil, fmt.Errorf("%w: a plaintext client reached a TLS listener; %s", ErrWrongProtocol, checkProtocol)
	}
	return &replayConn{conn, head}, nil
}

type replayConn struct {
	net.Conn
	head []byte
}

func (c *replayConn) Read(p []byte) (int, error) {
	if len(c.head) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.head)
	c.head = c.head[n:]
	return n, nil
}
