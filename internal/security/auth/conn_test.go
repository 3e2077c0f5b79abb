package auth

import (
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

var (
	tenMinutes = props{"connections.max.reauth.ms": "600000"}
	bob        = loginAs(sha256Name, "bob", "bob-secret")
)

// session is both ends of a connection that has logged in. It is for use in a synctest bubble.
type session struct {
	client *clientConn
	server *Conn
	id     Identity
	stored *state
}

func openSession(t *testing.T, listener, login props) session {
	t.Helper()
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	s := session{client: &clientConn{Conn: far, mechanism: newClient("SASL_PLAINTEXT", login).sasl}, stored: new(stored())}
	server := must(NewServer(merge(saslListener, listener), Listener{"CONTROLLER", "SASL_PLAINTEXT"}, s.stored, quiet))
	loggedIn := make(chan error)
	go func() { loggedIn <- s.client.logIn(t.Context()) }()
	var err error
	s.server, s.id, err = server.Accept(t.Context(), near, versions)
	if err := errors.Join(err, <-loggedIn); err != nil {
		t.Fatal(err)
	}
	return s
}

// serve answers requests, and gives the reason once it has closed the connection.
func (s session) serve() <-chan error {
	ended := make(chan error, 1)
	go func() {
		ended <- answer(s.server, s.id)
		_ = s.server.Close()
	}()
	return ended
}

func (s session) ask(t *testing.T) error {
	if err := s.client.Reauthenticate(t.Context()); err != nil {
		return err
	}
	_, err := whoAmI(s.client)
	return err
}

// stream sends a byte over a connection that was handed over.
func (s session) stream() error {
	go func() { _, _ = s.client.Write([]byte{1}) }()
	_, err := s.server.Read(make([]byte, 1))
	return err
}

func TestSessionEndsUnlessTheClientLogsInAgain(t *testing.T) {
	for name, c := range map[string]struct {
		listener, login props
		lasts           time.Duration
		why             string
	}{
		"the plain key":   {tenMinutes, bob, 10 * time.Minute, "session has ended"},
		"PLAIN":           {tenMinutes, loginAs("PLAIN", "alice", "alice-secret"), 10 * time.Minute, "session has ended"},
		"a token":         {nil, tokenLogin("live"), time.Hour, "token has expired"},
		"a token, sooner": {tenMinutes, tokenLogin("live"), 10 * time.Minute, "session has ended"},
		"one mechanism": {
			merge(tenMinutes, props{"listener.name.controller.scram-sha-256.connections.max.reauth.ms": "60000"}),
			bob, time.Minute, "session has ended",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := openSession(t, c.listener, c.login)
			ended := s.serve()
			time.Sleep(c.lasts - time.Second)
			if _, err := whoAmI(s.client); err != nil {
				t.Errorf("%s: within the session: %v", name, err)
			}
			time.Sleep(time.Second)
			if _, err := whoAmI(s.client); err == nil {
				t.Fatalf("%s: a request was served after the session", name)
			}
			wantError(t, <-ended, c.why)
		})
	}
}

func TestClientLogsInAgainWhileItsPasswordHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openSession(t, tenMinutes, bob)
		ended := s.serve()
		for _, pause := range []time.Duration{time.Minute, 7 * time.Minute, 7 * time.Minute, 24 * time.Hour} {
			time.Sleep(pause)
			if err := s.ask(t); err != nil {
				t.Fatalf("after %v: %v", pause, err)
			}
		}
		s.stored.users[0] = must(credentials.ParseAddScram("SCRAM-SHA-256=[name=bob,password=new-secret]"))
		time.Sleep(8 * time.Minute)
		if err := s.ask(t); !errors.Is(err, ErrAuthentication) {
			t.Errorf("with the old password: %v", err)
		}
		if _, err := whoAmI(s.client); err == nil {
			t.Fatal("the rest of the session was served after a refusal")
		}
		wantError(t, <-ended, "wrong password")
	})
}

func TestSecondLoginMustBeLikeTheFirst(t *testing.T) {
	for why, c := range map[string]struct{ listener, second props }{
		"SASL_AUTHENTICATION_FAILED": {tenMinutes, tokenLogin("live")},
		"SCRAM-SHA-256":              {tenMinutes, loginAs("PLAIN", "alice", "alice-secret")},
		"ILLEGAL_SASL_STATE":         {nil, bob},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := openSession(t, c.listener, bob)
			s.serve()
			s.client.mechanism = newClient("SASL_PLAINTEXT", c.second).sasl
			wantError(t, s.client.logIn(t.Context()), why)
		})
	}
}

func TestHandedOverConnectionLastsAsLongAsItsSecret(t *testing.T) {
	for name, c := range map[string]struct {
		login props
		why   string // empty if no stored secret bears on it
	}{
		"a stored user":      {bob, "changed or deleted"},
		"a token":            {tokenLogin("live"), "token has expired"},
		"the node's own one": {loginAs(sha512Name, "node", "node-secret"), ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := openSession(t, tenMinutes, c.login)
			s.stored.tokens["live"] = Token{acl.User("dave"), time.Now().Add(48 * time.Hour)}
			handOver := s.server.HandOver()
			time.Sleep(24 * time.Hour)
			if err := errors.Join(handOver, s.stream()); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			*s.stored = state{}
			time.Sleep(10 * time.Minute)
			if err := s.stream(); c.why != "" {
				wantError(t, err, c.why)
			} else if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func TestEndedSessionIsNotHandedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openSession(t, tenMinutes, bob)
		time.Sleep(10 * time.Minute)
		wantError(t, s.server.HandOver(), "session has ended")
	})
}
