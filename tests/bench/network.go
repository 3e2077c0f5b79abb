package main

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/tests/harness"
)

// network is how nodes, brokers and clients reach the nodes.
type network struct {
	properties harness.Properties // of the nodes
	dial       client.DialFunc
	advertise  func(id int32, address string) (string, error)
}

// newNetwork lasts until ctx ends. A delay is between the nodes only.
func newNetwork(ctx context.Context, secure bool, delay time.Duration) (n network, err error) {
	var clients harness.Properties
	if secure {
		key, certificate, err := harness.SelfSigned()
		if err != nil {
			return n, err
		}
		trust := harness.Properties{"ssl.truststore.type": "PEM", "ssl.truststore.certificates": certificate}
		clients = trust.With(harness.Properties{"security.protocol": "SSL"})
		n.properties = trust.With(harness.Properties{
			"listener.security.protocol.map": "CONTROLLER:SSL,PLAINTEXT:PLAINTEXT",
			"ssl.keystore.type":              "PEM", "ssl.keystore.key": key, "ssl.keystore.certificate.chain": certificate,
		})
	}
	c, err := auth.NewClient(clients, hclog.NewNullLogger())
	if err != nil {
		return n, err
	}
	n.dial = c.Dial
	if delay > 0 {
		line := new(harness.Line)
		line.Set(harness.Trouble{Delay: delay})
		n.advertise = func(_ int32, address string) (string, error) { return line.Proxy(ctx, address) }
	}
	return n, nil
}
