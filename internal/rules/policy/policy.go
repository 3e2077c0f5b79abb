// Package policy holds the limits that an operator sets on topics, in place of
// Kafka's CreateTopicPolicy (KIP-108) and AlterConfigPolicy (KIP-133).
//
// A change is refused only for what it brings about, so a topic that is older
// than a rule can still be moved and configured. The controller's own moves
// need no judging: the mover never takes a replica away.
package policy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// internalTopics are those that Kafka creates for itself. Any client can choose another name that starts with "__".
var internalTopics = []string{"__consumer_offsets", "__transaction_state", "__share_group_state", "__remote_log_metadata"}

// Violation is one rule that a topic breaks.
type Violation struct {
	Rule  string // as its setting has it
	Found string // what the topic has in its place
}

// Rules are the rules of the policy. They keep no state, and the zero value allows everything.
type Rules struct {
	Config Config
	Schema *configdef.Schema
	Log    hclog.Logger
}

// Policy is the policy in force at one state. A nil Policy allows everything.
type Policy struct {
	*settings
	unreadable error // of the settings; every topic then breaks the policy
	schema     *configdef.Schema
	defaults   configdef.Lookup
	log        hclog.Logger // for what is only warned of; nil to keep silent
}

// At returns the policy in force, or nil if it has no rule.
func (r Rules) At(s *metadata.State) *Policy {
	if r.Config.own == nil {
		return nil
	}
	settings, err := r.Config.own.At(s)
	if err == nil && !settings.hasRules() {
		return nil
	}
	return &Policy{settings: settings, unreadable: err, schema: r.Schema, defaults: s.Config(metadata.ClusterDefault).Get}
}

// For returns the policy that binds a caller. A dry run logs no warning.
func (r Rules) For(s *metadata.State, caller request.Caller, dryRun bool) *Policy {
	p := r.At(s)
	if p == nil || slices.Contains(p.exemptPrincipals, caller.Name()) {
		return nil
	}
	if p.warn && !dryRun {
		p.log = r.Log.With("principal", caller.Name())
	}
	return p
}

// Mode returns enforce, warn, or none if there is no rule.
func (p *Policy) Mode() string {
	switch {
	case p == nil:
		return "none"
	case p.warn:
		return "warn"
	}
	return "enforce"
}

// Create judges a new topic of size partitions, with width replicas each.
func (p *Policy) Create(name string, size int32, width int, config map[string]string) error {
	if !p.covers(name) {
		return nil
	}
	return p.refuse(name, p.whole(name, size, width, configdef.Map(config)))
}

// Grow judges a topic's new number of partitions, and the width of those that it gains.
func (p *Policy) Grow(name string, size int32, width int) error {
	if !p.covers(name) {
		return nil
	}
	return p.refuse(name, slices.Concat(p.checkSettings(), p.checkSize(size), p.checkWidth(width)))
}

// Reassign judges a move to width brokers. One that takes no replica away always passes.
func (p *Policy) Reassign(name string, partition metadata.Partition, width int) error {
	if !p.covers(name) || width >= targetWidth(partition) {
		return nil
	}
	return p.refuse(name, slices.Concat(p.checkSettings(), p.checkWidth(width)))
}

// Configure judges a change to the config of a topic, or to the defaults that topics take from a broker or the cluster.
func (p *Policy) Configure(r metadata.Resource, before, after configdef.Lookup) error {
	ofTopic := r.Type == kmsg.ConfigResourceTypeTopic
	if ofTopic && !p.covers(r.Name) || !ofTopic && (p == nil || r.Type != kmsg.ConfigResourceTypeBroker) {
		return nil
	}
	var found []Violation
	if ofTopic { // the cluster's defaults are where the settings get mended
		found = p.checkSettings()
	}
	for _, rule := range p.configs {
		old, next := rule.value(p.schema, p.layers(r, before)), rule.value(p.schema, p.layers(r, after))
		unchanged := rule.operator == isSet || old.Canonical() == next.Canonical()
		if !rule.allows(next) && (rule.allows(old) || !unchanged) {
			found = append(found, rule.violation(next))
		}
	}
	if !ofTopic {
		return p.refuse("", found)
	}
	return p.refuse(r.Name, found)
}

// Violations returns the rules that an existing topic breaks.
func (p *Policy) Violations(t *metadata.Topic) []Violation {
	if !p.covers(t.Name) {
		return nil
	}
	narrowest := math.MaxInt
	for _, partition := range t.Partitions() {
		narrowest = min(narrowest, targetWidth(partition))
	}
	return p.whole(t.Name, t.Size(), narrowest, t.Config.Get)
}

func targetWidth(p metadata.Partition) int { return len(p.Replicas) - p.Count(metadata.Removing) }

func (p *Policy) covers(name string) bool {
	if p == nil || slices.Contains(internalTopics, name) {
		return false
	}
	_, exempt := p.exemptNames.Match(name)
	return !exempt
}

// layers puts a resource's config in its place among those that a topic inherits.
func (p *Policy) layers(r metadata.Resource, config configdef.Lookup) configdef.Layers {
	switch {
	case r.Type == kmsg.ConfigResourceTypeTopic:
		return configdef.Layers{Topic: config, ClusterDefault: p.defaults}
	case r == metadata.ClusterDefault:
		return configdef.Layers{ClusterDefault: config}
	}
	return configdef.Layers{Node: config, ClusterDefault: p.defaults}
}

func (p *Policy) whole(name string, size int32, width int, config configdef.Lookup) []Violation {
	found := slices.Concat(p.checkSettings(), p.checkName(name), p.checkSize(size), p.checkWidth(width))
	for _, rule := range p.configs {
		if value := rule.value(p.schema, configdef.Layers{Topic: config, ClusterDefault: p.defaults}); !rule.allows(value) {
			found = append(found, rule.violation(value))
		}
	}
	return found
}

func (p *Policy) checkSettings() []Violation {
	if p.unreadable == nil {
		return nil
	}
	return []Violation{{prefix + "*", "the settings are in error: " + p.unreadable.Error()}}
}

func (p *Policy) checkName(name string) []Violation {
	if p.name == nil || p.name.MatchString(name) {
		return nil
	}
	return []Violation{{nameKey + "=" + p.nameText, "its name does not match"}}
}

func (p *Policy) checkSize(size int32) []Violation {
	if p.maxSize == 0 || int(size) <= p.maxSize {
		return nil
	}
	return []Violation{{fmt.Sprint(maxSizeKey, "=", p.maxSize), fmt.Sprintf("it has %d partitions", size)}}
}

func (p *Policy) checkWidth(width int) []Violation {
	if width >= p.minWidth {
		return nil
	}
	return []Violation{{fmt.Sprint(minWidthKey, "=", p.minWidth), fmt.Sprintf("its replication factor is %d", width)}}
}

// refuse turns violations into an answer. Without a name they are those of a default.
func (p *Policy) refuse(name string, found []Violation) error {
	if len(found) == 0 {
		return nil
	}
	broken := make([]string, len(found))
	for i, v := range found {
		broken[i] = fmt.Sprintf("%.300s (%.300s)", v.Rule, v.Found)
	}
	rules := strings.Join(broken, "; ")
	switch {
	case p.warn && p.log != nil:
		p.log.Warn("allowing what breaks the topic policy", "topic", name, "rules", rules)
	case p.warn:
	case name == "":
		return request.Refuse(kerr.PolicyViolation, "Topics that take this default would break %.4000s.", rules)
	default:
		return request.Refuse(kerr.PolicyViolation, "Topic '%s' would break %.4000s.", name, rules)
	}
	return nil
}
