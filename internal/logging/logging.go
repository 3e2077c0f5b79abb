// Package logging holds a node's named loggers, whose levels can be changed
// while it runs. It imports nothing of ours.
package logging

import (
	"io"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// Loggers is the set of a node's loggers. It is safe for concurrent use.
type Loggers struct {
	root hclog.Logger

	mu    sync.Mutex
	named map[string]hclog.Logger
}

// New returns loggers that write to out. The fields, if any, are on every line.
func New(out io.Writer, level hclog.Level, json bool, fields ...any) *Loggers {
	root := hclog.New(&hclog.LoggerOptions{Output: out, Level: level, JSONFormat: json, IndependentLevels: true})
	return &Loggers{root: root.With(fields...), named: make(map[string]hclog.Logger)}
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

// Default returns the level that loggers start with.
func (l *Loggers) Default() hclog.Level { return l.root.GetLevel() }

// Levels returns the level of each logger, by name.
func (l *Loggers) Levels() map[string]hclog.Level {
	l.mu.Lock()
	defer l.mu.Unlock()
	levels := make(map[string]hclog.Level, len(l.named))
	for name, logger := range l.named {
		levels[name] = logger.GetLevel()
	}
	return levels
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
