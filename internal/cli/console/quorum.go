package console

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// Quorum lists the nodes. With no leader it prints what one node knows, and fails.
func Quorum(ctx context.Context, s cli.Session) error {
	q, err := askLeaderOrAny(ctx, s.Client, adminapi.QuorumCommand)
	if err != nil {
		return err
	}
	return errors.Join(s.Print(q, func(page *cli.Page) { drawQuorum(page, q) }), leaderless(ctx, s, q))
}

// leaderless fails if no active controller was reached, with the cause that a node gives.
func leaderless(ctx context.Context, s cli.Session, q adminapi.Quorum) error {
	if q.LeaderError == "" {
		return nil
	}
	cause := q.LeaderError
	if node, err := cli.CallNode(ctx, s.Client, s.Contact, adminapi.StatusCommand, adminapi.None{}); err == nil && !node.Ready {
		cause = fmt.Sprintf("node %d says: %s", node.NodeID, node.Reason)
	}
	return cli.WithExit(cli.ExitUnavailable, errors.New("no leader could be reached that can commit; "+cause))
}

func drawQuorum(page *cli.Page, q adminapi.Quorum) {
	page.Row("NODE", "ROLE", "STATE", "LAG", "LAST HEARD", "RELEASE", "ADDRESS", "DIRECTORY ID")
	for _, m := range q.Nodes {
		role, state, lag, heard := "voter", "unknown", "", ""
		if p := m.Progress; p != nil {
			state, lag, heard = "out of sync", fmt.Sprint(p.Lag), ago(p.LastContactAgeMs)
			if p.InSync {
				state = "in sync"
			}
		}
		if m.ID == q.Leader {
			role, heard = "leader", ""
		} else if !m.Voter {
			role = "observer"
		}
		page.Row(m.ID, role, state, lag, heard, m.Release, m.Address, m.DirectoryID)
	}
	if q.Format != nil {
		page.Linef("Format %s.", summarizeFormat(q.Format))
	}
}

func summarizeQuorum(q adminapi.Quorum) string {
	voters, inSync := 0, 0
	for _, m := range q.Nodes {
		if m.Voter {
			voters++
		}
		if m.Voter && m.Progress != nil && m.Progress.InSync {
			inSync++
		}
	}
	if q.LeaderError != "" && q.Leader >= 0 {
		return fmt.Sprintf("node %d was elected among %s, but does not answer as the active controller", q.Leader, cli.Count(voters, "voter"))
	}
	if q.LeaderError != "" {
		return "no leader among " + cli.Count(voters, "voter")
	}
	return fmt.Sprintf("node %d leads in term %d; %d of %s in sync", q.Leader, q.Term, inSync, cli.Count(voters, "voter"))
}

// AddVoter gives a node a vote, once it has caught up.
func AddVoter(ctx context.Context, s cli.Session, id int32) error {
	return changeQuorum(ctx, s, adminapi.Add, id, func(page *cli.Page, r adminapi.Roster) {
		page.Linef("Added node %d. The voters are %s.", id, cli.List(r.Voters))
		if len(r.BrokersAtRisk) > 0 {
			page.Linef("Warning: these brokers run Kafka 3.9 or 4.0: %s. Any that has controller.quorum.voters without node %d "+
				"can stop fetching metadata while that node leads. Add the node to their files and restart them.", cli.List(r.BrokersAtRisk), id)
		}
	})
}

// RemoveVoter takes a node's vote away.
func RemoveVoter(ctx context.Context, s cli.Session, id int32) error {
	return changeQuorum(ctx, s, adminapi.Remove, id, func(page *cli.Page, r adminapi.Roster) {
		page.Linef("Removed node %d, which can now be stopped. The voters are %s.", id, cli.List(r.Voters))
	})
}

// TransferLeadership moves the leadership to a node, or to adminapi.AnyNode.
func TransferLeadership(ctx context.Context, s cli.Session, id int32) error {
	return changeQuorum(ctx, s, adminapi.Transfer, id, func(page *cli.Page, r adminapi.Roster) {
		page.Linef("Node %d leads.", r.Leader)
	})
}

// changeQuorum repeats a change for as long as its refusal may pass, within the timeout.
func changeQuorum(ctx context.Context, s cli.Session, command adminapi.Command[adminapi.Node, adminapi.Roster], id int32,
	draw func(*cli.Page, adminapi.Roster),
) error {
	ctx, cancel := s.Bound(ctx)
	defer cancel()
	for told := ""; ; {
		roster, err := command.CallLeader(ctx, s.Quorum, adminapi.Node{ID: id})
		switch {
		case err == nil:
			return s.Print(roster, func(page *cli.Page) { draw(page, roster) })
		case !errors.Is(err, kerr.RequestTimedOut):
			return err
		case err.Error() != told:
			told = err.Error()
			s.Notef("Waiting: %s.", told)
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// SafeToStop fails unless the quorum would go on without a node.
func SafeToStop(ctx context.Context, s cli.Session, id int32) error {
	safety, err := cli.Call(ctx, s.Client, adminapi.SafeToStop, adminapi.Node{ID: id})
	if err != nil {
		return err
	}
	if !safety.Safe {
		err = fmt.Errorf("node %d is not safe to stop: %s", id, safety.Reason)
	}
	return errors.Join(err, s.Print(safety, func(page *cli.Page) {
		if safety.Safe {
			page.Linef("Node %d is safe to stop.", id)
		}
	}))
}
