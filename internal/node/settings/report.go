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
}

type entries map[string]entry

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
	entries  entries
	problems []string
	warnings []string
	refused  []string // the keys of the problems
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
	name := key
	if quoted := strconv.QuoteToASCII(key); quoted[1:len(quoted)-1] != key {
		name = quoted // shows up what cannot be seen, such as a no-break space
	}
	if e, set := r.entries[key]; set {
		return e.source + ": " + name
	}
	return name
}

// quote shows a refused value, unless it could hold a secret. One with an
// equals sign may have swallowed the next line of its file.
func (r *report) quote(key string) string {
	const limit = 200
	e, set := r.entries[key]
	value := configdef.Trim(e.value)
	if !set || e.provided || len(value) > limit || strings.Contains(value, "=") {
		return ""
	}
	return fmt.Sprintf("=%q", value)
}
