package transport

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
)

// Package auth answers the SASL requests that open a connection. Any that get
// this far are out of place.
var errLateSASL = request.Refuse(kerr.IllegalSaslState, "The connection is past authentication.")

func saslHandshake() api {
	return define(terms{max: 1},
		func(*call, *kmsg.SASLHandshakeRequest, *kmsg.SASLHandshakeResponse) error { return errLateSASL },
		func(_ *kmsg.SASLHandshakeRequest, resp *kmsg.SASLHandshakeResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

func saslAuthenticate() api {
	return define(terms{max: 2},
		func(*call, *kmsg.SASLAuthenticateRequest, *kmsg.SASLAuthenticateResponse) error { return errLateSASL },
		func(_ *kmsg.SASLAuthenticateRequest, resp *kmsg.SASLAuthenticateResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
		})
}
