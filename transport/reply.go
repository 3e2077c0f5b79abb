package transport

import (
	"bufio"
	"iter"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// What a reply takes of the budget, if the size of its request says nothing of it.
const (
	streamedReplyBytes = 4 * wire.ChunkBytes
	largeReplyBytes    = 8 << 20
)

// writers are shared, so that an idle connection holds no buffer for replies.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, wire.ChunkBytes) }}

// reply sends the response, or the stream that stands for it.
func (c *call) reply(resp kmsg.Response) error {
	w := writers.Get().(*bufio.Writer) //nolint:forcetypeassert // the pool has nothing else
	w.Reset(c.conn)
	defer writers.Put(w)
	defer w.Reset(nil)
	if err := c.encode(w, resp); err != nil {
		return err
	}
	return w.Flush()
}

func (c *call) encode(w *bufio.Writer, resp kmsg.Response) error {
	if c.stream != nil {
		stream, err := c.stream()
		if err != nil {
			return err
		}
		return stream.WriteFrame(w)
	}
	frame, err := wire.AppendResponse(w.AvailableBuffer(), c.header, resp)
	if err != nil {
		return err
	}
	_, err = w.Write(frame)
	return err
}

// streamItems has items take the place of an array of the response, so that only one
// of them is in memory at a time. They must be the same each time they are ranged over.
func streamItems[T any](c *call, resp kmsg.Response, array *[]T, items iter.Seq[T]) {
	c.streamMade(func() (wire.Stream, error) { return wire.StreamItems(c.header, resp, array, items) })
}

// streamMade has a stream whose bytes are made as it is written stand for the response.
func (c *call) streamMade(start func() (wire.Stream, error)) {
	c.stream = func() (wire.Stream, error) {
		stream, err := start()
		if err == nil && stream.Size > wire.ChunkBytes {
			err = c.lease.TakeReply(c.ctx, streamedReplyBytes)
		}
		return stream, err
	}
}

// streamBytes has content take the place of a field of the response.
func (c *call) streamBytes(resp kmsg.Response, field *[]byte, content wire.Stream) {
	c.stream = func() (wire.Stream, error) { return wire.StreamBytes(c.header, resp, field, content) }
}

// expectLargeReply waits until few others are being answered with a list that grows with
// the state, not with their request. Call it before the list is made.
func (c *call) expectLargeReply() error { return c.lease.TakeReply(c.ctx, largeReplyBytes) }
