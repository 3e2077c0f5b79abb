// Package wire is the protocol between nodes. A connection carries MessagePack
// maps: a greeting each way, then requests and replies in turn. A reader skips
// fields that it does not know, so a later release can add some. Those that are
// marked as extended are sent only to a peer whose release knows them.
package wire

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// Version is that of the protocol. Nodes that differ in it do not talk.
const Version = 1

// Greeting opens a connection in each direction. The library checks neither
// who sends a message nor whom it was meant for, so both ends check here.
type Greeting struct {
	Version int
	From    roster.Member
	// ClusterID is empty while the sender does not know it.
	ClusterID string
	// Bootstrap is nil while the sender is new.
	Bootstrap *store.Bootstrap `codec:"Charter"`
	// Founders are the first voters as the sender is configured.
	Founders []int32
	Offer    Offer
	// Leading is set by the leader. Others may know its address.
	Leading       bool
	LeaderAddress string
	// Stopped is set by a node that is closed or has failed.
	Stopped bool

	// To and ToDisk say whom the dialler wants. NoNode and zero mean anyone.
	To     int32
	ToDisk uuid.UUID

	// Use is extended, so a dialler never sends it.
	Use Use `codec:",omitempty"`
}

func (g *Greeting) basic() message {
	basic := *g
	basic.Use = UseUnknown
	return &basic
}

// Use says whether a quorum holds anything that must be kept.
type Use int

// A node does not know until it has caught up.
const (
	UseUnknown Use = iota
	Unused
	Used
)

// Offer is raftnode.Offer, which documents it.
type Offer struct {
	Epoch, End int64
	Replica    bool
}

// Origin returns the position that is offered.
func (o Offer) Origin() store.Origin { return store.Origin{Epoch: o.Epoch, End: o.End} }

// Request has exactly one of its first group of pointers set.
type Request struct {
	Append   *raft.AppendEntriesRequest   `codec:",omitempty"`
	Vote     *raft.RequestVoteRequest     `codec:",omitempty"`
	PreVote  *raft.RequestPreVoteRequest  `codec:",omitempty"`
	Install  *raft.InstallSnapshotRequest `codec:",omitempty"` // the snapshot's bytes follow
	TakeOver *TakeOver                    `codec:"Succeed,omitempty"`
	Poll     *struct{}                    `codec:",omitempty"`
	Join     *Join                        `codec:",omitempty"`

	// Commit goes with Append. It is the leader's commit index, or zero until
	// the leader has committed in its own term.
	Commit uint64 `codec:",omitempty"`
	// Checksum goes with Install.
	Checksum uint32 `codec:",omitempty"`
	// Trouble is extended, and goes with Append. It says why the leader could not commit a write now.
	Trouble string `codec:",omitempty"`
}

func (r *Request) basic() message {
	basic := *r
	basic.Trouble = ""
	return &basic
}

func (r *Request) waitsForDisk() bool {
	return r.Poll == nil && r.PreVote == nil && (r.Append == nil || !IsHeartbeat(r.Append))
}

// Reply has the part that fits the request, or an error.
type Reply struct {
	Error   string                        `codec:",omitempty"`
	Append  *raft.AppendEntriesResponse   `codec:",omitempty"`
	Vote    *raft.RequestVoteResponse     `codec:",omitempty"`
	PreVote *raft.RequestPreVoteResponse  `codec:",omitempty"`
	Install *raft.InstallSnapshotResponse `codec:",omitempty"`
	Poll    *Standing                     `codec:",omitempty"`
	Join    *JoinReply                    `codec:",omitempty"`

	// Working is extended. It is no answer yet, and another reply follows.
	Working bool `codec:",omitempty"`
	// Health is extended.
	Health Health `codec:",omitempty"`
}

func (r *Reply) basic() message {
	basic := *r
	basic.Health = Health{}
	if r.Poll != nil {
		standing := *r.Poll
		standing.Unfit, standing.Electing = false, false
		basic.Poll = &standing
	}
	return &basic
}

// Health is what a follower tells its leader of itself. The zero value is all well.
type Health struct {
	Slow bool `codec:",omitempty"`
	// WriteTime is how long its latest write took, or has taken so far.
	WriteTime time.Duration `codec:",omitempty"`
	// Shortage describes a disk whose free space is below the floor.
	Shortage string `codec:",omitempty"`
	// Rival is the address of a node in a second quorum.
	Rival string `codec:",omitempty"`
}

// Unfit reports whether the node's disk would hold a leader back.
func (h Health) Unfit() bool { return h.Slow || h.Shortage != "" }

// TakeOver is the leader of Term asking a voter to stand for election.
type TakeOver struct{ Term uint64 }

// Standing is a voter's answer to a poll. A poll does the work of a pre-vote,
// and also picks one candidate, so that the vote is not split.
type Standing struct {
	Node                int32
	LastIndex, LastTerm uint64
	Leading             bool
	// Leaderless means that the voter has lost the leader of its current term, or
	// has seen neither a leader nor an election since it started.
	Leaderless bool `codec:"Orphaned"`

	// Unfit is extended: see Health.Unfit.
	Unfit bool `codec:",omitempty"`
	// Electing is extended. It means that the voter is storing a term or a vote, or waits for votes.
	Electing bool `codec:",omitempty"`
}

// Join asks the leader for the next step towards membership. The joiner repeats
// it until it is where it wants to be, so the leader keeps no state.
type Join struct {
	// Vote asks to be made a voter.
	Vote bool
	// Replacing says that the joiner has stored its claim to a lost disk's vote.
	Replacing bool `codec:"Heir"`
}

// JoinReply is the leader's answer to Join.
type JoinReply struct {
	// Replacing tells the joiner to store that claim, and ask again.
	Replacing bool `codec:"Heir"`
}

// NewPoll returns a request for a voter's standing.
func NewPoll() *Request { return &Request{Poll: &struct{}{}} }

// IsHeartbeat tells the library's heartbeats from its other appends.
func IsHeartbeat(req *raft.AppendEntriesRequest) bool {
	return req.PrevLogEntry == 0 && len(req.Entries) == 0 && req.LeaderCommitIndex == 0
}

// LastOf returns the last entry that an append vouches for.
func LastOf(req *raft.AppendEntriesRequest) (index, term uint64) {
	if n := len(req.Entries); n > 0 {
		return req.Entries[n-1].Index, req.Entries[n-1].Term
	}
	return req.PrevLogEntry, req.PrevLogTerm
}

// Refusal is an error that arrived over a sound connection.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Unpack copies the expected part of a reply to where the caller wants it.
func Unpack[T any](into, part *T, err error) error {
	if err != nil {
		return err
	}
	if part == nil {
		return errors.New("the peer's reply does not fit the request")
	}
	*into = *part
	return nil
}
