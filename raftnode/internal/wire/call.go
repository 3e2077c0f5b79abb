package wire

import (
	"io"
	"time"
)

// A peer of the first release does not say that it is working, so its silence is
// judged by what it was sent.
const (
	maxBufferedBytes      = 8 << 20 // in the sockets, when the last write has returned
	linkBytesPerSecond    = 64 << 10
	restoreBytesPerSecond = 1 << 20
)

// Call sends a request and waits for its reply, for as long as the peer says that
// it is working on it. Each time it does, working is called, unless that is nil.
func (l *Link) Call(req *Request, working func()) (Reply, error) {
	before := l.conn.written.Load()
	if err := l.Post(req); err != nil {
		return Reply{}, err
	}
	return l.result(l.silenceAfter(req, l.conn.written.Load()-before), working)
}

// CallWithSnapshot is Call for an install, whose bytes follow the request.
func (l *Link) CallWithSnapshot(req *Request, data io.Reader) (Reply, error) {
	if err := l.Post(req); err != nil {
		return Reply{}, err
	}
	sent, err := io.Copy(l.writer, data)
	if err == nil {
		err = l.writer.Flush()
	}
	if err != nil {
		return Reply{}, err
	}
	return l.result(l.silenceAfter(req, sent), nil)
}

// Post sends a request without waiting for its reply. Replies come in order.
func (l *Link) Post(req *Request) error {
	l.conn.traffic.RequestsSent.Add(1)
	return l.send(req)
}

// NextReply waits without a limit for the reply to a request that was posted.
func (l *Link) NextReply() (Reply, error) { return l.result(0, nil) }

// silenceAfter returns for how long the peer may be silent after a request of a size.
func (l *Link) silenceAfter(req *Request, size int64) time.Duration {
	if l.extended() || !req.waitsForDisk() {
		return l.limits.Exchange()
	}
	seconds := min(size, maxBufferedBytes)/linkBytesPerSecond + size/restoreBytesPerSecond
	return l.limits.DiskExchange() + time.Duration(seconds)*time.Second
}

func (l *Link) result(silence time.Duration, working func()) (Reply, error) {
	l.allowSilence(silence)
	for {
		var reply Reply
		if err := l.receive(&reply, maxSmallBytes); err != nil {
			return Reply{}, err
		}
		if reply.Working {
			if working != nil {
				working()
			}
			continue
		}
		l.conn.traffic.ResponsesReceived.Add(1)
		if reply.Error != "" {
			return Reply{}, Refusal(reply.Error)
		}
		return reply, nil
	}
}
