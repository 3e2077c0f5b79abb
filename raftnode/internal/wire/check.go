package wire

import (
	"bufio"
	"bytes"
	"slices"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

const (
	// MaxEntryBytes is raftnode.MaxEntryBytes.
	MaxEntryBytes = 16 << 20
	// MaxAppendBytes bounds the entries of an append that has more than one.
	MaxAppendBytes = 4 << 20
	// maxSmallBytes bounds a configuration, and a message without entries.
	maxSmallBytes = 512 << 10
	// MaxAppendEntries bounds the entries of an append.
	MaxAppendEntries = 32

	// No quorum gets this far. A term becomes part of Kafka's 32-bit epoch.
	maxTerm  = 1 << 30
	maxIndex = 1 << 62
)

// The library trusts its peers, and panics or stores nonsense when one is wrong. So
// each message is checked here, as far as that takes no knowledge of the log.

func (g *Greeting) check(*Link) error {
	if g.Version != Version {
		return nil // for Agree to refuse
	}
	if err := g.From.Check(); err != nil {
		return malformed("%v", err)
	}
	switch b := g.Bootstrap; {
	case b == nil:
		return nil
	case b.ClusterID == "" || b.ClusterID != g.ClusterID || b.Quorum.IsZero():
		return malformed("its bootstrap record lacks the cluster id or the quorum id")
	case len(b.Founders.Servers) == 0:
		return nil // the quorum was recovered
	}
	if err := roster.Check(g.Bootstrap.Founders); err != nil {
		return malformed("%v", err)
	}
	return nil
}

func (r *Request) check(l *Link) error {
	parts := []bool{r.Append != nil, r.Vote != nil, r.PreVote != nil, r.Install != nil, r.TakeOver != nil, r.Poll != nil, r.Join != nil}
	if len(slices.DeleteFunc(parts, func(set bool) bool { return !set })) > 1 {
		return malformed("it is several requests")
	}
	sender := l.peer.ServerID()
	switch {
	case r.Append != nil:
		return checkAppend(r.Append, sender)
	case r.Vote != nil:
		return checkPosition(r.Vote.RPCHeader, sender, r.Vote.Term, r.Vote.LastLogTerm, r.Vote.LastLogIndex)
	case r.PreVote != nil:
		return checkPosition(r.PreVote.RPCHeader, sender, r.PreVote.Term, r.PreVote.LastLogTerm, r.PreVote.LastLogIndex)
	case r.Install != nil:
		return checkInstall(r.Install, sender)
	}
	return nil
}

func (r *Reply) check(*Link) error {
	if r.Append != nil && r.Append.Term > maxTerm || r.Install != nil && r.Install.Term > maxTerm ||
		r.Vote != nil && r.Vote.Term > maxTerm || r.PreVote != nil && r.PreVote.Term > maxTerm {
		return malformed("its term is out of range")
	}
	return nil
}

// checkPosition checks who a request says it is from, its term, and an entry that it names.
func checkPosition(header raft.RPCHeader, sender raft.ServerID, term, entryTerm, entryIndex uint64) error {
	switch {
	case string(header.ID) != string(sender) || string(header.Addr) != string(sender):
		return malformed("it names another sender than the greeting")
	case term == 0 || term > maxTerm || entryTerm > term || entryIndex > maxIndex:
		return malformed("a request of term %d cannot name entry %d of term %d", term, entryIndex, entryTerm)
	}
	return nil
}

func checkAppend(req *raft.AppendEntriesRequest, sender raft.ServerID) error {
	if err := checkPosition(req.RPCHeader, sender, req.Term, req.PrevLogTerm, req.PrevLogEntry); err != nil {
		return err
	}
	index, term := req.PrevLogEntry, max(req.PrevLogTerm, 1)
	for _, entry := range req.Entries {
		if entry == nil || entry.Index != index+1 || entry.Term < term || entry.Term > req.Term {
			return malformed("the entry after %d is out of order", index)
		}
		if err := checkEntry(entry); err != nil {
			return err
		}
		index, term = entry.Index, entry.Term
	}
	if req.LeaderCommitIndex > index {
		return malformed("it commits entry %d, and vouches only for entry %d", req.LeaderCommitIndex, index)
	}
	return nil
}

func checkEntry(entry *raft.Log) error {
	switch {
	case len(entry.Data) > MaxEntryBytes || len(entry.Extensions) > maxSmallBytes:
		return malformed("entry %d is too large", entry.Index)
	case entry.Type == raft.LogConfiguration:
		return checkConfiguration(entry.Data)
	case entry.Type != raft.LogCommand && entry.Type != raft.LogNoop && entry.Type != raft.LogBarrier:
		return malformed("entry %d has type %d", entry.Index, entry.Type)
	}
	return nil
}

func checkInstall(req *raft.InstallSnapshotRequest, sender raft.ServerID) error {
	if err := checkPosition(req.RPCHeader, sender, req.Term, req.LastLogTerm, req.LastLogIndex); err != nil {
		return err
	}
	switch {
	case req.SnapshotVersion != raft.SnapshotVersionMax || req.Size < 0:
		return malformed("a snapshot cannot have version %d and %d bytes", req.SnapshotVersion, req.Size)
	case req.LastLogIndex == 0 || req.LastLogTerm == 0 || req.ConfigurationIndex > req.LastLogIndex:
		return malformed("a snapshot cannot end at entry %d of term %d", req.LastLogIndex, req.LastLogTerm)
	}
	return checkConfiguration(req.Configuration)
}

// checkConfiguration decodes as raft.DecodeConfiguration does, which panics on an error.
func checkConfiguration(data []byte) error {
	var configuration raft.Configuration
	_, err := readFrame(bufio.NewReader(bytes.NewReader(data)), maxSmallBytes)
	if err == nil {
		err = codec.NewDecoderBytes(data, &codec.MsgpackHandle{}).Decode(&configuration)
	}
	if err == nil {
		err = roster.Check(configuration)
	}
	if err != nil {
		return malformed("its configuration is unsound: %v", err)
	}
	return nil
}
