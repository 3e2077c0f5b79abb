// Package engine runs hashicorp/raft. It gives the library its configuration, its
// stores and its FSM, and is the only way into its main loop.
package engine

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// ErrBusy reports a main loop that is waiting for the disk or for a snapshot.
var ErrBusy = errors.New("the Raft loop is busy")

// Engine is one instance of the library. It is made before it is started, since
// what the library calls needs to call the library.
type Engine struct {
	// Raft is nil until Start has returned.
	*raft.Raft

	ctx    context.Context
	self   raft.ServerID
	limits wait.Limits
	rpcs   chan raft.RPC
	// started is closed once OnLeader is in place. The library runs from the moment that
	// it is made, and a lone voter could win its election before anyone was listening.
	started chan struct{}
	timer   electionTimer
	latest  atomic.Pointer[parsed]
}

// parsed is a configuration, and the roster that it stands for.
type parsed struct {
	servers []raft.Server
	members roster.Roster
}

// New returns an engine that takes no commands once ctx has ended.
func New(ctx context.Context, self raft.ServerID, limits wait.Limits) *Engine {
	return &Engine{ctx: ctx, self: self, limits: limits, rpcs: make(chan raft.RPC), started: make(chan struct{})}
}

// Config is what the library runs on.
type Config struct {
	Machine *Machine
	Storage *Storage
	Sender  Sender
	Log     hclog.Logger
	// OnLeader runs on the main loop, where leader and term agree, each time that
	// the library changes its mind. The leader is empty if there is none.
	OnLeader func(leader raft.ServerID, term uint64)
}

// Start restores the FSM from the snapshot, and starts the main loop.
func (e *Engine) Start(cfg Config) error {
	if err := e.launch(cfg); err != nil {
		return err
	}
	e.observe(cfg)
	return nil
}

func (e *Engine) launch(cfg Config) error {
	cfg.Storage.engine = e
	// A goroutine of its own, because a failing store ends the one that calls it.
	var err error
	var starting sync.WaitGroup
	starting.Go(func() {
		network := transport{engine: e, sender: cfg.Sender}
		e.Raft, err = raft.NewRaft(e.settings(cfg), cfg.Machine, cfg.Storage, cfg.Storage, cfg.Storage, network)
	})
	starting.Wait()
	if e.Raft == nil {
		if cause := context.Cause(e.ctx); cause != nil {
			return cause
		}
		return err
	}
	return nil
}

func (e *Engine) observe(cfg Config) {
	e.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if seen, ok := o.Data.(raft.LeaderObservation); ok {
			cfg.OnLeader(seen.LeaderID, o.Raft.CurrentTerm())
		}
		return false
	}))
	close(e.started)
}

func (e *Engine) settings(cfg Config) *raft.Config {
	timeout := e.limits.Timeout
	return &raft.Config{
		ProtocolVersion: raft.ProtocolVersionMax,
		LocalID:         e.self,
		// The library's timers are the fallback: package election acts sooner.
		HeartbeatTimeout:   2 * timeout,
		ElectionTimeout:    2 * timeout,
		LeaderLeaseTimeout: 2 * timeout,
		CommitTimeout:      timeout / 2,
		MaxAppendEntries:   wire.MaxAppendEntries,
		// The library never snapshots or compacts by itself: see package compaction.
		SnapshotInterval:  24 * time.Hour,
		SnapshotThreshold: math.MaxUint64,
		TrailingLogs:      math.MaxUint64,
		NoLegacyTelemetry: true,
		Logger:            quietLogger{cfg.Log.Named("library")},
	}
}

// Latest returns the configuration that Raft acts on, committed or not. It must not be changed.
func (e *Engine) Latest() roster.Roster {
	configuration := e.GetConfiguration().Configuration()
	p := e.latest.Load()
	if p == nil || !slices.Equal(p.servers, configuration.Servers) {
		p = &parsed{configuration.Servers, roster.Of(configuration)}
		e.latest.Store(p)
	}
	return p.members
}

// Header returns the header of a request from this node.
func (e *Engine) Header() raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(e.self), Addr: []byte(e.self)}
}

// anonymous is the header of a request that names no leader.
var anonymous = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}

// Deliver has the main loop handle a command.
func Deliver[Response any](e *Engine, command raft.WithRPCHeader, data io.Reader) (*Response, error) {
	return DeliverBy[Response](e, command, data, nil)
}

// DeliverBy is Deliver, but gives up at the deadline. The command may still take effect.
func DeliverBy[Response any](e *Engine, command raft.WithRPCHeader, data io.Reader, deadline <-chan time.Time) (*Response, error) {
	done := make(chan raft.RPCResponse, 1)
	select {
	case e.rpcs <- raft.RPC{Command: command, Reader: data, RespChan: done}:
	case <-deadline:
		return nil, ErrBusy
	case <-e.ctx.Done():
		return nil, wire.ErrStopped
	}
	select {
	case result := <-done:
		response, _ := result.Response.(*Response)
		return response, result.Error
	case <-deadline:
		return nil, ErrBusy
	case <-e.ctx.Done():
		return nil, wire.ErrStopped
	}
}

// Append has the main loop handle an append.
func (e *Engine) Append(req *raft.AppendEntriesRequest) (*raft.AppendEntriesResponse, error) {
	return Deliver[raft.AppendEntriesResponse](e, req, nil)
}

// Flush waits until the main loop has finished what it is doing, by having it
// refuse a request of term zero.
func (e *Engine) Flush() error {
	_, err := e.Append(&raft.AppendEntriesRequest{RPCHeader: e.Header()})
	return err
}

// Stand starts an election at once, without a pre-vote. The term is the present one.
func (e *Engine) Stand(term uint64) error {
	if e.State() == raft.Candidate {
		// A candidate that is waiting out its timer would ignore the call. An empty append from nobody
		// makes it a follower again. If it has lost this term to another node, that takes a later term.
		if _, winner := e.LeaderWithID(); winner != "" {
			term++
		}
		if _, err := e.Append(&raft.AppendEntriesRequest{RPCHeader: anonymous, Term: term}); err != nil {
			return err
		}
	}
	_, err := Deliver[raft.TimeoutNowResponse](e, &raft.TimeoutNowRequest{RPCHeader: anonymous}, nil)
	return err
}

// CutLog makes the library forget a log that runs past an installed snapshot.
// Only a conflicting entry does that, so it is given one, which Storage ignores.
// If the term has just moved on, the library refuses and nothing changes.
func (e *Engine) CutLog(index, term uint64) error {
	cut := &raft.Log{Index: index, Term: term, Type: logCut}
	_, err := e.Append(&raft.AppendEntriesRequest{RPCHeader: anonymous, Term: e.CurrentTerm(), Entries: []*raft.Log{cut}})
	return err
}

// quietLogger logs everything at debug level. The library reports each failed
// heartbeat as an error; the node reports what an operator needs, once.
type quietLogger struct{ hclog.Logger }

func (l quietLogger) Info(msg string, args ...any)  { l.Debug(msg, args...) }
func (l quietLogger) Warn(msg string, args ...any)  { l.Debug(msg, args...) }
func (l quietLogger) Error(msg string, args ...any) { l.Debug(msg, args...) }
func (l quietLogger) With(args ...any) hclog.Logger { return quietLogger{l.Logger.With(args...)} }
