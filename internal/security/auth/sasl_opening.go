package auth

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// logIn serves the SASL requests that open a connection. It reads without a
// buffer, so it takes nothing of the request that follows.
func (c *Conn) logIn(versions VersionsFunc) error {
	header, rest, err := c.readRequest()
	for err == nil && header.Key == kmsg.ApiVersions {
		if err = c.answerVersions(header, rest, versions); err == nil {
			header, rest, err = c.readRequest()
		}
	}
	if err == nil {
		err = c.answerHandshake(header, rest)
	}
	step := c.answerStep
	if header.Version == 0 {
		step = c.answerBareStep
	}
	for err == nil && c.granted == nil {
		err = step()
	}
	return err
}

func (c *Conn) readRequest() (wire.Header, []byte, error) {
	frame, err := wire.ReadFrame(c.Conn, nil, maxAuthFrame)
	if err != nil {
		return wire.Header{}, nil, err
	}
	return wire.ParseHeader(frame)
}

func (c *Conn) writeResponse(to wire.Header, resp kmsg.Response) error {
	frame, err := wire.AppendResponse(nil, to, resp)
	if err == nil {
		_, err = c.Write(frame)
	}
	return err
}

func (c *Conn) answerVersions(header wire.Header, rest []byte, versions VersionsFunc) error {
	req := kmsg.NewPtrApiVersionsRequest()
	switch err := wire.ParseBody(header, rest, req); {
	case errors.Is(err, wire.ErrUnsupportedVersion):
		return c.writeResponse(header, &kmsg.ApiVersionsResponse{
			ErrorCode: kerr.UnsupportedVersion.Code,
			ApiKeys:   []kmsg.ApiVersionsResponseApiKey{{ApiKey: req.Key(), MaxVersion: req.MaxVersion()}},
		})
	case err != nil:
		return err
	default:
		return c.writeResponse(header, versions(req))
	}
}

// parseExpected decodes req, the only request that may come next.
func parseExpected(header wire.Header, rest []byte, req kmsg.Request) error {
	if header.Key.Int16() != req.Key() {
		return fmt.Errorf("%w: the client sent %s where %s was due; %s", ErrWrongProtocol, header, kmsg.NameForKey(req.Key()), checkProtocol)
	}
	return wire.ParseBody(header, rest, req)
}

func (c *Conn) answerHandshake(header wire.Header, rest []byte) error {
	var req kmsg.SASLHandshakeRequest
	if err := parseExpected(header, rest, &req); err != nil {
		return err
	}
	var resp kmsg.SASLHandshakeResponse
	refusal := c.Handshake(&req, &resp)
	return cmp.Or(refusal, c.writeResponse(header, &resp))
}

func (c *Conn) answerStep() error {
	header, rest, err := c.readRequest()
	if err != nil {
		return err
	}
	var req kmsg.SASLAuthenticateRequest
	if err := parseExpected(header, rest, &req); err != nil {
		return err
	}
	var resp kmsg.SASLAuthenticateResponse
	refusal := c.Authenticate(&req, &resp)
	if refusal != nil && !errors.Is(refusal, ErrAuthentication) {
		return refusal
	}
	return cmp.Or(refusal, c.writeResponse(header, &resp))
}

// answerBareStep is answerStep after version 0 of SaslHandshake, where a message
// has only a size before it, and a refusal is a closed connection.
func (c *Conn) answerBareStep() error {
	message, err := wire.ReadFrame(c.Conn, nil, maxAuthFrame)
	if err != nil {
		return err
	}
	var resp kmsg.SASLAuthenticateResponse
	if err := c.Authenticate(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}, &resp); err != nil {
		return err
	}
	_, err = c.Write(kbin.AppendBytes(nil, resp.SASLAuthBytes))
	return err
}
