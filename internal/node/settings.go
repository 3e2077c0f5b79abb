package node

import (
	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/config"
	"github.com/controllerd/controllerd/internal/core"
	"github.com/controllerd/controllerd/internal/datadir"
	"github.com/controllerd/controllerd/internal/features"
	"github.com/controllerd/controllerd/internal/kraft"
)

func coreSettings(cfg *config.Config, formatted datadir.Bootstrap) core.Settings {
	settings := core.Settings{
		NodeID: cfg.Node.ID, Schema: cfg.Schema,
		DefaultPartitions: cfg.Topics.DefaultPartitions, DefaultReplicationFactor: cfg.Topics.DefaultReplicationFactor,
		Deletion:       deletion.Settings{Enable: cfg.Topics.DeleteEnabled, WaitForReassignment: cfg.Topics.DeleteWaitsForReassignment},
		SessionTimeout: cfg.Brokers.SessionTimeout, ISRReportInterval: cfg.Brokers.ISRReportInterval,
		MaxIdleInterval: cfg.Metadata.MaxIdleInterval, UncleanInterval: cfg.Elections.UncleanInterval,
		Founding: founding(cfg, formatted),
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
