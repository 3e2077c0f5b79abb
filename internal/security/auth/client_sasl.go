package auth

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

func clientMechanism(name string, options login) sasl.Mechanism {
	user := scram.Auth{User: options["username"], Pass: options["password"], IsToken: options.isToken()}
	switch name {
	case mechanismPlain:
		return plain.Auth{User: user.User, Pass: user.Pass}.AsMechanism()
	case credentials.ScramSHA256.String():
		return user.AsSha256Mechanism()
	default:
		return user.AsSha512Mechanism()
	}
}

// clientConn is a connection that has logged in by SASL.
type clientConn struct {
	net.Conn
	mechanism sasl.Mechanism
	renewAt   time.Time // zero if the session does not end
}

// Reauthenticate logs in again if most of the session has passed (KIP-368). Call it
// before a request, while no response is outstanding.
func (c *clientConn) Reauthenticate(ctx context.Context) error {
	if c.renewAt.IsZero() || time.Now().Before(c.renewAt) {
		return nil
	}
	if err := c.logIn(ctx); err != nil {
		return fmt.Errorf("log in again: %w", err)
	}
	return nil
}

// logIn runs the client's side of SASL at version 1 of both requests, which
// every Kafka since 2.2 serves. That spares the round trip of ApiVersions.
func (c *clientConn) logIn(ctx context.Context) error {
	name := c.mechanism.Name()
	if err := offer(c.Conn, name); err != nil {
		return err
	}
	session, message, err := c.mechanism.Authenticate(ctx, c.RemoteAddr().String())
	for done := false; err == nil && !done; {
		sent, resp := time.Now(), kmsg.SASLAuthenticateResponse{Version: 1}
		if err := roundTrip(c.Conn, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message}, &resp); err != nil {
			return withHint(err, "the password may be wrong, or the server still loading its SCRAM users; see its log")
		}
		if resp.ErrorCode != 0 {
			return fmt.Errorf("%w with %s: check the username and password (%s)",
				ErrAuthentication, name, kerr.TypedErrorForCode(resp.ErrorCode).Message)
		}
		c.renewAt = renewalTime(sent, resp.SessionLifetimeMillis)
		done, message, err = session.Challenge(resp.SASLAuthBytes)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// renewalTime leaves the last quarter of a session for a request to reach the server.
func renewalTime(began time.Time, lifetimeMillis int64) time.Time {
	if lifetimeMillis <= 0 {
		return time.Time{}
	}
	return began.Add(sessionMillis(lifetimeMillis) / 4 * 3)
}

func offer(conn net.Conn, mechanism string) error {
	resp := kmsg.SASLHandshakeResponse{Version: 1}
	if err := roundTrip(conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism}, &resp); err != nil {
		return withHint(err, "does that listener have the same security protocol?")
	}
	switch resp.ErrorCode {
	case 0:
		return nil
	case kerr.UnsupportedSaslMechanism.Code:
		return fmt.Errorf("%w: the server has mechanisms %q, not %s", ErrAuthentication, resp.SupportedMechanisms, mechanism)
	default:
		return fmt.Errorf("%w: the server does not expect SASL (%s)", ErrWrongProtocol, kerr.TypedErrorForCode(resp.ErrorCode).Message)
	}
}

func roundTrip(conn net.Conn, req kmsg.Request, resp kmsg.Response) error {
	frame, err := wire.AppendRequest(nil, 0, "controllerd", req)
	if err == nil {
		_, err = conn.Write(frame)
	}
	if err == nil {
		frame, err = wire.ReadFrame(conn, frame, maxAuthFrame)
	}
	if err == nil {
		_, err = wire.ParseResponse(frame, resp)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", kmsg.NameForKey(req.Key()), err)
	}
	return nil
}
