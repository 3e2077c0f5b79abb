// Package migrate turns Kafka's metadata log into our state, and our state into
// directories for KRaft.
package migrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
)

// Import returns the state at the end of a log, a controller's or a broker's,
// for a quorum that takes over from there. Inherited tells of the log itself.
//
// A tail that was never committed counts, as it would if its node were elected.
// A transaction that is still open does not.
func Import(log *kraft.Log, now time.Time) (*metadata.State, error) {
	r, err := Rehearse(log, now)
	if err != nil {
		return nil, err
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return r.State, nil
}

// Rehearsal is what an import of a log comes to.
type Rehearsal struct {
	// State must not be served if there are Blockers. It then lacks the topics that
	// they name, or is nil.
	State              *metadata.State
	Blockers, Warnings Findings
}

// Err returns the Blockers, one a line.
func (r Rehearsal) Err() error {
	var errs []error
	for _, blocker := range r.Blockers {
		errs = append(errs, errors.New(blocker.String()))
	}
	return errors.Join(errs...)
}

// Rehearse is Import, but goes on past what would stop it, so as to name it all.
// Its error means that the log cannot be read.
func Rehearse(log *kraft.Log, now time.Time) (Rehearsal, error) {
	im := &importer{
		draft:  metadata.NewDraft(metadata.Empty(), now.UnixMilli(), metadata.DefaultLimits()),
		topics: topics{byID: map[uuid.UUID]*topic{}, configs: map[string]map[string]string{}},
	}
	if err := im.readSnapshot(log); err != nil {
		return Rehearsal{}, err
	}
	for entry, err := range log.Entries() {
		if err == nil {
			im.end, im.epoch = entry.Offset+1, entry.Epoch
			err = im.read(entry)
		}
		if err != nil {
			return Rehearsal{}, err
		}
	}
	if im.draft.Level() == 0 {
		im.Blockers.Add(neverCaughtUp, "the log ends at offset %d", im.end)
		return im.Rehearsal, nil
	}
	im.check()
	err := im.finish(now)
	return im.Rehearsal, err
}

// importer replays a log as a broker does. Topics are kept apart until the end:
// their partitions come in any order, and only their last state has to be sound.
type importer struct {
	Rehearsal
	draft  *metadata.Draft
	topics topics

	end   int64
	epoch int32

	inTransaction bool
	pending       []kraft.Record

	// amended means that what was written differs from what brokers hold.
	amended bool

	zkMigration int8
	zkBrokers   []int32
}

func (im *importer) readSnapshot(log *kraft.Log) error {
	if log.Snapshot != nil {
		im.end, im.epoch = log.Snapshot.EndOffset, log.Snapshot.Epoch
	}
	for entry, err := range log.SnapshotEntries() {
		// What formatting left takes effect only when a leader copies it to the log.
		if err == nil && (im.end > 0 || entry.Type.IsControl()) {
			err = im.read(entry)
		}
		if err != nil {
			return fmt.Errorf("snapshot %s: %w", log.Snapshot.FileName(), err)
		}
	}
	return nil
}

func (im *importer) read(entry kraft.Entry) error {
	record, err := entry.Decode()
	if err != nil {
		return err
	}
	if err := im.admit(record); err != nil {
		return fmt.Errorf("the %s record at offset %d: %w", entry.Type, entry.Offset, err)
	}
	return nil
}

// admit holds the records of a transaction back until it ends.
func (im *importer) admit(record kraft.Record) error {
	switch t := record.Type(); {
	case t == kraft.TypeBeginTransaction:
		if im.inTransaction {
			return errors.New("a transaction is open already")
		}
		im.inTransaction = true
	case t == kraft.TypeEndTransaction || t == kraft.TypeAbortTransaction:
		return im.endTransaction(t == kraft.TypeEndTransaction)
	case im.inTransaction && !t.IsControl():
		im.pending = append(im.pending, record)
	default:
		return im.apply(record)
	}
	return nil
}

func (im *importer) endTransaction(commit bool) error {
	if !im.inTransaction {
		return errors.New("no transaction is open")
	}
	for i := 0; commit && i < len(im.pending); i++ {
		if err := im.apply(im.pending[i]); err != nil {
			return fmt.Errorf("a %s record of its transaction: %w", im.pending[i].Type(), err)
		}
	}
	im.inTransaction, im.pending = false, nil
	return nil
}

func (im *importer) apply(record kraft.Record) error {
	if ours, err := im.topics.apply(record); ours {
		return err
	}
	switch r := record.(type) {
	case *kraft.NoOp, *kraft.LeaderChange:
		return nil
	case *kraft.ZkMigrationState:
		im.zkMigration = r.State
		return nil
	case *kraft.FenceBroker:
		record = &kraft.BrokerRegistrationChange{BrokerID: r.BrokerID, BrokerEpoch: r.BrokerEpoch, Fenced: kraft.Fence}
	case *kraft.UnfenceBroker:
		record = &kraft.BrokerRegistrationChange{BrokerID: r.BrokerID, BrokerEpoch: r.BrokerEpoch, Fenced: kraft.Unfence}
	case *kraft.RegisterBroker:
		im.zkBrokers = slices.DeleteFunc(im.zkBrokers, func(id int32) bool { return id == r.BrokerID })
		if r.IsMigratingZkBroker {
			im.zkBrokers = append(im.zkBrokers, r.BrokerID)
		}
	}
	im.draft.Append(&metadata.Kafka{Record: record})
	return im.draft.Err()
}

// The states of a migration from ZooKeeper in which none is under way.
const (
	zkNever int8 = 0
	zkDone  int8 = 3
)

// check names what controllerd could not serve in the cluster as a whole, or would serve otherwise.
func (im *importer) check() {
	d := im.draft
	if im.zkMigration != zkNever && im.zkMigration != zkDone {
		im.Blockers.Add(zooKeeperMigration, "its state is %d", im.zkMigration)
	}
	for _, id := range im.zkBrokers {
		if d.Broker(metadata.BrokerID(id)) != nil {
			im.Blockers.Add(zooKeeperBroker, "broker %d is registered in ZooKeeper mode", id)
		}
	}
	for _, b := range d.ACLs.All() {
		if strings.Contains(b.Host, "/") && d.Level() < kraft.LevelCIDRHosts {
			im.Warnings.Add(dormantACL, "%s %s %s on %s %q from %s", b.Permission, b.Principal, b.Operation, b.ResourceType, b.Name, b.Host)
		}
	}
	levels := d.Features()
	levels[features.KRaftVersion] = d.KRaftVersion
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		if ours := features.Range(features.Supported(), name); levels[name] < ours.MinVersion || levels[name] > ours.MaxVersion {
			im.Blockers.Add(unsupportedFeature, "%q is at level %d, and controllerd supports %d to %d",
				name, levels[name], ours.MinVersion, ours.MaxVersion)
		}
	}
}

func (im *importer) finish(now time.Time) error {
	base, err := metadata.EpochAfter(im.epoch, now)
	if err != nil {
		return err
	}
	d, end := im.draft, metadata.Offset(im.end)
	// The log does not say when these things happened. The latest offset is the
	// safe guess: no broker's feed is then held back to before the takeover.
	last := end - 1
	for _, b := range d.Brokers() {
		status := metadata.BrokerStatus{FencedAt: last, ReconciledAt: last, OpenedAt: metadata.NotOpened}
		if !b.Fenced {
			status.OpenedAt = last
		}
		d.Append(&metadata.MarkBroker{Broker: b.ID, BrokerStatus: status})
	}
	if err := im.writeTopics(last); err != nil {
		return err
	}
	d.Append(&metadata.Checkpoint{
		End: end, Time: d.Time, EpochBase: base, VotersAt: last,
		// Brokers that are inside the open transaction can only leave it by a snapshot.
		Inherited: metadata.Inheritance{Epoch: im.epoch, End: end, Continued: !im.inTransaction && !im.amended},
	})
	im.State, _, err = d.Finish()
	return err
}
