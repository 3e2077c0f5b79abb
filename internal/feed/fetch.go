package feed

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Fetch is a broker's request for the log (KIP-595).
type Fetch struct {
	Broker    metadata.BrokerID
	Directory uuid.UUID
	ClusterID *string // nil if the broker names none
	// Its copy of the log ends at From, with a record of LastEpoch.
	From      metadata.Offset
	LastEpoch int32
	// LeaderEpoch is the latest epoch that it has heard of.
	LeaderEpoch int32
	// HighWatermark is the one that it knows (KIP-1166), or the largest offset if it cannot say.
	HighWatermark metadata.Offset
	MaxBytes      int
}

// Verdict is the kind of answer that a Fetch gets.
type Verdict uint8

// The verdicts. A broker stores any epoch that it hears, and can then no longer go
// back to a quorum with a lower one. So its position is judged first, and the first
// three verdicts must not tell it of any epoch or leader.
const (
	// Foreign is a broker from another history.
	Foreign Verdict = iota
	// Ahead is a broker that is past this leader's log. It is foreign unless the leader has been deposed.
	Ahead
	// NoLeader is a follower's verdict while it cannot vouch for the broker or name a leader.
	NoLeader
	// NotLeader sends the broker to the leader that it already knows of.
	NotLeader
	// FencedEpoch and UnknownEpoch: its leader epoch is earlier, or later, than the quorum's.
	FencedEpoch
	UnknownEpoch
	// Reload sends it to a snapshot: see Server.OfferSnapshot.
	Reload
	// Records gives it the log up to its high watermark: see Server.Read.
	Records
)

// Decision is the answer to a Fetch, but for its bytes.
type Decision struct {
	Verdict Verdict
	State   *metadata.State // on which it was made
	// The rest is the leader's.
	LogStart, HighWatermark metadata.Offset
	// Idle means that the answer tells the broker nothing new, and so can wait.
	Idle bool

	committed *committed
}

// Decide is the leader's decision on a Fetch.
func (s *Server) Decide(f Fetch, now time.Time) Decision {
	released := s.Throttle.Released() // before the log, which is then at least as far
	c := s.committed.Load()
	d := Decision{State: c.state, LogStart: c.logAt(f.From).start, committed: c}
	switch provenance := f.provenance(c.state, s.ClusterID); {
	case provenance == metadata.Foreign:
		d.Verdict = Foreign
	case provenance == metadata.Ahead:
		d.Verdict = Ahead
	case f.LeaderEpoch < c.state.Epoch():
		d.Verdict = FencedEpoch
	case f.LeaderEpoch > c.state.Epoch():
		d.Verdict = UnknownEpoch
	case provenance == metadata.Inherited || f.From < d.LogStart:
		d.Verdict = Reload
		s.Throttle.NoteReload(c.state.Broker(f.Broker), now)
	default:
		d.Verdict = Records
		d.HighWatermark = s.Readers.Fetched(f.Broker, f.Directory, f.From, released, now, func(seen metadata.Offset) metadata.Offset {
			return s.highWatermark(c.state, f.Broker, released, seen, now)
		})
		d.Idle = d.HighWatermark == f.From && f.HighWatermark >= d.HighWatermark
	}
	return d
}

// highWatermark returns the offset below which a broker may read, if it may already have seen up to seen.
func (s *Server) highWatermark(state *metadata.State, id metadata.BrokerID, released, seen metadata.Offset, now time.Time) metadata.Offset {
	if b := state.Broker(id); b != nil && b.Fenced && !s.Sessions.Serving(b, now) {
		if hold, held := deletion.Hold(state, id, seen); held {
			released = min(released, hold)
		}
	}
	return max(released, seen)
}

// Read returns the batches for a verdict of Records. The result is shared.
func (s *Server) Read(f Fetch, d Decision) ([]byte, error) {
	return s.encoder.Read(d.State, d.committed.logAt(f.From), f.From, d.HighWatermark, f.MaxBytes)
}

// OfferSnapshot returns the snapshot for a verdict of Reload.
func (s *Server) OfferSnapshot(d Decision, now time.Time) (kraft.SnapshotID, error) {
	s.noteSeenByAny(d.State.End)
	return s.Snapshots.Offer(d.State, d.committed.log, func() {
		s.Throttle.ReleaseForSnapshot(now)
		s.Wake()
	})
}

// Follower is what a node that is not the active controller knows of its quorum.
type Follower struct {
	ClusterID string
	State     *metadata.State
	CaughtUp  bool
	// Leader is another node that leads in Term, or -1.
	Leader int32
	Term   uint64
}

// Decide is a follower's decision on a Fetch. It names a leader only once that has committed in its term.
func (n Follower) Decide(f Fetch) Decision {
	s := n.State
	d := Decision{State: s}
	leaderKnown := n.Leader >= 0 && n.Leader == s.Leader && s.EpochBase+int32(n.Term) == s.Epoch()
	switch provenance := f.provenance(s, n.ClusterID); {
	case n.CaughtUp && provenance == metadata.Foreign:
		d.Verdict = Foreign
	case !n.CaughtUp || !leaderKnown || provenance == metadata.Ahead || f.LeaderEpoch > s.Epoch():
		d.Verdict = NoLeader
	case f.LeaderEpoch < s.Epoch():
		d.Verdict = FencedEpoch
	default:
		d.Verdict = NotLeader
	}
	return d
}

func (f Fetch) provenance(s *metadata.State, clusterID string) metadata.Provenance {
	if f.ofOtherCluster(clusterID) || f.missedByRestore(s) {
		return metadata.Foreign
	}
	return s.Provenance(f.From, f.LastEpoch)
}

func (f Fetch) ofOtherCluster(ours string) bool {
	return f.ClusterID != nil && ours != "" && *f.ClusterID != ours
}

// missedByRestore reports whether the broker joined the earlier quorum after
// the state that was restored, which then names none of its logs.
func (f Fetch) missedByRestore(s *metadata.State) bool {
	return s.Inherited.Restored && !s.EverRegistered(f.Broker) && s.Provenance(f.From, f.LastEpoch) == metadata.Inherited
}

// WhyForeign explains a verdict of Foreign or Ahead.
func (f Fetch) WhyForeign(s *metadata.State, clusterID string) string {
	switch {
	case f.ofOtherCluster(clusterID):
		return fmt.Sprintf("it belongs to cluster %.100q, and this is %q", *f.ClusterID, clusterID)
	case f.missedByRestore(s):
		return "the state that this quorum was restored from is older than the broker's first registration"
	}
	return fmt.Sprintf("its metadata log ends at offset %d in epoch %d, which this quorum (epochs %d to %d) never wrote",
		f.From, f.LastEpoch, s.EpochBase, s.Epoch())
}
