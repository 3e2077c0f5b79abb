package metadata

import (
	"encoding/binary"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// pack appends a small topic's packed form, which is never stored on disk. For any other it returns nil and false.
func (t *Topic) pack(buf []byte) (packed []byte, small bool) {
	if t.size > smallPartitions || t.Queued != nil {
		return nil, false
	}
	buf = appendInt32(appendText(buf, t.Name), int32(len(t.Config)))
	for _, e := range t.Config {
		if len(buf)+len(e.Key)+len(e.Value) > smallBytes {
			return nil, false
		}
		buf = appendText(appendText(buf, e.Key), e.Value)
	}
	buf = binary.AppendVarint(buf, int64(t.GrownAt))
	for _, n := range [...]int32{int32(t.origin.by), int32(t.origin.at), t.size, t.replicas, t.fresh, t.moving} {
		buf = appendInt32(buf, n)
	}
	for index := range t.size {
		p := t.Partition(index)
		buf = appendInt32(appendInt32(p.appendTo(buf), p.LeaderEpoch), p.PartitionEpoch)
	}
	if len(buf) > smallBytes {
		return nil, false
	}
	return buf, true
}

func appendText(buf []byte, text string) []byte {
	return append(appendInt32(buf, int32(len(text))), text...)
}

// unpacked is a small topic with its one chunk, in one allocation if it has one partition.
type unpacked struct {
	Topic
	only     [1]*chunk
	chunk    chunk
	heads    [1]head
	replicas [3]Replica
}

func (u *unpacked) unpack(id uuid.UUID, packed []byte, owner cow.Owner) *Topic {
	*u = unpacked{}
	t, in := &u.Topic, scanner{buf: packed}
	t.ID, t.owner, t.Name = id, owner, in.text()
	if entries := in.int32(); entries > 0 {
		t.Config = make(Config, entries)
	}
	for i := range t.Config {
		t.Config[i] = ConfigEntry{in.text(), in.text()}
	}
	t.GrownAt, t.origin = Offset(in.int64()), origin{creatorRef(in.int32()), uint32(in.int32())}
	t.size, t.replicas, t.fresh, t.moving = in.int32(), in.int32(), in.int32(), in.int32()
	if t.size == 0 {
		return t
	}
	c := &u.chunk
	c.owner, c.heads, c.replicas = owner, roomFor(t.size, u.heads[:]), roomFor(t.replicas, u.replicas[:])
	for range t.size {
		var p Partition
		c.replicas = p.read(&in, c.replicas)
		p.LeaderEpoch, p.PartitionEpoch = in.int32(), in.int32()
		c.heads = append(c.heads, head{p.Leadership, int32(len(c.replicas))})
	}
	u.only[0], t.chunks = c, u.only[:]
	return t
}

// roomFor returns an empty slice for so many items, in spare if they fit there.
func roomFor[T any](n int32, spare []T) []T {
	if int(n) > len(spare) {
		return make([]T, 0, n)
	}
	return spare[:0]
}

// text is for bytes that we packed ourselves: it trusts the length.
func (s *scanner) text() string {
	size := int(s.int32())
	s.at += size
	return string(s.buf[s.at-size : s.at])
}
