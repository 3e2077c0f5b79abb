package policy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

// The operators of a configRule.
const (
	isSet   = ""
	atLeast = ">="
	atMost  = "<="
	oneOf   = "="
)

// configRule is one item of topic.policy.configs.
type configRule struct {
	text, key, operator string
	bound               float64  // for atLeast and atMost
	allowed             []string // for oneOf, in their canonical spelling
}

var (
	configRuleSyntax = regexp.MustCompile(`^([\w.]+)\s*(?:(>=|<=|=)\s*(.+))?$`)
	kafkaSchema      = sync.OnceValues(func() (*configdef.Schema, error) { return configdef.New(nil) })
)

func parseConfigRule(text string) (configRule, error) {
	parts := configRuleSyntax.FindStringSubmatch(text)
	if parts == nil {
		return configRule{}, errors.New("want KEY, KEY>=NUMBER, KEY<=NUMBER or KEY=VALUE|VALUE")
	}
	rule, operand := configRule{text: text, key: parts[1], operator: parts[2]}, parts[3]
	schema, err := kafkaSchema()
	if err != nil {
		return rule, err
	}
	key, known := schema.Lookup(configdef.Topic, rule.key)
	if !known {
		return rule, errors.New("it names none of Kafka's topic configs")
	}
	if strings.HasSuffix(rule.key, ".replication.throttled.replicas") {
		return rule, errors.New("drains, rebalances and throttled reassignments must be free to set it")
	}
	switch rule.operator {
	case atLeast, atMost:
		if !slices.Contains([]configdef.Type{configdef.Int, configdef.Long, configdef.Double}, key.Type) {
			return rule, errors.New("only a number can have a bound")
		}
		if rule.bound = magnitude(rule.key, operand); math.IsNaN(rule.bound) {
			return rule, errors.New("the bound is not a number")
		}
	case oneOf:
		for value := range strings.SplitSeq(operand, "|") {
			if obstacle, found := schema.Obstacle(configdef.NewestRelease, configdef.Topic, rule.key, value); found {
				return rule, errors.New(obstacle.Reason)
			}
			rule.allowed = append(rule.allowed, configdef.Entry{Type: key.Type, Value: value}.Canonical())
		}
	}
	return rule, nil
}

// checkSatisfiable refuses bounds between which no value lies.
func checkSatisfiable(rules []configRule) error {
	for _, low := range rules {
		for _, high := range rules {
			if low.key == high.key && low.operator == atLeast && high.operator == atMost && low.bound > high.bound {
				return fmt.Errorf("%s and %s cannot both hold", low.text, high.text)
			}
		}
	}
	return nil
}

// magnitude reads a number, or gives NaN, which meets no bound. A negative retention is no limit, and so above every other.
func magnitude(key, text string) float64 {
	value, err := strconv.ParseFloat(configdef.Trim(text), 64)
	switch {
	case err != nil:
		return math.NaN()
	case value < 0 && strings.HasPrefix(strings.TrimPrefix(key, "local."), "retention."):
		return math.Inf(+1)
	}
	return value
}

// value returns what the rule is about. A local retention of -2 stands for the whole retention (KIP-405).
func (r *configRule) value(schema *configdef.Schema, layers configdef.Layers) configdef.Entry {
	entry := schema.Effective(r.key, layers)
	whole, local := strings.CutPrefix(r.key, "local.")
	if local && (r.operator == atLeast || r.operator == atMost) && entry.Canonical() == "-2" {
		return schema.Effective(whole, layers)
	}
	return entry
}

func (r *configRule) allows(entry configdef.Entry) bool {
	switch r.operator {
	case isSet:
		return entry.Source == configdef.SourceTopic
	case atLeast:
		return magnitude(r.key, entry.Value) >= r.bound
	case atMost:
		return magnitude(r.key, entry.Value) <= r.bound
	}
	values := []string{entry.Canonical()}
	if entry.Type == configdef.List {
		values = strings.Split(entry.Canonical(), ",")
	}
	return !slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(r.allowed, value) })
}

func (r *configRule) violation(entry configdef.Entry) Violation {
	v := Violation{Rule: configsKey + "=" + r.text, Found: fmt.Sprintf("%s is %.100q", entry.Name, entry.Value)}
	switch {
	case r.operator == isSet:
		v.Found = r.key + " is not set on the topic"
	case entry.Source != configdef.SourceTopic:
		v.Found += " by default"
	}
	return v
}
