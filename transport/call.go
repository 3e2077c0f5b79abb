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
	"github.com/controllerd/controllerd/internal/node/limits"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// call is one request being served.
type call struct {
	*conn
	ctx       context.Context //nolint:containedctx // a call lasts no longer than its request
	header    wire.Header
	origin    origin
	forwarded bool
	quota     mutationQuota

	stream func() (wire.Stream, error) // if set, it encodes the response
	sent   func()                      // if set, it is called once the response is no longer needed
}

// answer serves the connection's next request, but leaves a peer's unanswered.
func (c *call) answer() error {
	defer c.finish()
	body, resp, err := c.receive()
	if err != nil || c.header.Key == peerKey {
		return err
	}
	if resp == nil {
		if resp, err = c.dispatch(body); err != nil {
			return err
		}
	}
	return c.reply(resp)
}

func (c *call) finish() {
	c.lease.Release()
	if c.sent != nil {
		c.sent()
	}
}

// dispatch answers a request. An error closes the connection, or if the
// request was forwarded is reported on its Envelope.
func (c *call) dispatch(body []byte) (kmsg.Response, error) {
	if !c.forwarded {
		if err := c.Admit(c.header.Key); err != nil {
			return nil, err
		}
	}
	a, known := c.server.apis[c.header.Key]
	if !known || c.forwarded && !a.forwarded {
		return nil, request.Refuse(kerr.InvalidRequest,
			"a controller does not serve %s; is this a client that should connect to a broker?", c.header)
	}
	if c.header.Version < a.min || c.header.Version > a.max {
		if c.header.Key == kmsg.ApiVersions {
			return unsupportedAPIVersions(a), nil
		}
		return nil, request.Refuse(kerr.UnsupportedVersion, "%s is not among the versions served, %d to %d", c.header, a.min, a.max)
	}
	denial := c.require(a.needs)
	if err := c.takeRank(a, denial); err != nil {
		return nil, err
	}
	req, err := c.decode(a, body)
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

// errOverloaded keeps clients from piling up requests by losing one connection after another.
var errOverloaded = errors.New("too many requests of closed connections are still being served")

// takeRank notes what a request shows of its connection.
func (c *call) takeRank(a api, denial error) error {
	switch {
	case a.key == kmsg.ApiVersions, a.key == operatorKey: // anyone begins so, and a command has rights of its own
	case a.key == kmsg.SASLHandshake, a.key == kmsg.SASLAuthenticate: // a broker logs in again however busy we are
	case a.needs == kmsg.ACLOperationClusterAction && denial == nil:
		c.slot.Use(limits.Broker)
	case c.server.config.Capacity.Controller.Lingering() > c.server.config.Network.MaxConnections:
		return errOverloaded
	default:
		c.slot.Use(limits.Client)
	}
	return nil
}

func (c *call) refuse(a api, req kmsg.Request, err error) (kmsg.Response, error) {
	c.stream = nil
	if errors.Is(err, errNotLoaded) || c.forwarded && errors.Is(err, kerr.NotController) {
		return nil, err // brokers and tools try another node after either
	}
	return a.refuse(req, err), nil
}

func (c *call) decode(a api, body []byte) (kmsg.Request, error) {
	if err := c.weigh(a, body); err != nil {
		return nil, err
	}
	req := a.newRequest()
	err := wire.ParseBody(c.header, body, req)
	if err == nil && storesTexts(a.key) {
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
	return leader.Do(core.Because(c.cause(c.requestName()), c.metered(job)))
}

func (c *call) cause(reason string) metadata.Cause {
	return metadata.Cause{Reason: reason, By: c.Name(), Client: c.origin.Addr.String()}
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
