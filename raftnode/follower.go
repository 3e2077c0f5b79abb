package raftnode

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// restoreBytesPerSecond is the slowest that a follower may restore a snapshot.
const restoreBytesPerSecond = 1 << 20

// follower is the leader's side of replication to one member.
type follower struct {
	tenure *tenure
	peer   *peer
	since  time.Time

	mu    sync.Mutex
	state progress

	// inside is set while the library's replicator is in replicate, which it cannot
	// leave while door is held. See change.updateCard.
	inside atomic.Bool
	door   sync.Mutex
}

// progress is what a follower has acknowledged in this term.
type progress struct {
	match, matchTerm uint64 // its log equals ours up to this entry
	commit           uint64 // the commit index that it has been told
	installing       uint64 // the index of the snapshot on its way, or zero
	contact          time.Time
	failing          bool      // the last heartbeat went unanswered
	current          time.Time // when it last held everything committed
}

func (f *follower) progress() progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state
}

func (f *follower) record(change func(*progress)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.state)
}

func (f *follower) live() bool {
	p := f.progress()
	return !p.failing && time.Since(p.contact) < f.tenure.node.cfg.silence()
}

// inSync reports whether the follower could take its part in the next commit.
func (f *follower) inSync() bool {
	p, n := f.progress(), f.tenure.node
	return f.live() && p.match != 0 && (p.match >= n.raft.CommitIndex() || time.Since(p.current) < n.cfg.Timeout)
}

func (f *follower) heartbeat(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	answer, err := f.tenure.node.peers.call(f.tenure.ctx, f.peer.card().serverID(), &request{Append: req})
	err = unpack(resp, answer.Append, err)
	f.record(func(p *progress) {
		if p.failing = err != nil; !p.failing {
			p.contact = time.Now()
		}
	})
	return err
}

// replicate carries out one of the library's appends.
func (f *follower) replicate(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	f.inside.Store(true)
	defer func() {
		f.door.Lock()
		defer f.door.Unlock()
		f.inside.Store(false)
	}()
	return f.persist(func() error {
		if err := f.peer.entries.turn.take(f.tenure.ctx); err != nil {
			return err
		}
		defer f.peer.entries.turn.release()
		if last, _ := lastOf(req); len(req.Entries) > 0 && last <= f.progress().match {
			*resp = raft.AppendEntriesResponse{Term: req.Term, LastLog: last, Success: true} // acknowledged ahead
			return nil
		}
		return f.send(*req, resp)
	})
}

// persist retries until the term or the membership ends. Told of the failures,
// the library would back off for up to ten seconds.
func (f *follower) persist(try func() error) error {
	n := f.tenure.node
	for {
		redial := f.peer.redial.Next()
		err := try()
		if err == nil {
			return nil
		}
		if present, _ := n.latest().seat(f.peer.card()); !present || f.peer.ctx.Err() != nil {
			return err
		}
		if !pause(f.tenure.ctx, n.cfg.Timeout/2, redial) {
			return err
		}
	}
}

// offer sends new entries, or just the commit index, to a follower that is idle
// and has all that came before. Any other is left to the library.
func (f *follower) offer(entries []*raft.Log) {
	t := f.tenure
	p, commit := f.progress(), t.commitIndex()
	wanted := p.commit < min(commit, p.match)
	if len(entries) > 0 {
		wanted = entries[0].Index == p.match+1
	}
	if !wanted || p.match == 0 || p.failing {
		return
	}
	if !f.peer.entries.turn.try() {
		if len(entries) == 0 {
			t.announce()
		}
		return
	}
	go func() {
		defer f.peer.entries.turn.release()
		req := raft.AppendEntriesRequest{
			RPCHeader: t.node.header(), Term: t.term, PrevLogEntry: p.match, PrevLogTerm: p.matchTerm,
			Entries: entries, LeaderCommitIndex: commit,
		}
		_ = f.send(req, new(raft.AppendEntriesResponse)) // the library's own append follows, and meets any trouble
	}()
}

// send needs the turn of the entries lane.
func (f *follower) send(req raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	t := f.tenure
	commit := t.commitIndex()
	last, lastTerm := lastOf(&req)
	// The library would let the follower commit as far as its own log goes, even
	// past what this request shows to match.
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, last)
	answer, err := f.peer.entries.call(&request{Append: &req, Commit: commit}, t.node.cfg.DiskTimeout+t.node.cfg.patience())
	if err := unpack(resp, answer.Append, err); err != nil || !resp.Success {
		return err
	}
	f.acknowledged(last, lastTerm, req.LeaderCommitIndex, commit)
	return nil
}

func (f *follower) acknowledged(index, term, told, committed uint64) {
	f.record(func(p *progress) {
		p.contact, p.failing, p.commit = time.Now(), false, max(p.commit, told)
		if index > p.match {
			p.match, p.matchTerm = index, term
		}
		if committed != 0 && index >= committed {
			p.current = p.contact
		}
	})
	if told < index {
		f.tenure.announce()
	}
}

// install streams a snapshot on a connection of its own.
func (f *follower) install(req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	var l *link
	if err := f.persist(func() (err error) { l, err = f.peer.dial(); return err }); err != nil {
		return err
	}
	defer l.close()
	f.record(func(p *progress) { p.installing = req.LastLogIndex })
	defer f.record(func(p *progress) { p.installing = 0 })

	cfg := f.tenure.node.cfg
	cfg.Logger.Info("sending a snapshot", "peer", f.peer.card().ID, "index", req.LastLogIndex, "bytes", req.Size)
	l.allow(cfg.DiskTimeout + cfg.patience() + time.Duration(req.Size/restoreBytesPerSecond)*time.Second)
	l.meters.requestsSent.Add(1)
	if err := send(l, &request{Install: req, Checksum: data.(*store.SnapshotReader).Checksum}); err != nil {
		return err
	}
	if _, err := io.Copy(l.writer, data); err != nil {
		return err
	}
	if err := l.writer.Flush(); err != nil {
		return err
	}
	answer, err := l.result()
	if err := unpack(resp, answer.Install, err); err != nil || !resp.Success {
		return err
	}
	f.acknowledged(req.LastLogIndex, req.LastLogTerm, req.LastLogIndex, 0)
	return nil
}

// lastOf returns the last entry that an append vouches for.
func lastOf(req *raft.AppendEntriesRequest) (index, term uint64) {
	if n := len(req.Entries); n > 0 {
		return req.Entries[n-1].Index, req.Entries[n-1].Term
	}
	return req.PrevLogEntry, req.PrevLogTerm
}

func (n *Node) header() raft.RPCHeader {
	id := []byte(n.self.serverID())
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: id, Addr: id}
}
