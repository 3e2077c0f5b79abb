package simulation

import (
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
)

// message is the end of a log, which is all that leads up to it. nil is the empty log.
type message struct {
	previous *message
	count    int
	surveys  int  // that had begun when it was written
	expired  bool // its retention has passed, and that of all before it
}

func (m *message) length() int {
	if m == nil {
		return 0
	}
	return m.count
}

func (m *message) next(surveys int) *message {
	return &message{previous: m, count: m.length() + 1, surveys: surveys}
}

func (m *message) expire() {
	for ; m != nil && !m.expired; m = m.previous {
		m.expired = true
	}
}

// firstRetained returns the offset at which the log starts.
func (m *message) firstRetained() int {
	for m != nil && !m.expired {
		m = m.previous
	}
	return m.length()
}

// holds reports whether the log starts with another.
func (m *message) holds(other *message) bool {
	for m.length() > other.length() {
		m = m.previous
	}
	return m == other
}

// ledger is what producers have been promised.
type ledger struct {
	w       *world
	acked   map[metadata.PartitionID]*message
	excused map[metadata.PartitionID]bool // a disk was destroyed, or the topic allows unclean elections
}

func (l *ledger) excuse(id metadata.PartitionID) {
	l.excused[id] = true
	delete(l.acked, id)
}

func (l *ledger) acknowledge(r *replica) {
	l.w.report.Messages++
	l.checkHolds(r)
	l.w.clients.noteWrite(r)
	if !l.excused[r.id] {
		l.acked[r.id] = r.last
	}
}

// promise returns the guarantee that the loss of a partition's messages would break.
func (l *ledger) promise(id metadata.PartitionID) Guarantee {
	if _, wasOffline := l.w.audit.graces.offline[id.Topic]; wasOffline {
		return UndeleteKeeps
	}
	if l.w.state().Usage(id.Topic).Closure.Open() {
		return MessagesSurvive
	}
	return ClosingKeeps
}

// checkHolds is for a replica that leads in the latest epoch.
func (l *ledger) checkHolds(r *replica) {
	if acked := l.acked[r.id]; !r.last.holds(acked) {
		l.w.violate(l.promise(r.id), "broker %d leads %s without all of its %d acknowledged messages",
			r.b.id, l.w.audit.name(r.id), acked.length())
	}
}

// checkDiscard is for a log that a broker is about to set aside.
func (l *ledger) checkDiscard(r *replica) {
	p := partitionIn(l.w.audit.truth, r.id)
	if p != nil && l.acked[r.id] != nil && slices.Contains(slices.Concat(p.ISR, p.ELR, p.LastKnownELR), r.b.id) {
		l.w.violate(l.promise(r.id), "broker %d sets aside %s, whose messages the controller counts on it for", r.b.id, l.w.audit.name(r.id))
	}
}
