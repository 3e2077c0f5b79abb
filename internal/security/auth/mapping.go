package auth

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// mappingRules turn a distinguished name into a user name. The first rule that
// matches decides.
type mappingRules []mappingRule

type mappingRule struct {
	whole    *regexp.Regexp // the pattern, anchored; nil for DEFAULT
	pattern  *regexp.Regexp
	template string
	caseFlag string
}

var (
	ruleSyntax        = regexp.MustCompile(`^(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))\s*(?:,[,\s]*|$)`)
	replacementSyntax = regexp.MustCompile(`\\.|\$\d+|\$\{\w+\}|\$`)
)

func parseMappingRules(text string) (mappingRules, error) {
	var rules mappingRules
	for text != "" {
		match := ruleSyntax.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("want DEFAULT or RULE:pattern/replacement/[LU] at %q", text)
		}
		var rule mappingRule
		if strings.HasPrefix(text, "RULE:") {
			var err error
			if rule, err = newMappingRule(match[1], match[2], match[3]); err != nil {
				return nil, err
			}
		}
		rules, text = append(rules, rule), text[len(match[0]):]
	}
	return rules, nil
}

func newMappingRule(expression, replacement, caseFlag string) (mappingRule, error) {
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return mappingRule{}, fmt.Errorf("%w (patterns are RE2: no look-around or back-references)", err)
	}
	whole, err := regexp.Compile(`^(?:` + expression + `)$`)
	template := replacementSyntax.ReplaceAllStringFunc(replacement, func(part string) string {
		return templatePart(part, pattern.NumSubexp())
	})
	return mappingRule{whole, pattern, template, caseFlag}, err
}

// templatePart translates an escape or a group reference from Java's syntax to
// Go's. Java takes as many digits as still name a group, and Kafka leaves a
// reference to no group as text.
func templatePart(part string, groups int) string {
	switch {
	case part == `\$` || part == "$":
		return "$$"
	case part[0] == '\\':
		return part[1:]
	case part[1] == '{':
		return part
	}
	for end := len(part); end > 1; end-- {
		if group, err := strconv.Atoi(part[1:end]); err == nil && group <= groups {
			return fmt.Sprintf("${%d}%s", group, part[end:])
		}
	}
	return "$" + part
}

func (rules mappingRules) userName(dn string) (string, error) {
	for _, rule := range rules {
		if rule.whole == nil {
			return dn, nil
		}
		if rule.whole.MatchString(dn) {
			return rule.apply(dn), nil
		}
	}
	return "", fmt.Errorf("no rule of ssl.principal.mapping.rules matches %q", dn)
}

func (rule mappingRule) apply(dn string) string {
	name := rule.pattern.ReplaceAllString(dn, rule.template)
	// Unlike Go, Java also replaces an empty match that follows a match at the end
	// of the text, so RULE:(.*)/x$1/ gives an "x" at both ends.
	if all := rule.pattern.FindAllStringIndex(dn, -1); len(all) > 0 && !strings.HasPrefix(rule.pattern.String(), "^") {
		if last := all[len(all)-1]; last[0] < last[1] && last[1] == len(dn) {
			name += rule.pattern.ReplaceAllString("", rule.template)
		}
	}
	switch rule.caseFlag {
	case "L":
		return strings.ToLower(name)
	case "U":
		return strings.ToUpper(name)
	default:
		return name
	}
}
