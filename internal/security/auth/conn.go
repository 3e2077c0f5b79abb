package auth

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	errSessionEnded = errors.New("the SASL session has ended and the client has not logged in again; see connections.max.reauth.ms")
	errTokenExpired = fmt.Errorf("%w: the delegation token has expired", ErrAuthentication)
	errOutOfPlace   = fmt.Errorf("%w: no SASL request is due", kerr.IllegalSaslState)
)

// Conn is a connection that a Server has admitted. With SASL it has a session,
// which may end unless the client logs in again (KIP-368). Its own methods, and
// Read, are for one goroutine at a time.
type Conn struct {
	net.Conn
	sasl *saslServer // nil without SASL

	mechanism  string
	exchange   exchange  // the login that is under way, if any
	refusal    error     // of a login; nothing is served after it
	granted    *grant    // by the last login
	ends       time.Time // zero if the session does not end
	handedOver bool
}

// Admit says why a request that has arrived must not be served, and the
// connection be closed.
func (c *Conn) Admit(key kmsg.Key) error {
	switch {
	case c.refusal != nil:
		return c.refusal
	case c.exchange != nil && key != kmsg.SASLAuthenticate:
		return fmt.Errorf("%w: the client sent %s in the middle of a login", ErrWrongProtocol, key.Name())
	case c.exchange != nil, key == kmsg.SASLHandshake, !c.ended():
		return nil
	case c.ends.Equal(c.granted.expires):
		return errTokenExpired
	}
	return errSessionEnded
}

func (c *Conn) ended() bool { return !c.ends.IsZero() && !time.Now().Before(c.ends) }

// Handshake begins a login. It fills in resp even if it fails.
func (c *Conn) Handshake(req *kmsg.SASLHandshakeRequest, resp *kmsg.SASLHandshakeResponse) error {
	again := c.granted != nil
	if c.sasl == nil || again && (c.ends.IsZero() || req.Version == 0) {
		resp.ErrorCode = kerr.IllegalSaslState.Code
		return errOutOfPlace
	}
	resp.SupportedMechanisms = c.sasl.names
	if again {
		resp.SupportedMechanisms = []string{c.mechanism}
	}
	if !slices.Contains(resp.SupportedMechanisms, req.Mechanism) {
		resp.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		c.refusal = fmt.Errorf("%w: the client asked for mechanism %.40q, and may use %v",
			ErrAuthentication, req.Mechanism, resp.SupportedMechanisms)
		return c.refusal
	}
	c.mechanism, c.exchange = req.Mechanism, c.sasl.mechanisms[req.Mechanism].begin()
	return nil
}

// Authenticate takes the next step of a login. It fills in resp even if it fails.
func (c *Conn) Authenticate(req *kmsg.SASLAuthenticateRequest, resp *kmsg.SASLAuthenticateResponse) error {
	if c.exchange == nil || len(req.SASLAuthBytes) > maxAuthFrame {
		resp.ErrorCode, resp.ErrorMessage = kerr.IllegalSaslState.Code, new("The connection is past authentication.")
		return errOutOfPlace
	}
	reply, granted, err := c.exchange.step(req.SASLAuthBytes)
	if granted != nil && c.granted != nil && granted.Identity != c.granted.Identity {
		err = fmt.Errorf("%w: a connection of %s cannot log in again as another, or by other means", ErrAuthentication, c.granted.Principal)
	}
	if err != nil {
		time.Sleep(c.sasl.failureDelay)
		resp.ErrorCode, resp.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("Authentication failed: invalid credentials")
		c.refusal = err
		return err
	}
	resp.SASLAuthBytes = reply
	if granted != nil {
		c.exchange = nil
		resp.SessionLifetimeMillis = c.beginSession(granted).Milliseconds()
	}
	return nil
}

// beginSession returns how long the session lasts, or zero if it does not end.
func (c *Conn) beginSession(granted *grant) time.Duration {
	now := time.Now()
	c.granted, c.ends = granted, granted.expires
	if limit := c.sasl.lifetimes[c.mechanism]; limit > 0 && (c.ends.IsZero() || now.Add(limit).Before(c.ends)) {
		c.ends = now.Add(limit)
	}
	if c.ends.IsZero() {
		return 0
	}
	return max(c.ends.Sub(now), time.Millisecond)
}

// HandOver is for a connection that goes on in another protocol than Kafka's, and so
// cannot carry a login. Whenever its session ends, the secret that was last proven
// is judged again, which is all that the client's logging in again could show.
// It fails where Admit would.
func (c *Conn) HandOver() error {
	c.handedOver = true
	const privateRequest kmsg.Key = -1
	return c.Admit(privateRequest)
}

// Read fails once the login of a connection that was handed over no longer holds.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil || !c.handedOver || !c.ended() {
		return n, err
	}
	granted := c.granted
	if granted.recheck != nil {
		granted = granted.recheck()
	}
	switch {
	case granted != nil:
		c.beginSession(granted)
		return n, nil
	case c.granted.ByToken:
		return 0, errTokenExpired
	}
	return 0, fmt.Errorf("%w: the password of %s has been changed or deleted", ErrAuthentication, c.granted.Principal)
}
