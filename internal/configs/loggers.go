package configs

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/protocol"
)

const rootLogger = "root"

// Loggers are the loggers of one node whose levels can change while it runs.
// One that has not been given a level of its own follows the root. Levels are
// not replicated, and last until the node stops.
type Loggers struct {
	mu      sync.Mutex
	loggers map[string]hclog.Logger
	pinned  map[string]bool
}

// NewLoggers takes a logger that was made with hclog's IndependentLevels.
func NewLoggers(root hclog.Logger) *Loggers {
	return &Loggers{loggers: map[string]hclog.Logger{rootLogger: root}, pinned: map[string]bool{}}
}

// Named returns the logger of a name, which tools can then list and change.
func (l *Loggers) Named(name string) hclog.Logger {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loggers[name] == nil {
		l.loggers[name] = l.loggers[rootLogger].Named(name)
	}
	return l.loggers[name]
}

// AlterLoggers decides and applies one broker-logger resource of an
// IncrementalAlterConfigs. Any goroutine may call it.
func (r Rules) AlterLoggers(l *Loggers, caller protocol.Caller, ask kmsg.IncrementalAlterConfigsRequestResource, validateOnly bool) error {
	if err := authorize(caller, kmsg.ACLOperationClusterAction, metadata.Resource{Type: ask.ResourceType}); err != nil {
		return err
	}
	if err := r.checkSelf(ask.ResourceName); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	levels := map[string]hclog.Level{}
	for _, entry := range ask.Configs {
		level, err := l.check(entry)
		if err != nil {
			return err
		}
		levels[entry.Name] = level
	}
	if !validateOnly {
		l.apply(levels)
	}
	return nil
}

// check returns the level that is asked for, or NoLevel for the root's.
func (l *Loggers) check(entry kmsg.IncrementalAlterConfigsRequestResourceConfig) (hclog.Level, error) {
	deletes := entry.Op == kmsg.IncrementalAlterConfigOpDelete
	switch {
	case !deletes && entry.Op != kmsg.IncrementalAlterConfigOpSet:
		return 0, protocol.Refuse(kerr.InvalidRequest, "A log level can only be set or deleted.")
	case l.loggers[entry.Name] == nil:
		return 0, protocol.Refuse(kerr.InvalidConfig, "There is no logger %.200q. There are: %s.", entry.Name, strings.Join(l.names(), ", "))
	case deletes && entry.Name == rootLogger:
		return 0, protocol.Refuse(kerr.InvalidRequest, "The root logger must have a level.")
	case deletes:
		return hclog.NoLevel, nil
	case entry.Value == nil || log4jLevels[*entry.Value] == hclog.NoLevel:
		return 0, protocol.Refuse(kerr.InvalidConfig, "The level of %s must be TRACE, DEBUG, INFO, WARN, ERROR or FATAL.", entry.Name)
	}
	return log4jLevels[*entry.Value], nil
}

// log4jLevels are the levels that Kafka's tools send. Nothing is logged above ERROR.
var log4jLevels = map[string]hclog.Level{
	"TRACE": hclog.Trace, "DEBUG": hclog.Debug, "INFO": hclog.Info, "WARN": hclog.Warn, "ERROR": hclog.Error, "FATAL": hclog.Off,
}

func (l *Loggers) apply(levels map[string]hclog.Level) {
	for name, level := range levels {
		if l.pinned[name] = level != hclog.NoLevel; l.pinned[name] {
			l.loggers[name].SetLevel(level)
		}
	}
	for name, logger := range l.loggers {
		if !l.pinned[name] {
			logger.SetLevel(l.loggers[rootLogger].GetLevel())
		}
	}
}

func (l *Loggers) names() []string { return slices.Sorted(maps.Keys(l.loggers)) }

func (l *Loggers) settings() (settings []setting) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range l.names() {
		entry := configdef.Entry{Name: name, Source: configdef.Source(kmsg.ConfigSourceDynamicBrokerLoggerConfig)}
		for text, level := range log4jLevels {
			if level == l.loggers[name].GetLevel() {
				entry.Value = text
			}
		}
		settings = append(settings, setting{Entry: entry})
	}
	return settings
}
