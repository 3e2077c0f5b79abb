package metadata

import (
	"iter"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// chunkSize is the number of partitions that a change to one of them copies.
const chunkSize = 32

// Topic is a live topic. One read from a draft is out of date after the next
// record that changes it. A small one is unpacked afresh each time that it is
// read, so tell topics apart by ID and never by pointer.
type Topic struct {
	ID     uuid.UUID
	Name   string
	Config Config
	// Queued is the deletion that waits, or nil: first for the topic's reassignments, then for its Grace.
	Queued *DeleteRequest
	Grace  *Grace
	// GrownAt is the offset of the latest record that gave it a new replica.
	GrownAt Offset

	origin origin
	chunks []*chunk
	owner  cow.Owner

	size, replicas int32
	fresh          int32 // replicas in ReplicaNew
	moving         int32 // partitions under reassignment
}

// chunk holds a run of partitions without a pointer for each, which keeps a
// partition of three replicas to 56 bytes that the collector need not scan.
type chunk struct {
	owner    cow.Owner
	heads    []head
	replicas []Replica
}

type head struct {
	Leadership
	end int32 // of its replicas in the chunk; they start where the previous end
}

// Size returns the number of partitions.
func (t *Topic) Size() int32 { return t.size }

// Replicas returns the number of replicas of all partitions.
func (t *Topic) Replicas() int { return int(t.replicas) }

// Reassigning reports whether any partition is under reassignment.
func (t *Topic) Reassigning() bool { return t.moving > 0 }

// Has reports whether the topic exists and has the partition.
func (t *Topic) Has(index int32) bool { return t != nil && index >= 0 && index < t.size }

// Partition returns a partition that the topic has.
func (t *Topic) Partition(index int32) Partition {
	return t.chunks[index/chunkSize].partition(int(index % chunkSize))
}

// Partitions visits the partitions in order.
func (t *Topic) Partitions() iter.Seq2[int32, Partition] {
	return func(yield func(int32, Partition) bool) {
		for index := range t.size {
			if !yield(index, t.Partition(index)) {
				return
			}
		}
	}
}

// AppendAwaited appends the brokers that have a replica in ReplicaNew to an empty slice, in order of id.
func (t *Topic) AppendAwaited(brokers []BrokerID) []BrokerID {
	for _, c := range t.chunks {
		for _, r := range c.replicas {
			if r.State != ReplicaNew {
				continue
			}
			if i, known := slices.BinarySearch(brokers, r.Broker); !known {
				brokers = slices.Insert(brokers, i, r.Broker)
			}
		}
	}
	return brokers
}

func (c *chunk) bounds(i int) (start, end int32) {
	if i > 0 {
		start = c.heads[i-1].end
	}
	return start, c.heads[i].end
}

func (c *chunk) partition(i int) Partition {
	start, end := c.bounds(i)
	return Partition{Leadership: c.heads[i].Leadership, Replicas: c.replicas[start:end:end]}
}

// ownChunk returns a chunk that the topic's owner may change.
func (t *Topic) ownChunk(i int32) *chunk {
	if c := t.chunks[i]; c.owner != t.owner {
		t.chunks[i] = &chunk{owner: t.owner, heads: slices.Clone(c.heads), replicas: slices.Clone(c.replicas)}
	}
	return t.chunks[i]
}

func (t *Topic) put(index int32, p Partition) {
	c, i := t.ownChunk(index/chunkSize), int(index%chunkSize)
	start, end := c.bounds(i)
	c.heads[i].Leadership = p.Leadership
	grown := int32(len(p.Replicas)) - (end - start)
	if grown == 0 {
		copy(c.replicas[start:end], p.Replicas)
		return
	}
	c.replicas = slices.Replace(c.replicas, int(start), int(end), p.Replicas...)
	for ; i < len(c.heads); i++ {
		c.heads[i].end += grown
	}
}

func (t *Topic) extend(partitions []Partition) {
	for len(partitions) > 0 {
		if t.size%chunkSize == 0 {
			t.chunks = append(t.chunks, &chunk{owner: t.owner})
		}
		c := t.ownChunk(t.size / chunkSize)
		run := partitions[:min(len(partitions), chunkSize-len(c.heads))]
		c.heads = slices.Grow(c.heads, len(run))
		c.replicas = slices.Grow(c.replicas, len(run)*len(run[0].Replicas))
		for _, p := range run {
			c.replicas = append(c.replicas, p.Replicas...)
			c.heads = append(c.heads, head{Leadership: p.Leadership, end: int32(len(c.replicas))})
		}
		t.size += int32(len(run))
		partitions = partitions[len(run):]
	}
}
