package transport

import (
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/node/limits"
)

const (
	// maxEntries bounds the topics, configs, ACLs and so on of one request, together.
	maxEntries = 500_000
	// maxWholeEntries is far more than there are features, or than a node has listeners.
	maxWholeEntries = 1000
	// maxEnvelopeEntries is for tagged fields, of which an Envelope has none so far.
	maxEnvelopeEntries = 16

	// A request whose entries cannot be counted is kept small, and taken to be full of ids.
	// These are Fetch, FetchSnapshot and heartbeats.
	maxUncounted   = 64 << 10
	uncountedEntry = 16
)

// shapes has a request's shape at each version. One is learned when it is first needed.
type shapes []func() (wire.Shape, bool)

func shapesOf(newRequest func() kmsg.Request, newest int16) (all shapes) {
	for version := range newest + 1 {
		all = append(all, sync.OnceValues(func() (wire.Shape, bool) { return wire.ShapeOf(newRequest(), version) }))
	}
	return all
}

// weigh waits until the budget has room to decode and serve a request, or refuses it.
func (c *call) weigh(a api, body []byte) error {
	if err := c.checkSize(len(body)); err != nil {
		return err
	}
	entries, err := c.countEntries(a, body)
	if err != nil {
		return err
	}
	limit := maxEntries
	if a.key == kmsg.Envelope {
		limit = maxEnvelopeEntries
	} else if a.whole {
		limit = maxWholeEntries
	}
	if entries > limit {
		return request.Refuse(kerr.MessageTooLarge, "%s has %d entries, and the limit is %d", c.header, entries, limit)
	}
	work := limits.Work(len(body), entries)
	if work <= limits.FreeWork || a.key == kmsg.Envelope { // what an Envelope carries is weighed in its turn
		return nil
	}
	return c.lease.TakeWork(c.ctx, c.class(work <= limits.SmallWork), work)
}

func (c *call) countEntries(a api, body []byte) (int, error) {
	shape, known := a.shapes[c.header.Version]()
	if !known && len(body) > maxUncounted {
		return 0, request.Refuse(kerr.MessageTooLarge, "%s has %d bytes, and the limit is %d", c.header, len(body), maxUncounted)
	}
	if !known {
		return len(body) / uncountedEntry, nil
	}
	entries, err := shape.Entries(body)
	if err != nil {
		return 0, fmt.Errorf("%w: %s: %w", kerr.InvalidRequest, c.header, err)
	}
	return entries, nil
}
