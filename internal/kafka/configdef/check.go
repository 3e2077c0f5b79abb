package configdef

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A check judges a trimmed value that is known to be of its key's type. It
// returns what is wrong with it, or "".
type check func(value string) (reason string)

// validate checks a value against the key's type and limits.
func (k *Key) validate(value string) error {
	if reason := k.fault(value); reason != "" {
		return invalidValue(k.Name, value, reason)
	}
	return nil
}

func (k *Key) fault(value string) (reason string) {
	if reason := k.Type.fault(value); reason != "" || k.check == nil {
		return reason
	}
	return k.check(Trim(value))
}

func (t Type) fault(value string) (reason string) {
	ok := true
	switch t {
	case Boolean:
		if _, ok := ParseBool(value); !ok {
			return "Expected value to be either true or false"
		}
	case Short:
		_, ok = ParseInt(value, 16)
	case Int:
		_, ok = ParseInt(value, 32)
	case Long:
		_, ok = ParseInt(value, 64)
	case Double:
		_, ok = parseDouble(value)
	}
	if !ok {
		return "Not a number of type " + t.String()
	}
	return ""
}

// number reads a value that has passed as a whole number.
func number(value string) int64 {
	n, _ := ParseInt(value, 64)
	return n
}

func atLeast(low int64) check {
	return func(value string) string {
		if number(value) < low {
			return fmt.Sprintf("Value must be at least %d", low)
		}
		return ""
	}
}

func between(low, high int64) check {
	floor := atLeast(low)
	return func(value string) string {
		if number(value) > high {
			return fmt.Sprintf("Value must be no more than %d", high)
		}
		return floor(value)
	}
}

// ratio lets NaN through, as Kafka does.
func ratio(value string) string {
	switch x, _ := parseDouble(value); {
	case x < 0:
		return "Value must be at least 0"
	case x > 1:
		return "Value must be no more than 1"
	}
	return ""
}

func oneOf(allowed ...string) check {
	return func(value string) string {
		if !slices.Contains(allowed, value) {
			return "String must be one of: " + strings.Join(allowed, ", ")
		}
		return ""
	}
}

// listOf allows the given items, or any if none is given, but never an empty
// one. Items may repeat, because Kafka drops the repeats.
func listOf(allowed ...string) check {
	known := oneOf(allowed...)
	return func(value string) string {
		for _, item := range SplitList(value) {
			if item == "" {
				return "Values must not be empty"
			}
			if len(allowed) > 0 && known(item) != "" {
				return known(item)
			}
		}
		return ""
	}
}

func gzipLevel(value string) string {
	if level := number(value); level != -1 && (level < 1 || level > 9) {
		return "Value must be between 1 and 9 or equal to -1"
	}
	return ""
}

// formatVersions are the names that Kafka 3.9 has for its inter-broker protocols.
var formatVersions = strings.Fields(`
	0.8.0 0.8.1 0.8.2 0.9.0 0.10.0-IV0 0.10.0-IV1 0.10.1-IV0 0.10.1-IV1 0.10.1-IV2 0.10.2-IV0 0.11.0-IV0 0.11.0-IV1 0.11.0-IV2
	1.0-IV0 1.1-IV0 2.0-IV0 2.0-IV1 2.1-IV0 2.1-IV1 2.1-IV2 2.2-IV0 2.2-IV1 2.3-IV0 2.3-IV1 2.4-IV0 2.4-IV1 2.5-IV0 2.6-IV0
	2.7-IV0 2.7-IV1 2.7-IV2 2.8-IV0 2.8-IV1 3.0-IV0 3.0-IV1 3.1-IV0 3.2-IV0 3.3-IV0 3.3-IV1 3.3-IV2 3.3-IV3 3.4-IV0 3.5-IV0
	3.5-IV1 3.5-IV2 3.6-IV0 3.6-IV1 3.6-IV2 3.7-IV0 3.7-IV1 3.7-IV2 3.7-IV3 3.7-IV4 3.8-IV0 3.9-IV0 4.0-IV0 4.0-IV1`)

// formatVersion takes such a name, or its release. Kafka reads no further than the release's second number, or third before 1.0.
func formatVersion(value string) string {
	significant := 2
	if strings.HasPrefix(value, "0.") {
		significant = 3
	}
	if parts := javaSplit(value, "."); len(parts) > significant {
		value = strings.Join(parts[:significant], ".")
	}
	known := slices.ContainsFunc(formatVersions, func(name string) bool { return name == value || strings.HasPrefix(name, value+"-") })
	if !known || value == "4.0" { // 3.9 knows the first levels of 4.0, but not the release
		return "Not a version of Kafka up to 3.9"
	}
	return ""
}

var throttledReplica = regexp.MustCompile(`^(\d+:\d+)?$`)

func throttledReplicas(value string) string {
	items := SplitList(value)
	for i, item := range items {
		items[i] = Trim(item)
	}
	malformed := func(item string) bool { return !throttledReplica.MatchString(item) }
	if strings.Join(items, "") != "*" && slices.ContainsFunc(items, malformed) {
		return "Value must be the literal '*' or a list of replicas in the following format: " +
			"[partitionId]:[brokerId],[partitionId]:[brokerId],..."
	}
	return ""
}
