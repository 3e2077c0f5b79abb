package transport

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// A request may take some tens of times its size once decoded. So only brokers
// may send the largest, and large ones are decoded one at a time.
const (
	largeRequest    = 1 << 20
	maxAdminRequest = 8 << 20
)

// call is one request being served.
type call struct {
	*conn
	ctx       context.Context //nolint:containedctx // a call lasts no longer than its request
	header    wire.Header
	origin    origin
	forwarded bool
	quota     mutationQuota
}

// dispatch answers a request. An error closes the connection, or if the
// request was forwarded is reported on its Envelope.
func (c *call) dispatch(body []byte) (kmsg.Response, error) {
	a, known := c.server.apis[c.header.Key]
	if !known || c.forwarded && !a.forwarded {
		return nil, request.Refuse(kerr.InvalidRequest, "a controller does not serve %s; is this a client that should connect to a broker?", c.header)
	}
	if c.header.Version < a.min || c.header.Version > a.max {
		if c.header.Key == kmsg.ApiVersions {
			return unsupportedAPIVersions(a), nil
		}
		return nil, request.Refuse(kerr.UnsupportedVersion, "%s is not among the versions served, %d to %d", c.header, a.min, a.max)
	}
	denial := c.require(a.needs)
	req, err := c.decode(a, body, denial == nil && a.needs == kmsg.ACLOperationClusterAction)
	if err != nil {
		return nil, err
	}
	if denial != nil {
		return c.refuse(a, req, denial)
	}
	resp, err := a.serve(c, req)
	if err != nil {
		if a.audited {
			c.audit("", request.Code(err))
		}
		return c.refuse(a, req, err)
	}
	c.quota.report(resp)
	return resp, nil
}

func (c *call) refuse(a api, req kmsg.Request, err error) (kmsg.Response, error) {
	if errors.Is(err, errNotLoaded) || c.forwarded && errors.Is(err, kerr.NotController) {
		return nil, err // brokers and tools try another node after either
	}
	return a.refuse(req, err), nil
}

func (c *call) decode(a api, body []byte, fromBroker bool) (kmsg.Request, error) {
	if len(body) > maxAdminRequest && !fromBroker {
		return nil, request.Refuse(kerr.MessageTooLarge, "%s has %d bytes, and the limit is %d", c.header, len(body), maxAdminRequest)
	}
	if len(body) > largeRequest {
		c.server.decoding.Lock()
		defer c.server.decoding.Unlock()
	}
	req := a.newRequest()
	err := wire.ParseBody(c.header, body, req)
	if err == nil && (a.audited || a.key == kmsg.BrokerRegistration) {
		err = checkTexts(reflect.ValueOf(req))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", kerr.InvalidRequest, err)
	}
	return req, nil
}

func (c *call) controller() *writer.Controller { return c.server.config.Controller }

func (c *call) raft() *raftnode.Node { return c.server.config.Raft }

// state returns what this node has applied, which on a follower may be behind.
func (c *call) state() *metadata.State { return c.server.config.FSM.Image().State }

// leader returns this node's leadership, or NOT_CONTROLLER.
func (c *call) leader() (*writer.Leader, error) { return c.controller().Await(c.ctx) }

// write has the writer decide a request, and returns once that is committed.
func (c *call) write(decide func(*core.Core, *metadata.Draft)) error {
	return c.submit(core.Once(decide))
}

// writeInSlices is write for a decision that may take several drafts.
func (c *call) writeInSlices(start func(*core.Core) func(*metadata.Draft) bool) error {
	return c.submit(core.Sliced(start))
}

func (c *call) submit(job core.Job) error {
	leader, err := c.leader()
	if err != nil {
		return err
	}
	return leader.Do(c.metered(job))
}

// audit logs the outcome of an admin change to one resource.
func (c *call) audit(resource string, code int16) {
	outcome := "OK"
	if err := kerr.TypedErrorForCode(code); err != nil {
		outcome = err.Message
	}
	c.server.config.Loggers.Pace()
	c.server.audit.Info("admin request", "request", c.requestName(), "resource", resource,
		"principal", c.Name(), "client", c.origin.Addr.String(), "outcome", outcome)
}

func (c *call) requestName() string {
	switch c.header.Key {
	case peerKey:
		return "RaftPeer"
	case operatorKey:
		return "OperatorCommand"
	default:
		return c.header.Key.Name()
	}
}
