// Package metadata holds the replicated state and the records that change it.
//
// A State is immutable, so any goroutine may read one. A Draft is a private
// copy to which records are appended; it shares all that they leave alone, so
// a change costs what it touches. Applying a record decides nothing and asks
// nothing of the outside world: the rules that choose records live elsewhere.
package metadata

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// Offset is a position in the metadata log that brokers read.
type Offset int64

// Compare orders offsets.
func (o Offset) Compare(other Offset) int { return cmp.Compare(o, other) }

// State is everything that the quorum agrees on.
type State struct {
	// End is the offset that the next record for brokers will get.
	End Offset
	// Time is the leader's clock when it decided the latest entry, in Unix ms.
	Time int64
	// Format is what the quorum writes. The header of each entry, snapshot and backup carries it.
	Format Format
	Counts Counts
	// GraceClock is what the graces of deleted topics are measured by.
	GraceClock GraceTime
	// BackedUpAt is when the newest saved backup was taken, in Unix ms, or zero.
	BackedUpAt int64
	Quorum

	// NextProducerID starts the block that the next broker gets.
	NextProducerID int64
	ACLs           acl.Set

	features  map[string]int16 // replaced, never changed
	level     kraft.Level
	elr       bool
	brokers   brokerTable
	topics    topicIndex
	deletions deletionIndex
	usage     usageIndex
	history   history
	configs   cow.Map[Resource, Config]
	dirs      []uuid.UUID
	dirRefs   cow.Map[uuid.UUID, DirRef]
	loads     []Load

	shortfalls shortfalls
	minISRs    cow.Map[BrokerID, int] // min.insync.replicas of nodes, and under NoBroker of the cluster
	plan       planIndex

	prepared   cow.Map[Preparation, prepared]
	handedOver []preparedRun // by the latest record, until its draft has given them offsets

	credentials credentials
	quotas      cow.Map[quotaKey, float64]
	controllers cow.Map[controllerID, *kraft.RegisterController]

	// editor owns whatever the draft in progress has already copied.
	editor, dirsOwner, loadsOwner cow.Owner
}

// Empty returns the state before the first record.
func Empty() *State { return &State{Format: Format1, dirs: reservedDirs} }

// ELRFeature is the feature that turns eligible leader replicas on.
const ELRFeature = "eligible.leader.replicas.version"

// Level returns the metadata.version, or zero before the cluster has one.
func (s *State) Level() kraft.Level { return s.level }

// ELREnabled reports whether partitions keep eligible leader replicas.
func (s *State) ELREnabled() bool { return s.elr }

// Feature returns the finalized level of a feature, which is zero when it is off.
func (s *State) Feature(name string) int16 { return s.features[name] }

// Features returns the features that are on, in a map of the caller's own.
func (s *State) Features() map[string]int16 { return maps.Clone(s.features) }

func (s *State) setFeature(name string, level int16) {
	features := make(map[string]int16, len(s.features)+1)
	maps.Copy(features, s.features)
	features[name] = level
	if level == 0 {
		delete(features, name)
	}
	s.features = features
	s.level, s.elr = kraft.Level(features[kraft.MetadataVersion]), features[ELRFeature] > 0
}

// ErrFault marks a record that does not fit the state: a bug in the rule that
// wrote it, or damage. Such a record is never committed.
var ErrFault = errors.New("record does not fit the state")

func faultf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFault, fmt.Sprintf(format, args...))
}
