package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/security/acl"
)

const (
	// authTimeout bounds TLS and SASL together. It leaves room for a JVM's first
	// handshake on a loaded machine.
	authTimeout = 30 * time.Second
	// maxAuthFrame bounds a frame before authentication. PLAIN and SCRAM need a
	// few hundred bytes.
	maxAuthFrame = 16 << 10
)

var (
	// ErrAuthentication means that the server refused a SASL login.
	ErrAuthentication = errors.New("authentication failed")
	// ErrNotLoaded means that a login cannot be judged yet. The client gets no
	// answer, since Kafka's clients retry a closed connection but not a refusal.
	ErrNotLoaded = errors.New("the login is not this node's own, and stored SCRAM users are not loaded yet")
	// ErrWrongProtocol means that the other end does not speak this end's protocol.
	ErrWrongProtocol = errors.New("wrong protocol")

	errTimeout = fmt.Errorf("not authenticated within %v: %w", authTimeout, os.ErrDeadlineExceeded)
)

// Identity is the outcome of authentication.
type Identity struct {
	Principal acl.Principal
	// ByToken is set if a delegation token stood in for the principal.
	ByToken bool
}

// VersionsFunc answers an ApiVersions request that comes before the SASL
// exchange. The response must list SaslHandshake 0-1 and SaslAuthenticate 0-2.
// Its version is overwritten, so it must not be shared.
type VersionsFunc func(*kmsg.ApiVersionsRequest) *kmsg.ApiVersionsResponse

// Server authenticates the connections of one listener. It is safe for concurrent use.
type Server struct {
	tls   *tlsSide // nil without TLS
	rules mappingRules
	sasl  *saslServer // nil without SASL
}

// NewServer reads a listener's settings, keys and logins. It refuses what Check
// refuses. credentials is used only if SCRAM is enabled.
func NewServer(properties map[string]string, l Listener, stored Credentials, log hclog.Logger) (*Server, error) {
	if _, err := Check(properties, l); err != nil {
		return nil, err
	}
	server := new(Server)
	if err := server.configure(l.settings(properties), l.Protocol, stored, log); err != nil {
		return nil, fmt.Errorf("listener %s: %w", l.Name, err)
	}
	return server, nil
}

func (s *Server) configure(set settings, protocolName string, stored Credentials, log hclog.Logger) error {
	p, err := parseProtocol(protocolName)
	if err != nil {
		return err
	}
	if p.tls {
		if s.tls, err = newTLSServer(set, p, log); err != nil {
			return err
		}
		const setting = "ssl.principal.mapping.rules"
		if s.rules, err = parseMappingRules(set.getOr(setting, "DEFAULT")); err != nil {
			return set.errorf(setting, "%w", err)
		}
	}
	if p.sasl {
		s.sasl, err = newSASLServer(set, stored)
	}
	return err
}

// Accept authenticates a connection that was just accepted, and returns the one
// to use in its place, positioned at the next request and without a deadline.
// It waits for the client, so call it on the connection's own goroutine.
//
// On error raw is closed. The error is fit for a log line, and is io.EOF if the
// client left without a byte, as a port check does.
func (s *Server) Accept(ctx context.Context, raw net.Conn, versions VersionsFunc) (conn *Conn, id Identity, err error) {
	err = bounded(ctx, raw, func() (err error) {
		conn, id, err = s.authenticate(ctx, raw, versions)
		return err
	})
	if err != nil {
		return nil, Identity{}, err
	}
	return conn, id, nil
}

func (s *Server) authenticate(ctx context.Context, raw net.Conn, versions VersionsFunc) (*Conn, Identity, error) {
	conn, err := sniff(raw, s.tls != nil)
	if err != nil {
		return nil, Identity{}, err
	}
	var state tls.ConnectionState
	if s.tls != nil {
		secured := s.tls.server(conn)
		if err := secured.HandshakeContext(ctx); err != nil {
			return nil, Identity{}, fmt.Errorf("TLS handshake: %w", nameSHA1(err))
		}
		conn, state = secured, secured.ConnectionState()
	}
	if s.sasl == nil {
		principal, err := s.certified(state)
		return &Conn{Conn: conn}, Identity{Principal: principal}, err
	}
	c := &Conn{Conn: conn, sasl: s.sasl}
	if err := c.logIn(versions); err != nil {
		return nil, Identity{}, fmt.Errorf("SASL: %w", err)
	}
	return c, c.granted.Identity, nil
}

// certified returns the principal that a client's certificate stands for.
func (s *Server) certified(state tls.ConnectionState) (acl.Principal, error) {
	if len(state.VerifiedChains) == 0 {
		return acl.Anonymous(), nil
	}
	dn, err := distinguishedName(state.PeerCertificates[0].RawSubject)
	if err != nil {
		return acl.Principal{}, err
	}
	name, err := s.rules.userName(dn)
	return acl.User(name), err
}

// bounded runs a handshake on conn until ctx ends or authTimeout has passed,
// and closes conn unless it succeeds.
func bounded(ctx context.Context, conn net.Conn, handshake func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, authTimeout, errTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := handshake()
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}
