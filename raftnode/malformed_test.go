package raftnode

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

func TestMalformedRequestsAreRefusedAndChangeNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	c.commit("a")
	c.holds("a")
	leader := c.leader()
	n := c.node(c.others(leader.self.ID)[0])
	s, header := n.Status(), leader.engine.Header()
	members := raft.EncodeConfiguration(n.engine.Latest().Configuration())
	appending := func(entry *raft.Log) *wire.Request {
		return &wire.Request{Append: &raft.AppendEntriesRequest{
			RPCHeader: header, Term: s.Term, PrevLogEntry: s.LastIndex, PrevLogTerm: s.LastTerm, Entries: []*raft.Log{entry},
		}}
	}
	installing := func(index uint64, configuration []byte) *wire.Request {
		return &wire.Request{Install: &raft.InstallSnapshotRequest{
			RPCHeader: header, SnapshotVersion: 1, Term: s.Term, LastLogIndex: index, LastLogTerm: 1, Configuration: configuration,
		}}
	}
	next := s.LastIndex + 1
	noVoters := raft.EncodeConfiguration(raft.Configuration{})
	peer, _ := leader.peers.Find(n.self.ServerID())
	for name, req := range map[string]*wire.Request{
		"no entry":        appending(nil),
		"a gap":           appending(&raft.Log{Index: next + 1, Term: s.Term}),
		"a later term":    appending(&raft.Log{Index: next, Term: s.Term + 1}),
		"an unknown type": appending(&raft.Log{Index: next, Term: s.Term, Type: 77}),
		"garbled members": appending(&raft.Log{Index: next, Term: s.Term, Type: raft.LogConfiguration, Data: []byte("garbage")}),
		"no voters":       appending(&raft.Log{Index: next, Term: s.Term, Type: raft.LogConfiguration, Data: noVoters}),
		"a commit beyond the log": {Append: &raft.AppendEntriesRequest{
			RPCHeader: header, Term: s.Term, PrevLogEntry: s.LastIndex, PrevLogTerm: s.LastTerm, LeaderCommitIndex: next,
		}},
		"a committed entry replaced": {Append: &raft.AppendEntriesRequest{
			RPCHeader: header, Term: s.Term, Entries: []*raft.Log{{Index: 1, Term: s.Term}},
		}},
		"a snapshot with garbled members": installing(next, []byte{0xc1}),
		"a snapshot of another past":      installing(s.LastIndex, members),
		"an endless term":                 {Vote: &raft.RequestVoteRequest{RPCHeader: header, Term: 1 << 63}},
		"another sender":                  {Vote: &raft.RequestVoteRequest{RPCHeader: n.engine.Header(), Term: s.Term + 1}},
		"two requests":                    {Poll: &struct{}{}, Join: &wire.Join{}},
	} {
		link, err := peer.Dial()
		must(t, err)
		if _, err := link.Call(req, nil); !errors.As(err, new(wire.Refusal)) || !strings.Contains(err.Error(), "malformed") {
			t.Errorf("%s: got %v", name, err)
		}
		link.Close()
	}
	if after := n.Status(); after.Term != s.Term || after.LastIndex != s.LastIndex || !after.Ready {
		t.Errorf("the node went from %+v to %+v", s, after)
	}
	c.commit("b")
	c.holds("a", "b")
}

func TestGarbageInPlaceOfAGreetingEndsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, nil)
	for _, garbage := range [][]byte{
		{0xc1},
		{0xc0},
		{0xdd, 0xff, 0xff, 0xff, 0xff}, // an array of four billion
		{0xc6, 0xff, 0xff, 0xff, 0xff}, // as many bytes
		append(bytes.Repeat([]byte{0x91}, 10_000), 0xc0), // arrays within arrays
	} {
		conn, err := c.dial(t.Context(), 2, addressOf(1))
		must(t, err)
		_, err = conn.Write(garbage)
		must(t, err)
		_, _ = new(bytes.Buffer).ReadFrom(conn) // until the node hangs up, with or without a reset
		must(t, conn.Close())
	}
	c.commit("a")
}
