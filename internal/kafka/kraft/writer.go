package kraft

import (
	"cmp"
	"encoding/binary"
	"math/bits"
)

// DefaultMaxBatchBytes is the size at which KRaft ends a batch.
const DefaultMaxBatchBytes = 8 << 20

// WriterOptions say where a Writer's records go in the log, and in what form.
type WriterOptions struct {
	Offset    int64 // of the first record
	Epoch     int32
	Timestamp int64 // in Unix milliseconds
	// Level picks record versions. The Writer moves it when it writes a
	// FeatureLevel record for metadata.version.
	Level Level
	// MaxBatchBytes bounds a batch of several records; 0 means
	// DefaultMaxBatchBytes. Brokers may act on each batch as it comes, so a
	// change that must appear whole needs one batch, or a transaction.
	MaxBatchBytes int
}

// Writer appends record batches to a byte slice. It keeps no reference to a
// record, and allocates only to grow its buffers. The zero value is ready for
// Reset.
type Writer struct {
	options WriterOptions // Offset is that of the open batch, or of the next
	buf     []byte
	value   codec

	// The open batch, if count is above 0.
	start   int
	count   int
	control bool
}

// NewWriter returns a Writer that appends to dst.
func NewWriter(dst []byte, options WriterOptions) *Writer {
	w := new(Writer)
	w.Reset(dst, options)
	return w
}

// Reset drops what the Writer holds, and makes it append to dst.
func (w *Writer) Reset(dst []byte, options WriterOptions) {
	options.MaxBatchBytes = cmp.Or(options.MaxBatchBytes, DefaultMaxBatchBytes)
	*w = Writer{options: options, buf: dst, value: w.value}
}

// Append gives r the next offset. It starts a new batch when the open one is
// full, and between control and metadata records. It fails, having written
// nothing, if brokers could not read r: see Version and MaxStringBytes.
func (w *Writer) Append(r Record) error {
	version, err := Version(r, w.options.Level)
	if err != nil {
		return err
	}
	return w.appendVersion(r, version)
}

func (w *Writer) appendVersion(r Record, version int16) error {
	t := r.Type()
	if err := w.value.encode(r, t, version); err != nil {
		return err
	}
	const maxFramingBytes = 24
	if t.IsControl() != w.control || len(w.buf)-w.start+len(w.value.buf)+maxFramingBytes > w.options.MaxBatchBytes {
		w.EndBatch()
	}
	if w.count == 0 {
		w.start, w.control = len(w.buf), t.IsControl()
		w.buf = append(w.buf, make([]byte, headerBytes)...)
	}
	w.appendLogRecord(t, w.value.buf)
	if feature, ok := r.(*FeatureLevel); ok && feature.Name == MetadataVersion {
		w.options.Level = Level(feature.Level)
	}
	return nil
}

func (w *Writer) appendLogRecord(t Type, value []byte) {
	key := []byte{1} // a length of -1
	if w.control {
		key = []byte{4 << 1, 0, 0, 0, byte(t - firstControlType)} // a length of 4, version 0, the type
	}
	const zeroFields = 3 // attributes, timestamp delta, count of headers
	size := zeroFields + varintBytes(w.count) + len(key) + varintBytes(len(value)) + len(value)

	buf := binary.AppendVarint(w.buf, int64(size))
	buf = append(buf, 0, 0)
	buf = binary.AppendVarint(buf, int64(w.count))
	buf = append(buf, key...)
	buf = binary.AppendVarint(buf, int64(len(value)))
	buf = append(buf, value...)
	buf = append(buf, 0)
	w.buf = buf
	w.count++
}

func varintBytes(n int) int { return (bits.Len(uint(n)<<1|1) + 6) / 7 }

// EndBatch seals the open batch, if there is one.
func (w *Writer) EndBatch() {
	if w.count == 0 {
		return
	}
	batch := w.buf[w.start:]
	binary.BigEndian.PutUint64(batch[atBaseOffset:], uint64(w.options.Offset))
	binary.BigEndian.PutUint32(batch[atLength:], uint32(len(batch)-atEpoch))
	binary.BigEndian.PutUint32(batch[atEpoch:], uint32(w.options.Epoch))
	batch[atMagic] = magic
	if w.control {
		binary.BigEndian.PutUint16(batch[atAttributes:], controlBit)
	}
	binary.BigEndian.PutUint32(batch[atLastOffsetDelta:], uint32(w.count-1))
	binary.BigEndian.PutUint64(batch[atBaseTimestamp:], uint64(w.options.Timestamp))
	binary.BigEndian.PutUint64(batch[atMaxTimestamp:], uint64(w.options.Timestamp))
	for i := atProducer; i < atCount; i++ {
		batch[i] = 0xff
	}
	binary.BigEndian.PutUint32(batch[atCount:], uint32(w.count))
	binary.BigEndian.PutUint32(batch[atCRC:], checksum(batch))
	w.options.Offset += int64(w.count)
	w.start, w.count = len(w.buf), 0
}

// NextOffset returns the offset that the next record will get.
func (w *Writer) NextOffset() int64 { return w.options.Offset + int64(w.count) }

// Len returns the length of dst with all that was appended, the open batch too.
func (w *Writer) Len() int { return len(w.buf) }

// Bytes seals the open batch, and returns dst with all that was appended.
func (w *Writer) Bytes() []byte {
	w.EndBatch()
	return w.buf
}
