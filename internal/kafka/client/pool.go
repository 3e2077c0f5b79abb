package client

import (
	"context"
	"net"
	"sync"
)

// pool keeps connections between requests, by address.
type pool struct {
	dialer Dialer

	mu     sync.Mutex
	idle   map[string][]*Conn
	closed bool
}

// with lends use a connection to address. After an error it drops the idle ones
// too, since whatever broke one has most likely broken them all.
func (p *pool) with(ctx context.Context, address string, use func(context.Context, *Conn) error) error {
	conn, err := p.take(ctx, address)
	if err != nil {
		return err
	}
	err = use(ctx, conn)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed || ctx.Err() != nil:
		conn.Close()
	case err != nil && !isAnswer(err):
		conn.Close()
		p.drop(address)
	default:
		p.idle[address] = append(p.idle[address], conn)
	}
	return err
}

func (p *pool) take(ctx context.Context, address string) (*Conn, error) {
	p.mu.Lock()
	idle, closed := p.idle[address], p.closed
	if last := len(idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		p.idle[address] = idle[:last]
		return idle[last], nil
	}
	p.mu.Unlock()
	if closed {
		return nil, net.ErrClosed
	}
	return p.dialer.Connect(ctx, address)
}

func (p *pool) drop(address string) {
	for _, conn := range p.idle[address] {
		conn.Close()
	}
	delete(p.idle, address)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for address := range p.idle {
		p.drop(address)
	}
}
