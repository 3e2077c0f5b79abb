package auth

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/dev/testcert"
)

var mutual = props{"ssl.client.auth": "required"}

func trustOnly(ca *testcert.Cert) props {
	return props{"ssl.truststore.type": "PEM", "ssl.truststore.certificates": string(ca.TrustStore(testcert.PEM))}
}

// inline gives the stores as a properties file's continued lines do: with no line breaks.
func inline(c *testcert.Cert) props {
	return merge(trustOnly(c), props{
		"ssl.keystore.type":              "PEM",
		"ssl.keystore.key":               strings.ReplaceAll(c.KeyPEM(), "\n", ""),
		"ssl.keystore.certificate.chain": strings.ReplaceAll(c.ChainPEM(), "\n", " "),
	})
}

func TestMutualTLSFromEveryStore(t *testing.T) {
	node := testcert.NewCA(t, "root").Intermediate("issuer").Issue("node", "127.0.0.1")
	for name, stores := range map[string]props{
		"PEM":                  node.Properties(testcert.PEM),
		"inline PEM":           inline(node),
		"PKCS12":               node.Properties(testcert.PKCS12),
		"JKS":                  node.Properties(testcert.JKS),
		"PKCS12 called JKS":    merge(node.Properties(testcert.PKCS12), props{"ssl.keystore.type": "jks", "ssl.truststore.type": "JKS"}),
		"JKS trust, no secret": merge(node.Properties(testcert.JKS), props{"ssl.truststore.password": ""}),
	} {
		t.Run(name, func(t *testing.T) {
			p := props{"ssl.keystore.type": "for other listeners"}
			for key, value := range merge(stores, mutual) {
				p["listener.name.controller."+key] = value
			}
			listen(t, "SSL", p, nil).admits(t, must(NewPeerClient(p, Listener{"CONTROLLER", "SSL"}, quiet)), "{User:CN=node false}")
		})
	}
}

func TestClientCertificates(t *testing.T) {
	ca := testcert.NewCA(t, "ca")
	node := inline(ca.Issue("node", "127.0.0.1"))
	none, alice := newClient("SSL", trustOnly(ca)), newClient("SSL", inline(ca.Issue("alice")))
	namesake := newClient("SSL", inline(testcert.NewCA(t, "ca").Issue("alice")), trustOnly(ca))
	old := ca.Sign(&x509.Certificate{Subject: pkix.Name{CommonName: "alice"}, NotAfter: time.Now().Add(-time.Hour)})
	expired := newClient("SSL", inline(old))

	listen(t, "SSL", node, nil).admits(t, alice, "{User:ANONYMOUS false}")

	requested := listen(t, "SSL", merge(node, props{"ssl.client.auth": "requested"}), nil)
	requested.admits(t, none, "{User:ANONYMOUS false}")
	requested.admits(t, alice, "{User:CN=alice false}")
	_ = requested.refuses(t, namesake, "unknown authority")

	required := listen(t, "SSL", merge(node, mutual, props{"ssl.principal.mapping.rules": "RULE:^CN=(a.*)$/$1/U"}), nil)
	required.admits(t, alice, "{User:ALICE false}")
	_ = required.refuses(t, none, "didn't provide a certificate")
	_ = required.refuses(t, namesake, "unknown authority")
	_ = required.refuses(t, expired, "expired")
	_ = required.refuses(t, newClient("SSL", node), `no rule of ssl.principal.mapping.rules matches "CN=node"`)

	login := newClient("SASL_SSL", trustOnly(ca), loginAs("PLAIN", "alice", "alice-secret"))
	listen(t, "SASL_SSL", merge(node, saslListener, mutual), state{}).admits(t, login, "{User:alice false}")
	own := props{"listener.name.controller.ssl.client.auth": "required"}
	_ = listen(t, "SASL_SSL", merge(node, saslListener, own), state{}).refuses(t, login, "didn't provide a certificate")
}

func TestServerIsVerified(t *testing.T) {
	ca := testcert.NewCA(t, "ca")
	l := listen(t, "SSL", inline(ca.Issue("node", "elsewhere.test")), nil)
	anyHost := props{"ssl.endpoint.identification.algorithm": ""}
	wantError(t, l.refuses(t, newClient("SSL", trustOnly(ca)), "bad certificate"), "127.0.0.1")
	l.admits(t, newClient("SSL", trustOnly(ca), anyHost), "{User:ANONYMOUS false}")
	wantError(t, l.refuses(t, newClient("SSL", trustOnly(testcert.NewCA(t, "other")), anyHost), "bad certificate"), "unknown authority")

	if err := verifyHost(ca.Issue("node.test").Chain[0], "node.test"); err != nil {
		t.Errorf("the common name should do without DNS names: %v", err)
	}
	wantError(t, verifyHost(ca.Issue("node.test", "other.test").Chain[0], "node.test"), "not node.test")
}

func TestRenewal(t *testing.T) {
	replace := func(p props, kind string, data []byte) {
		path := p["ssl."+kind+".location"]
		if err := errors.Join(os.WriteFile(path+".new", data, 0o600), os.Rename(path+".new", path)); err != nil {
			t.Fatal(err)
		}
	}
	oldCA, newCA := testcert.NewCA(t, "old"), testcert.NewCA(t, "new")
	server, user := oldCA.Issue("node", "127.0.0.1").Properties(testcert.PKCS12), oldCA.Issue("before").Properties(testcert.PEM)
	l, c := listen(t, "SSL", merge(server, mutual), nil), newClient("SSL", user)
	l.admits(t, c, "{User:CN=before false}")

	replace(server, "keystore", []byte("half written"))
	l.admits(t, c, "{User:CN=before false}")

	replace(server, "keystore", newCA.Issue("node", "127.0.0.1").KeyStore(testcert.PKCS12))
	replace(server, "truststore", newCA.TrustStore(testcert.PKCS12))
	_ = l.refuses(t, c, "bad certificate")

	replace(user, "keystore", newCA.Issue("after").KeyStore(testcert.PEM))
	replace(user, "truststore", newCA.TrustStore(testcert.PEM))
	l.admits(t, c, "{User:CN=after false}")
}

func TestVersionsAndSuites(t *testing.T) {
	node := inline(testcert.NewCA(t, "ca").Issue("node", "127.0.0.1"))
	l := listen(t, "SSL", merge(node, props{"ssl.cipher.suites": "TLS_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"}), nil)
	conn := must(newClient("SSL", node).Dial(t.Context(), l.address))
	defer conn.Close()
	if got := conn.(*tls.Conn).ConnectionState().CipherSuite; got != tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 {
		t.Errorf("agreed on %s", tls.CipherSuiteName(got))
	}
	l = listen(t, "SSL", merge(node, props{"ssl.enabled.protocols": "TLSv1.3"}), nil)
	_ = l.refuses(t, newClient("SSL", node, props{"ssl.enabled.protocols": "TLSv1.2,TLSv1.1,TLSv1"}), "unsupported versions")
}

func TestWrongProtocol(t *testing.T) {
	node := inline(testcert.NewCA(t, "ca").Issue("node", "127.0.0.1"))
	plain, secured := listen(t, "PLAINTEXT", nil, nil), listen(t, "SSL", node, nil)
	plain.admits(t, newClient("PLAINTEXT"), "{User:ANONYMOUS false}")
	wantError(t, plain.refuses(t, newClient("SSL", node), "a TLS client reached"), "does that listener use TLS?")
	_ = secured.refuses(t, newClient("PLAINTEXT"), "a plaintext client reached")
	for _, l := range []listener{plain, secured} {
		must(l.connect(t).Write([]byte("GET /metrics HTTP/1.1\r\n\r\n")))
		wantError(t, l.refusal(t), "an HTTP client reached")
		_ = l.connect(t).Close()
		if err := l.refusal(t); !errors.Is(err, io.EOF) {
			t.Errorf("a port check: got %v", err)
		}
	}
}

func TestSHA1IsRefusedByName(t *testing.T) {
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ca"}, KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
		SignatureAlgorithm: x509.ECDSAWithSHA1,
	}
	ca := testcert.SelfSigned(t, root)
	good := inline(ca.Issue("node", "127.0.0.1"))
	weak := inline(ca.Sign(&x509.Certificate{Subject: pkix.Name{CommonName: "old"}, SignatureAlgorithm: x509.ECDSAWithSHA1}))
	const cause = `"CN=old" is signed with SHA-1`

	l := listen(t, "SSL", merge(good, mutual), nil)
	l.admits(t, newClient("SSL", good), "{User:CN=node false}") // a root may have signed itself so
	_ = l.refuses(t, newClient("SSL", weak), cause)
	wantError(t, listen(t, "SSL", weak, nil).refuses(t, newClient("SSL", good), "bad certificate"), cause)
	wantError(t, must(NewServer(weak, Listener{"CONTROLLER", "SSL"}, nil, quiet)).CheckStores(nil), cause)
}
