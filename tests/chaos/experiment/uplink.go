package experiment

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/controllerd/controllerd/internal/kafka/client"
)

// uplink is a simulated broker's way to the quorum. Unlike a cut line, it closes its connections when it breaks.
type uplink struct {
	mu     sync.Mutex
	open   map[*uplinkConn]struct{}
	broken bool
}

type uplinkConn struct {
	net.Conn
	uplink *uplink
}

func (c *uplinkConn) Close() error {
	c.uplink.mu.Lock()
	delete(c.uplink.open, c)
	c.uplink.mu.Unlock()
	return c.Conn.Close()
}

func (u *uplink) dialer(through client.Dialer) client.Dialer {
	u.open = map[*uplinkConn]struct{}{}
	return client.Dialer{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		plain, err := through.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.broken {
			return nil, errors.Join(errors.New("the broker's way to the quorum is broken"), plain.Close())
		}
		conn := &uplinkConn{plain, u}
		u.open[conn] = struct{}{}
		return conn, nil
	}}
}

func (u *uplink) setBroken(broken bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.broken = broken
	if broken {
		for conn := range u.open {
			_ = conn.Conn.Close() // its user sees the error
		}
	}
}
