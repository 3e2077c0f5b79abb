package limits

import (
	"net"
	"sync"
)

// Limit keeps a listener's connections in the table, for a server that does not
// rank them. One counts as a client's from the first answer that it gets.
func (c *Connections) Limit(inner net.Listener) net.Listener { return listener{inner, c} }

type listener struct {
	net.Listener
	table *Connections
}

func (l listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	slot, _ := l.table.Admit(func() { _ = raw.Close() })
	return &conn{Conn: raw, slot: slot}, nil
}

type conn struct {
	net.Conn
	slot     *Slot
	released sync.Once
}

func (c *conn) Write(p []byte) (int, error) {
	c.slot.Use(Client)
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.released.Do(c.slot.Release)
	return c.Conn.Close()
}
