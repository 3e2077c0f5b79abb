//go:build kafka

package auth

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// One set of properties configures a KRaft controller and our peer client.
func TestClientLogsInToKRaft(t *testing.T) {
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	address := socket.Addr().String()
	socket.Close()
	stores := testcert.NewCA(t, "ca").Issue("node", "127.0.0.1").Properties(testcert.PKCS12)
	p := merge(stockkafka.ControllerProperties(1, address), stockkafka.Voters{1: address}.Static(), saslListener, stores, props{
		"listener.security.protocol.map":           "CONTROLLER:SASL_SSL",
		"listener.name.controller.ssl.client.auth": "required",
	})
	node := must(stockkafka.Open(kafkaDir("4.4.0"))).NewNode(t.TempDir(), uuid.New(), p)
	node.FormatArgs = []string{"--add-scram", "SCRAM-SHA-512=[name=node,password=node-secret]"}
	if err := node.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer node.Kill()

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	peer := must(NewPeerClient(p, Listener{"CONTROLLER", "SASL_SSL"}, quiet))
	for _, c := range []*Client{peer, newClient("SASL_SSL", stores, loginAs("PLAIN", "alice", "alice-secret"))} {
		quorum := client.NewQuorum(client.Dialer{Dial: c.Dial}, []string{address})
		_, err := client.DescribeQuorum(ctx, quorum)
		quorum.Close()
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, err := newClient("SASL_SSL", stores, loginAs(sha512Name, "node", "wrong")).Dial(ctx, address); !errors.Is(err, ErrAuthentication) {
		t.Errorf("a wrong password: got %v", err)
	}
}
