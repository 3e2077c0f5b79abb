package inactivity

import (
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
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
	// longest keeps sums of times far from overflow.
	longest = 10 * 365 * day
)

// Settings are the inactive.topics.* settings in force.
type Settings struct {
	Interval     time.Duration // between sweeps
	MetricTopics int           // the most topics that get metrics of their own

	close, delete, dryRun  bool
	mode                   string
	limit                  time.Duration
	notice                 time.Duration // negative if it is not set
	closeBrokers           []metadata.BrokerID
	exclude                []pattern
	maxDeletions, maxMoves int
	moveTimeout            time.Duration
}

// field declares a setting, and binds it to the value that it sets.
type field struct {
	key      string
	kind     configdef.Type
	fallback string // empty if there is no default
	set      func(text string) error
	doc      string
}

func (s *Settings) fields() []field {
	return []field{
		{closeKey, configdef.Boolean, "false", boolean(&s.close), "Whether inactive topics are closed."},
		{deleteKey, configdef.Boolean, "false", boolean(&s.delete), "Whether they are deleted instead."},
		{dryRunKey, configdef.Boolean, "false", boolean(&s.dryRun), "Judge and report, but close and delete nothing."},
		{modeKey, configdef.String, noSubscriptions, mode(&s.mode), "What counts as inactive."},
		{intervalKey, configdef.Long, "60000", millis(&s.Interval, 10), "How often topics are checked."},
		{limitKey, configdef.Long, "604800000", millis(&s.limit, 1), "How long a topic must be idle."},
		{noticeKey, configdef.Long, "", millis(&s.notice, 0), "How long a topic is listed as due before it is deleted."},
		{moveTimeoutKey, configdef.Long, "3600000", millis(&s.moveTimeout, 1), "How long a partition's move may take before it is undone."},
		{maxDeletionsKey, configdef.Int, "100", count(&s.maxDeletions, 1), "The most topics that one sweep deletes."},
		{maxMovesKey, configdef.Int, "100", count(&s.maxMoves, 1), "The most partitions moving aside or back at a time."},
		{metricTopicsKey, configdef.Int, "200", count(&s.MetricTopics, 0), "The most topics that get metrics of their own."},
		{closeBrokersKey, configdef.List, "", brokerIDs(&s.closeBrokers), "The brokers that hold closed topics."},
		{excludeKey, configdef.List, "", patterns(&s.exclude), "Patterns of names to leave alone."},
	}
}

var defaults = sync.OnceValue(func() Settings {
	s := Settings{notice: -1}
	for _, f := range s.fields() {
		if f.fallback == "" {
			continue
		}
		if err := f.set(f.fallback); err != nil {
			panic(fmt.Sprintf("the default of %s: %v", f.key, err))
		}
	}
	return s
})

// describe returns the field as Kafka's config APIs know it. Those show it only where it is set.
func (f field) describe() configdef.Key {
	key := configdef.Key{Name: f.key, Type: f.kind, NoDefault: true, Doc: f.doc}
	if f.fallback != "" {
		key.Doc += " The default is `" + f.fallback + "`."
	}
	return key
}

// read sets the fields that a layer has, and reports every bad value.
func read(fields []field, layer configdef.Lookup) error {
	var problems []error
	for _, f := range fields {
		if text, ok := layer(f.key); ok {
			if err := f.set(configdef.Trim(text)); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", f.key, err))
			}
		}
	}
	return errors.Join(problems...)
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

func boolean(to *bool) func(string) error {
	return func(text string) error {
		value, ok := configdef.ParseBool(text)
		if !ok {
			return errors.New("want true or false")
		}
		*to = value
		return nil
	}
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

func number(text string, least, most int64) (int64, error) {
	value, ok := configdef.ParseInt(text, 64)
	if !ok || value < least || value > most {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
	return value, nil
}

func millis(to *time.Duration, least int64) func(string) error {
	return func(text string) error {
		value, err := number(text, least, longest.Milliseconds())
		if err == nil {
			*to = time.Duration(value) * time.Millisecond
		}
		return err
	}
}

func count(to *int, least int64) func(string) error {
	return func(text string) error {
		value, err := number(text, least, math.MaxInt32)
		if err == nil {
			*to = int(value)
		}
		return err
	}
}

func items(text string) []string {
	return slices.DeleteFunc(configdef.SplitList(text), func(item string) bool { return item == "" })
}

func brokerIDs(to *[]metadata.BrokerID) func(string) error {
	return func(text string) error {
		var ids []metadata.BrokerID
		for _, item := range items(text) {
			id, err := number(item, 0, math.MaxInt32)
			if err != nil {
				return errors.New("want broker ids, separated by commas")
			}
			ids = append(ids, metadata.BrokerID(id))
		}
		slices.Sort(ids)
		*to = slices.Compact(ids)
		return nil
	}
}

// pattern protects the names that it matches as a glob or as a regular
// expression. Operators write both orders-* and orders-.*, and reading either
// in the other's syntax alone would leave the topics unprotected.
type pattern struct {
	text   string
	regexp *regexp.Regexp // nil if it is only a glob
}

func (p pattern) matches(name string) bool {
	glob, _ := path.Match(p.text, name)
	return glob || p.regexp != nil && p.regexp.MatchString(name)
}

func patterns(to *[]pattern) func(string) error {
	return func(text string) error {
		var all []pattern
		for _, item := range items(text) {
			expression, err := regexp.Compile("^(?:" + item + ")$")
			_, globErr := path.Match(item, "")
			switch {
			case strings.ContainsAny(item, " \t\"';") || strings.Count(item, "{") != strings.Count(item, "}"):
				return fmt.Errorf("%q can match no topic: separate patterns by commas, and use none inside one", item)
			case err != nil && (globErr != nil || strings.ContainsAny(item, `()|+\`)):
				return fmt.Errorf("%q is neither a glob nor a regular expression", item)
			}
			all = append(all, pattern{item, expression})
		}
		*to = all
		return nil
	}
}
