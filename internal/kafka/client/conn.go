// Package client sends Kafka requests to one node, or to whichever controller of a
// quorum leads. The commands, the simulated brokers and the tests share it.
package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// DialFunc opens a connection that is ready for requests, so TLS and SASL
// belong in it.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

// saslSession is a DialFunc's connection whose login may run out (KIP-368).
type saslSession interface {
	// Reauthenticate logs in again, if that is due.
	Reauthenticate(ctx context.Context) error
}

// Dialer opens Conns. The zero value uses plain TCP.
type Dialer struct {
	Dial     DialFunc
	ClientID string
	// Check, unless it is nil, can turn down each new connection.
	Check func(context.Context, *Conn) error
}

// Conn sends one request at a time, and is not safe for concurrent use. A
// request that fails on the way, or whose context ends, closes it.
type Conn struct {
	conn     net.Conn
	reader   *bufio.Reader
	clientID string
	served   *kmsg.ApiVersionsResponse

	correlationID int32
	out, in       []byte
}

// Connect dials address and asks which versions it serves.
func (d Dialer) Connect(ctx context.Context, address string) (*Conn, error) {
	dial := d.Dial
	if dial == nil {
		dial = dialTCP
	}
	raw, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	c := &Conn{conn: raw, reader: bufio.NewReader(raw), clientID: d.ClientID}
	err = c.learnVersions(ctx)
	if err == nil && d.Check != nil {
		err = d.Check(ctx, c)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (c *Conn) learnVersions(ctx context.Context) error {
	const sinceKafka39 = 4
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "controllerd", "1"
	resp, err := c.RequestAt(ctx, req, sinceKafka39)
	if err != nil {
		return err
	}
	c.served = resp.(*kmsg.ApiVersionsResponse)
	if err := kerr.ErrorForCode(c.served.ErrorCode); err != nil {
		return fmt.Errorf("ApiVersions from %s: %w", c.conn.RemoteAddr(), err)
	}
	return nil
}

// Served returns what the server said of its APIs and features on connecting.
func (c *Conn) Served() *kmsg.ApiVersionsResponse { return c.served }

// Serves reports whether the server has an API.
func (c *Conn) Serves(key kmsg.Key) bool {
	return slices.ContainsFunc(c.served.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return api.ApiKey == key.Int16() })
}

// Close ends the connection. It may be called from any goroutine.
func (c *Conn) Close() { _ = c.conn.Close() }

// Request sends req at the highest version that both sides know. It implements
// kmsg.Requestor, so req.RequestWith(ctx, conn) returns a typed response.
func (c *Conn) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if err := c.negotiate(req); err != nil {
		return nil, err
	}
	return c.RequestAt(ctx, req, req.GetVersion())
}

// RequestAt sends req at the given version, whether or not the server offers it.
func (c *Conn) RequestAt(ctx context.Context, req kmsg.Request, version int16) (kmsg.Response, error) {
	req.SetVersion(version)
	resp := req.ResponseKind()
	err := c.exchange(ctx, req, resp)
	c.in = nil // resp keeps it
	if err != nil {
		return nil, err
	}
	return resp, nil
}

// RequestInto is Request without the garbage: it decodes over resp, whose byte
// slices are valid until the next call on c.
func (c *Conn) RequestInto(ctx context.Context, req kmsg.Request, resp kmsg.Response) error {
	if err := c.negotiate(req); err != nil {
		return err
	}
	return c.exchange(ctx, req, resp)
}

// Forward sends req in an Envelope, as a broker does for a client. An error
// code on the Envelope itself is returned as its kerr value.
func (c *Conn) Forward(ctx context.Context, req kmsg.Request, from wire.Origin) (kmsg.Response, error) {
	if err := c.negotiate(req); err != nil {
		return nil, err
	}
	return c.ForwardAt(ctx, req, req.GetVersion(), from)
}

// ForwardAt is Forward with the inner request at the given version.
func (c *Conn) ForwardAt(ctx context.Context, req kmsg.Request, version int16, from wire.Origin) (kmsg.Response, error) {
	req.SetVersion(version)
	inner, err := wire.AppendBareRequest(nil, c.correlationID, c.clientID, req)
	if err != nil {
		return nil, err
	}
	envelope, err := wire.Seal(inner, from).RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(envelope.ErrorCode); err != nil {
		return nil, fmt.Errorf("forward %s: %w", kmsg.NameForKey(req.Key()), err)
	}
	resp := req.ResponseKind()
	if _, err := wire.ParseResponse(envelope.ResponseData, resp); err != nil {
		return nil, err
	}
	return resp, nil
}

func (c *Conn) negotiate(req kmsg.Request) error {
	for i := range c.served.ApiKeys {
		api := &c.served.ApiKeys[i]
		if api.ApiKey != req.Key() {
			continue
		}
		if api.MinVersion > req.MaxVersion() {
			return fmt.Errorf("%w: %s needs %s v%d", wire.ErrUnsupportedVersion, c.conn.RemoteAddr(), kmsg.NameForKey(req.Key()), api.MinVersion)
		}
		req.SetVersion(min(api.MaxVersion, req.MaxVersion()))
		return nil
	}
	return fmt.Errorf("%w: %s does not serve %s", wire.ErrUnknownAPI, c.conn.RemoteAddr(), kmsg.NameForKey(req.Key()))
}

func (c *Conn) exchange(ctx context.Context, req kmsg.Request, resp kmsg.Response) (err error) {
	c.correlationID++
	if c.out, err = wire.AppendRequest(c.out[:0], c.correlationID, c.clientID, req); err != nil {
		return err
	}
	resp.SetVersion(req.GetVersion())
	if err = ctx.Err(); err == nil {
		stop := context.AfterFunc(ctx, c.Close)
		err = c.roundTrip(ctx, resp)
		stop()
	}
	if err == nil {
		return nil
	}
	c.Close()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if errors.Is(err, io.EOF) {
		err = fmt.Errorf("it closed the connection without an answer (%w)", err)
	}
	return fmt.Errorf("%s to %s: %w", kmsg.NameForKey(req.Key()), c.conn.RemoteAddr(), err)
}

func (c *Conn) roundTrip(ctx context.Context, resp kmsg.Response) (err error) {
	if session, ok := c.conn.(saslSession); ok {
		if err := session.Reauthenticate(ctx); err != nil {
			return err
		}
	}
	if _, err := c.conn.Write(c.out); err != nil {
		return err
	}
	if c.in, err = wire.ReadFrame(c.reader, c.in, math.MaxInt32); err != nil {
		return err
	}
	correlationID, err := wire.ParseResponse(c.in, resp)
	if err == nil && correlationID != c.correlationID {
		return fmt.Errorf("%w: answer to request %d while waiting for %d", wire.ErrMalformed, correlationID, c.correlationID)
	}
	return err
}
