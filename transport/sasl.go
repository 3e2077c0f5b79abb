package transport

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
)

// Package auth answers the SASL requests that open a connection. Those that get this
// far are of a client that logs in again (KIP-368), or else out of place.
func saslHandshake() api {
	return define(terms{max: 1},
		func(c *call, req *kmsg.SASLHandshakeRequest, resp *kmsg.SASLHandshakeResponse) error {
			c.auditLogin(c.Handshake(req, resp))
			return nil
		},
		func(_ *kmsg.SASLHandshakeRequest, resp *kmsg.SASLHandshakeResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

func saslAuthenticate() api {
	return define(terms{max: 2},
		func(c *call, req *kmsg.SASLAuthenticateRequest, resp *kmsg.SASLAuthenticateResponse) error {
			c.auditLogin(c.Authenticate(req, resp))
			return nil
		},
		func(_ *kmsg.SASLAuthenticateRequest, resp *kmsg.SASLAuthenticateResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
		})
}

func (c *call) auditLogin(refusal error) {
	if refusal != nil && !errors.Is(refusal, kerr.IllegalSaslState) {
		c.server.audit.Warn("login denied", "client", c.origin.Addr, "listener", c.listener, "error", refusal)
	}
}
