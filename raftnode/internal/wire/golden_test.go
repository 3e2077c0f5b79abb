package wire

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/meter"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// The files in testdata were written by the first release, from these values. They
// never change. Those that hold a configuration also pin how members are stored.
var (
	sender = roster.Member{ID: 1, Disk: uuid.UUID{1}, Address: "a:1", Profile: roster.Profile{
		Release: "r", Format: 1, HTTPAddress: "a:2", Directory: uuid.UUID{2}, Registration: "g",
	}}
	members = roster.Roster{
		{ID: sender.ID, Disk: sender.Disk, Address: sender.Address, Profile: sender.Profile, Voter: true},
		{ID: 2, Disk: uuid.UUID{3}, Address: "b:1", Reserved: true},
	}.Configuration()
	header = raft.RPCHeader{ProtocolVersion: 3, ID: []byte(sender.ServerID()), Addr: []byte(sender.ServerID())}

	releasedGreeting = Greeting{
		Version: 1, From: sender, ClusterID: "c", Founders: []int32{1, 2}, Offer: Offer{Epoch: 5, End: 6, Replica: true},
		Bootstrap: &store.Bootstrap{ClusterID: "c", Quorum: uuid.UUID{4}, Founders: members, Origin: store.Origin{Epoch: 5, End: 6}, Holder: 1},
		Leading:   true, LeaderAddress: "a:1", To: 2, ToDisk: uuid.UUID{3},
	}
	releasedRequests = map[string]Request{
		"append": {Commit: 7, Append: &raft.AppendEntriesRequest{
			RPCHeader: header, Term: 2, PrevLogEntry: 7, PrevLogTerm: 2, LeaderCommitIndex: 7,
			Entries: []*raft.Log{{
				Index: 8, Term: 2, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members), AppendedAt: time.Unix(9, 0).UTC(),
			}},
		}},
		"vote":     {Vote: &raft.RequestVoteRequest{RPCHeader: header, Term: 3, LastLogIndex: 8, LastLogTerm: 2, LeadershipTransfer: true}},
		"pre-vote": {PreVote: &raft.RequestPreVoteRequest{RPCHeader: header, Term: 3, LastLogIndex: 8, LastLogTerm: 2}},
		"install": {Checksum: 9, Install: &raft.InstallSnapshotRequest{
			RPCHeader: header, SnapshotVersion: 1, Term: 2, LastLogIndex: 8, LastLogTerm: 2,
			Configuration: raft.EncodeConfiguration(members), ConfigurationIndex: 8, Size: 5,
		}},
		"succeed": {TakeOver: &TakeOver{Term: 2}},
		"poll":    *NewPoll(),
		"join":    {Join: &Join{Vote: true, Replacing: true}},
	}
	releasedReplies = map[string]Reply{
		"error-reply":    {Error: "no"},
		"append-reply":   {Append: &raft.AppendEntriesResponse{RPCHeader: header, Term: 2, LastLog: 8, Success: true}},
		"vote-reply":     {Vote: &raft.RequestVoteResponse{RPCHeader: header, Term: 3, Granted: true}},
		"pre-vote-reply": {PreVote: &raft.RequestPreVoteResponse{RPCHeader: header, Term: 3, Granted: true}},
		"install-reply":  {Install: &raft.InstallSnapshotResponse{Term: 2, Success: true}},
		"poll-reply":     {Poll: &Standing{Node: 1, LastIndex: 8, LastTerm: 2, Leading: true, Leaderless: true}},
		"join-reply":     {Join: &JoinReply{Replacing: true}},
	}
)

// memoryConn reads given bytes, and keeps what is written.
type memoryConn struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (c *memoryConn) Read(p []byte) (int, error)       { return c.in.Read(p) }
func (c *memoryConn) Write(p []byte) (int, error)      { return c.out.Write(p) }
func (c *memoryConn) Close() error                     { return nil }
func (c *memoryConn) SetReadDeadline(time.Time) error  { return nil }
func (c *memoryConn) SetWriteDeadline(time.Time) error { return nil }

var limits = wait.Limits{Timeout: time.Minute, Disk: time.Minute}

// linkTo returns a link on which sender has greeted.
func linkTo(t *testing.T, input []byte) (*Link, *memoryConn) {
	conn := &memoryConn{in: bytes.NewReader(input)}
	link := NewLink(t.Context(), conn, limits, new(meter.Traffic))
	link.peer = sender
	return link, conn
}

func released(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name+".msgpack"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// checkReleased sends a message with its extended fields set to a peer of the first release.
func checkReleased(t *testing.T, name string, basic, extended, empty message) {
	want := released(t, name)
	link, conn := linkTo(t, want)
	if err := link.send(extended); err != nil || !bytes.Equal(conn.out.Bytes(), want) {
		t.Errorf("%s: sent %q, %v; want %q", name, conn.out.Bytes(), err, want)
	}
	if err := link.receive(empty, maxSmallBytes); err != nil || !reflect.DeepEqual(empty, basic) {
		t.Errorf("%s: received %+v, %v; want %+v", name, empty, err, basic)
	}
}

func TestMessagesAreThoseOfTheFirstRelease(t *testing.T) {
	greeting := releasedGreeting
	greeting.Use = Used
	checkReleased(t, "greeting", &releasedGreeting, &greeting, new(Greeting))
	for name, request := range releasedRequests {
		extended := request
		extended.Trouble = "trouble"
		checkReleased(t, name, &request, &extended, new(Request))
	}
	for name, reply := range releasedReplies {
		extended := reply
		extended.Health = Health{Slow: true, WriteTime: 1, Shortage: "shortage", Rival: "c:1"}
		if reply.Poll != nil {
			standing := *reply.Poll
			standing.Unfit, standing.Electing = true, true
			extended.Poll = &standing
		}
		checkReleased(t, name, &reply, &extended, new(Reply))
	}
}
