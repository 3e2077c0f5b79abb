// Package writer is the one writer. While its node leads, it drains a queue of
// jobs into a draft, commits the draft as one Raft entry, and answers them all.
// Package core decides each batch; this package gives it goroutines, a clock and Raft.
package writer

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/request"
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
	// handOverPause keeps nodes that all fail to commit, as with full disks, from
	// passing the leadership around as fast as they can hold elections.
	handOverPause = 10 * time.Second
)

// Config wires a Controller.
type Config struct {
	Shared *core.Shared
	Raft   *raftnode.Node
	FSM    *fsm.FSM
	// Listener names the endpoint that voters are known by.
	Listener     string
	QueueSize    int
	MaxRetention int // bytes of log for brokers
	// Scratch returns an empty file, which is gone once it is closed.
	Scratch func() (*os.File, error)
	// Seed returns the state behind the offer that this node has made to Raft.
	Seed func() *metadata.State
	// Fatal stops the node.
	Fatal func(error)
}

// Task runs beside the writer for as long as the node leads.
type Task func(context.Context, *Leader)

// Controller runs a Leader whenever Raft elects its node.
type Controller struct {
	Stats Stats

	config   Config
	log      hclog.Logger
	leader   atomic.Pointer[Leader]
	changed  signal.Signal
	watchdog watchdog
	// failure is why the last leadership could not commit, until one does.
	failure    atomic.Pointer[error]
	stopped    atomic.Bool
	handedOver time.Time // when lead last offered the leadership away
}

// New returns a controller that does nothing until Run.
func New(config Config) *Controller {
	return &Controller{config: config, log: config.Shared.Log, Stats: newStats()}
}

// Run leads whenever it may, until the context ends.
func (c *Controller) Run(ctx context.Context, tasks ...Task) {
	defer c.stopped.Store(true)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.config.Raft.Lead(ctx, func(ctx context.Context, reign *raftnode.Reign) { c.lead(ctx, reign, tasks) })
	}()
	c.watch(ctx, ended)
}

// Leader returns the present leadership of this node, or nil.
func (c *Controller) Leader() *Leader { return c.leader.Load() }

// Changed returns a channel that is closed when Leader changes.
func (c *Controller) Changed() <-chan struct{} { return c.changed.Next() }

// Await returns the present leadership of this node, after a moment's wait for an
// election that is under way. Its error is NOT_CONTROLLER.
func (c *Controller) Await(ctx context.Context) (*Leader, error) {
	if leader := c.Leader(); leader != nil {
		return leader, nil
	}
	ctx, cancel := context.WithTimeout(ctx, electionPatience)
	defer cancel()
	for {
		changed, elected := c.Changed(), c.config.Raft.Changed()
		id, _, known := c.config.Raft.Leader()
		if leader := c.Leader(); leader != nil {
			return leader, nil
		}
		if known && id != c.config.Shared.NodeID {
			return nil, request.Refuse(kerr.NotController, "The active controller appears to be node %d.", id)
		}
		select {
		case <-changed:
		case <-elected:
		case <-ctx.Done():
			return nil, request.Refuse(kerr.NotController, "No controller appears to be active.")
		}
	}
}

func (c *Controller) state() *metadata.State { return c.config.FSM.Image().State }

func (c *Controller) lead(ctx context.Context, reign *raftnode.Reign, tasks []Task) {
	log := &raftLog{reign: reign, fsm: c.config.FSM}
	err := c.importSeed(log)
	if err == nil && !c.state().Retired {
		err = newWriter(c, log).run(ctx, tasks)
	}
	switch {
	case c.state().Retired:
		c.log.Warn(ErrRetired.Error())
		<-ctx.Done()
		return
	case errors.Is(err, errSeedElsewhere):
		c.yieldToHolder(ctx)
	case ctx.Err() != nil, errors.Is(err, raftnode.ErrControllerMoved), errors.Is(err, fsm.ErrSkipped), errors.Is(err, errAbandoned):
		c.log.Info("no longer the active controller", "term", reign.Term())
		return
	default:
		c.cannotCommit(ctx, err)
	}
	select {
	case <-time.After(retryPause):
	case <-ctx.Done():
	}
}

func (c *Controller) cannotCommit(ctx context.Context, err error) {
	c.failure.Store(&err)
	if errors.Is(err, metadata.ErrFault) {
		c.Stats.Faults.Inc()
	}
	if time.Since(c.handedOver) < handOverPause {
		c.log.Error("cannot commit", "error", err)
		return
	}
	c.handedOver = time.Now()
	c.log.Error("cannot commit, so offering the leadership to another node", "error", err)
	c.handOver(ctx)
}

func (c *Controller) handOver(ctx context.Context) {
	if err := c.config.Raft.TransferLeadership(ctx, raftnode.NoNode); err != nil {
		c.log.Warn("no other node took over", "error", err)
	}
}

func (c *Controller) setLeader(leader *Leader) {
	c.leader.Store(leader)
	c.changed.Raise()
}
