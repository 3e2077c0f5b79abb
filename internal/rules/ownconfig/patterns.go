package ownconfig

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Patterns match a name as globs or as regular expressions. Operators write both
// orders-* and orders-.*, and reading either in the other's syntax alone would
// leave the topics unguarded.
type Patterns []pattern

type pattern struct {
	text   string
	regexp *regexp.Regexp // nil if it is only a glob
}

// Match returns the first pattern that matches the whole of a name.
func (all Patterns) Match(name string) (text string, found bool) {
	for _, p := range all {
		if glob, _ := path.Match(p.text, name); glob || p.regexp != nil && p.regexp.MatchString(name) {
			return p.text, true
		}
	}
	return "", false
}

// Set reads a list of patterns.
func (all *Patterns) Set(text string) error {
	var read Patterns
	for _, item := range Items(text) {
		expression, err := regexp.Compile("^(?:" + item + ")$")
		_, globErr := path.Match(item, "")
		switch {
		case strings.ContainsAny(item, " \t\"';") || strings.Count(item, "{") != strings.Count(item, "}"):
			return fmt.Errorf("%q can match no topic: separate patterns by commas, and use none inside one", item)
		case err != nil && (globErr != nil || strings.ContainsAny(item, `()|+\`)):
			return fmt.Errorf("%q is neither a glob nor a regular expression", item)
		}
		read = append(read, pattern{item, expression})
	}
	*all = read
	return nil
}

// Texts returns the patterns as they were written.
func (all Patterns) Texts() []string {
	texts := make([]string, len(all))
	for i, p := range all {
		texts[i] = p.text
	}
	return texts
}
