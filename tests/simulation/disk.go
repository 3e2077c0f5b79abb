package simulation

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
)

// replicas returns the broker's logs in a fixed order.
func (b *broker) replicas() []*replica {
	return slices.SortedFunc(maps.Values(b.logs), func(x, y *replica) int { return x.id.Compare(y.id) })
}

// assigned returns the partition, if the broker's metadata gives it a replica.
func (b *broker) assigned(id metadata.PartitionID) *kraft.Partition {
	if p := partitionIn(b.image, id); p != nil && slices.Contains(p.Replicas, b.id) {
		return p
	}
	return nil
}

// open loads the logs. Those that the metadata does not name are set aside.
func (b *broker) open() {
	b.w.logf("broker %d opens its logs at offset %d", b.id, b.applied-1)
	b.opened, b.cleanEpoch = true, -1
	b.stale = b.w.audit.checkOpening(b)
	for _, r := range b.replicas() {
		if b.assigned(r.id) == nil {
			b.w.audit.messages.checkDiscard(r)
			delete(b.logs, r.id)
			b.strays++
		}
	}
	b.reconcileAll()
}

func (b *broker) reconcileAll() {
	b.actedOn = max(b.actedOn, b.applied)
	ids := slices.Collect(maps.Keys(b.logs))
	for _, t := range b.image.TopicsByID {
		for i := range t.Partitions {
			ids = append(ids, metadata.PartitionID{Topic: t.ID, Index: int32(i)})
		}
	}
	slices.SortFunc(ids, metadata.PartitionID.Compare)
	for _, id := range slices.Compact(ids) {
		b.reconcile(id)
	}
}

// reconcile makes one log follow the metadata.
func (b *broker) reconcile(id metadata.PartitionID) {
	p, r := b.assigned(id), b.logs[id]
	switch {
	case r != nil && !r.online():
	case p == nil && r != nil:
		delete(b.logs, id)
		r.role = role{}
		b.deleted++
	case p != nil && r != nil:
		r.learn(p)
	case p != nil:
		b.logs[id] = &replica{b: b, id: id, dir: b.dirFor(p)}
		b.reconcile(id)
	}
}

func (b *broker) namedDir(p *kraft.Partition) uuid.UUID {
	return p.Directories[slices.Index(p.Replicas, b.id)]
}

func (b *broker) dirFor(p *kraft.Partition) uuid.UUID {
	if named := b.namedDir(p); slices.Contains(b.dirs, named) {
		return named
	}
	sound := slices.DeleteFunc(slices.Clone(b.dirs), func(dir uuid.UUID) bool { return slices.Contains(b.failed, dir) })
	return sound[int(p.PartitionID)%len(sound)]
}

// assignDirs tells the controller of the logs that are not where it believes.
func (b *broker) assignDirs() {
	if !b.serving() || !b.inTouch() {
		return
	}
	req := &kmsg.AssignReplicasToDirsRequest{BrokerID: b.id, BrokerEpoch: b.epoch}
	for _, r := range b.replicas() {
		if p := b.assigned(r.id); p != nil && b.namedDir(p) != r.dir {
			req.Directories = append(req.Directories, kmsg.AssignReplicasToDirsRequestDirectory{
				ID: r.dir, Topics: []kmsg.AssignReplicasToDirsRequestDirectoryTopic{{
					TopicID: r.id.Topic, Partitions: []kmsg.AssignReplicasToDirsRequestDirectoryTopicPartition{{Partition: r.id.Index}},
				}},
			})
		}
	}
	if l := b.w.quorum.leader; len(req.Directories) > 0 {
		b.w.quorum.submitSliced(with(l.Brokers, brokers.AssignDirs(req, new(kmsg.AssignReplicasToDirsResponse))), func(bool) {})
	}
}
