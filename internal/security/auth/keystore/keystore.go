// Package keystore reads keys and certificates from the PEM, PKCS12 and JKS
// stores that Kafka uses. It works on bytes and imports nothing of ours.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
)

// ErrPassword means that a store or key did not open with the password given.
var ErrPassword = errors.New("wrong password, or a damaged file")

// identity pairs a key with its certificate and the issuers above that. Stores
// keep certificates in any order, and may hold unrelated ones.
func identity(key crypto.PrivateKey, certs []*x509.Certificate) (tls.Certificate, error) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return tls.Certificate{}, errors.New("the private key cannot sign")
	}
	public, ok := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	at := slices.IndexFunc(certs, func(c *x509.Certificate) bool { return ok && public.Equal(c.PublicKey) })
	if at < 0 {
		return tls.Certificate{}, errors.New("no certificate matches the private key")
	}
	id := tls.Certificate{PrivateKey: key, Leaf: certs[at]}
	for rest := slices.Clone(certs); at >= 0; {
		cert := rest[at]
		id.Certificate = append(id.Certificate, cert.Raw)
		rest = slices.DeleteFunc(rest, cert.Equal)
		at = slices.IndexFunc(rest, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, cert.RawIssuer) })
	}
	return id, nil
}
