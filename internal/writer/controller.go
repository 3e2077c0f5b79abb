// Package writer is the one writer. While its node leads, it drains a
// queue of jobs into a draft, commits the draft as one Raft entry, and answers
// them all; one entry is in flight at a time.
//
// It imports core, feed, fsm and raftnode.
package writer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode"
)

const (
	// electionPatience is how long a request waits for an election to end. That
	// is far cheaper than the back-off of a client that is turned away.
	electionPatience = 500 * time.Millisecond
	// retryPause keeps a leader whose commits fail from spinning.
	retryPause = time.Second
	// offerPause keeps nodes that all fail to commit, as with full disks, from
	// passing the leadership around as fast as they can hold elections.
	offerPause = 10 * time.Second
)

// Config wires a Controller.
type Config struct {
	Shared *core.Shared
	Raft   *raftnode.Node
	FSM    *fsm.FSM
	// Voters returns the quorum as brokers should know it, given what they know now.
	Voters     func(known []kraft.Voter) []kraft.Voter
	Limits     metadata.Limits
	QueueSize  int
	ScratchDir string
	// Seed returns the state behind the offer that this node has made to Raft.
	Seed func() *metadata.State
	// Duties run beside the writer for as long as the node leads.
	Duties []func(context.Context, *Leader)
}

// Controller runs a Leader whenever Raft elects its node.
type Controller struct {
	Config
	Stats Stats

	leader  atomic.Pointer[Leader]
	changed signal.Signal
	offered time.Time // when lead last offered the leadership away
}

// New returns a controller that does nothing until Run.
func New(config Config) *Controller { return &Controller{Config: config, Stats: newStats()} }

// Run leads whenever it may, until the context ends.
func (c *Controller) Run(ctx context.Context) { c.Raft.Lead(ctx, c.lead) }

// Leader returns the present leadership of this node, or nil.
func (c *Controller) Leader() *Leader { return c.leader.Load() }

// Changed returns a channel that is closed when Leader changes.
func (c *Controller) Changed() <-chan struct{} { return c.changed.Next() }

// Await is Leader, but first waits a moment for an election that is under way.
func (c *Controller) Await(ctx context.Context) *Leader {
	if leader := c.Leader(); leader != nil {
		return leader
	}
	ctx, cancel := context.WithTimeout(ctx, electionPatience)
	defer cancel()
	for {
		changed, elected := c.Changed(), c.Raft.Changed()
		id, _, known := c.Raft.Leader()
		if leader := c.Leader(); leader != nil || known && id != c.Shared.NodeID {
			return leader
		}
		select {
		case <-changed:
		case <-elected:
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *Controller) lead(ctx context.Context, reign *raftnode.Reign) {
	log := c.Shared.Log
	err := c.plant(reign)
	if err == nil && !c.FSM.Image().Retired {
		err = newLeader(c, reign).run(ctx)
	}
	switch {
	case c.FSM.Image().Retired:
		log.Warn(ErrRetired.Error())
		<-ctx.Done()
		return
	case errors.Is(err, errSeedElsewhere):
		c.yieldToHolder(ctx)
	case ctx.Err() != nil, errors.Is(err, raftnode.ErrControllerMoved), errors.Is(err, fsm.ErrSkipped):
		log.Info("no longer the active controller", "term", reign.Term())
		return
	case errors.Is(err, metadata.ErrFault):
		c.Stats.Faults.Inc()
		log.Error("a decision did not fit the state, and nothing of its batch was written; this is a bug", "error", err)
	case time.Since(c.offered) < offerPause:
		log.Error("cannot commit", "error", err)
	default:
		c.offered = time.Now()
		log.Error("cannot commit, so offering the leadership to another node", "error", err)
		if err := c.Raft.TransferLeadership(ctx, raftnode.NoNode); err != nil {
			log.Warn("no other node took over", "error", err)
		}
	}
	select {
	case <-time.After(retryPause):
	case <-ctx.Done():
	}
}

func (c *Controller) setLeader(leader *Leader) {
	c.leader.Store(leader)
	c.changed.Raise()
}
