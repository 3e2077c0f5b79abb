package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// SelfSigned returns a key and a certificate for loopback, in PEM. It is valid whatever a node's clock jumps to.
func SelfSigned() (key, certificate string, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().AddDate(-2, 0, 0), NotAfter: time.Now().AddDate(2, 0, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "loopback"
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("PRIVATE KEY", keyDER), encode("CERTIFICATE", certificateDER), errors.Join(keyErr, err)
}
