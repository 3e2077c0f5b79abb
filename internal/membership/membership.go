// Package membership lets operators change who votes and who leads. It declares
// the commands, and gives raftnode's refusals KRaft's error codes. It imports
// raftnode, operator and protocol.
package membership

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/raftnode"
)

// Node names the node that a command is about.
type Node struct {
	ID int32 `json:"id"`
}

// AnyNode lets the leader choose its successor.
const AnyNode = raftnode.NoNode

// Roster is the quorum after a change.
type Roster struct {
	Voters []int32 `json:"voters"`
	Leader int32   `json:"leader"` // -1 while a successor is being elected
}

// Safety says whether the quorum would go on committing without a node.
type Safety struct {
	ID     int32  `json:"id"`
	Safe   bool   `json:"safe"`
	Reason string `json:"reason,omitempty"` // why not
}

// The commands, which only the leader answers. REQUEST_TIMED_OUT is a refusal
// that may pass: the node lags, or another change is under way.
var (
	Add        = adminapi.Command[Node, Roster]{Name: "quorum.add", Needs: kmsg.ACLOperationAlter}
	Remove     = adminapi.Command[Node, Roster]{Name: "quorum.remove", Needs: kmsg.ACLOperationAlter}
	Transfer   = adminapi.Command[Node, Roster]{Name: "quorum.transfer", Needs: kmsg.ACLOperationAlter}
	SafeToStop = adminapi.Command[Node, Safety]{Name: "quorum.safe-to-stop", Needs: kmsg.ACLOperationDescribe}
)

// Commands returns their handlers.
func Commands(raft *raftnode.Node) []adminapi.Handler {
	change := func(alter func(context.Context, int32) error) func(context.Context, request.Caller, Node) (Roster, error) {
		return func(ctx context.Context, _ request.Caller, node Node) (Roster, error) {
			err := alter(ctx, node.ID)
			return rosterOf(raft), Refusal(err)
		}
	}
	return []adminapi.Handler{
		Add.Handle(change(raft.AddVoter)), Remove.Handle(change(raft.RemoveVoter)), Transfer.Handle(change(raft.TransferLeadership)),
		SafeToStop.Handle(func(_ context.Context, _ request.Caller, node Node) (Safety, error) {
			err := raft.SafeToStop(node.ID)
			if errors.Is(err, raftnode.ErrNoMajority) {
				return Safety{ID: node.ID, Reason: err.Error()}, nil
			}
			return Safety{ID: node.ID, Safe: true}, Refusal(err)
		}),
	}
}

func rosterOf(raft *raftnode.Node) (roster Roster) {
	roster.Leader, _, _ = raft.Leader()
	for _, m := range raft.Members() {
		if m.Voter {
			roster.Voters = append(roster.Voters, m.ID)
		}
	}
	return roster
}

// Refusal gives an error of a change of membership its code on the wire.
func Refusal(err error) error {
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
