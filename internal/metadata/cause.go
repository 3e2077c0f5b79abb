package metadata

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// NoBroker is the broker of an event that concerns none.
const NoBroker BrokerID = -1

// Cause is why the records that follow it in a draft were written. Applying them
// then adds their events to the history. With no Cause before them they add none.
type Cause struct {
	Reason string
	By     string // a principal or a broker; empty for the controller itself
	Client string // the address that asked, if one did
}

func (c Cause) compare(other Cause) int {
	return cmp.Or(strings.Compare(c.Reason, other.Reason), strings.Compare(c.By, other.By), strings.Compare(c.Client, other.Client))
}

func (c *Cause) kind() kind   { return kindCause }
func (c *Cause) offsets() int { return 0 }

func (c *Cause) walk(codec *codec) {
	codec.text(&c.Reason)
	codec.text(&c.By)
	codec.text(&c.Client)
}

func (c *Cause) apply(s *State) error {
	if s.history.Limit == 0 {
		return faultf("no history is kept")
	}
	if s.history.scribe == nil {
		s.history.scribe = new(scribe)
	}
	*s.history.scribe = scribe{cause: *c}
	return nil
}

// Because states the cause of the records that follow. It writes nothing until one does.
func (d *Draft) Because(c Cause) {
	d.cause, d.unstated = Cause{Reason: clip(c.Reason), By: clip(c.By), Client: clip(c.Client)}, true
}

// Cause returns what Because was last told.
func (d *Draft) Cause() Cause { return d.cause }

// stateCause writes the draft's cause ahead of the first record that it explains.
func (d *Draft) stateCause(next Record) {
	if k, ok := next.(*Kafka); d.history.Limit == 0 || ok && k.Record.Type() == kraft.TypeNoOp {
		return
	}
	d.unstated = false
	if scribe := d.history.scribe; scribe == nil || scribe.cause != d.cause {
		d.Append(new(d.cause))
	}
}

// Remark adds to the history a step that no other record shows.
func (d *Draft) Remark(broker BrokerID, text string) {
	if d.history.Limit > 0 {
		d.Append(&Remark{Broker: broker, Text: clip(text)})
	}
}

// Remark is an event, and changes nothing else.
type Remark struct {
	Broker BrokerID
	Text   string
}

func (r *Remark) kind() kind         { return kindRemark }
func (r *Remark) offsets() int       { return 0 }
func (r *Remark) apply(*State) error { return nil }

func (r *Remark) walk(c *codec) {
	number(c, &r.Broker)
	c.text(&r.Text)
}

// clip bounds a text of the history.
func clip(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest-3], "") + "..."
}

// OutageExamples is how many partitions an Outage names.
const OutageExamples = 5

// Outage is the partitions that lost their leader for one cause. A topic in its grace has none.
type Outage struct {
	Cause    Cause
	Count    int
	Examples []string
}

// Outages returns those of the draft so far. They are not replicated, so every format has them.
func (d *Draft) Outages() []Outage { return d.outages }

func (d *Draft) noteOutage(r Record) {
	change, ok := r.(*ChangePartition)
	if !ok {
		return
	}
	if len(d.outages) == d.savedOutages || d.outages[len(d.outages)-1].Cause != d.cause {
		d.outages = append(d.outages, Outage{Cause: d.cause})
	}
	o := &d.outages[len(d.outages)-1]
	o.Count++
	if len(o.Examples) < OutageExamples {
		o.Examples = append(o.Examples, fmt.Sprintf("%s-%d", d.Topic(change.ID.Topic).Name, change.ID.Index))
	}
}
