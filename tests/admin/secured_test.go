package admin

import (
	"context"
	"fmt"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/tests/harness"
)

const tokenSecret = "secret-of-tokens"

func password(user string) string { return "secret-of-" + user }

func scramLogin(user, password, options string) string {
	return fmt.Sprintf(`org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q %s;`, user, password, options)
}

// scramClient returns a client's settings, given those of its TLS stores.
func scramClient(stores harness.Properties, login string) harness.Properties {
	return stores.With(harness.Properties{"security.protocol": "SASL_SSL", "sasl.mechanism": "SCRAM-SHA-512", "sasl.jaas.config": login})
}

func dialer(t *testing.T, login harness.Properties) client.Dialer {
	t.Helper()
	c, err := auth.NewClient(login, hclog.NewNullLogger())
	harness.Check(t, err)
	return client.Dialer{Dial: c.Dial}
}

func connect(t *testing.T, login harness.Properties, address string) (conn *client.Conn) {
	t.Helper()
	harness.Eventually(t, func(ctx context.Context) (err error) {
		conn, err = dialer(t, login).Connect(ctx, address)
		return err
	})
	t.Cleanup(conn.Close)
	return conn
}

// secured is a quorum as docs/security.md sets one up: SASL_SSL, SCRAM and ACLs.
type secured struct {
	*harness.Quorum
	stores harness.Properties
	shared harness.Properties // what brokers need too
}

// prepareSecured lays out a quorum whose super user is "cluster", and which
// starts with the given users.
func prepareSecured(t *testing.T, size int, users ...string) secured {
	t.Helper()
	s := secured{stores: testcert.NewCA(t, "ca").Issue("node", "127.0.0.1").Properties(testcert.PEM)}
	s.shared = s.stores.With(harness.Properties{
		"listener.security.protocol.map":     "CONTROLLER:SASL_SSL",
		"sasl.enabled.mechanisms":            "SCRAM-SHA-512",
		"sasl.mechanism.controller.protocol": "SCRAM-SHA-512",
		"authorizer.class.name":              acl.StandardAuthorizer,
		"super.users":                        "User:cluster",
		"delegation.token.secret.key":        tokenSecret,

		"listener.name.controller.scram-sha-512.sasl.jaas.config": scramLogin("cluster", password("cluster"), ""),
	})
	s.Quorum = harness.PrepareQuorum(t, harness.QuorumConfig{Size: size, Properties: s.shared, Dialer: dialer(t, s.client("cluster"))})
	for _, n := range s.Nodes {
		for _, user := range users {
			n.ServeArgs = append(n.ServeArgs, "--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", user, password(user)))
		}
	}
	return s
}

func (s secured) client(user string) harness.Properties {
	return scramClient(s.stores, scramLogin(user, password(user), ""))
}

// mutualTLS returns the settings of a node or client whose principal is its
// certificate's common name. The super user is "cluster".
func mutualTLS(cert *testcert.Cert) harness.Properties {
	return harness.Properties(cert.Properties(testcert.PKCS12)).With(harness.Properties{
		"security.protocol":              "SSL",
		"listener.security.protocol.map": "CONTROLLER:SSL",
		"ssl.client.auth":                "required",
		"ssl.principal.mapping.rules":    "RULE:^CN=([^,]+).*$/$1/",
		"authorizer.class.name":          acl.StandardAuthorizer,
		"super.users":                    "User:cluster",
	})
}
