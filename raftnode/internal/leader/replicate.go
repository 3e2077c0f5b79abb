package leader

import (
	"io"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// replicate carries out one of the library's appends.
func (f *Follower) replicate(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	defer f.enter()()
	return f.retry(func() error {
		if err := f.peer.Entries.Take(f.leadership.ctx); err != nil {
			return err
		}
		defer f.peer.Entries.Release()
		if last, _ := wire.LastOf(req); len(req.Entries) > 0 && last <= f.Progress().Match {
			*resp = raft.AppendEntriesResponse{Term: req.Term, LastLog: last, Success: true} // acknowledged ahead
			return nil
		}
		return f.sendInParts(*req, resp)
	})
}

// retry goes on until the term or the membership ends. Told of the failures,
// the library would back off for up to ten seconds.
func (f *Follower) retry(try func() error) error {
	for {
		alive := f.peer.SignOfLife()
		err := try()
		if err == nil || f.peer.Forgotten() || !f.cfg.Engine.Latest().Has(f.peer.Member()) {
			return err
		}
		if !wait.Pause(f.leadership.ctx, f.cfg.Limits.Timeout/2, alive) {
			return err
		}
	}
}

// offer sends new entries, or just the commit index, to a follower that is idle
// and has all that came before. Any other is left to the library.
func (f *Follower) offer(entries []*raft.Log) {
	l := f.leadership
	p, commit := f.Progress(), l.CommitIndex()
	wanted := p.Commit < min(commit, p.Match)
	if len(entries) > 0 {
		wanted = entries[0].Index == p.Match+1
	}
	if !wanted || p.Match == 0 || p.failing {
		return
	}
	if !f.peer.Entries.Try() {
		if len(entries) == 0 {
			l.Announce()
		}
		return
	}
	// The caller is about to sync its own log. A goroutine that had yet to start would be stuck
	// behind that system call until another thread took it over, a tenth of a commit later.
	started := make(chan struct{})
	defer func() { <-started }()
	go func() {
		close(started)
		defer f.peer.Entries.Release()
		req := raft.AppendEntriesRequest{
			RPCHeader: f.cfg.Engine.Header(), Term: l.Term, PrevLogEntry: p.Match, PrevLogTerm: p.matchTerm,
			Entries: entries, LeaderCommitIndex: commit,
		}
		_ = f.sendInParts(req, new(raft.AppendEntriesResponse)) // the library's own append follows, and meets any trouble
	}()
}

// sendInParts keeps each message small. The library bounds an append by its entries alone.
func (f *Follower) sendInParts(req raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	for rest := req.Entries; ; {
		n := firstPart(rest)
		req.Entries, rest = rest[:n], rest[n:]
		if err := f.send(req, resp); err != nil || !resp.Success || len(rest) == 0 {
			return err
		}
		req.PrevLogEntry, req.PrevLogTerm = wire.LastOf(&req)
	}
}

// firstPart returns how many of the entries go into one append.
func firstPart(entries []*raft.Log) int {
	var size int
	for i, entry := range entries {
		size += len(entry.Data)
		if i > 0 && size > wire.MaxAppendBytes {
			return i
		}
	}
	return len(entries)
}

// send needs the lock of the entries lane.
func (f *Follower) send(req raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	commit := f.leadership.CommitIndex()
	last, lastTerm := wire.LastOf(&req)
	// The library would let the follower commit as far as its own log goes, even
	// past what this request shows to match.
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, last)
	before, began := f.Progress(), f.cfg.Clock.Now()
	reply, err := f.peer.Entries.Call(&wire.Request{Append: &req, Commit: commit, Trouble: f.trouble()}, nil)
	if err := wire.Unpack(resp, reply.Append, err); err != nil || resp.Term > req.Term {
		return err
	}
	f.heard(reply.Health)
	if !resp.Success {
		if before.Match != 0 && req.PrevLogEntry <= before.Match {
			f.forgetMatch(before.Match, resp.LastLog)
		}
		return nil
	}
	if len(req.Entries) > 0 {
		took := f.cfg.Clock.Since(began)
		f.record(func(p *Progress) { p.writeTime = took })
	}
	f.acknowledged(before, last, lastTerm, req.LeaderCommitIndex, commit)
	return nil
}

// install streams a snapshot on a connection of its own.
func (f *Follower) install(req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	defer f.enter()()
	var link *wire.Link
	err := f.retry(func() (err error) {
		link, err = f.peer.Dial()
		return err
	})
	if err != nil {
		return err
	}
	defer link.Close()
	before := f.Progress()
	f.record(func(p *Progress) { p.installing = req.LastLogIndex })
	defer f.record(func(p *Progress) { p.installing = 0 })

	f.cfg.Log.Info("sending a snapshot", "peer", f.peer.Member().ID, "index", req.LastLogIndex, "bytes", req.Size)
	reply, err := link.CallWithSnapshot(&wire.Request{Install: req, Checksum: data.(*store.SnapshotReader).Checksum}, data)
	if err := wire.Unpack(resp, reply.Install, err); err != nil || !resp.Success {
		return err
	}
	f.heard(reply.Health)
	f.acknowledged(before, req.LastLogIndex, req.LastLogTerm, req.LastLogIndex, 0)
	return nil
}
