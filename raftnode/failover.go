package raftnode

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// standing is a voter's answer to a poll. A poll does the work of a pre-vote,
// and also picks one candidate, so that the vote is not split.
type standing struct {
	Node                int32
	LastIndex, LastTerm uint64
	Leading             bool
	// Orphaned means that the voter has lost the leader of its current term, or
	// has seen neither a leader nor an election since it started.
	Orphaned bool
}

// compare ranks the more complete log higher, and then the lower node id.
func (s standing) compare(other standing) int {
	return cmp.Or(cmp.Compare(s.LastTerm, other.LastTerm), cmp.Compare(s.LastIndex, other.LastIndex), cmp.Compare(other.Node, s.Node))
}

func (n *Node) orphaned() bool {
	b := n.view.current()
	return !b.trusted && b.term == n.raft.CurrentTerm()
}

func (n *Node) standing() (*standing, error) {
	s := &standing{Node: n.self.ID, Leading: n.view.tenure() != nil, Orphaned: n.orphaned()}
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.Timeout)
	defer cancel()
	if s.Orphaned && n.inbox.settle(ctx) != nil {
		return nil, errBusy
	}
	s.LastIndex, s.LastTerm = n.store.Last()
	return s, nil
}

// watchLeader starts an election as soon as a majority has lost the leader. It
// tries once in a term; after that the library's randomised timers take over.
func (n *Node) watchLeader() {
	var tried uint64
	for delay := time.Duration(0); n.ctx.Err() == nil; {
		changed := n.changed.Next()
		wait := n.view.checkSilence()
		if term := n.raft.CurrentTerm(); term == tried || n.charter.Load() == nil || !n.orphaned() {
			delay = 0
		} else if n.shouldStand() && n.orphaned() && n.campaign(term) == nil {
			tried = term
		} else {
			delay = min(delay+delay/2+200*time.Microsecond, n.cfg.Timeout/10)
			wait = delay
		}
		pause(n.ctx, wait, changed)
	}
}

// shouldStand reports whether a majority of the voters is orphaned, with this
// node the best of those that answer.
func (n *Node) shouldStand() bool {
	members := n.latest()
	if _, voter := members.seat(n.self); !voter {
		return false
	}
	own, err := n.standing()
	if err != nil {
		return false
	}
	voters := members.voters()
	orphans := 1
	for _, other := range n.poll(voters) {
		if other.Leading || other.compare(*own) > 0 {
			return false
		}
		if other.Orphaned {
			orphans++
		}
	}
	return orphans >= majority(len(voters))
}

// poll asks the other voters for their standing, except a leader that is under
// suspicion. Once a majority has answered it waits only briefly for the rest.
func (n *Node) poll(voters roster) []standing {
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.patience())
	defer cancel()
	answers, pending := make(chan *standing, len(voters)), 0
	suspect := n.view.current().leader
	for _, voter := range voters.without(n.self.ID) {
		if voter.serverID() == suspect && n.view.leaderless() < n.cfg.Timeout {
			continue
		}
		pending++
		go func() {
			answer, _ := n.peers.call(ctx, voter.serverID(), &request{Poll: &struct{}{}}) // no answer is no support
			answers <- answer.Poll
		}()
	}
	var standings []standing
	for ; pending > 0; pending-- {
		select {
		case <-ctx.Done():
			return standings
		case answer := <-answers:
			if answer == nil {
				continue
			}
			if standings = append(standings, *answer); len(standings)+1 == majority(len(voters)) {
				time.AfterFunc(n.cfg.Timeout/10, cancel)
			}
		}
	}
	return standings
}

// campaign starts an ordinary election now, unless term is already over.
func (n *Node) campaign(term uint64) error {
	if _, voter := n.latest().seat(n.self); !voter || n.view.retiring() {
		return errors.New("the node cannot lead: it is no voter, or is stopping")
	}
	return n.stand(term)
}

func (n *Node) stand(term uint64) error {
	// A node that is storing a new term has dropped its leader but still shows the
	// old term. It only looks orphaned: an election is already under way.
	if err := n.inbox.flush(); err != nil {
		return err
	}
	if n.raft.CurrentTerm() != term || n.view.tenure() != nil {
		return errors.New("the term is over")
	}
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}
	if n.raft.State() == raft.Candidate {
		// A candidate that is waiting out a failed pre-vote would ignore the call.
		// An empty append from nobody makes it a follower again.
		if _, err := deliver[raft.AppendEntriesResponse](n.inbox, &raft.AppendEntriesRequest{RPCHeader: header, Term: term}, nil); err != nil {
			return err
		}
	}
	_, err := deliver[raft.TimeoutNowResponse](n.inbox, &raft.TimeoutNowRequest{RPCHeader: header}, nil)
	return err
}
