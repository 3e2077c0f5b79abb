package auth

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
)

var errNoKey = errors.New("TLS needs a key: set ssl.keystore.location, or ssl.keystore.key and ssl.keystore.certificate.chain")

// tlsSide makes the configuration for each handshake of one side.
type tlsSide struct {
	base   *tls.Config
	stores *stores
}

func newTLSSide(s settings, log hclog.Logger) (*tlsSide, error) {
	// A resumed session would outlive a change of the stores.
	base := &tls.Config{SessionTicketsDisabled: true}
	if err := errors.Join(limitVersions(base, s), limitSuites(base, s)); err != nil {
		return nil, err
	}
	stores, err := openStores(s, log)
	return &tlsSide{base, stores}, err
}

// limitVersions passes over versions before 1.2, which Java disables too.
func limitVersions(c *tls.Config, s settings) error {
	c.MinVersion, c.MaxVersion = tls.VersionTLS12, tls.VersionTLS13
	enabled := s.list("ssl.enabled.protocols")
	if len(enabled) == 0 {
		return nil
	}
	if !slices.Contains(enabled, "TLSv1.2") {
		c.MinVersion = tls.VersionTLS13
	}
	if !slices.Contains(enabled, "TLSv1.3") {
		c.MaxVersion = tls.VersionTLS12
	}
	if c.MinVersion > c.MaxVersion {
		return s.errorf("ssl.enabled.protocols", "must include TLSv1.2 or TLSv1.3")
	}
	return nil
}

// limitSuites sees to it that no suite outside ssl.cipher.suites is agreed. Go
// offers the suites of TLS 1.3 all or none, so a list that lacks one of them
// rules that version out.
func limitSuites(c *tls.Config, s settings) error {
	const setting = "ssl.cipher.suites"
	listed := s.list(setting)
	if len(listed) == 0 {
		return nil
	}
	for _, suite := range tls.CipherSuites() {
		modern := slices.Contains(suite.SupportedVersions, tls.VersionTLS13)
		switch wanted := slices.Contains(listed, suite.Name); {
		case wanted && !modern:
			c.CipherSuites = append(c.CipherSuites, suite.ID)
		case !wanted && modern:
			c.MaxVersion = tls.VersionTLS12
		}
	}
	if len(c.CipherSuites) == 0 {
		c.MinVersion = tls.VersionTLS13
	}
	if c.MinVersion > c.MaxVersion {
		return s.errorf(setting, "leaves no usable suite: for TLSv1.2 list an ECDHE suite, and for TLSv1.3 all of "+
			"TLS_AES_128_GCM_SHA256, TLS_AES_256_GCM_SHA384 and TLS_CHACHA20_POLY1305_SHA256")
	}
	return nil
}

func newTLSServer(s settings, p protocol, log hclog.Logger) (*tlsSide, error) {
	side, err := newTLSSide(s, log)
	if err != nil {
		return nil, err
	}
	if len(side.stores.current().identity) == 0 {
		return nil, errNoKey
	}
	const setting = "ssl.client.auth"
	mode := strings.ToLower(s.getOr(setting, "none"))
	if p.sasl && s.key(setting) == setting {
		mode = "none" // with SASL, Kafka heeds only the listener's own setting
	}
	switch mode {
	case "none":
	case "requested":
		side.base.ClientAuth = tls.VerifyClientCertIfGiven
	case "required":
		side.base.ClientAuth = tls.RequireAndVerifyClientCert
	default:
		return nil, s.errorf(setting, "%q is none of required, requested and none", mode)
	}
	return side, nil
}

func (t *tlsSide) server(conn net.Conn) *tls.Conn {
	c, m := t.base.Clone(), t.stores.current()
	c.Certificates, c.ClientCAs = m.identity, m.trusted
	return tls.Server(conn, c)
}

func (t *tlsSide) client(conn net.Conn, host string, checkHost bool) *tls.Conn {
	c, m := t.base.Clone(), t.stores.current()
	c.Certificates, c.ServerName = m.identity, host
	// Go's own verification is replaced, not dropped: it cannot check the chain
	// without the host, nor a host against the common name.
	c.InsecureSkipVerify = true
	c.VerifyConnection = func(state tls.ConnectionState) error {
		return verifyServer(state.PeerCertificates, m.trusted, host, checkHost)
	}
	return tls.Client(conn, c)
}

func verifyServer(chain []*x509.Certificate, trusted *x509.CertPool, host string, checkHost bool) error {
	if err := verifyChain(chain, trusted); err != nil || !checkHost {
		return err
	}
	return verifyHost(chain[0], host)
}

func verifyChain(chain []*x509.Certificate, trusted *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: trusted, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// nameSHA1 adds the cause to the refusal of a chain that is signed with SHA-1, which
// Go reports as one from an unknown authority. Java admits such a chain, but its
// signatures can be forged.
func nameSHA1(err error) error {
	refusal, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return err
	}
	if weak := checkSignatures(refusal.UnverifiedCertificates); weak != nil {
		return fmt.Errorf("%w (%w)", weak, err)
	}
	return err
}

// checkSignatures passes over a root's signature of itself, which nobody checks.
func checkSignatures(chain []*x509.Certificate) error {
	for _, cert := range chain {
		sha1 := slices.Contains([]x509.SignatureAlgorithm{x509.SHA1WithRSA, x509.ECDSAWithSHA1, x509.DSAWithSHA1}, cert.SignatureAlgorithm)
		if sha1 && !bytes.Equal(cert.RawIssuer, cert.RawSubject) {
			return fmt.Errorf("the certificate of %.200q is signed with SHA-1, which is not accepted: have it issued again with SHA-256",
				cert.Subject)
		}
	}
	return nil
}

// verifyHost follows Java in letting the common name stand for the host where a
// certificate has no DNS names.
func verifyHost(cert *x509.Certificate, host string) error {
	named := *cert
	if len(named.DNSNames) == 0 && named.Subject.CommonName != "" {
		named.DNSNames = []string{named.Subject.CommonName}
	}
	return named.VerifyHostname(host)
}
