package metadata

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// Quorum is the controllers and their log, as brokers know them.
type Quorum struct {
	// EpochBase plus a Raft term is the epoch that brokers are told.
	EpochBase int32
	// Epochs holds the first offset of every epoch that has records.
	Epochs []EpochStart
	Leader int32 // of the latest epoch
	// Inherited is the log of an earlier quorum that this one has taken over.
	Inherited Inheritance

	KRaftVersion int16
	Voters       []kraft.Voter
	VotersAt     Offset // of the record that named them

	// AwaitsFirstBroker holds until the first registration, which raises the
	// features to suit that broker.
	AwaitsFirstBroker bool
	// Retired means that the cluster has been handed to KRaft. This state is the
	// last, and no node leads again.
	Retired bool
}

// EpochStart is where a leader began to write.
type EpochStart struct {
	Epoch int32
	Start Offset
}

// Inheritance bounds the positions in an earlier quorum's log from which
// brokers are accepted. The zero value accepts none.
type Inheritance struct {
	FirstEpoch, Epoch int32
	End               Offset
	// Continued means that our log carries on from exactly Epoch and End. A
	// broker anywhere else in the earlier log needs a snapshot.
	Continued bool
	// Restored means that the earlier log may have gone further than the state
	// that was taken from it.
	Restored bool
}

// EpochBase returns the base of a quorum that is founded at a time: the
// seconds since 2026. Elections come less often than that, so the epochs of
// one history are not those of an earlier one under the same cluster id.
//
// A clock that is plainly wrong cannot tell two foundings apart. The base is then
// drawn at random from above every true one.
func EpochBase(founded time.Time) int32 {
	if seconds, plausible := secondsSince2026(founded); plausible {
		return seconds
	}
	return firstRandomEpoch + scatter(founded, firstRandomEpoch/2)
}

// firstRandomEpoch is the base of the year 2060.
const firstRandomEpoch = 1 << 30

func secondsSince2026(t time.Time) (seconds int32, plausible bool) {
	since := t.Sub(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC))
	return int32(since / time.Second), since >= 0 && since < firstRandomEpoch*time.Second
}

// scatter draws a number below n from the nanoseconds of a time.
func scatter(t time.Time, n int32) int32 {
	return rand.New(rand.NewPCG(uint64(t.Unix()), uint64(t.Nanosecond()))).Int32N(n)
}

// EpochMargin is how many elections an earlier quorum may have held after the
// last that we know of.
const EpochMargin = 1000

// EpochAfter returns an epoch for whoever takes over at a time from a log that
// is known up to an epoch. Neither that log nor an earlier quorum that took it over gets there.
func EpochAfter(known int32, now time.Time) (int32, error) {
	seconds, plausible := secondsSince2026(now)
	latest := int64(max(known, seconds))
	if !plausible {
		latest = int64(known) + int64(scatter(now, 1<<24))
	}
	if latest > math.MaxInt32-100*EpochMargin {
		return 0, fmt.Errorf("epoch %d leaves no room for later ones", latest)
	}
	return int32(latest) + EpochMargin, nil
}

// Epoch returns the latest epoch, or zero before the first.
func (q *Quorum) Epoch() int32 {
	if len(q.Epochs) == 0 {
		return 0
	}
	return q.Epochs[len(q.Epochs)-1].Epoch
}

// Provenance says whose log a broker has been reading.
type Provenance uint8

// The verdicts on a position.
const (
	Ours      Provenance = iota // it can go on from where it is
	Inherited                   // it can go on from a snapshot
	Ahead                       // past what this node has applied: ours only if this node lags
	Foreign                     // this quorum never wrote that
)

// Provenance judges a broker's log by its end offset and last epoch. Brokers
// are only ever given committed records, so a position that we never issued
// proves another history.
func (s *State) Provenance(end Offset, epoch int32) Provenance {
	i, known := slices.BinarySearchFunc(s.Epochs, epoch, func(e EpochStart, epoch int32) int { return cmp.Compare(e.Epoch, epoch) })
	switch inherited := s.Inherited; {
	case end == 0:
		return Ours
	case end < 0:
		return Foreign
	case inherited.Continued && epoch == inherited.Epoch && end == inherited.End:
		return Ours
	case epoch >= inherited.FirstEpoch && epoch <= inherited.Epoch && end <= inherited.End:
		return Inherited
	case i == len(s.Epochs), known && i == len(s.Epochs)-1 && end > s.End:
		return Ahead
	case known && end > s.Epochs[i].Start && (i == len(s.Epochs)-1 || end <= s.Epochs[i+1].Start):
		return Ours
	}
	return Foreign
}

// BeginEpoch opens a leader's epoch. It comes first in its entry, so that an
// entry has one epoch.
type BeginEpoch struct {
	Base, Epoch int32
	Leader      int32
}

func (r *BeginEpoch) kind() kind   { return kindBeginEpoch }
func (r *BeginEpoch) offsets() int { return 1 }

func (r *BeginEpoch) walk(c *codec) {
	number(c, &r.Base)
	number(c, &r.Epoch)
	number(c, &r.Leader)
}

func (r *BeginEpoch) apply(s *State) error {
	if r.Epoch <= max(s.Epoch(), s.Inherited.Epoch) || r.Epoch == math.MaxInt32 {
		return faultf("epoch %d does not follow epoch %d", r.Epoch, max(s.Epoch(), s.Inherited.Epoch))
	}
	s.EpochBase, s.Leader, s.prepared = r.Base, r.Leader, cow.Map[Preparation, prepared]{}
	s.Epochs = append(slices.Clip(s.Epochs), EpochStart{Epoch: r.Epoch, Start: s.End})
	return nil
}

// AwaitFirstBroker lets the first registration raise the features.
type AwaitFirstBroker struct{}

func (*AwaitFirstBroker) kind() kind   { return kindAwaitFirstBroker }
func (*AwaitFirstBroker) offsets() int { return 0 }
func (*AwaitFirstBroker) walk(*codec)  {}

func (*AwaitFirstBroker) apply(s *State) error {
	s.AwaitsFirstBroker = true
	return nil
}

// Retire ends the quorum's work: see Quorum.Retired.
type Retire struct{}

func (*Retire) kind() kind   { return kindRetire }
func (*Retire) offsets() int { return 0 }
func (*Retire) walk(*codec)  {}

func (*Retire) apply(s *State) error {
	s.Retired = true
	return nil
}

// Checkpoint ends a snapshot, or an import, with what no other record carries.
// The records before it took offsets only for the time being: the log is taken
// to end at End, and brokers get those records through a snapshot alone.
type Checkpoint struct {
	End               Offset
	Time              int64
	EpochBase         int32
	Epochs            []EpochStart
	Leader            int32
	Inherited         Inheritance
	VotersAt          Offset
	AwaitsFirstBroker bool
	Retired           bool
	KnownBrokers      []BrokerID // added to those that are registered
	Totals            Totals
}

func (r *Checkpoint) kind() kind   { return kindCheckpoint }
func (r *Checkpoint) offsets() int { return 0 }

func (r *Checkpoint) walk(c *codec) {
	number(c, &r.End)
	number(c, &r.Time)
	number(c, &r.EpochBase)
	list(c, &r.Epochs, func(e *EpochStart) {
		number(c, &e.Epoch)
		number(c, &e.Start)
	})
	number(c, &r.Leader)
	number(c, &r.Inherited.FirstEpoch)
	number(c, &r.Inherited.Epoch)
	number(c, &r.Inherited.End)
	number(c, &r.VotersAt)
	flags(c, &r.Inherited.Continued, &r.AwaitsFirstBroker, &r.Inherited.Restored, &r.Retired)
	numbers(c, &r.KnownBrokers)
	number(c, &r.Totals.UncleanElections)
	number(c, &r.Totals.DeletionsCompleted)
	number(c, &r.Totals.ReplicasLeftBehind)
}

func (r *Checkpoint) apply(s *State) error {
	s.End, s.Time, s.Counts.Totals = r.End, r.Time, r.Totals
	s.EpochBase, s.Epochs, s.Leader, s.Inherited = r.EpochBase, r.Epochs, r.Leader, r.Inherited
	s.VotersAt, s.AwaitsFirstBroker, s.Retired = r.VotersAt, r.AwaitsFirstBroker, r.Retired
	for _, id := range r.KnownBrokers {
		s.brokers.known.Set(s.editor, id, struct{}{})
	}
	return nil
}
