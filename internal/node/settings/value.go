package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// A value parses a setting's trimmed text into its place in the Config.
type value struct {
	want string                  // what it takes, for errors and the reference page
	set  func(text string) error // never quotes the text, which may be secret
}

// parsed makes a value of a function that says whether it could read the text.
func parsed[T any](target *T, want string, parse func(text string) (T, bool)) value {
	return value{want, func(text string) error {
		result, ok := parse(text)
		if !ok {
			return errors.New("want " + want)
		}
		*target = result
		return nil
	}}
}

func text(target *string, want string) value {
	return parsed(target, want, func(text string) (string, bool) { return text, true })
}

func boolean(target *bool) value { return parsed(target, "true or false", configdef.ParseBool) }

func number[T int | int16 | int32 | int64](target *T, low, high int64) value {
	return parsed(target, fmt.Sprintf("a whole number from %d to %d", low, high), func(text string) (T, bool) {
		n, ok := configdef.ParseInt(text, 64)
		return T(n), ok && low <= n && n <= high
	})
}

// forever stands for any longer time. Java's longest would overflow a
// Duration, and this one can still be added to and doubled.
const forever = 100 * 365 * 24 * time.Hour

// duration reads a number of units. A negative one, where low allows it, is zero.
func duration(target *time.Duration, unit time.Duration, low int64) value {
	return parsed(target, fmt.Sprintf("a whole number, at least %d", low), func(text string) (time.Duration, bool) {
		n, ok := configdef.ParseInt(text, 64)
		return time.Duration(min(max(n, 0), int64(forever/unit))) * unit, ok && n >= low
	})
}

// list reads items between commas. A stray comma is harmless.
func list[T any](target *[]T, each string, parse func(item string) (T, bool)) value {
	return parsed(target, "a list of "+each, func(text string) ([]T, bool) {
		var results []T
		for _, item := range configdef.SplitList(text) {
			if item == "" {
				continue
			}
			result, ok := parse(item)
			if !ok {
				return nil, false
			}
			results = append(results, result)
		}
		return results, true
	})
}

func paths(target *[]string) value {
	return list(target, "directories", func(item string) (string, bool) { return item, true })
}

func roles() value {
	return value{"controller", func(text string) error {
		switch roles := configdef.SplitList(text); {
		case slices.Contains(roles, "broker"):
			return errors.New("controllerd is only a controller. Split the node in two: run Kafka with " +
				"process.roles=broker, and controllerd with process.roles=controller, " +
				"its own node.id and directory, and only the controller listener")
		case !slices.Equal(roles, []string{"controller"}):
			return errors.New("want controller")
		}
		return nil
	}}
}

var clusterIDPattern = regexp.MustCompile(`^[\w.+/=-]{0,255}$`)

// parseClusterID takes more than canonical ids, as Kafka's format step does.
func parseClusterID(text string) (string, bool) { return text, clusterIDPattern.MatchString(text) }

func parseLogLevel(text string) (hclog.Level, bool) {
	level := hclog.LevelFromString(text)
	return level, level != hclog.NoLevel
}

// parseLevel reads a metadata.version. A bare release means its last level.
func parseLevel(text string) (kraft.Level, bool) {
	if parts := strings.Split(text, "."); len(parts) == 3 {
		text = parts[0] + "." + parts[1] // a patch release brings no level
	}
	for level := kraft.MaxLevel; level >= kraft.MinLevel; level-- {
		release, _, _ := strings.Cut(level.String(), "-")
		if text == release || text == strconv.Itoa(int(level)) || strings.EqualFold(text, level.String()) {
			return level, true
		}
	}
	return 0, text == ""
}

func parseHistoryBytes(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil && (n == 0 || n >= metadata.MinHistoryBytes && n <= metadata.MaxHistoryBytes)
}

func parseHTTPListener(text string) (string, bool) {
	_, ok := parseAddress(text)
	return text, ok || text == ""
}
