package inactivity

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

const (
	prefix          = "inactive.topics."
	closeKey        = prefix + "close.enable"
	deleteKey       = prefix + "delete.enable"
	modeKey         = prefix + "mode"
	intervalKey     = prefix + "check.interval.ms"
	limitKey        = prefix + "max.inactive.ms"
	closeBrokersKey = prefix + "close.brokers"
	noticeKey       = prefix + "delete.notice.ms"
	dryRunKey       = prefix + "dry.run"
	excludeKey      = prefix + "exclude"
	maxDeletionsKey = prefix + "delete.max.per.sweep"
	maxMovesKey     = prefix + "move.max.partitions"
	moveTimeoutKey  = prefix + "move.timeout.ms"
	metricTopicsKey = prefix + "metrics.max.topics"
	exemptKey       = prefix + "exempt" // on topics only

	noSubscriptions = "no_subscriptions"
	caughtUp        = "subscriptions_caught_up"

	day = 24 * time.Hour
)

// DryRunKey is the setting under which nothing is closed or deleted.
const DryRunKey = dryRunKey

// Settings are the inactive.topics.* settings in force.
type Settings struct {
	Interval     time.Duration // between sweeps
	MetricTopics int           // the most topics that get metrics of their own

	close, delete, dryRun  bool
	mode                   string
	limit                  time.Duration
	notice                 *time.Duration // nil if it is not set
	closeBrokers           []metadata.BrokerID
	exclude                ownconfig.Patterns
	maxDeletions, maxMoves int
	moveTimeout            time.Duration
}

var declaration = ownconfig.Declaration[Settings]{Prefix: prefix, Fields: (*Settings).fields, Check: (*Settings).check}

func (s *Settings) fields() []ownconfig.Field {
	field := ownconfig.NewField
	return []ownconfig.Field{
		field(closeKey, configdef.Boolean, "false", ownconfig.Boolean(&s.close), "Whether inactive topics are closed."),
		field(deleteKey, configdef.Boolean, "false", ownconfig.Boolean(&s.delete), "Whether they are deleted instead."),
		field(dryRunKey, configdef.Boolean, "false", ownconfig.Boolean(&s.dryRun), "Judge and report, but close and delete nothing."),
		field(modeKey, configdef.String, noSubscriptions, mode(&s.mode), "What counts as inactive."),
		field(intervalKey, configdef.Long, "60000", ownconfig.Millis(&s.Interval, 10), "How often topics are checked."),
		field(limitKey, configdef.Long, "604800000", ownconfig.Millis(&s.limit, 1),
			"How long a topic must be idle."),
		field(noticeKey, configdef.Long, "", s.setNotice,
			"How long a topic is listed as due before it is deleted."),
		field(moveTimeoutKey, configdef.Long, "3600000", ownconfig.Millis(&s.moveTimeout, 1),
			"How long a partition's move may take before it is undone."),
		field(maxDeletionsKey, configdef.Int, "100", ownconfig.Count(&s.maxDeletions, 1),
			"The most topics that one sweep deletes."),
		field(maxMovesKey, configdef.Int, "100", ownconfig.Count(&s.maxMoves, 1),
			"The most partitions moving aside or back at a time."),
		field(metricTopicsKey, configdef.Int, "200", ownconfig.Count(&s.MetricTopics, 0),
			"The most topics that get metrics of their own."),
		field(closeBrokersKey, configdef.List, "", s.setCloseBrokers, "The brokers that hold closed topics."),
		field(excludeKey, configdef.List, "", s.exclude.Set, "Patterns of names to leave alone."),
	}
}

func (s *Settings) check() error {
	switch {
	case s.close && s.delete:
		return fmt.Errorf("%s and %s cannot both be true", closeKey, deleteKey)
	case s.close && s.mode == caughtUp:
		return fmt.Errorf("%s=true cannot go with %s=%s, because any subscription reopens a topic", closeKey, modeKey, caughtUp)
	}
	return nil
}

func mode(to *string) func(string) error {
	return func(text string) error {
		if text != noSubscriptions && text != caughtUp {
			return fmt.Errorf("want %s or %s", noSubscriptions, caughtUp)
		}
		*to = text
		return nil
	}
}

func (s *Settings) setNotice(text string) error {
	s.notice = new(time.Duration)
	return ownconfig.Millis(s.notice, 0)(text)
}

func (s *Settings) setCloseBrokers(text string) error {
	var ids []metadata.BrokerID
	for _, item := range ownconfig.Items(text) {
		id, err := ownconfig.Number(item, 0, math.MaxInt32)
		if err != nil {
			return errors.New("want broker ids, separated by commas")
		}
		ids = append(ids, metadata.BrokerID(id))
	}
	slices.Sort(ids)
	s.closeBrokers = slices.Compact(ids)
	return nil
}
