package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/raftnode"
)

// membershipCommands let operators change who votes and who leads.
func (c Config) membershipCommands() []adminapi.Handler {
	raft := c.Raft
	change := func(alter func(context.Context, int32) error) func(context.Context, request.Caller, adminapi.Node) (adminapi.Roster, error) {
		return func(ctx context.Context, _ request.Caller, node adminapi.Node) (adminapi.Roster, error) {
			err := alter(ctx, node.ID)
			return rosterOf(raft), MembershipRefusal(err)
		}
	}
	return []adminapi.Handler{
		adminapi.Add.Handle(c.addVoter),
		adminapi.Remove.Handle(change(raft.RemoveVoter)), adminapi.Transfer.Handle(change(raft.TransferLeadership)),
		adminapi.SafeToStop.Handle(func(_ context.Context, _ request.Caller, node adminapi.Node) (adminapi.Safety, error) {
			err := raft.SafeToStop(node.ID)
			if errors.Is(err, raftnode.ErrNoMajority) {
				return adminapi.Safety{ID: node.ID, Reason: err.Error()}, nil
			}
			return adminapi.Safety{ID: node.ID, Safe: true}, MembershipRefusal(err)
		}),
	}
}

func (c Config) addVoter(ctx context.Context, _ request.Caller, node adminapi.Node) (adminapi.Roster, error) {
	err := c.Raft.AddVoter(ctx, node.ID)
	roster := rosterOf(c.Raft)
	for _, b := range c.FSM.Image().Brokers() {
		if slices.ContainsFunc(b.Features, predates41) {
			roster.BrokersAtRisk = append(roster.BrokersAtRisk, int32(b.ID))
		}
	}
	return roster, MembershipRefusal(err)
}

func predates41(f kraft.Feature) bool {
	return f.Name == kraft.MetadataVersion && kraft.Level(f.MaxVersion) < kraft.Level41IV0
}

func rosterOf(raft *raftnode.Node) (roster adminapi.Roster) {
	roster.Leader, _, _ = raft.Leader()
	for _, m := range raft.Members() {
		if m.Voter {
			roster.Voters = append(roster.Voters, m.ID)
		}
	}
	return roster
}

// MembershipRefusal gives an error of a change of membership its code on the wire.
func MembershipRefusal(err error) error {
	var kind *kerr.Error
	switch {
	case errors.Is(err, raftnode.ErrNotLeader):
		kind = kerr.NotController
	case errors.Is(err, raftnode.ErrDuplicateVoter):
		kind = kerr.DuplicateVoter
	case errors.Is(err, raftnode.ErrUnknownVoter):
		kind = kerr.VoterNotFound
	case errors.Is(err, raftnode.ErrLagging), errors.Is(err, raftnode.ErrChangePending):
		kind = kerr.RequestTimedOut
	case errors.Is(err, raftnode.ErrNoMajority):
		kind = kerr.InvalidRequest
	default:
		return err
	}
	return request.Refuse(kind, "%v", err)
}
