package auth

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// saslSession carries one connection's SASL exchange in Kafka's requests. It
// reads without a buffer, so it takes nothing of the request that follows.
type saslSession struct {
	*saslServer
	conn net.Conn
}

func (s *saslServer) authenticate(conn net.Conn, versions VersionsFunc) (*grant, error) {
	session := saslSession{s, conn}
	header, rest, err := session.read()
	for err == nil && header.Key == kmsg.ApiVersions {
		if err = session.answerVersions(header, rest, versions); err == nil {
			header, rest, err = session.read()
		}
	}
	if err != nil {
		return nil, err
	}
	chosen, err := session.handshake(header, rest)
	if err != nil {
		return nil, err
	}
	step := session.step
	if header.Version == 0 {
		step = session.bareStep
	}
	for e := chosen.begin(); ; {
		if granted, err := step(e); granted != nil || err != nil {
			return granted, err
		}
	}
}

func (s saslSession) read() (wire.Header, []byte, error) {
	frame, err := wire.ReadFrame(s.conn, nil, maxAuthFrame)
	if err != nil {
		return wire.Header{}, nil, err
	}
	return wire.ParseHeader(frame)
}

func (s saslSession) write(to wire.Header, resp kmsg.Response) error {
	frame, err := wire.AppendResponse(nil, to, resp)
	if err == nil {
		_, err = s.conn.Write(frame)
	}
	return err
}

func (s saslSession) answerVersions(header wire.Header, rest []byte, versions VersionsFunc) error {
	req := kmsg.NewPtrApiVersionsRequest()
	switch err := wire.ParseBody(header, rest, req); {
	case errors.Is(err, wire.ErrUnsupportedVersion):
		return s.write(header, &kmsg.ApiVersionsResponse{
			ErrorCode: kerr.UnsupportedVersion.Code,
			ApiKeys:   []kmsg.ApiVersionsResponseApiKey{{ApiKey: req.Key(), MaxVersion: req.MaxVersion()}},
		})
	case err != nil:
		return err
	default:
		return s.write(header, versions(req))
	}
}

// parseExpected decodes req, the only request that may come next.
func parseExpected(header wire.Header, rest []byte, req kmsg.Request) error {
	if header.Key.Int16() != req.Key() {
		return fmt.Errorf("%w: the client sent %s where %s was due; check its security.protocol or listener.security.protocol.map",
			ErrWrongProtocol, header, kmsg.NameForKey(req.Key()))
	}
	return wire.ParseBody(header, rest, req)
}

func (s saslSession) handshake(header wire.Header, rest []byte) (mechanism, error) {
	var req kmsg.SASLHandshakeRequest
	if err := parseExpected(header, rest, &req); err != nil {
		return nil, err
	}
	resp := &kmsg.SASLHandshakeResponse{SupportedMechanisms: s.names}
	chosen, enabled := s.mechanisms[req.Mechanism]
	if !enabled {
		resp.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		_ = s.write(header, resp) // the refusal is the error to report
		return nil, fmt.Errorf("%w: the client asked for mechanism %.40q, and the listener has %v", ErrAuthentication, req.Mechanism, s.names)
	}
	return chosen, s.write(header, resp)
}

func (s saslSession) step(e exchange) (*grant, error) {
	header, rest, err := s.read()
	if err != nil {
		return nil, err
	}
	var req kmsg.SASLAuthenticateRequest
	if err := parseExpected(header, rest, &req); err != nil {
		return nil, err
	}
	reply, granted, err := s.judge(e, req.SASLAuthBytes)
	if errors.Is(err, ErrAuthentication) {
		_ = s.write(header, &kmsg.SASLAuthenticateResponse{ // the refusal is the error to report
			ErrorCode:    kerr.SaslAuthenticationFailed.Code,
			ErrorMessage: new("Authentication failed: invalid credentials"),
		})
	}
	if err != nil {
		return nil, err
	}
	return granted, s.write(header, &kmsg.SASLAuthenticateResponse{SASLAuthBytes: reply})
}

// bareStep is step after version 0 of SaslHandshake, where a message has only a
// size before it, and a refusal is a closed connection.
func (s saslSession) bareStep(e exchange) (*grant, error) {
	message, err := wire.ReadFrame(s.conn, nil, maxAuthFrame)
	if err != nil {
		return nil, err
	}
	reply, granted, err := s.judge(e, message)
	if err != nil {
		return nil, err
	}
	_, err = s.conn.Write(kbin.AppendBytes(nil, reply))
	return granted, err
}

func (s saslSession) judge(e exchange, message []byte) ([]byte, *grant, error) {
	reply, granted, err := e.step(message)
	if err != nil {
		time.Sleep(s.failureDelay)
	}
	return reply, granted, err
}
