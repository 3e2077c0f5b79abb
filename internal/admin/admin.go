// Package admin serves the operator commands that change or export the quorum.
// Those that only describe are in views, and all are declared in adminapi.
package admin

import (
	"context"
	"os"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/registration"
	"github.com/controllerd/controllerd/internal/sweeper/survey"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// Config is what the commands act on.
type Config struct {
	Controller *writer.Controller
	Raft       *raftnode.Node
	FSM        *fsm.FSM
	Release    string
	// Scratch returns an empty file, which is gone once it is closed.
	Scratch func() (*os.File, error)
	Brokers *survey.Client
}

// Commands returns their handlers.
func Commands(c Config) []adminapi.Handler {
	b := &backups{Config: c}
	return append(c.membershipCommands(),
		adminapi.Locate.Handle(c.locate), adminapi.Finalize.Handle(c.finalize), adminapi.Retire.Handle(c.retire),
		adminapi.Undelete.Handle(c.undelete), adminapi.Purge.Handle(c.purge), adminapi.ClearLeftBehind.Handle(c.clearLeftBehind),
		adminapi.ProtectPatterns.Handle(c.protectPatterns),
		adminapi.TakeBackup.Handle(b.take), adminapi.ReadBackup.Handle(b.read))
}

// Local is a caller that is connected to this node.
type Local interface {
	// Listener names the controller listener that it came in by.
	Listener() string
}

// locate gives each member's address for the caller's listener, whose security the caller has.
func (c Config) locate(_ context.Context, caller request.Caller, _ adminapi.None) (addresses []string, _ error) {
	local, isLocal := caller.(Local)
	for _, member := range c.Raft.Members() {
		address := member.Address
		if r := registration.Decode(member.Profile.Registration); r != nil && isLocal {
			if e, ok := registration.Endpoint(r, local.Listener()); ok {
				address = registration.Address(e)
			}
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// do runs a job on this node's writer, or refuses with NOT_CONTROLLER.
func (c Config) do(ctx context.Context, job core.Job) error {
	leader, err := c.Controller.Await(ctx)
	if err != nil {
		return err
	}
	return leader.Do(job)
}
