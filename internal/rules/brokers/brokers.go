// Package brokers holds the rules of a broker's life: registration,
// heartbeats, fencing, controlled shutdown and log directories, and how its
// replicas follow each of these (KIP-631).
//
// It writes records to a draft and knows nothing of Raft, sockets or the
// clock.
package brokers

import (
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Config is what the rules need from the node.
type Config struct {
	ClusterID      string
	SessionTimeout time.Duration
	MinISR         int // the node's own min.insync.replicas
	Machine        *statemachine.Machine
	Deletion       deletion.Rules
	Log            hclog.Logger
}

// Rules last as long as one leadership. What they remember is soft: sessions,
// and how far some work has come. The next leader grants fresh sessions and
// does that work again from its start.
type Rules struct {
	Config
	Sessions *Sessions
	// Seen, if set, returns the offset from which a broker is known to have been sent nothing.
	Seen           func(metadata.BrokerID) metadata.Offset
	progress       map[metadata.BrokerID]*progress
	acknowledgedAt time.Time                            // when Acknowledge last got to the end
	causes         map[metadata.BrokerID]metadata.Cause // of the changes that are being reconciled
}

// New returns the rules for a leader that takes over at a state.
func New(config Config, s *metadata.State, now time.Time) *Rules {
	return &Rules{
		Config: config, Sessions: newSessions(config.SessionTimeout, s, now),
		progress: map[metadata.BrokerID]*progress{}, causes: map[metadata.BrokerID]metadata.Cause{},
	}
}

// progress is how far the work for one broker has come since it last changed.
type progress struct {
	of *metadata.Broker

	partition     metadata.PartitionID // the next to reconcile
	partitionsEnd bool
	grownAt       metadata.Offset // the latest of the topics in which the broker has a replica
	coordinates   bool            // one of them is internal
	deletion      metadata.Offset // the next to reconcile

	ackedGrowths, ackedDeletions metadata.Offset // the next to acknowledge
}

func (r *Rules) progressOf(b *metadata.Broker) *progress {
	p := r.progress[b.ID]
	if p == nil || p.of != b {
		p = &progress{of: b}
		r.progress[b.ID] = p
	}
	return p
}

// ForgetProgress starts the work on every broker's replicas afresh, after a
// draft has lost records that it counted on.
func (r *Rules) ForgetProgress() { clear(r.progress) }

// FenceCrashed fences a broker whose process is known to be dead, and ends its session so
// that the next can register. It reports false if that process was out of service already.
func (r *Rules) FenceCrashed(d *metadata.Draft, id metadata.BrokerID, epoch int64) bool {
	b := d.Broker(id)
	if !b.Live() || b.Epoch != epoch {
		return false
	}
	r.Log.Warn("fencing a broker that has crashed: its connections are closed, and its listener refuses", "broker", id)
	d.Because(metadata.Cause{Reason: fmt.Sprintf("broker %d crashed", id)})
	r.depart(d, b, metadata.ToFence)
	r.Sessions.end(id)
	return true
}

// FenceExpired fences the brokers whose sessions have expired. It is a periodic
// task, like Reconcile and Acknowledge, and reports whether more is left.
func (r *Rules) FenceExpired(d *metadata.Draft, now time.Time) (more bool) {
	for _, id := range r.Sessions.expired(&d.State, now) {
		r.Log.Warn("fencing a broker whose session has expired", "broker", id, "timeout", r.SessionTimeout)
		d.Because(metadata.Cause{Reason: fmt.Sprintf("the session of broker %d expired", id)})
		r.depart(d, d.Broker(id), metadata.ToFence)
	}
	return false
}

// Reconcile carries on making replicas follow the state of their brokers.
func (r *Rules) Reconcile(d *metadata.Draft, _ time.Time) (more bool) {
	for _, b := range d.Brokers() {
		if !b.Reconciling {
			continue
		}
		cause, known := r.causes[b.ID]
		if !known {
			cause.Reason = fmt.Sprintf("a change of broker %d that the last controller began", b.ID)
		}
		d.Because(cause)
		if !r.reconcile(d, b, true) {
			more = true
		}
	}
	return more
}

// mark changes a broker's status, and returns the broker as it then is.
func mark(d *metadata.Draft, id metadata.BrokerID, change func(*metadata.BrokerStatus)) *metadata.Broker {
	status := d.Broker(id).BrokerStatus
	change(&status)
	d.Append(&metadata.MarkBroker{Broker: id, BrokerStatus: status})
	return d.Broker(id)
}

// amend publishes a change to a broker's registration.
func amend(d *metadata.Draft, b *metadata.Broker, change kraft.BrokerRegistrationChange) {
	change.BrokerID, change.BrokerEpoch = int32(b.ID), b.Epoch
	d.Publish(&change)
}
