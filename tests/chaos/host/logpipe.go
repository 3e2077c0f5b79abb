package host

import (
	"bytes"
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// LogPipe is a named pipe whose reader copies it to a file, as a container
// runtime does with a log, and can stop reading.
type LogPipe struct {
	Path string // for the program's output

	mu      sync.Mutex
	fd      int // for both ends, so that the pipe outlasts each run of the program
	file    *os.File
	buffer  [64 << 10]byte
	blocked bool
	closed  bool
}

// NewLogPipe makes a pipe beside the file that it leads to.
func NewLogPipe(file string) (p *LogPipe, err error) {
	p = &LogPipe{Path: file + ".pipe"}
	if err := unix.Mkfifo(p.Path, 0o600); err != nil {
		return nil, err
	}
	if p.fd, err = unix.Open(p.Path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
		return nil, err
	}
	if p.file, err = os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, errors.Join(err, unix.Close(p.fd))
	}
	go p.follow()
	return p, nil
}

func (p *LogPipe) follow() {
	const pollMillis = 20
	for closed := false; !closed; {
		p.mu.Lock()
		awaited := []unix.PollFd{{Fd: int32(p.fd), Events: unix.POLLIN}}
		if p.blocked {
			awaited = nil
		}
		closed = p.closed
		p.mu.Unlock()
		_, _ = unix.Poll(awaited, pollMillis) // an interrupted wait is merely short
		p.Flush()
	}
}

// Flush copies all that the pipe holds, unless it is blocked.
func (p *LogPipe) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.blocked && !p.closed {
		n, _ := unix.Read(p.fd, p.buffer[:])
		if n <= 0 {
			return
		}
		_, _ = p.file.Write(bytes.ReplaceAll(p.buffer[:n], []byte{0}, nil)) // a log that is cut short fails no run
	}
}

// Block stops reading, and fills the pipe with zeros so that the very next line has to wait.
func (p *LogPipe) Block() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blocked = true
	for zeros := make([]byte, 4096); len(zeros) > 0; {
		if n, _ := unix.Write(p.fd, zeros); n <= 0 {
			zeros = zeros[:len(zeros)/2]
		}
	}
}

// Unblock reads on.
func (p *LogPipe) Unblock() {
	p.mu.Lock()
	p.blocked = false
	p.mu.Unlock()
	p.Flush()
}

// Close copies what is left, and removes the pipe.
func (p *LogPipe) Close() error {
	p.Unblock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	return errors.Join(unix.Close(p.fd), p.file.Close(), os.Remove(p.Path))
}
