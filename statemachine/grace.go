package statemachine

import "github.com/controllerd/controllerd/internal/metadata"

// SetGrace changes the grace of a queued topic, or with nil ends it. It takes all
// the topic's leaders away if that suspends it, and elects them if it resumes it.
func (m *Machine) SetGrace(d *metadata.Draft, t *metadata.Topic, grace *metadata.Grace) {
	id, size, was := t.ID, t.Size(), t.Suspended()
	d.Append(&metadata.MarkGrace{Topic: id, Grace: grace})
	d.Spend(4 * int(size))
	if d.Topic(id).Suspended() == was {
		return
	}
	for index := range size {
		edit := m.Edit(d, metadata.PartitionID{Topic: id, Index: index})
		if was {
			edit.dropAbsent()
		}
		edit.Commit()
	}
}

// staysInSync reports whether a replica that goes offline keeps its place in the ISR.
// A suspended topic commits nothing, and has no leader to let a replica back in. Were
// each to leave, a roll of the brokers would end with one disk that alone may lead.
func (e *Edit) staysInSync(r *metadata.Replica) bool {
	b := e.draft.Broker(r.Broker)
	return e.topic.Suspended() && !b.Forfeits() && e.forfeits != r.Broker && e.draft.DirOnline(b, r.Dir)
}

// dropAbsent takes the replicas out of the ISR that only a suspension has kept there.
func (e *Edit) dropAbsent() {
	for i := range e.change.To.Replicas {
		if r := &e.change.To.Replicas[i]; r.Is(metadata.InISR) && !e.draft.CanServe(*r) {
			e.leaveISR(r)
		}
	}
}
