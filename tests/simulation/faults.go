package simulation

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

// faultyTopic is what a faulty rule creates before it fails. It must never be committed.
const faultyTopic = "faulty"

// fault is a rule with a bug. It implements core.Request.
type fault struct {
	w      *world
	panics bool // or else it writes a record that does not apply
	// victim, if it exists, is deleted first. Nobody has asked for that.
	victim string
}

func (f fault) Decide(c *core.Core, d *metadata.Draft) bool {
	f.w.quorum.leader.faults++
	f.w.report.Faults++
	create := kmsg.CreateTopicsRequestTopic{Topic: faultyTopic, NumPartitions: 2, ReplicationFactor: 1}
	req := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{create}}
	topics.CreateTopics(operator, req, new(kmsg.CreateTopicsResponse))(c.Topics, d)
	if t := d.TopicNamed(f.victim); t != nil {
		c.Deletions.Delete(d, t, "a bug")
	}
	if f.panics {
		panic("a planted bug")
	}
	twice := &kraft.Topic{Name: faultyTopic + "-twice", TopicID: [16]byte{0: 1}}
	d.Publish(twice)
	d.Publish(twice)
	return true
}

func (f fault) Answer(err error) {
	switch {
	case errors.Is(err, core.ErrFault):
		f.w.logf("the faulty request is refused: %v", err)
	case !errors.Is(err, errMoved):
		f.w.violate(FaultsConfined, "a request that met a bug is answered with %v", err)
	}
}

func (w *world) submitFault(f fault) { w.quorum.leader.jobs = append(w.quorum.leader.jobs, f) }

// checkFaults holds a turn's faults against those that were planted in it.
func (l *leader) checkFaults(faults []error) {
	planted := l.faults
	l.faults = 0
	if len(faults) > planted {
		l.quorum.must(errors.Join(faults...))
	}
	if len(faults) < planted {
		l.quorum.violate(FaultsConfined, "the turn met %d bugs, and reports %d", planted, len(faults))
	}
}
