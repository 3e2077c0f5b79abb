package auth

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

type props = map[string]string

var quiet = hclog.NewNullLogger()

func merge(all ...props) props {
	merged := props{}
	for _, p := range all {
		maps.Copy(merged, p)
	}
	return merged
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantError also checks that err quotes no password: all of those in these tests contain "-secret".
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "-secret") {
		t.Errorf("got error %v, want one with %q and no password", err, text)
	}
}

type state struct {
	loading bool
	users   []credentials.ScramUser
	tokens  map[string]Token
}

func (s state) Loaded() bool { return !s.loading }

func (s state) ScramCredential(user string, m credentials.ScramMechanism) (credentials.ScramCredential, bool) {
	for _, u := range s.users {
		if u.Name == user && u.Mechanism == m {
			return u.Credential, true
		}
	}
	return credentials.ScramCredential{}, false
}

func (s state) DelegationToken(id string) (Token, bool) {
	token, ok := s.tokens[id]
	return token, ok
}

func versions(*kmsg.ApiVersionsRequest) *kmsg.ApiVersionsResponse {
	resp := kmsg.NewPtrApiVersionsResponse()
	for key, top := range map[kmsg.Key]int16{kmsg.ApiVersions: 4, kmsg.SASLHandshake: 1, kmsg.SASLAuthenticate: 2, kmsg.Metadata: 12} {
		resp.ApiKeys = append(resp.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: top})
	}
	return resp
}

// listener is a server whose Metadata response has the caller's identity as its cluster id.
type listener struct {
	address  string
	refusals chan error
}

func listen(t *testing.T, protocol string, p props, credentials Credentials) listener {
	t.Helper()
	p = merge(props{"connection.failed.authentication.delay.ms": "0"}, p)
	server, err := NewServer(p, Listener{"CONTROLLER", protocol}, credentials, quiet)
	if err != nil {
		t.Fatal(err)
	}
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	l := listener{socket.Addr().String(), make(chan error, 1000)}
	var running sync.WaitGroup
	t.Cleanup(func() { _ = socket.Close(); running.Wait() })
	running.Go(func() {
		for raw, err := socket.Accept(); err == nil; raw, err = socket.Accept() {
			running.Go(func() { l.serve(t.Context(), server, raw) })
		}
	})
	return l
}

func (l listener) serve(ctx context.Context, server *Server, raw net.Conn) {
	conn, id, err := server.Accept(ctx, raw, versions)
	if err != nil {
		select {
		case l.refusals <- err:
		default:
		}
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = answer(conn, id)
}

// answer serves an admitted connection as package transport does, and returns why it ended.
func answer(conn *Conn, id Identity) error {
	for {
		frame, err := wire.ReadFrame(conn, nil, 1<<20)
		if err != nil {
			return err
		}
		header, body, _ := wire.ParseHeader(frame)
		if err := conn.Admit(header.Key); err != nil {
			return err
		}
		req := header.Key.Request()
		_ = wire.ParseBody(header, body, req)
		resp := req.ResponseKind()
		switch req := req.(type) {
		case *kmsg.SASLHandshakeRequest:
			_ = conn.Handshake(req, resp.(*kmsg.SASLHandshakeResponse))
		case *kmsg.SASLAuthenticateRequest:
			_ = conn.Authenticate(req, resp.(*kmsg.SASLAuthenticateResponse))
		case *kmsg.MetadataRequest:
			self, _ := netip.ParseAddrPort(conn.LocalAddr().String())
			resp = &kmsg.MetadataResponse{
				ClusterID: new(fmt.Sprint(id)), Brokers: []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: int32(self.Port())}},
			}
		default:
			resp = versions(nil)
		}
		_, _ = conn.Write(must(wire.AppendResponse(nil, header, resp)))
	}
}

func (l listener) refusal(t *testing.T) error {
	t.Helper()
	select {
	case err := <-l.refusals:
		return err
	case <-time.After(time.Minute):
		t.Fatal("the server refused nobody")
		return nil
	}
}

func whoAmI(conn net.Conn) (string, error) {
	resp := kmsg.MetadataResponse{Version: 4}
	if err := roundTrip(conn, &kmsg.MetadataRequest{Version: 4}, &resp); err != nil {
		return "", err
	}
	return *resp.ClusterID, nil
}

func (l listener) ask(t *testing.T, c *Client) (string, error) {
	conn, err := c.Dial(t.Context(), l.address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return whoAmI(conn)
}

func (l listener) admits(t *testing.T, c *Client, want string) {
	t.Helper()
	if got, err := l.ask(t, c); got != want {
		t.Errorf("admitted as %q with error %v, want %q", got, err, want)
	}
}

// refuses checks the server's error for why, and returns the client's.
func (l listener) refuses(t *testing.T, c *Client, why string) error {
	t.Helper()
	got, err := l.ask(t, c)
	if err == nil {
		t.Fatalf("admitted as %s", got)
	}
	wantError(t, l.refusal(t), why)
	return err
}

func newClient(protocol string, p ...props) *Client {
	return must(NewClient(merge(merge(p...), props{"security.protocol": protocol}), quiet))
}

func loginAs(mechanism, user, password string, options ...string) props {
	module := scramModule
	if mechanism == mechanismPlain {
		module = plainModule
	}
	return props{
		"sasl.mechanism": mechanism,
		jaasSetting:      fmt.Sprintf("%s required username=%q password=%q %s;", module, user, password, strings.Join(options, " ")),
	}
}
