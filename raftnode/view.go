package raftnode

import (
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// view is this node's belief about who leads. Unlike the library's, its leader
// and term belong together, and it knows when the leader has gone quiet.
type view struct {
	node *Node

	mu      sync.Mutex
	belief  belief
	heard   time.Time // when the leader last spoke
	deaf    time.Time // until when the leader is taken for dead, whatever arrives
	lost    time.Time // since when there has been no leader to trust
	retired bool      // the node is about to stop
	own     *tenure
}

type belief struct {
	// leader led term, and is empty if the node has heard of none since it started.
	leader raft.ServerID
	term   uint64
	// trusted is false once the leader has resigned, died or gone quiet.
	trusted bool
}

func newView(n *Node, term uint64) *view {
	// A new founder starts in term 1, as soon as it has its charter.
	return &view{node: n, belief: belief{term: max(term, 1)}, lost: time.Now()}
}

func (v *view) current() belief {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.belief
}

// tenure returns nil unless this node leads.
func (v *view) tenure() *tenure {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.own
}

// setLeader is called by the library as it changes its mind.
func (v *view) setLeader(leader raft.ServerID, term uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.own != nil {
		v.own.end()
		v.own = nil
	}
	if leader == "" {
		v.distrust()
		return
	}
	if leader == v.node.self.serverID() {
		v.own = newTenure(v.node, term)
	}
	if leader != v.belief.leader || term != v.belief.term {
		v.node.meters.elections.add(time.Since(v.lost))
		v.node.log.Info("the quorum has a leader", "leader", nodeOf(leader), "term", term)
	}
	v.belief, v.heard, v.deaf = belief{leader: leader, term: term, trusted: true}, time.Now(), time.Time{}
	v.node.changed.Raise()
}

func (v *view) distrust() {
	if v.belief.trusted {
		v.belief.trusted, v.lost = false, time.Now()
		v.node.changed.Raise()
	}
}

// hear notes a leader's request. It refuses those that a dead leader left in a
// socket, so that the logs stand still while the survivors compare them.
func (v *view) hear(from raft.ServerID, term uint64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if from != v.belief.leader || term != v.belief.term {
		return nil
	}
	now := time.Now()
	if now.Before(v.deaf) {
		return errors.New("the sender has refused a connection, and is taken for dead")
	}
	v.heard = now
	if !v.belief.trusted && v.node.raft.CurrentTerm() == term {
		v.belief.trusted = true
		v.node.changed.Raise()
	}
	return nil
}

// bury notes that a peer's process is gone.
func (v *view) bury(id raft.ServerID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if id == v.belief.leader {
		v.deaf = time.Now().Add(v.node.cfg.Timeout / 5)
		v.distrust()
	}
}

// checkSilence stops trusting a leader that has been quiet for too long, and
// returns how long to wait before checking again.
func (v *view) checkSilence() time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	limit := v.node.cfg.silence()
	if left := limit - time.Since(v.heard); left > 0 {
		return left
	}
	if v.own == nil {
		v.distrust()
	}
	return limit
}

// leaderless returns for how long there has been no leader to trust.
func (v *view) leaderless() time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.belief.trusted {
		return 0
	}
	return time.Since(v.lost)
}

func (v *view) retire() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.retired = true
}

func (v *view) retiring() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.retired
}

// Leader returns the leader and its term, as a hint. It is not ok from the
// moment that the leader is suspected dead; id is then NoNode, and term is that
// of the last leader.
func (n *Node) Leader() (id int32, term uint64, ok bool) {
	b := n.view.current()
	if !b.trusted || n.ctx.Err() != nil {
		return NoNode, b.term, false
	}
	return nodeOf(b.leader), b.term, true
}

// Changed returns a channel that is closed at the next change of leader,
// formation or membership, or when the node has caught up. Take it before
// reading the state that it announces.
func (n *Node) Changed() <-chan struct{} { return n.changed.Next() }
