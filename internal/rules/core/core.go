// Package core is the controller without I/O: all the rules, and what one
// leader remembers beside the replicated state. Given the same drafts, times
// and random source it writes the same records, so tests can replay it.
//
// A leader calls Open once. Then, for each draft, it decides requests, calls
// Chores, commits the draft and calls Committed. If a draft fails to commit,
// the Core must be dropped with it. The package imports the rule packages.
package core

import (
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/isr"
	"github.com/controllerd/controllerd/statemachine"
)

// Settings are a node's settings that bear on decisions.
type Settings struct {
	NodeID int32
	Schema *configdef.Schema

	DefaultPartitions        int32
	DefaultReplicationFactor int16
	Deletion                 deletion.Settings
	// Reserved, if set, names the brokers that automatic placement leaves out.
	Reserved func(*metadata.State) []metadata.BrokerID
	Admin    AdminSettings

	SessionTimeout    time.Duration
	ISRReportInterval time.Duration
	MaxIdleInterval   time.Duration // 0: no NoOp records
	RebalanceInterval time.Duration // 0: no preferred elections by timer
	UncleanInterval   time.Duration

	// Founding starts the log of a new cluster: feature levels, first users.
	// With no feature levels the cluster suits its first broker.
	Founding []kraft.Record
}

// Shared is what the successive Cores of one node have in common.
type Shared struct {
	Settings
	Log      hclog.Logger
	Machine  *statemachine.Machine
	ISRStats isr.Stats
	minISR   int
}

// NewShared prepares a node's rules. Transitions are logged to stateChange.
func NewShared(settings Settings, log, stateChange hclog.Logger) *Shared {
	static := func(key string) configdef.Entry { return settings.Schema.Effective(key, configdef.Layers{}) }
	minISR, _ := static("min.insync.replicas").Int() // the schema has checked it
	defaults := statemachine.Defaults{NodeID: settings.NodeID, MinISR: int(minISR), UncleanElection: static("unclean.leader.election.enable").Bool()}
	return &Shared{Settings: settings, Log: log, Machine: statemachine.New(defaults, stateChange), minISR: defaults.MinISR}
}

// Core lasts as long as one leadership, and belongs to one goroutine except
// where a method says otherwise.
type Core struct {
	*Shared
	ClusterID string
	Random    *rand.ChaCha8

	Brokers   *brokers.Rules
	Topics    *topics.Rules
	Deletions deletion.Rules
	ISR       isr.Rules
	AdminRules

	timers []*topics.ElectionTimer
	end    metadata.Offset // of the committed log
	grewAt time.Time       // when the log last did
}

// New returns the core of a leader that takes over at a state.
func New(shared *Shared, clusterID string, s *metadata.State, now time.Time, random *rand.ChaCha8) *Core {
	c := &Core{Shared: shared, ClusterID: clusterID, Random: random, end: s.End, grewAt: now}
	c.Deletions = deletion.Rules{Settings: c.Deletion, Machine: c.Machine, Log: c.Log}
	c.ISR = isr.Rules{Machine: c.Machine, Throttle: isr.NewThrottle(c.ISRReportInterval, s.End, &shared.ISRStats)}
	c.Brokers = brokers.New(brokers.Config{
		ClusterID: clusterID, SessionTimeout: c.SessionTimeout, MinISR: c.minISR,
		Machine: c.Machine, Deletion: c.Deletions, Log: c.Log,
	}, s, now)
	c.Topics = &topics.Rules{
		NodeID: c.NodeID, Partitions: c.DefaultPartitions, ReplicationFactor: c.DefaultReplicationFactor,
		Schema: c.Schema, Machine: c.Machine, Random: random, Reserved: c.Reserved,
	}
	c.AdminRules = shared.adminRules(random)
	c.timers = append(c.timers, topics.NewElectionTimer(statemachine.AsConfigured, c.UncleanInterval, now))
	if c.RebalanceInterval > 0 {
		c.timers = append(c.timers, topics.NewElectionTimer(statemachine.Preferred, c.RebalanceInterval, now))
	}
	return c
}

// Chores gives a slice of the draft to the work that no request waits on, and
// reports whether more is left.
func (c *Core) Chores(d *metadata.Draft, now time.Time) (more bool) {
	d.NewSlice()
	more = c.Brokers.Chores(d, now)
	more = c.Deletions.RemoveDue(d) || more
	more = c.Tokens.Chores(d) || more
	for _, timer := range c.timers {
		more = timer.Chores(c.Machine, d, now) || more
	}
	// Brokers measure their lag by the latest record, and take snapshots only
	// when one arrives. While records are held, one more would release them.
	_, holding := c.ISR.Throttle.Due()
	if c.MaxIdleInterval > 0 && !holding && d.End == c.end && now.Sub(c.grewAt) >= c.MaxIdleInterval {
		d.Publish(&kraft.NoOp{})
	}
	return more
}

// Committed takes note that the draft in hand is committed, or was empty, and
// that the log now ends at end.
func (c *Core) Committed(end metadata.Offset, now time.Time) {
	if end != c.end {
		c.end, c.grewAt = end, now
	}
	c.ISR.Throttle.Commit(end, now)
}

// Rest returns how long Chores may wait if nothing else happens.
func (c *Core) Rest(now time.Time) time.Duration {
	rest := c.Brokers.Sessions.CheckInterval()
	if due, holding := c.ISR.Throttle.Due(); holding {
		return min(rest, due.Sub(now))
	}
	if c.MaxIdleInterval > 0 {
		return min(rest, c.MaxIdleInterval-now.Sub(c.grewAt))
	}
	return rest
}

// Horizon returns the offset below which a broker may read, if it may already
// have seen up to seen. released must have been read before the state. Any
// goroutine may call it.
func (c *Core) Horizon(s *metadata.State, released metadata.Offset, broker metadata.BrokerID, seen metadata.Offset, now time.Time) metadata.Offset {
	if b := s.Broker(broker); b != nil && b.Fenced && !c.Brokers.Sessions.Serving(b, now) {
		if hold, held := deletion.Hold(s, broker, seen); held {
			released = min(released, hold)
		}
	}
	return max(released, seen)
}

// Close ends the leadership.
func (c *Core) Close() { c.ISR.Throttle.Close() }
