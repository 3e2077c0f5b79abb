package experiment

import (
	"fmt"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/tests/harness"
)

// user is who logs in, if the quorum is secured.
type user string

const (
	superUser user = "cluster"  // nodes and brokers
	operator  user = "operator" // admin clients, whose rights come from ACLs
	guest     user = "guest"    // has no rights
)

const mechanism = "SCRAM-SHA-512"

func (u user) password() string { return "secret-of-" + string(u) }

func (u user) login() string {
	return fmt.Sprintf("org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;", u, u.password())
}

// security is how nodes and clients connect: over plain TCP, or as docs/security.md has it, with TLS, SCRAM and ACLs.
type security struct {
	nodes, brokers harness.Properties
	clients        map[user]*auth.Client
}

func newSecurity(secure bool) (s security, err error) {
	var trust harness.Properties
	if secure {
		key, certificate, err := harness.SelfSigned()
		if err != nil {
			return s, err
		}
		trust = harness.Properties{"ssl.truststore.type": "PEM", "ssl.truststore.certificates": certificate}
		s.brokers = trust.With(harness.Properties{
			"listener.security.protocol.map":                                               "CONTROLLER:SASL_SSL,PLAINTEXT:PLAINTEXT",
			"sasl.mechanism.controller.protocol":                                           mechanism,
			"listener.name.controller." + strings.ToLower(mechanism) + ".sasl.jaas.config": superUser.login(),
		})
		s.nodes = s.brokers.With(harness.Properties{
			"ssl.keystore.type":              "PEM",
			"ssl.keystore.key":               key,
			"ssl.keystore.certificate.chain": certificate,
			"sasl.enabled.mechanisms":        mechanism,
			"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			// A stock broker forwards the requests of its plaintext clients as those of ANONYMOUS.
			"super.users": "User:" + string(superUser) + ";User:ANONYMOUS",
		})
	}
	s.clients = map[user]*auth.Client{}
	for _, u := range []user{superUser, operator, guest} {
		var properties harness.Properties
		if secure {
			properties = trust.With(harness.Properties{"security.protocol": "SASL_SSL", "sasl.mechanism": mechanism, "sasl.jaas.config": u.login()})
		}
		if s.clients[u], err = auth.NewClient(properties, hclog.NewNullLogger()); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s security) dial(u user) client.DialFunc { return s.clients[u].Dial }
