package node

import (
	"cmp"
	"fmt"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/security"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

// newRules prepares the rules with a node's settings.
func newRules(cfg *settings.Config, options Options, formatted datadir.Bootstrap, p prepared) (*core.Shared, error) {
	first, err := withScramUsers(founding(cfg, formatted), options.AddScram)
	if err != nil {
		return nil, err
	}
	schema, err := configdef.New(cfg.Properties, p.inactivity.Extension(), p.deletion.Extension(), p.policy.Extension(), settings.Extension())
	if err != nil {
		return nil, err
	}
	rules := cfg.Rules
	rules.Schema, rules.InactivityConfig, rules.Deletion.Guards, rules.Founding = schema, p.inactivity, p.deletion, first
	rules.TopicPolicy = p.policy
	rules.Limits = cmp.Or(options.Limits, metadata.DefaultLimits())
	return core.NewShared(rules, options.Loggers.Named), nil
}

// founding returns the first records of a cluster that this node founds. A
// formatted directory outranks the setting.
func founding(cfg *settings.Config, formatted datadir.Bootstrap) (records []kraft.Record) {
	if formatted.Formatted() || cfg.Metadata.InitialVersion == 0 {
		return formatted.Records
	}
	for _, level := range features.Defaults(cfg.Metadata.InitialVersion) {
		records = append(records, &level)
	}
	return records
}

// withScramUsers adds the users of --add-scram to a cluster's first records.
func withScramUsers(records []kraft.Record, arguments []string) ([]kraft.Record, error) {
	var storable metadata.Change
	for i, argument := range arguments {
		user, err := credentials.ParseAddScram(argument)
		if err == nil {
			err = storable.Add(security.ScramRecord(user))
		}
		if err != nil {
			return nil, fmt.Errorf("--add-scram number %d: %w", i+1, err)
		}
		records = append(records, security.ScramRecord(user))
	}
	return records, nil
}
