package experiment

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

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
		key, certificate, err := selfSigned()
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

// selfSigned returns a key and a certificate for loopback, in PEM. It is valid whatever a node's clock jumps to.
func selfSigned() (key, certificate string, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().AddDate(-2, 0, 0), NotAfter: time.Now().AddDate(2, 0, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "chaos"
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("PRIVATE KEY", keyDER), encode("CERTIFICATE", certificateDER), errors.Join(keyErr, err)
}
