package kraft

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
)

// Where each field of a batch's header starts.
const (
	atBaseOffset      = 0
	atLength          = 8 // counts the bytes after this field
	atEpoch           = 12
	atMagic           = 16
	atCRC             = 17 // covers the bytes after this field
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducer        = 43 // id, epoch and sequence: all -1 in this log
	atCount           = 57
	headerBytes       = 61
)

const (
	magic           = 2
	compressionBits = 0x07
	controlBit      = 0x20
	// maxReadBatchBytes is eight times what KRaft puts in a batch.
	maxReadBatchBytes = 64 << 20
)

func checksum(batch []byte) uint32 {
	return crc32.Checksum(batch[atAttributes:], crc32.MakeTable(crc32.Castagnoli))
}

// Batch is a record batch whose checksum has been verified.
type Batch struct {
	BaseOffset int64
	EndOffset  int64 // the offset after its last record
	Epoch      int32
	Timestamp  int64 // of its newest record, in Unix milliseconds
	Control    bool
	Raw        []byte // the whole batch, in the memory that it was parsed from
}

// ParseBatch checks the batch that data starts with. The next one starts
// len(Raw) bytes further on.
func ParseBatch(data []byte) (Batch, error) {
	size, err := batchSize(data)
	if err != nil {
		return Batch{}, err
	}
	if size > len(data) {
		return Batch{}, fmt.Errorf("%w: a batch has %d of its %d bytes", ErrTruncated, len(data), size)
	}
	raw := data[:size:size]
	base := int64(binary.BigEndian.Uint64(raw[atBaseOffset:]))
	if checksum(raw) != binary.BigEndian.Uint32(raw[atCRC:]) {
		return Batch{}, fmt.Errorf("%w: the batch at offset %d fails its checksum", ErrCorrupt, base)
	}
	attributes := binary.BigEndian.Uint16(raw[atAttributes:])
	if attributes&compressionBits != 0 {
		return Batch{}, fmt.Errorf("the batch at offset %d is compressed, which no metadata batch is", base)
	}
	count := int64(binary.BigEndian.Uint32(raw[atCount:]))
	if base < 0 || base+count < base || count != int64(binary.BigEndian.Uint32(raw[atLastOffsetDelta:]))+1 {
		return Batch{}, fmt.Errorf("%w: the batch at offset %d does not number its %d records densely", ErrCorrupt, base, count)
	}
	return Batch{
		BaseOffset: base,
		EndOffset:  base + count,
		Epoch:      int32(binary.BigEndian.Uint32(raw[atEpoch:])),
		Timestamp:  int64(binary.BigEndian.Uint64(raw[atMaxTimestamp:])),
		Control:    attributes&controlBit != 0,
		Raw:        raw,
	}, nil
}

func batchSize(data []byte) (int, error) {
	if len(data) < headerBytes {
		return 0, fmt.Errorf("%w: %d bytes are too few for a batch", ErrTruncated, len(data))
	}
	if data[atMagic] != magic {
		return 0, fmt.Errorf("%w: a batch has format %d, not %d", ErrCorrupt, data[atMagic], magic)
	}
	size := atEpoch + int64(binary.BigEndian.Uint32(data[atLength:]))
	if size < headerBytes || size > maxReadBatchBytes {
		return 0, fmt.Errorf("%w: a batch claims %d bytes, outside %d to %d", ErrCorrupt, size, headerBytes, maxReadBatchBytes)
	}
	return int(size), nil
}

// Batches yields the batches in data, and stops after the first error. A Fetch
// reply from KRaft may end in part of a batch, which gives ErrTruncated.
func Batches(data []byte) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		for rest := data; len(rest) > 0; {
			batch, err := ParseBatch(rest)
			if !yield(batch, err) || err != nil {
				return
			}
			rest = rest[len(batch.Raw):]
		}
	}
}

// ReadBatches is Batches for a stream. It holds one batch at a time, so each
// is valid only until the next.
func ReadBatches(r io.Reader) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		var buf bytes.Buffer
		for {
			batch, err := readBatch(r, &buf)
			if errors.Is(err, io.EOF) || !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

// readBatch grows buf by the bytes that arrive, not by those that a header claims.
func readBatch(r io.Reader, buf *bytes.Buffer) (Batch, error) {
	buf.Reset()
	if _, err := buf.ReadFrom(io.LimitReader(r, headerBytes)); err != nil {
		return Batch{}, err
	}
	if buf.Len() == 0 {
		return Batch{}, io.EOF
	}
	size, err := batchSize(buf.Bytes())
	if err != nil {
		return Batch{}, err
	}
	if _, err := buf.ReadFrom(io.LimitReader(r, int64(size-headerBytes))); err != nil {
		return Batch{}, err
	}
	return ParseBatch(buf.Bytes())
}
