package node

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/access"
	"github.com/controllerd/controllerd/internal/auth"
	"github.com/controllerd/controllerd/internal/config"
	"github.com/controllerd/controllerd/internal/core"
	"github.com/controllerd/controllerd/internal/datadir"
	"github.com/controllerd/controllerd/internal/features"
	"github.com/controllerd/controllerd/internal/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

func coreSettings(cfg *config.Config, formatted datadir.Bootstrap) core.Settings {
	settings := core.Settings{
		NodeID: cfg.Node.ID, Schema: cfg.Schema,
		DefaultPartitions: cfg.Topics.DefaultPartitions, DefaultReplicationFactor: cfg.Topics.DefaultReplicationFactor,
		Deletion:       deletion.Settings{Enable: cfg.Topics.DeleteEnabled, WaitForReassignment: cfg.Topics.DeleteWaitsForReassignment},
		SessionTimeout: cfg.Brokers.SessionTimeout, ISRReportInterval: cfg.Brokers.ISRReportInterval,
		MaxIdleInterval: cfg.Metadata.MaxIdleInterval, UncleanInterval: cfg.Elections.UncleanInterval,
		Founding: founding(cfg, formatted),
		Admin:    core.AdminSettings{Tokens: access.TokenSettings(cfg.Tokens), QuotaWindow: time.Duration(cfg.Quota.WindowCount) * cfg.Quota.WindowSize},
	}
	if cfg.Elections.AutoRebalance {
		settings.RebalanceInterval = cfg.Elections.RebalanceInterval
	}
	return settings
}

// founding returns the first records of a cluster that this node founds. A
// formatted directory outranks the setting.
func founding(cfg *config.Config, formatted datadir.Bootstrap) (records []kraft.Record) {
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
			err = storable.Add(access.ScramRecord(user))
		}
		if err != nil {
			return nil, fmt.Errorf("--add-scram number %d: %w", i+1, err)
		}
		records = append(records, access.ScramRecord(user))
	}
	return records, nil
}
