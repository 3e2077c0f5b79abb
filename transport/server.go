// Package transport is the controller listener. It authenticates connections,
// decodes Kafka's requests, checks the caller's rights and hands each request
// to the writer or answers it from the state; a file holds each request. Peers
// and operator commands come through the same port and the same checks.
//
// It decides nothing that changes the state.
package transport

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/node/crash"
	"github.com/controllerd/controllerd/internal/node/limits"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// Config wires a Server.
type Config struct {
	Controller *writer.Controller
	Raft       *raftnode.Node
	FSM        *fsm.FSM
	Rules      *core.Shared
	Foreign    *views.ForeignBrokers
	Contacts   *crash.Contacts
	Authorizer acl.Authorizer
	Commands   []adminapi.Handler
	Network    settings.Network
	Capacity   limits.Capacity
	Loggers    *logging.Loggers
	// CheckStores asks a member, which may be this node, for adminapi.CheckStores.
	CheckStores func(context.Context, raftnode.Member, adminapi.StoreChange) error
}

// Server answers the controller listeners of one node.
type Server struct {
	config     Config
	log, audit hclog.Logger
	apis       map[kmsg.Key]api
	complaints logging.Throttle
	absentees  absentees
}

// NewServer returns a server that has no listener yet.
func NewServer(config Config) *Server {
	s := &Server{
		config: config, log: config.Loggers.Named("transport"), audit: config.Loggers.Named("audit"),
		apis: make(map[kmsg.Key]api),
	}
	for _, a := range served() {
		s.apis[a.key] = a
	}
	return s
}

// Serve accepts connections until the context ends. It then closes the
// listener and its connections, and waits for them.
func (s *Server) Serve(ctx context.Context, listener net.Listener, name string, guard *auth.Server) {
	var connections sync.WaitGroup
	defer connections.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		raw, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			s.complain("accept", "cannot accept a connection", "listener", name, "error", err)
			time.Sleep(10 * time.Millisecond) // out of file handles, most likely
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		slot := s.admit(raw, cancel)
		connections.Go(func() {
			defer slot.Release()
			defer cancel()
			s.serveConn(ctx, raw, slot, name, guard)
		})
	}
}

// admit finds a connection its place. If it loses that, its handle is free at once, and cancel is called.
func (s *Server) admit(raw net.Conn, cancel func()) *limits.Slot {
	slot, full := s.config.Capacity.Controller.Admit(func() {
		cancel()
		_ = raw.Close()
	})
	if full {
		s.complain("full", "closing idle connections to make room: max.connections, or the limit on open files, is reached",
			"max.connections", s.config.Network.MaxConnections, "allowed_by_open_files", limits.FileHandles().Controller)
	}
	return slot
}

// complain logs a warning, unless one with the same key was logged lately.
func (s *Server) complain(key, message string, args ...any) {
	if s.complaints.Allow(key, time.Now()) {
		s.log.Warn(message, args...)
	}
}
