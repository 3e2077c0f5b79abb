package auth

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

const sha256Name, sha512Name = "SCRAM-SHA-256", "SCRAM-SHA-512"

var saslListener = props{
	"sasl.enabled.mechanisms":                                 "GSSAPI",
	"listener.name.controller.sasl.enabled.mechanisms":        "PLAIN, SCRAM-SHA-256,SCRAM-SHA-512",
	"listener.name.controller.plain.sasl.jaas.config":         plainModule + ` required user_alice="alice-secret" user_nobody="";`,
	"listener.name.controller.scram-sha-512.sasl.jaas.config": scramModule + ` required username="node" password="node-secret";`,
	"listener.name.controller.scram-sha-256.sasl.jaas.config": scramModule + ` required username="idle" password="idle-secret";`,
	"sasl.mechanism.controller.protocol":                      sha512Name,
	"delegation.token.secret.key":                             "token-secret",
}

func stored() state {
	return state{
		users: []credentials.ScramUser{
			must(credentials.ParseAddScram("SCRAM-SHA-256=[name=bob,password=bob-secret]")),
			must(credentials.ParseAddScram("SCRAM-SHA-512=[name=CN=carol,password=cärol-secret,iterations=8192]")),
			must(credentials.ParseAddScram("SCRAM-SHA-512=[name=node,password=stored-secret,iterations=5000]")),
		},
		tokens: map[string]Token{
			"live": {acl.User("dave"), time.Now().Add(time.Hour)},
			"old":  {acl.User("dave"), time.Now().Add(-time.Second)},
		},
	}
}

func tokenLogin(id string) props {
	return loginAs(sha256Name, id, base64.StdEncoding.EncodeToString(credentials.TokenHMAC("token-secret", id)), "tokenauth=true")
}

// kgoOptions give a franz-go client the security of c, with its own side of SASL.
func kgoOptions(c *Client) []kgo.Opt {
	withoutSASL := *c
	withoutSASL.sasl = nil
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return withoutSASL.Dial(ctx, address) }
	return []kgo.Opt{kgo.Dialer(dial), kgo.SASL(c.sasl)}
}

func TestSASLAdmits(t *testing.T) {
	stores := testcert.NewCA(t, "ca").Issue("node", "127.0.0.1").Properties(testcert.PEM)
	for _, protocol := range []string{"SASL_PLAINTEXT", "SASL_SSL"} {
		l := listen(t, protocol, merge(saslListener, stores), stored())
		for want, login := range map[string]props{
			"{User:alice false}":    loginAs("PLAIN", "alice", "alice-secret"),
			"{User:bob false}":      loginAs(sha256Name, "bob", "bob-secret"),
			"{User:CN=carol false}": loginAs(sha512Name, "CN=carol", "cärol-secret"),
			"{User:dave true}":      tokenLogin("live"),
		} {
			c := newClient(protocol, stores, login)
			l.admits(t, c, want)

			franz := must(kgo.NewClient(append(kgoOptions(c), kgo.SeedBrokers(l.address))...))
			resp, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), franz)
			franz.Close()
			if err != nil || *resp.ClusterID != want {
				t.Errorf("kgo over %s: got %+v, %v, want %s", protocol, resp, err, want)
			}
		}
	}
}

func TestSASLRefuses(t *testing.T) {
	l := listen(t, "SASL_PLAINTEXT", saslListener, stored())
	for name, login := range map[string]props{
		"PLAIN, wrong password":          loginAs("PLAIN", "alice", "bob-secret"),
		"PLAIN, unknown user":            loginAs("PLAIN", "bob", "bob-secret"),
		"SCRAM, wrong password":          loginAs(sha256Name, "bob", "alice-secret"),
		"SCRAM, the other mechanism":     loginAs(sha512Name, "bob", "bob-secret"),
		"own login, wrong password":      loginAs(sha512Name, "node", "bob-secret"),
		"own password, another user":     loginAs(sha512Name, "CN=carol", "node-secret"),
		"a login that peers do not use":  loginAs(sha256Name, "idle", "idle-secret"),
		"expired token":                  tokenLogin("old"),
		"unknown token":                  tokenLogin("none"),
		"token, wrong HMAC":              loginAs(sha256Name, "live", "bob-secret", "tokenauth=true"),
		"a user's password, for a token": loginAs(sha256Name, "bob", "bob-secret", "tokenauth=true"),
	} {
		if err := l.refuses(t, newClient("SASL_PLAINTEXT", login), "wrong password"); !errors.Is(err, ErrAuthentication) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	_ = l.refuses(t, newClient("PLAINTEXT"), "where SASLHandshake was due")

	onlyPlain := listen(t, "SASL_PLAINTEXT", merge(saslListener, props{"listener.name.controller.sasl.enabled.mechanisms": "PLAIN"}), nil)
	wantError(t, onlyPlain.refuses(t, newClient("SASL_PLAINTEXT", tokenLogin("live")), sha256Name), `["PLAIN"]`)

	noTokens := listen(t, "SASL_PLAINTEXT", merge(saslListener, props{"delegation.token.secret.key": ""}), stored())
	keyless := base64.StdEncoding.EncodeToString(credentials.TokenHMAC("", "live"))
	_ = noTokens.refuses(t, newClient("SASL_PLAINTEXT", loginAs(sha256Name, "live", keyless, "tokenauth=true")), "wrong password")
}

func TestMalformedSASLMessages(t *testing.T) {
	server := must(newSASLServer(Listener{Name: "controller"}.settings(saslListener), stored()))
	for mechanism, messages := range map[string][]string{
		"PLAIN":    {"", "alice-secret", "\x00nobody\x00", "\x00stranger\x00", "root\x00alice\x00alice-secret", "\x00alice\x00alice-secret\x00"},
		sha256Name: {"", "\x00bob\x00bob-secret", "n,a=root,n=bob,r=x", "n,,n=bob,bob-secret", "p=tls-unique,,n=bob,r=x"},
	} {
		for _, message := range messages {
			_, _, err := server.mechanisms[mechanism].begin().step([]byte(message))
			wantError(t, err, ErrAuthentication.Error())
		}
	}
}

func TestPeersGetInBeforeStateIsLoaded(t *testing.T) {
	peer := must(NewPeerClient(saslListener, Listener{"CONTROLLER", "SASL_PLAINTEXT"}, quiet))
	loading := stored()
	loading.loading = true
	l := listen(t, "SASL_PLAINTEXT", saslListener, loading)
	l.admits(t, peer, "{User:node false}")
	err := l.refuses(t, newClient("SASL_PLAINTEXT", loginAs(sha256Name, "bob", "bob-secret")), "not loaded yet")
	if errors.Is(err, ErrAuthentication) {
		t.Errorf("a client that should retry was refused for good: %v", err)
	}
}

func TestOwnAndStoredPasswordsBothHold(t *testing.T) {
	l := listen(t, "SASL_PLAINTEXT", saslListener, stored())
	for _, password := range []string{"node-secret", "stored-secret", "node-secret"} {
		l.admits(t, newClient("SASL_PLAINTEXT", loginAs(sha512Name, "node", password)), "{User:node false}")
	}
}

func TestJAASFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jaas.conf")
	text := `KafkaServer { ` + plainModule + ` required username=a password=a-secret user_a=a-secret; };
		controller.KafkaServer {
			com.sun.security.auth.module.Krb5LoginModule required;
			` + plainModule + ` required username=b password=b-secret user_b=b-secret;
		};
		templated.KafkaServer { ` + plainModule + ` required user_c="${c-secret}"; };
		KafkaClient { ` + plainModule + ` required username=b password=b-secret; };`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p := props{"sasl.enabled.mechanisms": "PLAIN", peerMechanism: "PLAIN"}
	l := listen(t, "SASL_PLAINTEXT", merge(p, props{jaasFileSetting: path}), nil)
	t.Setenv("KAFKA_OPTS", "-Xmx1g -D"+jaasFileSetting+"="+path+" -Dother=1")
	l.admits(t, must(NewPeerClient(p, Listener{"CONTROLLER", "SASL_PLAINTEXT"}, quiet)), "{User:b false}")
	l.admits(t, newClient("SASL_PLAINTEXT", props{"sasl.mechanism": "PLAIN"}), "{User:b false}")
	_ = l.refuses(t, must(NewPeerClient(p, Listener{"OTHER", "SASL_PLAINTEXT"}, quiet)), `unknown user "a"`)
	_, err := NewServer(p, Listener{"TEMPLATED", "SASL_PLAINTEXT"}, nil, quiet)
	wantError(t, err, "user_c names a Java system property")
}

func (l listener) connect(t *testing.T) net.Conn {
	conn := must(net.Dial("tcp", l.address))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestOldAndFutureVersions(t *testing.T) {
	conn := listen(t, "SASL_PLAINTEXT", saslListener, stored()).connect(t)
	var served kmsg.ApiVersionsResponse
	if err := roundTrip(conn, &kmsg.ApiVersionsRequest{Version: 99}, &served); err != nil || served.ErrorCode != kerr.UnsupportedVersion.Code {
		t.Fatalf("got %+v, %v", served, err)
	}
	if err := roundTrip(conn, &kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, new(kmsg.SASLHandshakeResponse)); err != nil {
		t.Fatal(err)
	}
	must(conn.Write(kbin.AppendBytes(nil, []byte("\x00alice\x00alice-secret"))))
	must(wire.ReadFrame(conn, nil, 0))
	if got, err := whoAmI(conn); got != "{User:alice false}" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLargeFrameBeforeLogin(t *testing.T) {
	l := listen(t, "SASL_PLAINTEXT", saslListener, stored())
	must(l.connect(t).Write(kbin.AppendInt32(nil, maxAuthFrame+1)))
	if err := l.refusal(t); !errors.Is(err, wire.ErrFrameSize) {
		t.Errorf("got %v", err)
	}
}

func TestSilentClientIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		_, _, err := new(Server).Accept(t.Context(), near, versions)
		if _, farErr := far.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || !errors.Is(farErr, io.EOF) {
			t.Errorf("got %v, and the client %v", err, farErr)
		}
	})
}

func TestDialErrors(t *testing.T) {
	c := newClient("SASL_PLAINTEXT", loginAs("PLAIN", "alice", "alice-secret"))
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := c.Dial(ctx, socket.Addr().String()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a server that never answers: got %v", err)
	}
	_ = socket.Close()
	if _, err := c.Dial(t.Context(), socket.Addr().String()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a closed port: got %v", err)
	}
}
