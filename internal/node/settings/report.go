package settings

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

// entry is a setting's text and the place that set it.
type entry struct {
	value    string
	source   string // FILE:LINE, a variable's name, or a flag
	provided bool   // a config provider supplied some of it, so it may be secret
	rank     rank
	beneath  *entry // the strongest that it wins over
}

// over returns the stronger of two entries, with the other beneath it. At equal rank that is e.
func (e entry) over(other *entry) *entry {
	if other == nil || e.rank >= other.rank {
		e.beneath = other
		return &e
	}
	stronger := *other
	stronger.beneath = e.over(other.beneath)
	return &stronger
}

type entries map[string]entry

func (e entries) put(key string, added entry) {
	if present, set := e[key]; set {
		added = *added.over(&present)
	}
	e[key] = added
}

func (e entries) keys() []string { return slices.Sorted(maps.Keys(e)) }

func (e entries) values() map[string]string {
	values := make(map[string]string, len(e))
	for key, entry := range e {
		values[key] = entry.value
	}
	return values
}

// first returns the first of the keys that is set, or "".
func (e entries) first(keys ...string) string {
	for _, key := range keys {
		if _, set := e[key]; set {
			return key
		}
	}
	return ""
}

// report holds the merged settings, and what has been found wrong with them.
type report struct {
	entries   entries
	problems  []string
	warnings  []string
	refused   []string // the keys of the problems
	misspelt  []string // the keys that are near misses
	displaced []string // the keys that yield to another, or to what the directory holds
}

// refuse records a problem. A key gets only one, since more would follow from the first.
func (r *report) refuse(key, reason string) {
	if r.sound(key) {
		r.refused = append(r.refused, key)
		r.problems = append(r.problems, r.locate(key)+r.quote(key)+": "+reason)
	}
}

func (r *report) warn(key, remark string) {
	r.warnings = append(r.warnings, r.locate(key)+" "+remark)
}

// sound reports whether none of the keys has been refused.
func (r *report) sound(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(r.refused, key) })
}

func (r *report) locate(key string) string {
	if e, set := r.entries[key]; set {
		return e.source + ": " + printable(key)
	}
	return printable(key)
}

// printable shows up what cannot be seen in a key, such as a no-break space.
func printable(key string) string {
	if quoted := strconv.QuoteToASCII(key); quoted[1:len(quoted)-1] != key {
		return quoted
	}
	return key
}

// quote shows a refused value, unless it could hold a secret.
func (r *report) quote(key string) string {
	if e, set := r.entries[key]; set && e.showable() {
		return fmt.Sprintf("=%q", configdef.Trim(e.value))
	}
	return ""
}

// showable reports whether the value of a harmless key is harmless too. One
// with an equals sign may have swallowed the next line of its file.
func (e entry) showable() bool {
	const limit = 200
	value := configdef.Trim(e.value)
	return !e.provided && len(value) <= limit && !strings.Contains(value, "=")
}
