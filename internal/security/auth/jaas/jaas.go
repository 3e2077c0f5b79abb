// Package jaas parses Java's login configuration, both as a file of named
// sections and as the value of sasl.jaas.config. It imports nothing of ours.
// Errors give a line and never quote the text, which holds passwords.
package jaas

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Module is one login module and its options.
type Module struct {
	Class   string
	Options map[string]string
}

// ParseFile reads sections of the form `Name { modules };`.
func ParseFile(text string) (map[string][]Module, error) {
	p := newParser(text)
	sections := map[string][]Module{}
	for p.more() {
		name := p.value("a section name")
		if _, repeated := sections[name]; repeated {
			p.fail("a section name not used before")
		}
		p.expect("{")
		sections[name] = p.modules()
		p.expect("}")
		p.expect(";")
	}
	return sections, p.err
}

// ParseModule reads exactly one `class flag key=value ... ;`.
func ParseModule(text string) (Module, error) {
	p := newParser(text)
	module := p.module()
	if p.more() {
		p.fail("nothing after the one login module")
	}
	return module, p.err
}

var (
	blank = regexp.MustCompile(`^(?:\s|//.*|/\*(?s:.*?)\*/)*`)
	token = regexp.MustCompile(`^(?:[{};=]|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^\s{};="'/]+)`)
	// escape is what a backslash starts inside quotes.
	escape = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// parser keeps its first error, after which it has no more input.
type parser struct {
	text string
	at   int
	err  error
}

func newParser(text string) *parser { return &parser{text: strings.TrimPrefix(text, "\ufeff")} }

func (p *parser) more() bool {
	p.at += len(blank.FindString(p.text[p.at:]))
	return p.err == nil && p.at < len(p.text)
}

func (p *parser) peek() string {
	if !p.more() {
		return ""
	}
	return token.FindString(p.text[p.at:])
}

func (p *parser) fail(want string) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d: expected %s", 1+strings.Count(p.text[:p.at], "\n"), want)
	}
}

func (p *parser) expect(mark string) {
	if p.peek() != mark {
		p.fail(strconv.Quote(mark))
		return
	}
	p.at += len(mark)
}

func (p *parser) value(want string) string {
	next := p.peek()
	if next == "" || strings.ContainsAny(next[:1], "{};=") {
		p.fail(want)
		return ""
	}
	p.at += len(next)
	if next[0] == '"' || next[0] == '\'' {
		return escape.ReplaceAllStringFunc(next[1:len(next)-1], unescape)
	}
	return next
}

func unescape(sequence string) string {
	if code, err := strconv.ParseUint(sequence[1:], 8, 8); err == nil {
		return string(rune(code))
	}
	if i := strings.Index("abfnrtv", sequence[1:]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return sequence[1:]
}

func (p *parser) modules() []Module {
	var modules []Module
	for p.more() && p.peek() != "}" {
		modules = append(modules, p.module())
	}
	return modules
}

func (p *parser) module() Module {
	const wantFlag = "required, requisite, sufficient or optional"
	module := Module{Class: p.value("a login module class"), Options: map[string]string{}}
	flag := strings.ToLower(p.value(wantFlag))
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, flag) {
		p.fail(wantFlag)
	}
	for p.more() && p.peek() != ";" {
		key := p.value(`an option or ";"`)
		p.expect("=")
		module.Options[key] = p.value("a value, with its closing quote")
	}
	p.expect(";")
	return module
}
