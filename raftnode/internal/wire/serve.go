package wire

import (
	"errors"
	"sync"
	"time"
)

// Serve answers requests until the connection ends, or handle returns ErrStopped.
// It returns ErrMalformed if that is why.
func (l *Link) Serve(handle func(*Request) (Reply, error)) error {
	for {
		l.allowSilence(0)
		if _, err := l.reader.Peek(1); err != nil {
			return err
		}
		if err := l.serveOne(handle); err != nil {
			return err
		}
	}
}

// errInstalled ends a connection that has carried a snapshot, which may not have been read to its end.
var errInstalled = errors.New("a snapshot has a connection of its own")

func (l *Link) serveOne(handle func(*Request) (Reply, error)) error {
	finished := l.sayWorking()
	defer finished()
	l.allowSilence(l.limits.Exchange())
	var req Request
	if err := l.receive(&req, l.maxRequestBytes()); err != nil {
		finished()
		if errors.Is(err, ErrMalformed) {
			return errors.Join(err, l.send(&Reply{Error: err.Error()}))
		}
		return err
	}
	l.conn.traffic.RequestsReceived.Add(1)
	reply, err := handle(&req)
	finished()
	if errors.Is(err, ErrStopped) {
		return err
	}
	if err != nil {
		reply = Reply{Error: err.Error()}
	}
	if err := l.send(&reply); err != nil || req.Install == nil {
		return err
	}
	return errInstalled
}

func (l *Link) maxRequestBytes() int64 {
	if l.extended() {
		return MaxEntryBytes + maxSmallBytes
	}
	return MaxAppendEntries*MaxEntryBytes + maxSmallBytes // the first release does not split its appends
}

// sayWorking tells the caller at short intervals that its request is arriving or being
// worked on, until finished is called. A disk that hangs stops the node, and so ends this.
func (l *Link) sayWorking() (finished func()) {
	if !l.extended() {
		return func() {}
	}
	var mu sync.Mutex
	var timer *time.Timer
	var done bool
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(l.limits.Timeout/2, func() {
		mu.Lock()
		defer mu.Unlock()
		if !done && l.send(&Reply{Working: true}) == nil {
			timer.Reset(l.limits.Timeout / 2)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		done = true
		timer.Stop()
	}
}
