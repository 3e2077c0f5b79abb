// Package rival decides what a node does when it meets a second quorum with its own
// cluster id. Each node decides for itself, and none ever gives up data that is in use.
package rival

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

const (
	// maxSuspects bounds the addresses that wait to be looked at.
	maxSuspects = 16
	// inSightTimeouts is for how many timeouts a rival counts as there after it has answered.
	inSightTimeouts = 20
)

// Config is what a Watcher needs.
type Config struct {
	Greeter *peer.Greeter
	// Outsiders lists the addresses in the settings that are no member's.
	Outsiders func() []string
	// GiveWay restarts the node with an empty disk in another quorum, if it holds nothing.
	GiveWay func(cause string, to *store.Bootstrap)
	// Changed is raised when the node stops or resumes serving.
	Changed *signal.Signal
	Limits  wait.Limits
	Log     hclog.Logger
}

// Sighting is a node of another quorum. The zero value is none.
type Sighting struct {
	Address     string
	Description string
	at          time.Time
	quorum      uuid.UUID
}

// Watcher looks at the nodes that may be in another quorum.
type Watcher struct {
	cfg     Config
	ctx     context.Context
	suspect signal.Signal

	mu       sync.Mutex
	suspects []string
	last     Sighting
	blocker  Sighting        // for which the node does not serve
	serving  context.Context // has ended while there is a blocker
	stop     context.CancelFunc
}

// NewWatcher returns a watcher that works until ctx ends.
func NewWatcher(ctx context.Context, cfg Config) *Watcher {
	w := &Watcher{cfg: cfg, ctx: ctx}
	w.serving, w.stop = context.WithCancel(ctx)
	return w
}

// Suspect has an address looked at soon. It does not wait.
func (w *Watcher) Suspect(address string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if address != "" && len(w.suspects) < maxSuspects && !slices.Contains(w.suspects, address) {
		w.suspects = append(w.suspects, address)
		w.suspect.Raise()
	}
}

// Serving returns a context that has ended, or ends, when the node may not serve.
func (w *Watcher) Serving() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.serving
}

// NotServing says why the node may not serve, and is empty if it may.
func (w *Watcher) NotServing() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.blocker.Address == "" {
		return ""
	}
	return "this quorum has stopped serving, because " + w.blocker.Description + ", and both may hold data; " +
		"stop the nodes of the one to give up, move away their Raft directories, and restart them"
}

// InSight returns a rival that has answered lately.
func (w *Watcher) InSight() Sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.blocker.Address != "":
		return w.blocker
	case time.Since(w.last.at) < inSightTimeouts*w.cfg.Limits.Timeout:
		return w.last
	}
	return Sighting{}
}

// Run looks at each suspect, and now and then at the outsiders: a quorum that has
// dropped this node would never dial it.
func (w *Watcher) Run() {
	interval := inSightTimeouts / 2 * w.cfg.Limits.Timeout
	for lookedOut := (time.Time{}); w.ctx.Err() == nil; {
		suspect := w.suspect.Next()
		if time.Since(lookedOut) >= interval {
			lookedOut = time.Now()
			for _, address := range w.cfg.Outsiders() {
				w.Suspect(address)
			}
		}
		w.Suspect(w.InSight().Address)
		addresses := w.takeSuspects()
		for _, address := range addresses {
			w.look(address)
		}
		if len(addresses) > 0 {
			wait.Pause(w.ctx, w.cfg.Limits.Timeout, nil) // each look makes the other side look back
		} else {
			wait.Pause(w.ctx, interval, suspect)
		}
	}
}

func (w *Watcher) takeSuspects() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	addresses := w.suspects
	w.suspects = nil
	return addresses
}

// look dials, because only the greeting of the node that answers says whether it is used.
func (w *Watcher) look(address string) {
	link, theirs, err := w.cfg.Greeter.Dial(w.ctx, roster.Contact{ID: roster.NoNode, Address: address}, uuid.UUID{})
	if err == nil {
		link.Close()
		w.clear(address)
	}
	if !errors.Is(err, wire.ErrOtherQuorum) {
		return
	}
	sighting := describe(address, theirs)
	switch judge(sideOf(w.cfg.Greeter.Describe()), sideOf(theirs)) {
	case giveWay:
		w.cfg.GiveWay(sighting.Description+", and this one has never been used", theirs.Bootstrap)
	case stopServing:
		if w.block(sighting) {
			w.cfg.Log.Error(w.NotServing())
		}
	case carryOn:
		w.note(sighting)
	}
}

func describe(address string, g *wire.Greeting) Sighting {
	return Sighting{
		Address: address, at: time.Now(), quorum: g.Bootstrap.Quorum,
		Description: fmt.Sprintf("node %d at %s is in a second quorum (%s) with this cluster id", g.From.ID, address, g.Bootstrap.Quorum),
	}
}

func (w *Watcher) note(s Sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.quorum != w.last.quorum {
		w.cfg.Log.Warn(s.Description)
	}
	w.last = s
}

// block reports whether the node was serving until now.
func (w *Watcher) block(s Sighting) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.blocker.Address != "" {
		return false
	}
	w.blocker = s
	w.stop()
	w.cfg.Changed.Raise()
	return true
}

// clear notes that the node at an address is in no other quorum. Mere silence does not
// do: the other quorum may serve on, out of reach.
func (w *Watcher) clear(address string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if address == w.last.Address {
		w.last = Sighting{}
	}
	if address == w.blocker.Address {
		w.cfg.Log.Info("serving again, since a node has left the second quorum", "address", address)
		w.blocker = Sighting{}
		w.serving, w.stop = context.WithCancel(w.ctx)
		w.cfg.Changed.Raise()
	}
}
