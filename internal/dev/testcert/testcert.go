// Package testcert makes certificate authorities, certificates and the stores
// that hold them, for tests. Only tests may import it, and it imports nothing
// of ours.
package testcert

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Password opens every JKS and PKCS12 store made here.
const Password = "test-store-secret"

// Format is a value of ssl.keystore.type and ssl.truststore.type.
type Format string

// The formats of a store.
const (
	PEM    Format = "PEM"
	PKCS12 Format = "PKCS12"
	JKS    Format = "JKS"
)

// Cert is a key and its certificate. Its methods end the test if they fail.
type Cert struct {
	Key *ecdsa.PrivateKey
	// Chain runs from the certificate itself up to its root.
	Chain []*x509.Certificate

	t testing.TB
}

// NewCA returns a root authority.
func NewCA(t testing.TB, name string) *Cert { return (&Cert{t: t}).Intermediate(name) }

// SelfSigned issues template to a new key, which signs it.
func SelfSigned(t testing.TB, template *x509.Certificate) *Cert { return (&Cert{t: t}).Sign(template) }

// Intermediate returns an authority under c.
func (c *Cert) Intermediate(name string) *Cert {
	return c.Sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	})
}

// Issue returns a certificate for CN=name, good for a client, and for a server
// at the given names and addresses.
func (c *Cert) Issue(name string, hosts ...string) *Cert {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return c.Sign(template)
}

// Sign issues template to a new key. Unless it has dates, it is valid for a day.
func (c *Cert) Sign(template *x509.Certificate) *Cert {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c.check(err)
	if template.NotAfter.IsZero() {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	}
	issuer, signer := template, key
	if c.Key != nil {
		issuer, signer = c.Chain[0], c.Key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), signer)
	c.check(err)
	cert, err := x509.ParseCertificate(der)
	c.check(err)
	return &Cert{Key: key, Chain: append([]*x509.Certificate{cert}, c.Chain...), t: c.t}
}

// KeyPEM returns the private key as unencrypted PKCS#8.
func (c *Cert) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: c.keyDER()}))
}

// ChainPEM returns the certificate and its issuers.
func (c *Cert) ChainPEM() string { return string(certificatesPEM(c.Chain)) }

// KeyStore returns the contents of a store with the key and its chain.
func (c *Cert) KeyStore(format Format) []byte {
	switch format {
	case PKCS12:
		store, err := pkcs12.Modern2023.Encode(c.Key, c.Chain[0], c.Chain[1:], Password)
		c.check(err)
		return store
	case JKS:
		entry := jks.PrivateKeyEntry{PrivateKey: c.keyDER()}
		for _, cert := range c.Chain {
			entry.CertificateChain = append(entry.CertificateChain, jks.Certificate{Type: "X.509", Content: cert.Raw})
		}
		store := jks.New()
		c.check(store.SetPrivateKeyEntry("key", entry, []byte(Password)))
		return c.encodeJKS(store)
	default:
		return []byte(c.KeyPEM() + c.ChainPEM())
	}
}

// TrustStore returns the contents of a store that trusts the root of c.
func (c *Cert) TrustStore(format Format) []byte {
	root := c.Chain[len(c.Chain)-1:]
	switch format {
	case PKCS12:
		store, err := pkcs12.Modern2023.EncodeTrustStore(root, Password)
		c.check(err)
		return store
	case JKS:
		store := jks.New()
		entry := jks.TrustedCertificateEntry{Certificate: jks.Certificate{Type: "X.509", Content: root[0].Raw}}
		c.check(store.SetTrustedCertificateEntry("root", entry))
		return c.encodeJKS(store)
	default:
		return certificatesPEM(root)
	}
}

// Properties writes both stores to a temporary directory and returns the ssl.*
// settings that name them. They suit controllerd, brokers and Java clients.
func (c *Cert) Properties(format Format) map[string]string {
	dir := c.t.TempDir()
	properties := map[string]string{}
	for kind, data := range map[string][]byte{"keystore": c.KeyStore(format), "truststore": c.TrustStore(format)} {
		path := filepath.Join(dir, kind)
		c.check(os.WriteFile(path, data, 0o600))
		properties["ssl."+kind+".location"] = path
		properties["ssl."+kind+".type"] = string(format)
		if format != PEM {
			properties["ssl."+kind+".password"] = Password
		}
	}
	return properties
}

func (c *Cert) keyDER() []byte {
	der, err := x509.MarshalPKCS8PrivateKey(c.Key)
	c.check(err)
	return der
}

func (c *Cert) encodeJKS(store jks.KeyStore) []byte {
	var out bytes.Buffer
	c.check(store.Store(&out, []byte(Password)))
	return out.Bytes()
}

func certificatesPEM(certs []*x509.Certificate) (text []byte) {
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return text
}

func (c *Cert) check(err error) {
	if err != nil {
		c.t.Fatalf("make a test certificate: %v", err)
	}
}
