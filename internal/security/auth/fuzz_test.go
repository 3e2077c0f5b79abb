package auth

import (
	"bytes"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// scriptedConn reads a fixed input and drops what is written.
type scriptedConn struct {
	net.Conn
	input *bytes.Reader
}

func (c scriptedConn) Read(p []byte) (int, error)  { return c.input.Read(p) }
func (c scriptedConn) Write(p []byte) (int, error) { return len(p), nil }
func (c scriptedConn) Close() error                { return nil }

// No input gets in without the one password that can be sent blind.
func FuzzAccept(f *testing.F) {
	for mechanism, messages := range map[string][]string{
		"PLAIN":    {"\x00alice\x00alice-secret"},
		sha256Name: {"n,,n=live,r=x,tokenauth=true", "c=biws,r=x,p=AAAA"},
		sha512Name: {"n,a=node,n=node,r=x", "c=biws,r=x,p="},
	} {
		input := must(wire.AppendRequest(nil, 1, "", &kmsg.ApiVersionsRequest{Version: 3}))
		input = must(wire.AppendRequest(input, 2, "", &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism}))
		for _, message := range messages {
			input = must(wire.AppendRequest(input, 3, "", &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte(message)}))
		}
		f.Add(input)
	}
	p := merge(saslListener, props{"connection.failed.authentication.delay.ms": "0"})
	server := must(NewServer(p, Listener{"CONTROLLER", "SASL_PLAINTEXT"}, stored(), quiet))
	f.Fuzz(func(t *testing.T, input []byte) {
		_, id, err := server.Accept(t.Context(), scriptedConn{input: bytes.NewReader(input)}, versions)
		if err == nil && (id.Principal.Name != "alice" || !bytes.Contains(input, []byte("\x00alice\x00alice-secret"))) {
			t.Errorf("admitted as %v", id)
		}
	})
}
