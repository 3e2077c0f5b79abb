// Package admin serves the operator commands that change or export the quorum.
// Those that only describe are in views, and all are declared in adminapi.
package admin

import (
	"context"
	"os"
	"slices"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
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
	b, p := &backups{Config: c}, &planner{Config: c}
	return append(slices.Concat(c.membershipCommands(), p.commands()), adminapi.BrokersSafeToStop.Handle(c.brokersSafeToStop),
		adminapi.Locate.Handle(c.locate), adminapi.Finalize.Handle(c.finalize), adminapi.Retire.Handle(c.retire),
		adminapi.Undelete.Handle(c.undelete), adminapi.Purge.Handle(c.purge), adminapi.ClearLeftBehind.Handle(c.clearLeftBehind),
		adminapi.ProtectPatterns.Handle(c.protectPatterns),
		adminapi.TakeBackup.Handle(b.take), adminapi.ReadBackup.Handle(b.read), adminapi.BackupSaved.Handle(b.saved))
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
	return leader.DoFor(ctx, job)
}

// latestState returns a state that was the latest after the call began, for work that is too long for the writer.
func (c Config) latestState(ctx context.Context) (*metadata.State, *core.Shared, error) {
	var rules *core.Shared
	if err := c.do(ctx, core.Once(func(c *core.Core, _ *metadata.Draft) { rules = c.Shared })); err != nil {
		return nil, nil, err
	}
	return c.FSM.Image().State, rules, nil
}
