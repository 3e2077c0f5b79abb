package fsm

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Snapshot implements raft.FSM. It costs nothing until it is persisted.
func (f *FSM) Snapshot() (raft.FSMSnapshot, error) { return snapshot{f.Image()}, f.failure }

// Restore implements raft.FSM.
func (f *FSM) Restore(source io.ReadCloser) error {
	image, err := ReadImage(source)
	if err != nil {
		return err
	}
	f.restores.Add(1)
	f.publish(image)
	return nil
}

// SnapshotOf returns the snapshot of an FSM that starts at a state, with no log
// for brokers before it.
func SnapshotOf(s *metadata.State) raft.FSMSnapshot {
	return snapshot{&Image{State: s, Feed: feed.Log{}.With(feed.Segment{Part: metadata.Part{Start: s.End, End: s.End}})}}
}

type snapshot struct{ image *Image }

func (s snapshot) Release() {}

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.image.Write(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

// Write stores the image as varints and sized blocks: the format and position;
// the state's records, in blocks that an empty one ends; the staged entries;
// and the segments of the feed. It adds no checksum.
func (im *Image) Write(out io.Writer) error {
	w := blockWriter{bufio.NewWriterSize(out, 64<<10)}
	w.numbers(uint64(im.Format), im.Position)
	for block, err := range im.Encode() {
		if err != nil {
			return fmt.Errorf("encode the state: %w", err)
		}
		w.block(block)
	}
	w.block(nil)
	w.numbers(uint64(len(im.staged)))
	for _, e := range im.staged {
		w.block(e.encode())
	}
	w.numbers(uint64(im.Feed.Start()), uint64(len(im.Feed.Segments())))
	for _, s := range im.Feed.Segments() {
		w.numbers(uint64(s.End-s.Start), uint64(s.Level), uint64(s.Epoch), uint64(s.Time))
		w.block(s.Data)
	}
	return w.Flush()
}

// ReadImage is the reverse of Image.Write.
func ReadImage(source io.Reader) (*Image, error) {
	r := blockReader{source: bufio.NewReaderSize(source, 64<<10)}
	format := metadata.Format(r.number())
	r.fail(format.Readable())
	image := &Image{Position: r.number()}
	image.State = r.state(format)
	for n := r.number(); n > 0 && r.err == nil; n-- {
		e, err := decodeEntry(bytes.Clone(r.block()))
		image.staged = append(image.staged, e)
		r.fail(err)
	}
	image.Feed = r.feed(image.State)
	if r.err != nil {
		return nil, fmt.Errorf("read a snapshot: %w", r.err)
	}
	return image, nil
}

// blockWriter leaves errors to Flush, which reports the first.
type blockWriter struct{ *bufio.Writer }

func (w blockWriter) numbers(values ...uint64) {
	for _, value := range values {
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), value))
	}
}

func (w blockWriter) block(data []byte) {
	w.numbers(uint64(len(data)))
	_, _ = w.Write(data)
}

// blockReader yields zeros after its first error.
type blockReader struct {
	source *bufio.Reader
	buffer bytes.Buffer
	err    error
}

func (r *blockReader) fail(err error) {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if r.err == nil {
		r.err = err
	}
}

func (r *blockReader) number() uint64 {
	if r.err != nil {
		return 0
	}
	value, err := binary.ReadUvarint(r.source)
	r.fail(err)
	return value
}

// block is valid until the next. It takes memory as the bytes arrive.
func (r *blockReader) block() []byte {
	r.buffer.Reset()
	if size := int64(r.number()); r.err == nil {
		_, err := io.CopyN(&r.buffer, r.source, size)
		r.fail(err)
	}
	return r.buffer.Bytes()
}

func (r *blockReader) state(format metadata.Format) *metadata.State {
	d := metadata.NewDraft(metadata.Empty(), 0, metadata.Limits{})
	d.Format = format
	for block := r.block(); len(block) > 0 && r.err == nil; block = r.block() {
		d.Replay(block)
	}
	state, _, err := d.Finish()
	r.fail(err)
	return state
}

func (r *blockReader) feed(state *metadata.State) (log feed.Log) {
	end := metadata.Offset(r.number())
	log = log.With(feed.Segment{Part: metadata.Part{Start: end, End: end}})
	for n := r.number(); n > 0 && r.err == nil; n-- {
		s := feed.Segment{Part: metadata.Part{Start: end, End: end + metadata.Offset(r.number()), Level: kraft.Level(r.number())}}
		s.Epoch, s.Time, s.Data = int32(r.number()), int64(r.number()), bytes.Clone(r.block())
		if records := s.End - s.Start; records <= 0 || int64(records) > int64(len(s.Data)) {
			r.fail(fmt.Errorf("the segment at offset %d has %d records in %d bytes", s.Start, records, len(s.Data)))
		}
		log, end = log.With(s), s.End
	}
	if r.err == nil && end != state.End {
		r.fail(fmt.Errorf("the log for brokers ends at %d, and the state at %d", end, state.End))
	}
	return log
}
