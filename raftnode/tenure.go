package raftnode

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// announceDelay is how long news of a commit waits for a next entry to carry it.
const announceDelay = 2 * time.Millisecond

// tenure is this node's leadership of one term, and what it knows of its
// followers. All of it dies with the term.
type tenure struct {
	node *Node
	term uint64
	ctx  context.Context
	end  context.CancelFunc

	first     atomic.Uint64 // the index of the term's first entry
	announcer *time.Timer

	mu        sync.Mutex
	followers map[raft.ServerID]*follower
}

func newTenure(n *Node, term uint64) *tenure {
	t := &tenure{node: n, term: term, followers: map[raft.ServerID]*follower{}}
	t.ctx, t.end = context.WithCancel(n.ctx)
	t.announcer = time.AfterFunc(announceDelay, func() { t.offer(nil) })
	return t
}

func (t *tenure) follower(id raft.ServerID) (*follower, error) {
	p, ok := t.node.peers.find(id)
	if !ok {
		return nil, errNoMember
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.followers[id]; f == nil || f.peer != p {
		t.followers[id] = &follower{tenure: t, peer: p, since: time.Now()}
	}
	return t.followers[id], nil
}

func (t *tenure) all() []*follower {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.followers, func(_ raft.ServerID, f *follower) bool { return f.peer.ctx.Err() != nil })
	return slices.Collect(maps.Values(t.followers))
}

// commitIndex is zero until an entry of this term has committed. Before that a
// leader does not know how much of its log is committed.
func (t *tenure) commitIndex() uint64 {
	if commit, first := t.node.raft.CommitIndex(), t.first.Load(); first != 0 && commit >= first {
		return commit
	}
	return 0
}

// sendAhead starts to replicate entries that the leader is about to store, so
// that its own sync and its followers' overlap.
//
// This is safe (section 10.2.1 of the Raft dissertation). The library still
// counts the leader's copy only once it is stored. And if the store fails or the
// node crashes, it never leads this term again, so no other entry can take the
// same index and term.
func (t *tenure) sendAhead(entries []*raft.Log) {
	t.first.CompareAndSwap(0, entries[0].Index)
	t.offer(slices.Clone(entries))
}

// announce has the followers told of the commit index soon. The library would
// tell them only with the next entry, or by polling them all day.
func (t *tenure) announce() { t.announcer.Reset(announceDelay) }

// welcome tells a peer that has reconnected of the commit index, which it forgets
// when it restarts.
func (t *tenure) welcome(p *peer) {
	if f, err := t.follower(p.card().serverID()); err == nil {
		f.record(func(p *progress) { p.commit, p.failing = 0, false })
		t.announce()
	}
}

func (t *tenure) offer(entries []*raft.Log) {
	if t.ctx.Err() == nil {
		for _, f := range t.all() {
			f.offer(entries)
		}
	}
}

// needed returns the oldest entry that a live follower still has use for.
func (t *tenure) needed() uint64 {
	index := uint64(math.MaxUint64)
	for _, f := range t.all() {
		if p := f.progress(); f.live() && max(p.match, p.installing) != 0 {
			index = min(index, max(p.match, p.installing))
		}
	}
	return index
}
