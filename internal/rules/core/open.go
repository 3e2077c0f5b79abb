package core

import (
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/registration"
)

// Quorum is what a leader tells the cluster of its quorum.
type Quorum struct {
	Members       []int32 // whether they vote or not
	Voters        []kraft.Voter
	Registrations []*kraft.RegisterController
	// Format is the newest that every member reads.
	Format metadata.Format
}

// Open commits the first records of a leadership in a Raft term, and founds the
// cluster if they are the first of all.
func (c *Core) Open(log Log, term uint64, quorum Quorum, clock func() time.Time) error {
	now := clock()
	d := metadata.NewDraft(log.State(), now.UnixMilli(), c.Limits)
	founds := d.Level() == 0
	if founds {
		d.Format = quorum.Format
	}
	d.LimitHistory(c.HistoryBytes)
	d.Because(metadata.Cause{Reason: "an election among the controllers"})
	base := d.EpochBase
	if len(d.Epochs) == 0 {
		base = max(base, d.Inherited.Epoch, metadata.EpochBase(now))
	}
	if epoch := base + int32(term); epoch != d.Epoch() {
		d.Append(&metadata.BeginEpoch{Base: base, Epoch: epoch, Leader: c.NodeID})
	}
	quorum.publishVoters(d)
	if founds {
		d.Because(metadata.Cause{Reason: "the founding of the cluster"})
		d.Atomically(len(c.Founding), func() { c.found(d) })
	}
	quorum.Register(d)
	if err := log.Commit(d); err != nil {
		return err
	}
	c.committed(d.End, clock())
	return nil
}

// Publish tells brokers of whatever has changed in the quorum.
func (q Quorum) Publish(d *metadata.Draft) {
	q.publishVoters(d)
	q.Register(d)
}

// Register writes the controllers' registrations (KIP-919) that are missing or out of date.
func (q Quorum) Register(d *metadata.Draft) {
	for _, r := range q.Registrations {
		registration.Register(d, r)
	}
}

// publishVoters writes the voters (KIP-853), if they have changed. Brokers that
// were given only bootstrap servers find the leader's address nowhere else.
func (q Quorum) publishVoters(d *metadata.Draft) {
	if d.KRaftVersion == 0 {
		d.Publish(&kraft.KRaftVersion{Level: 1})
	}
	registration.PublishVoters(d, q.Voters)
}

func (c *Core) found(d *metadata.Draft) {
	var levels []kraft.FeatureLevel
	var rest []kraft.Record
	for _, r := range c.Founding {
		if level, ok := r.(*kraft.FeatureLevel); !ok {
			rest = append(rest, r)
		} else if level.Name != features.KRaftVersion {
			levels = append(levels, *level)
		}
	}
	if len(levels) == 0 {
		levels = features.Defaults(kraft.MinLevel)
		d.Append(&metadata.AwaitFirstBroker{})
	}
	features.Finalize(d, levels, c.minISR)
	for _, r := range rest {
		d.Publish(r)
	}
}
