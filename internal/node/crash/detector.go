// Package crash finds brokers whose process has died, and fences them without
// waiting for their sessions. It acts only on proof, of which there are three parts:
//
//   - The broker's host has closed, in an orderly way, an idle connection that this
//     node held to one of the broker's listeners. A firewall drops or resets instead.
//   - That listener now refuses connections.
//   - The broker has closed the connections that carried its heartbeats, or has not
//     come to a new leader at all.
//
// Every node holds such connections, so that the next leader knows of a broker that
// died with the last. A listener is dialled only at the address that the broker's
// heartbeats come from. Any other may be a proxy, or mean another host here.
package crash

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// reviewInterval is how often the watches are matched to the unfenced brokers.
const reviewInterval = 200 * time.Millisecond

// Detector watches the unfenced brokers from one node.
type Detector struct {
	Controller *writer.Controller
	Raft       *raftnode.Node
	FSM        *fsm.FSM
	// Peers connects to other nodes, with this node's own credentials.
	Peers client.Dialer
	// Session is the brokers' session timeout, after which a suspicion is of no use.
	Session time.Duration
	Log     hclog.Logger

	Contacts Contacts

	askedAt time.Time // when the leader was last asked for hosts
	watched atomic.Int64
	fenced  atomic.Int64
}

// Watched returns the number of brokers whose crash this node would notice.
func (d *Detector) Watched() int64 { return d.watched.Load() }

// Fenced returns the number of crashed brokers that this node has fenced.
func (d *Detector) Fenced() int64 { return d.fenced.Load() }

// Run keeps a watch on each unfenced broker until the context ends.
func (d *Detector) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	watches := map[registration]context.CancelFunc{}
	for sleep(ctx, reviewInterval) {
		state := d.FSM.Image().State
		for r, stop := range watches {
			if b := state.Broker(r.id); !b.Live() || b.Epoch != r.epoch {
				stop()
				delete(watches, r)
			}
		}
		hosts := sync.OnceValue(func() hosts { return d.hosts(ctx) })
		for _, b := range state.Brokers() {
			r := registration{b.ID, b.Epoch}
			if !b.Live() || watches[r] != nil {
				continue
			}
			if host, known := hosts()[r]; known {
				watching, stop := context.WithCancel(ctx)
				watches[r] = stop
				w := &watch{Detector: d, registration: r, host: host, listeners: b.Endpoints}
				running.Go(func() { w.run(watching) })
			}
		}
	}
}

// sleep reports false if the context ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
