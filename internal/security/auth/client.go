package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/sasl"
)

// Client makes authenticated connections. It is safe for concurrent use.
type Client struct {
	tls       *tlsSide // nil without TLS
	checkHost bool
	sasl      sasl.Mechanism // nil without SASL
	username  string
}

// NewClient reads the properties of an ordinary Kafka client: security.protocol,
// ssl.*, sasl.mechanism and sasl.jaas.config. With none it is plain TCP.
func NewClient(properties map[string]string, log hclog.Logger) (*Client, error) {
	if err := checkClient(properties); err != nil {
		return nil, err
	}
	s := settings{properties: properties}
	p, err := parseProtocol(s.getOr("security.protocol", "PLAINTEXT"))
	if err != nil {
		return nil, s.errorf("security.protocol", "%w", err)
	}
	c, err := newTransportClient(s, p, log)
	if err != nil || !p.sasl {
		return c, err
	}
	name := s.get("sasl.mechanism")
	if err := checkMechanism(s, "sasl.mechanism", name); err != nil {
		return nil, err
	}
	options, err := clientLogin(s, name)
	if err != nil {
		return nil, err
	}
	if !options.complete() {
		return nil, fmt.Errorf("%s needs a username and a password in %s, or in the KafkaClient section of a JAAS file", name, jaasSetting)
	}
	c.sasl = clientMechanism(name, options)
	if !options.isToken() {
		c.username = options["username"]
	}
	return c, nil
}

// Username returns the user that NewClient logs in as, if SASL names one.
func (c *Client) Username() string { return c.username }

// NewPeerClient returns the client with which a node reaches listener l of its
// peers: it has the listener's stores, and logs in by
// sasl.mechanism.controller.protocol with the listener's own JAAS entry.
func NewPeerClient(properties map[string]string, l Listener, log hclog.Logger) (*Client, error) {
	if _, err := Check(properties, l); err != nil {
		return nil, err
	}
	s := l.settings(properties)
	p, err := parseProtocol(l.Protocol)
	if err != nil {
		return nil, err
	}
	c, err := newTransportClient(s, p, log)
	if err == nil && p.sasl {
		c.sasl, err = peerLogin(s)
	}
	if err != nil {
		return nil, fmt.Errorf("listener %s: %w", l.Name, err)
	}
	return c, nil
}

func peerLogin(s settings) (sasl.Mechanism, error) {
	name := s.get(peerMechanism)
	if err := checkMechanism(s, peerMechanism, name); err != nil {
		return nil, err
	}
	if !slices.Contains(s.list("sasl.enabled.mechanisms"), name) {
		return nil, s.errorf(peerMechanism, "%s is not among %s", name, s.key("sasl.enabled.mechanisms"))
	}
	options, err := serverLogin(s, name)
	if err != nil {
		return nil, err
	}
	if !options.complete() {
		return nil, fmt.Errorf("to reach other controllers, the JAAS entry for %s needs a username and a password", name)
	}
	return clientMechanism(name, options), nil
}

func newTransportClient(s settings, p protocol, log hclog.Logger) (*Client, error) {
	if !p.tls {
		return new(Client), nil
	}
	side, err := newTLSSide(s, log)
	if err != nil {
		return nil, err
	}
	return &Client{tls: side, checkHost: s.getOr("ssl.endpoint.identification.algorithm", "https") != ""}, nil
}

// Dial returns a connection that is ready for requests. ctx bounds only the
// dialling. A refused login wraps ErrAuthentication. With TLS 1.3 and no SASL,
// a refused certificate shows only at the first read.
func (c *Client) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, explainDial(address, err)
	}
	err = bounded(ctx, conn, func() (err error) {
		conn, err = c.secure(ctx, conn, address)
		if err != nil || c.sasl == nil {
			return err
		}
		session := &clientConn{Conn: conn, mechanism: c.sasl}
		conn = session
		return session.logIn(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", address, err)
	}
	return conn, nil
}

func (c *Client) secure(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	if c.tls == nil {
		return conn, nil
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	secured := c.tls.client(conn, host, c.checkHost)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", withHint(nameSHA1(err), "does that listener use TLS?"))
	}
	return secured, nil
}

// withHint adds a likely cause to the error of a connection that the server closed.
func withHint(err error, hint string) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return fmt.Errorf("%w (%s)", err, hint)
	}
	return err
}
