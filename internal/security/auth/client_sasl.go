package auth

import (
	"context"
	"fmt"
	"net"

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

// logIn runs the client's side of SASL at version 1 of both requests, which
// every Kafka since 2.2 serves. That spares the round trip of ApiVersions.
func logIn(ctx context.Context, conn net.Conn, mechanism sasl.Mechanism) error {
	if err := offer(conn, mechanism.Name()); err != nil {
		return err
	}
	session, message, err := mechanism.Authenticate(ctx, conn.RemoteAddr().String())
	for done := false; err == nil && !done; {
		resp := kmsg.SASLAuthenticateResponse{Version: 1}
		if err := roundTrip(conn, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message}, &resp); err != nil {
			return withHint(err, "the password may be wrong, or the server still loading its SCRAM users; see its log")
		}
		if resp.ErrorCode != 0 {
			return fmt.Errorf("%w with %s: check the username and password (%s)", ErrAuthentication, mechanism.Name(), kerr.TypedErrorForCode(resp.ErrorCode).Message)
		}
		done, message, err = session.Challenge(resp.SASLAuthBytes)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", mechanism.Name(), err)
	}
	return nil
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
