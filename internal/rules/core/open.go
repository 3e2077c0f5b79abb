package core

import (
	"reflect"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
)

// Open writes the first records of a leadership in a Raft term, and founds the
// cluster if they are the first of all.
func (c *Core) Open(d *metadata.Draft, term uint64, voters []kraft.Voter) {
	base := d.EpochBase
	if len(d.Epochs) == 0 {
		base = max(base, d.Inherited.Epoch, metadata.EpochBase(time.UnixMilli(d.Time)))
	}
	if epoch := base + int32(term); epoch != d.Epoch() {
		d.Append(&metadata.BeginEpoch{Base: base, Epoch: epoch, Leader: c.NodeID})
	}
	SetVoters(d, voters)
	if d.Level() == 0 {
		d.Atomically(len(c.Founding), func() { c.found(d) })
	}
}

// SetVoters tells brokers of the voters, if they have changed. Brokers that
// were given only bootstrap servers find the leader's address nowhere else.
func SetVoters(d *metadata.Draft, voters []kraft.Voter) {
	if d.KRaftVersion == 0 {
		d.Publish(&kraft.KRaftVersion{Level: 1})
	}
	if len(voters) > 0 && !reflect.DeepEqual(voters, d.Voters) {
		d.Publish(&kraft.Voters{Voters: voters})
	}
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
