package transport

import (
	"io"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/node/limits"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// A request may take some tens of times its size once decoded.
const (
	maxRequest = 8 << 20
	// maxEnvelope adds room for the inner request's header and for who sent it.
	maxEnvelope = maxRequest + 128<<10
	// maxAlterPartition holds maxEntries partitions. A broker sends all its ISR changes at once, and cannot split them.
	maxAlterPartition = 32 << 20
)

// receive reads the next request, once the budget has room for it. If it is an
// Envelope that is too large, the refusal is returned in place of the body.
func (c *call) receive() (body []byte, refusal kmsg.Response, err error) {
	size, err := wire.ReadSize(c.reader, c.server.config.Network.MaxRequestBytes)
	if err != nil {
		return nil, nil, err
	}
	start, err := c.reader.Peek(min(size, wire.FixedHeaderBytes))
	if err != nil {
		return nil, nil, err
	}
	var bodySize int
	c.header, bodySize = wire.PeekHeader(start, size)
	if err := c.checkSize(bodySize); err != nil {
		refusal, err := c.refuseUnread(size, err)
		return nil, refusal, err
	}
	frame, err := c.readFrame(size)
	if err != nil {
		return nil, nil, err
	}
	c.header, body, err = wire.ParseHeader(frame)
	return body, nil, err
}

func (c *call) checkSize(body int) error {
	limit := maxRequest
	switch {
	case body <= limit:
	case c.header.Key == kmsg.Envelope:
		limit = maxEnvelope
	case c.header.Key == kmsg.AlterPartition && c.fromBroker():
		limit = maxAlterPartition
	}
	if body > limit {
		return request.Refuse(kerr.MessageTooLarge, "%s has %d bytes, and the limit is %d", c.header, body, limit)
	}
	return nil
}

// fromBroker reports whether the request is a broker's own, and not one that it passes on.
func (c *call) fromBroker() bool {
	needs := c.server.apis[c.header.Key].needs
	return needs == kmsg.ACLOperationClusterAction && c.header.Key != kmsg.Envelope && !c.forwarded && c.has(needs)
}

func (c *call) has(right kmsg.ACLOperation) bool { return c.check(right, acl.Cluster()) == acl.Allowed }

// refuseUnread answers a broker's Envelope, and closes any other connection. The broker
// would send the same request again, ahead of those of all its other clients.
func (c *call) refuseUnread(size int, reason error) (kmsg.Response, error) {
	if c.header.Key != kmsg.Envelope || !c.has(kmsg.ACLOperationClusterAction) {
		return nil, reason
	}
	c.server.complain("oversized", "refusing a forwarded request", "broker", c.RemoteAddr(), "error", reason)
	_, err := c.reader.Discard(size)
	return &kmsg.EnvelopeResponse{ErrorCode: request.Code(reason)}, err
}

func (c *call) readFrame(size int) ([]byte, error) {
	start, err := c.reader.Peek(min(size, c.reader.Size())) // nothing is set aside on a client's word alone
	if err != nil {
		return nil, err
	}
	if size <= limits.FreeRequestBytes {
		c.in = append(c.in[:0], start...)
		_, err := c.reader.Discard(size)
		return c.in, err
	}
	if err := c.lease.TakeFrame(c.ctx, c.class(size <= limits.SmallRequestBytes), size); err != nil {
		return nil, err
	}
	frame := make([]byte, size) // at once: to grow it would copy megabytes, which Go cannot interrupt
	_, err = io.ReadFull(c.reader, frame)
	return frame, err
}

func (c *call) class(small bool) limits.Class {
	switch {
	case c.fromBroker(), c.header.Key == operatorKey && c.has(kmsg.ACLOperationDescribe):
		return limits.ClusterRequest
	case small:
		return limits.SmallRequest
	default:
		return limits.LargeRequest
	}
}
