package kraft

import (
	"fmt"
	"iter"
	"math"
)

// Entry is a record in its place in a log, with its fields not yet decoded. It
// points into its batch.
type Entry struct {
	Offset  int64
	Epoch   int32
	Type    Type
	Version int16
	body    []byte
}

// Decode returns the entry's record, which shares no memory with the batch.
func (e Entry) Decode() (Record, error) {
	r, err := decode(e.Type, e.Version, e.body)
	if err != nil {
		return nil, fmt.Errorf("offset %d: %w", e.Offset, err)
	}
	return r, nil
}

// Entries yields the entries of all batches in data, and stops after the first error.
func Entries(data []byte) iter.Seq2[Entry, error] { return entriesOf(Batches(data)) }

func entriesOf(batches iter.Seq2[Batch, error]) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for batch, err := range batches {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for entry, err := range batch.Entries() {
				if !yield(entry, err) || err != nil {
					return
				}
			}
		}
	}
}

// Entries yields the batch's entries, and stops after the first error.
func (b Batch) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		c := codec{buf: b.Raw[headerBytes:], reading: true}
		for offset := b.BaseOffset; offset < b.EndOffset; offset++ {
			entry, err := b.readEntry(&c, offset)
			if err != nil {
				yield(Entry{}, fmt.Errorf("offset %d: %w", offset, err))
				return
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}

func (b Batch) readEntry(batch *codec, offset int64) (Entry, error) {
	key, value := batch.readLogRecord(offset - b.BaseOffset)
	if offset == b.EndOffset-1 && len(batch.buf) > 0 {
		batch.corrupt("bytes follow the batch's last record")
	}
	if batch.err != nil {
		return Entry{}, batch.err
	}
	entry := Entry{Offset: offset, Epoch: b.Epoch}
	c := codec{buf: value, reading: true}
	if b.Control {
		entry.Type, entry.Version = c.readControlFrame(key)
	} else {
		entry.Type, entry.Version = c.readMetadataFrame()
	}
	entry.body = c.buf
	return entry, c.err
}

// readLogRecord consumes one record of a batch.
func (c *codec) readLogRecord(offsetDelta int64) (key, value []byte) {
	record := codec{buf: c.readSized(), reading: true}
	record.take(1)      // attributes
	record.readVarint() // timestamp delta
	if record.readVarint() != offsetDelta {
		record.corrupt("a record is out of sequence")
	}
	key, value = record.readSized(), record.readSized()
	if c.err == nil {
		c.err = record.err
	}
	return key, value
}

// readSized reads bytes that follow a signed length, which is -1 for null.
func (c *codec) readSized() []byte {
	n := c.readVarint()
	if n < -1 || n > int64(len(c.buf)) {
		c.corrupt("a record runs past the end")
		return nil
	}
	return c.take(max(int(n), 0))
}

func (c *codec) readMetadataFrame() (Type, int16) {
	frame, id, version := c.readUvarint(), c.readUvarint(), c.readUvarint()
	if frame != frameVersion || id >= int(firstControlType) || version > math.MaxInt16 {
		c.corrupt("not a metadata record")
	}
	return Type(id), int16(version)
}

// readControlFrame finds the type in the key, after the key's own version.
func (c *codec) readControlFrame(key []byte) (t Type, version int16) {
	if len(key) < 4 || key[2] != 0 {
		c.corrupt("not a control record")
		return 0, 0
	}
	c.int16(&version)
	return firstControlType + Type(key[3]), version
}
