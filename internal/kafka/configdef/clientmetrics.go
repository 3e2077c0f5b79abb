package configdef

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

var clientSelectors = []string{
	"client_instance_id", "client_id", "client_software_name",
	"client_software_version", "client_source_address", "client_source_port",
}

// clientMetricsFaults judges a subscription to client metrics (KIP-714).
func (s *Schema) clientMetricsFaults(config map[string]string) []error {
	unknown := func(name string) error { return invalidRequest(name, "Unknown client metrics configuration: "+name) }
	valid, errs := s.tables[ClientMetrics].sift(config, unknown)
	if value, set := valid["interval.ms"]; set && (number(value) < 100 || number(value) > 3_600_000) {
		message := fmt.Sprintf("Invalid value %d for interval.ms, interval must be between 100 and 3600000 (1 hour)", number(value))
		errs = append(errs, invalidRequest("interval.ms", message))
	}
	for _, pattern := range SplitList(valid["match"]) {
		parts := javaSplit(pattern, "=")
		if len(parts) != 2 || !slices.Contains(clientSelectors, Trim(parts[0])) || !portableRegexp(Trim(parts[1])) {
			errs = append(errs, invalidConfig("match", "Illegal client matching pattern: "+excerpt(pattern)))
		}
	}
	return errs
}

// harmlessBraces matches the places where Java lets a brace stand: quoted,
// escaped, in a character class, or around a count.
var harmlessBraces = regexp.MustCompile(`\\Q.*?(\\E|$)|\\[pPx]\{\w+\}|\\.|\[(\\.|[^\]])+\]|\{\d+(,\d*)?\}`)

// portableRegexp reports whether brokers will be able to compile the
// expression. It refuses what only Java has, such as lookahead, and the common
// forms that only Go has: a bare brace and (?P<name>).
func portableRegexp(expression string) bool {
	if _, err := syntax.Parse(expression, syntax.Perl); err != nil {
		return false
	}
	bare := harmlessBraces.ReplaceAllString(expression, "x")
	return !strings.Contains(bare, "{") && !strings.Contains(bare, "(?P<")
}
