package dynconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// log4jLevels are the levels that Kafka's tools send. Nothing is logged above ERROR.
var log4jLevels = map[string]hclog.Level{
	"TRACE": hclog.Trace, "DEBUG": hclog.Debug, "INFO": hclog.Info, "WARN": hclog.Warn, "ERROR": hclog.Error, "FATAL": hclog.Off,
}

// RootLogger names the level of every logger that has not been given its own.
const RootLogger = "root"

// LogLevels are the levels of a node's loggers, by name.
type LogLevels = map[string]hclog.Level

// AlterLoggers decides one broker-logger resource of an IncrementalAlterConfigs
// (KIP-412), and returns the levels to set. Any goroutine may call it.
func (r Rules) AlterLoggers(known LogLevels, caller request.Caller, ask kmsg.IncrementalAlterConfigsRequestResource) (LogLevels, error) {
	if err := authorize(caller, kmsg.ACLOperationClusterAction, metadata.Resource{Type: ask.ResourceType}); err != nil {
		return nil, err
	}
	if err := r.checkSelf(ask.ResourceName); err != nil {
		return nil, err
	}
	wanted := LogLevels{}
	for _, entry := range ask.Configs {
		level, err := checkLevel(known, entry)
		if err != nil {
			return nil, err
		}
		wanted[entry.Name] = level
	}
	return wanted, nil
}

// checkLevel returns the level that is asked for, or NoLevel for the root's.
func checkLevel(known map[string]hclog.Level, entry kmsg.IncrementalAlterConfigsRequestResourceConfig) (hclog.Level, error) {
	deletes := entry.Op == kmsg.IncrementalAlterConfigOpDelete
	switch _, exists := known[entry.Name]; {
	case !deletes && entry.Op != kmsg.IncrementalAlterConfigOpSet:
		return 0, request.Refuse(kerr.InvalidRequest, "A log level can only be set or deleted.")
	case !exists:
		return 0, request.Refuse(kerr.InvalidConfig, "There is no logger %.200q. There are: %s.",
			entry.Name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	case deletes && entry.Name == RootLogger:
		return 0, request.Refuse(kerr.InvalidRequest, "The root logger must have a level.")
	case deletes:
		return hclog.NoLevel, nil
	case entry.Value == nil || log4jLevels[*entry.Value] == hclog.NoLevel:
		return 0, request.Refuse(kerr.InvalidConfig, "The level of %s must be TRACE, DEBUG, INFO, WARN, ERROR or FATAL.", entry.Name)
	}
	return log4jLevels[*entry.Value], nil
}

func logLevels(levels LogLevels) (settings []setting) {
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		entry := configdef.Entry{Name: name, Source: configdef.Source(kmsg.ConfigSourceDynamicBrokerLoggerConfig)}
		for text, level := range log4jLevels {
			if level == levels[name] {
				entry.Value = text
			}
		}
		settings = append(settings, setting{Entry: entry})
	}
	return settings
}
