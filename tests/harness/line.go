package harness

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/client"
)

// Trouble is what a Line does to its connections. A cut holds bytes, and the
// news of a close, until it ends: TCP does the same.
type Trouble struct {
	Delay          time.Duration // in each direction
	BytesPerSecond int           // in each direction, for all connections together; unlimited if zero
	CutOut         bool          // from the side that dialled
	CutBack        bool          // towards it
}

// Line is a stretch of network that can be slowed or cut. The zero value is sound.
type Line struct {
	mu        sync.Mutex
	trouble   Trouble
	changed   chan struct{} // nil while nobody waits
	busyUntil [2]time.Time  // by direction, while its bandwidth is limited
}

type direction int

const (
	out direction = iota
	back
)

func (t Trouble) cuts(d direction) bool { return d == out && t.CutOut || d == back && t.CutBack }

// Set changes the line, for its present connections too.
func (l *Line) Set(trouble Trouble) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trouble = trouble
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

func (l *Line) watch() (Trouble, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.trouble, l.changed
}

// Dial connects through the line. Unlike a proxy, it passes on a refusal, which
// is how peers tell a dead node from a silent one.
func (l *Line) Dial(ctx context.Context, dial client.DialFunc, address string) (net.Conn, error) {
	for trouble, changed := l.watch(); trouble.CutOut || trouble.CutBack; trouble, changed = l.watch() {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	far, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	conn, near := net.Pipe()
	l.join(near, far)
	return conn, nil
}

// Proxy returns the address of a proxy that leads through the line to target.
// It lasts until ctx ends.
func (l *Line) Proxy(ctx context.Context, target string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			l.join(near, far)
		}
	}()
	return listener.Addr().String(), nil
}

func (l *Line) join(near, far net.Conn) {
	go l.relay(near, far, out)
	go l.relay(far, near, back)
}

// relay reads on while earlier bytes wait, so a delay takes no bandwidth.
func (l *Line) relay(from, to net.Conn, d direction) {
	type packet struct {
		data []byte
		sent time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		for buf := make([]byte, 32<<10); ; {
			n, err := l.read(from, buf, d)
			if err != nil {
				return
			}
			inFlight <- packet{bytes.Clone(buf[:n]), time.Now()}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.sent.Add(l.awaitUncut(d).Delay)))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
	l.awaitUncut(d)
	_ = to.Close()
}

// read takes as long as the line needs for the bytes, so their sender feels its bandwidth.
func (l *Line) read(from net.Conn, buf []byte, d direction) (int, error) {
	const packetsPerSecond = 100
	const oversleep = 200 * time.Millisecond // is made up for, or a busy machine would narrow the line
	trouble, _ := l.watch()
	if trouble.BytesPerSecond == 0 {
		return from.Read(buf)
	}
	n, err := from.Read(buf[:min(len(buf), 1+trouble.BytesPerSecond/packetsPerSecond)])
	l.mu.Lock()
	if time.Since(l.busyUntil[d]) > oversleep {
		l.busyUntil[d] = time.Now()
	}
	l.busyUntil[d] = l.busyUntil[d].Add(time.Duration(n) * time.Second / time.Duration(trouble.BytesPerSecond))
	wait := time.Until(l.busyUntil[d])
	l.mu.Unlock()
	time.Sleep(wait)
	return n, err
}

func (l *Line) awaitUncut(d direction) Trouble {
	trouble, changed := l.watch()
	for ; trouble.cuts(d); trouble, changed = l.watch() {
		<-changed
	}
	return trouble
}
