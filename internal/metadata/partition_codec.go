package metadata

import "encoding/binary"

// Partitions are most of every log and snapshot. So unlike other fields they are read
// and written by code of their own, which allocates nothing for any one of them.

func (p *Partition) walk(c *codec) {
	if !c.reading {
		c.buf = p.appendTo(c.buf)
		return
	}
	in := scanner{buf: c.buf}
	p.read(&in, p.Replicas[:0])
	c.skip(in)
}

// walkPartitions walks the partitions of an AddPartitions, each with its epochs.
func (r *AddPartitions) walkPartitions(c *codec) {
	count := c.length(len(r.Partitions))
	if !c.reading {
		buf := c.buf
		for i := range r.Partitions {
			p := &r.Partitions[i]
			buf = appendInt32(appendInt32(p.appendTo(buf), p.LeaderEpoch), p.PartitionEpoch)
		}
		c.buf = buf
		return
	}
	in := scanner{buf: c.buf}
	r.Partitions, r.replicas = r.Partitions[:0], r.replicas[:0]
	for ; count > 0 && !in.malformed; count-- {
		var p Partition
		r.replicas = p.read(&in, r.replicas)
		p.LeaderEpoch, p.PartitionEpoch = in.int32(), in.int32()
		r.Partitions = append(r.Partitions, p)
	}
	c.skip(in)
}

// skip moves past what a scanner has read.
func (c *codec) skip(in scanner) {
	c.buf = c.buf[in.at:]
	if in.malformed {
		c.fail(errMalformed)
	}
}

const (
	recoveringBit = 1 << iota
	reportedBit
)

func (p *Partition) appendTo(buf []byte) []byte {
	var bits byte
	if p.Recovering {
		bits |= recoveringBit
	}
	if p.Reported {
		bits |= reportedBit
	}
	buf = appendInt32(append(appendInt32(buf, int32(p.Leader)), bits), int32(len(p.Replicas)))
	for _, r := range p.Replicas {
		buf = append(appendInt32(appendInt32(buf, int32(r.Broker)), int32(r.Dir)), r.stateAndRoles())
	}
	return buf
}

// read appends the partition's replicas to others, and returns them all.
func (p *Partition) read(in *scanner, replicas []Replica) []Replica {
	p.Leader = BrokerID(in.int32())
	bits, count, start := in.byte(), in.int32(), len(replicas)
	p.Recovering, p.Reported = bits&recoveringBit != 0, bits&reportedBit != 0
	in.malformed = in.malformed || count < 0
	for ; count > 0 && !in.malformed; count-- {
		r := Replica{Broker: BrokerID(in.int32()), Dir: DirRef(in.int32())}
		r.setStateAndRoles(in.byte())
		replicas = append(replicas, r)
	}
	p.Replicas = replicas[start:]
	return replicas
}

// appendInt32 writes what number does.
func appendInt32(buf []byte, v int32) []byte {
	zigzag := uint32(v<<1) ^ uint32(v>>31)
	for ; zigzag >= 0x80; zigzag >>= 7 {
		buf = append(buf, byte(zigzag)|0x80)
	}
	return append(buf, byte(zigzag))
}

// scanner reads bytes and varints. Past a fault it yields zeros.
type scanner struct {
	buf       []byte
	at        int
	malformed bool
}

func (s *scanner) byte() byte {
	if s.at == len(s.buf) {
		s.malformed = true
		return 0
	}
	s.at++
	return s.buf[s.at-1]
}

func (s *scanner) int32() int32 {
	if s.at < len(s.buf) && s.buf[s.at] < 0x80 {
		zigzag := int32(s.buf[s.at])
		s.at++
		return zigzag>>1 ^ -(zigzag & 1)
	}
	v := s.int64()
	s.malformed = s.malformed || v != int64(int32(v))
	return int32(v)
}

func (s *scanner) int64() int64 {
	v, size := binary.Varint(s.buf[s.at:])
	s.at, s.malformed = s.at+max(size, 0), s.malformed || size <= 0
	return v
}
