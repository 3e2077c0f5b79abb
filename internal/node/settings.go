package node

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/security"
	"github.com/controllerd/controllerd/internal/security/auth"
)

func coreSettings(cfg *settings.Config, formatted datadir.Bootstrap) core.Settings {
	settings := core.Settings{
		NodeID: cfg.Node.ID, Schema: cfg.Schema,
		DefaultPartitions: cfg.Topics.DefaultPartitions, DefaultReplicationFactor: cfg.Topics.DefaultReplicationFactor,
		Deletion:       deletion.Settings{Enable: cfg.Topics.DeleteEnabled, WaitForReassignment: cfg.Topics.DeleteWaitsForReassignment},
		SessionTimeout: cfg.Brokers.SessionTimeout, ISRReportInterval: cfg.Brokers.ISRReportInterval,
		MaxIdleInterval: cfg.Metadata.MaxIdleInterval, UncleanInterval: cfg.Elections.UncleanInterval,
		Founding: founding(cfg, formatted),
		Admin:    core.AdminSettings{Tokens: security.TokenSettings(cfg.Tokens), QuotaWindow: time.Duration(cfg.Quota.WindowCount) * cfg.Quota.WindowSize},
	}
	if cfg.Elections.AutoRebalance {
		settings.RebalanceInterval = cfg.Elections.RebalanceInterval
	}
	return settings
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
		user, err := auth.ParseAddScram(argument)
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
