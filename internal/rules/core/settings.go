package core

import (
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/dynconfig"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/internal/rules/security"
	"github.com/controllerd/controllerd/isr"
	"github.com/controllerd/controllerd/statemachine"
)

// Settings are a node's settings that bear on decisions.
type Settings struct {
	NodeID int32
	Schema *configdef.Schema
	Limits metadata.Limits

	DefaultPartitions        int32
	DefaultReplicationFactor int16
	Deletion                 deletion.Settings
	InactivityConfig         inactivity.Config
	TopicPolicy              policy.Config
	TokenSettings            security.TokenSettings
	QuotaWindow              time.Duration // how long a client may save up its mutation quota
	HistoryBytes             int           // 0: no history

	SessionTimeout    time.Duration
	ISRReportInterval time.Duration
	MaxIdleInterval   time.Duration // 0: no NoOp records
	RebalanceInterval time.Duration // 0: no preferred elections by timer
	UncleanInterval   time.Duration

	// Founding starts the log of a new cluster: feature levels, first users.
	// With no feature levels the cluster suits its first broker.
	Founding []kraft.Record
}

// Shared is what the successive leaderships of one node have in common. Any
// goroutine may read it.
type Shared struct {
	Settings
	Log, InactivityLog hclog.Logger
	Machine            *statemachine.Machine
	Policy             policy.Rules
	Configs            dynconfig.Rules
	ISRStats           isr.Stats
	minISR             int
}

// NewShared prepares a node's rules, with the loggers that named returns.
func NewShared(settings Settings, named func(string) hclog.Logger) *Shared {
	static := func(key string) configdef.Entry { return settings.Schema.Effective(key, configdef.Layers{}) }
	minISR, _ := static("min.insync.replicas").Int() // the schema has checked it
	machine := statemachine.New(statemachine.Defaults{
		NodeID: settings.NodeID, MinISR: int(minISR), UncleanElection: static("unclean.leader.election.enable").Bool(),
	}, named("state.change"))
	limits := policy.Rules{Config: settings.TopicPolicy, Schema: settings.Schema, Log: named("controller")}
	return &Shared{
		Settings: settings, Log: named("controller"), InactivityLog: named("inactivity"), Machine: machine, minISR: int(minISR),
		Policy: limits, Configs: dynconfig.Rules{NodeID: settings.NodeID, Schema: settings.Schema, Policy: limits, Machine: machine},
	}
}
