// Package core is the active controller without I/O: all the rules, what one
// leader remembers beside the replicated state, and the turn in which it decides
// a batch. Given the same requests, times and random source it writes the same
// records. The writer and the simulation both drive it.
//
// A leader calls Open once, and then Turn for as long as it leads. If a batch
// fails to commit, the Core must be dropped with it.
package core

import (
	"math/rand/v2"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/plans"
	"github.com/controllerd/controllerd/internal/rules/quotas"
	"github.com/controllerd/controllerd/internal/rules/security"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/isr"
)

// Core lasts as long as one leadership, and belongs to the goroutine that calls
// Turn. Others reach it only through a Job.
type Core struct {
	*Shared
	Random *rand.ChaCha8

	Brokers    *brokers.Rules
	Topics     *topics.Rules
	Deletions  deletion.Rules
	ISR        isr.Rules
	Inactivity *inactivity.Rules
	Plans      *plans.Rules
	Features   features.Rules
	Tokens     *security.Tokens
	Mutations  *quotas.Mutations

	// Periodic is the work that no request waits on. Each turn runs all of it.
	Periodic []Task
	// Blind, if set, returns the brokers that have long stopped fetching.
	Blind func(*metadata.State, time.Time) []metadata.BrokerID

	unfinished []Request // to be run again, in turn
	outages    []outage
	overran    bool            // a slice of the latest turn took several times its allowance
	end        metadata.Offset // of the committed log
	grewAt     time.Time       // when the log last did
}

// New returns the core of a leader that takes over at a state.
func New(shared *Shared, clusterID string, s *metadata.State, now time.Time, random *rand.ChaCha8) *Core {
	c := &Core{Shared: shared, Random: random, end: s.End, grewAt: now}
	c.Deletions = deletion.Rules{Settings: c.Deletion, Machine: c.Machine, Log: c.Log}
	c.ISR = isr.Rules{Machine: c.Machine, Throttle: isr.NewThrottle(c.ISRReportInterval, s.End, &shared.ISRStats)}
	c.Brokers = brokers.New(brokers.Config{
		ClusterID: clusterID, SessionTimeout: c.SessionTimeout, MinISR: c.minISR,
		Machine: c.Machine, Deletion: c.Deletions, Log: c.Log,
	}, s, now)
	c.Topics = &topics.Rules{
		NodeID: c.NodeID, Partitions: c.DefaultPartitions, ReplicationFactor: c.DefaultReplicationFactor,
		Schema: c.Schema, Policy: c.Policy, Machine: c.Machine, Random: random, Reserved: c.InactivityConfig.CloseBrokers,
	}
	c.Inactivity = &inactivity.Rules{Config: c.InactivityConfig, Topics: c.Topics, Deletions: c.Deletions, Log: c.InactivityLog}
	c.Plans = &plans.Rules{Machine: c.Machine, Log: c.Log, Aside: c.InactivityConfig.CloseBrokers}
	c.Features = features.Rules{NodeID: c.NodeID, MinISR: c.minISR, Machine: c.Machine}
	c.Tokens = security.NewTokens(c.TokenSettings, random)
	c.Mutations = quotas.NewMutations(c.QuotaWindow)
	c.Periodic = c.periodicTasks(now)
	return c
}

// Close ends the leadership, and returns the requests that it leaves unfinished.
func (c *Core) Close() []Request {
	c.ISR.Throttle.Close()
	c.warnOfOutages(nil, false, time.Time{})
	return c.unfinished
}
