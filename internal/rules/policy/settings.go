package policy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
	"github.com/controllerd/controllerd/internal/security/acl"
)

const (
	prefix        = "topic.policy."
	modeKey       = prefix + "mode"
	nameKey       = prefix + "name.pattern"
	minWidthKey   = prefix + "min.replication.factor"
	maxSizeKey    = prefix + "max.partitions"
	configsKey    = prefix + "configs"
	namesKey      = prefix + "exempt.names"
	principalsKey = prefix + "exempt.principals"
)

// settings are the topic.policy.* settings in force.
type settings struct {
	warn bool

	name              *regexp.Regexp // nil if any name will do
	nameText          string
	minWidth, maxSize int // zero if there is no bound
	configs           []configRule

	exemptNames      ownconfig.Patterns
	exemptPrincipals []string
}

var declaration = ownconfig.Declaration[settings]{Prefix: prefix, Fields: (*settings).fields}

func (s *settings) fields() []ownconfig.Field {
	field := ownconfig.NewField
	return []ownconfig.Field{
		field(modeKey, configdef.String, "enforce", s.setMode, "With `warn`, what breaks the policy is logged and allowed."),
		field(nameKey, configdef.String, "", s.setName, "A regular expression that a new topic's whole name must match."),
		field(minWidthKey, configdef.Int, "", ownconfig.Count(&s.minWidth, 0), "The fewest replicas that a partition may have."),
		field(maxSizeKey, configdef.Int, "", ownconfig.Count(&s.maxSize, 0), "The most partitions that a topic may have."),
		field(configsKey, configdef.List, "", s.setConfigs, "Rules for topic configs, such as `retention.ms<=604800000`."),
		field(namesKey, configdef.List, "", s.exemptNames.Set, "Patterns of the topics to which the policy does not apply."),
		field(principalsKey, configdef.String, "", s.setPrincipals, "Those who may break it, separated by semicolons."),
	}
}

func (s *settings) hasRules() bool {
	return s.name != nil || s.minWidth > 0 || s.maxSize > 0 || len(s.configs) > 0
}

func (s *settings) setMode(text string) error {
	if text != "enforce" && text != "warn" {
		return errors.New("want enforce or warn")
	}
	s.warn = text == "warn"
	return nil
}

func (s *settings) setName(text string) (err error) {
	if text == "" {
		return nil
	}
	// On its own first: an unbalanced pattern could close the group around it.
	if _, err := regexp.Compile(text); err != nil {
		return err
	}
	s.nameText = text
	s.name, err = regexp.Compile("^(?:" + text + ")$")
	return err
}

func (s *settings) setConfigs(text string) error {
	for _, item := range ownconfig.Items(text) {
		rule, err := parseConfigRule(item)
		if err != nil {
			return fmt.Errorf("%.200q: %w", item, err)
		}
		s.configs = append(s.configs, rule)
	}
	return checkSatisfiable(s.configs)
}

// setPrincipals splits as super.users is split, since a certificate's name has commas.
func (s *settings) setPrincipals(text string) error {
	for item := range strings.SplitSeq(text, ";") {
		item = configdef.Trim(item)
		if item == "" {
			continue
		}
		if _, err := acl.ParsePrincipal(item); err != nil {
			return err
		}
		s.exemptPrincipals = append(s.exemptPrincipals, item)
	}
	return nil
}

// Config is a node's own settings, over which the cluster's defaults are laid.
// The zero value obeys neither.
type Config struct{ own *ownconfig.Group[settings] }

// NewConfig reads and checks a node's properties. It refuses a key that starts like the policy's and is none of them.
func NewConfig(properties map[string]string) (Config, error) {
	own, err := declaration.With(properties)
	known := keys()
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if strings.HasPrefix(name, prefix) && !slices.ContainsFunc(known, func(key configdef.Key) bool { return key.Name == name }) {
			err = errors.Join(err, fmt.Errorf("%.100q is not a setting, and ignoring it could drop a guard", name))
		}
	}
	return Config{own}, err
}

func keys() []configdef.Key { return ownconfig.Keys(new(settings).fields()) }

// Extension makes the keys known as cluster defaults.
func (c Config) Extension() configdef.Extension {
	if c.own == nil {
		return configdef.Extension{BrokerKeys: keys()}
	}
	return c.own.Extension(nil)
}
