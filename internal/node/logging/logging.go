// Package logging holds a node's named loggers, whose levels can be changed
// while it runs. To log never waits for the output: lines are queued, and are
// dropped and counted if it is blocked. The package imports nothing of ours.
package logging

import (
	"cmp"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// Loggers is the set of a node's loggers. It is safe for concurrent use.
type Loggers struct {
	root  hclog.Logger
	queue *queue

	mu     sync.Mutex
	named  map[string]hclog.Logger
	pinned map[string]bool // given a level of their own
}

// New returns loggers that write to out. The fields, if any, are on every line.
// Call Flush before the process exits.
func New(out io.Writer, level hclog.Level, json bool, fields ...any) *Loggers {
	q := &queue{out: out}
	root := hclog.New(&hclog.LoggerOptions{Output: q, Level: level, JSONFormat: json, IndependentLevels: true}).With(fields...)
	notices := root.Named("log")
	notices.SetLevel(hclog.Warn) // a gap is worth a line at any level
	q.resumed = func(dropped uint64) {
		notices.Warn("lines were dropped while the log's output was blocked or too slow", "lines", dropped)
	}
	return &Loggers{root: root, queue: q, named: make(map[string]hclog.Logger), pinned: make(map[string]bool)}
}

// Dropped returns how many lines have been lost.
func (l *Loggers) Dropped() uint64 {
	l.queue.mu.Lock()
	defer l.queue.mu.Unlock()
	return l.queue.dropped
}

// Pace is for code that logs in bulk and holds nobody up but its own client. It
// waits while the output is far behind, unless that is blocked.
func (l *Loggers) Pace() { l.queue.await(queueBytes/2, stallTime) }

// flushPatience is longer than stallTime, since nothing is left to hold up.
const flushPatience = time.Second

// Flush waits until every line is written, or the output is blocked.
func (l *Loggers) Flush() { l.queue.await(0, flushPatience) }

// Write adds text as it is, and flushes. It is for a process's last words.
func (l *Loggers) Write(text []byte) (int, error) {
	defer l.Flush()
	return l.queue.Write(text)
}

// Named returns the logger with a name, and makes it on first use.
func (l *Loggers) Named(name string) hclog.Logger {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.named[name] == nil {
		l.named[name] = l.root.Named(name)
	}
	return l.named[name]
}

// Root names the level of every logger that has not been given its own.
const Root = "root"

// Levels returns the level of each logger, and of Root, by name.
func (l *Loggers) Levels() map[string]hclog.Level {
	l.mu.Lock()
	defer l.mu.Unlock()
	levels := map[string]hclog.Level{Root: l.root.GetLevel()}
	for name, logger := range l.named {
		levels[name] = logger.GetLevel()
	}
	return levels
}

// SetLevel changes the level of a logger, or of Root. With hclog.NoLevel a
// logger follows Root again.
func (l *Loggers) SetLevel(name string, level hclog.Level) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if name == Root {
		l.root.SetLevel(level)
	} else if logger := l.named[name]; logger != nil {
		l.pinned[name] = level != hclog.NoLevel
		logger.SetLevel(cmp.Or(level, l.root.GetLevel()))
	}
	for name, logger := range l.named {
		if !l.pinned[name] {
			logger.SetLevel(l.root.GetLevel())
		}
	}
}

// Throttle keeps a message that a client can provoke from flooding the log.
// The zero value is ready, and safe for concurrent use.
type Throttle struct {
	mu    sync.Mutex
	seen  map[string]bool
	since time.Time
}

// Allow reports whether a message with a key may be logged. In every half
// minute each key passes once, up to a hundred keys.
func (t *Throttle) Allow(key string, now time.Time) bool {
	const period, keys = 30 * time.Second, 100
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.since) > period {
		t.seen, t.since = make(map[string]bool), now
	}
	if t.seen[key] || len(t.seen) >= keys {
		return false
	}
	t.seen[key] = true
	return true
}
