package metadata

import (
	"encoding/binary"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// pack appends a small topic's packed form, which is never stored on disk. For any other it returns nil and false.
func (t *Topic) pack(room []byte) (packed []byte, small bool) {
	if t.size > smallPartitions || t.Queued != nil {
		return nil, false
	}
	p := packer(room).text(t.Name).number(len(t.Config))
	for _, e := range t.Config {
		if len(p)+len(e.Key)+len(e.Value) > smallBytes {
			return nil, false
		}
		p = p.text(e.Key).text(e.Value)
	}
	p = p.number(int(t.GrownAt)).number(int(t.origin.by)).number(int(t.origin.at))
	p = p.number(int(t.size)).number(int(t.replicas)).number(int(t.fresh)).number(int(t.moving))
	for _, c := range t.chunks {
		for _, h := range c.heads {
			p = p.number(int(h.Leader)).number(int(h.LeaderEpoch)).number(int(h.PartitionEpoch)).number(int(h.end))
			p = p.flag(h.Recovering).flag(h.Reported)
		}
		for _, r := range c.replicas {
			p = append(p.number(int(r.Broker)).number(int(r.Dir)), r.stateAndRoles())
		}
	}
	if len(p) > smallBytes {
		return nil, false
	}
	return p, true
}

// unpacked is a small topic with its one chunk, in one allocation if it has one partition.
type unpacked struct {
	Topic
	only     [1]*chunk
	chunk    chunk
	heads    [1]head
	replicas [3]Replica
}

func unpack(id uuid.UUID, packed []byte, owner cow.Owner) *Topic {
	u, p := new(unpacked), unpacker(packed)
	t := &u.Topic
	t.ID, t.owner, t.Name = id, owner, p.text()
	if entries := p.number(); entries > 0 {
		t.Config = make(Config, entries)
	}
	for i := range t.Config {
		t.Config[i] = ConfigEntry{p.text(), p.text()}
	}
	t.GrownAt, t.origin = Offset(p.number()), origin{creatorRef(p.number()), uint32(p.number())}
	t.size, t.replicas, t.fresh, t.moving = int32(p.number()), int32(p.number()), int32(p.number()), int32(p.number())
	if t.size == 0 {
		return t
	}
	u.chunk = chunk{owner: owner, heads: sized(u.heads[:], t.size), replicas: sized(u.replicas[:], t.replicas)}
	u.only[0], t.chunks = &u.chunk, u.only[:]
	for i := range u.chunk.heads {
		h := &u.chunk.heads[i]
		h.Leader, h.LeaderEpoch, h.PartitionEpoch, h.end = BrokerID(p.number()), int32(p.number()), int32(p.number()), int32(p.number())
		h.Recovering, h.Reported = p.byte() != 0, p.byte() != 0
	}
	for i := range u.chunk.replicas {
		r := &u.chunk.replicas[i]
		r.Broker, r.Dir = BrokerID(p.number()), DirRef(p.number())
		r.setStateAndRoles(p.byte())
	}
	return t
}

// sized returns so many items, in room if they fit there.
func sized[T any](room []T, n int32) []T {
	if int(n) > len(room) {
		return make([]T, n)
	}
	return room[:n]
}

// A codec would do for these, but it checks all that it reads, and these bytes are our own.
type (
	packer   []byte
	unpacker []byte
)

func (p packer) number(n int) packer  { return binary.AppendVarint(p, int64(n)) }
func (p packer) text(s string) packer { return append(p.number(len(s)), s...) }

func (p packer) flag(on bool) packer {
	if on {
		return append(p, 1)
	}
	return append(p, 0)
}

func (p *unpacker) byte() byte {
	b := (*p)[0]
	*p = (*p)[1:]
	return b
}

func (p *unpacker) number() int {
	n, size := binary.Varint(*p)
	*p = (*p)[size:]
	return int(n)
}

func (p *unpacker) text() string {
	size := p.number()
	text := string((*p)[:size])
	*p = (*p)[size:]
	return text
}
