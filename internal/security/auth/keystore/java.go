package keystore

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// isJKS tells the two Java formats apart. Java opens either under both type
// names, and keytool writes PKCS12 even to a file called .jks.
func isJKS(store []byte) bool { return bytes.HasPrefix(store, []byte{0xfe, 0xed, 0xfe, 0xed}) }

// JavaIdentity reads the one key of a JKS or PKCS12 store. keyPassword may be
// empty if it is the store's.
func JavaIdentity(store []byte, password, keyPassword string) (tls.Certificate, error) {
	if isJKS(store) {
		return jksIdentity(store, password, cmp.Or(keyPassword, password))
	}
	key, first, rest, err := pkcs12.DecodeChain(store, password)
	if err != nil {
		return tls.Certificate{}, pkcs12Error(err)
	}
	return identity(key, append([]*x509.Certificate{first}, rest...))
}

// JavaTrust reads the trusted certificates of a JKS or PKCS12 store.
func JavaTrust(store []byte, password string) ([]*x509.Certificate, error) {
	if isJKS(store) {
		return jksTrust(store, password)
	}
	certs, err := pkcs12.DecodeTrustStore(store, password)
	if err == nil {
		return certs, nil
	}
	// One file may serve as both key store and trust store.
	if _, first, rest, chainErr := pkcs12.DecodeChain(store, password); chainErr == nil {
		return append(rest, first), nil
	}
	return nil, pkcs12Error(err)
}

func pkcs12Error(err error) error {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) || errors.Is(err, pkcs12.ErrDecryption) {
		return ErrPassword
	}
	return fmt.Errorf("not a usable JKS or PKCS12 store (for a PEM file, set the store's type to PEM): %w", err)
}

func openJKS(store []byte, password string) (jks.KeyStore, error) {
	if password == "" && len(store) > sha1.Size {
		// Without a password Java skips the integrity check. The library cannot, so
		// it is given the digest that an empty password calls for.
		body := store[:len(store)-sha1.Size]
		digest := sha1.Sum(slices.Concat([]byte("Mighty Aphrodite"), body))
		store = slices.Concat(body, digest[:])
	}
	opened := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	if err := opened.Load(bytes.NewReader(store), []byte(password)); err != nil {
		return opened, fmt.Errorf("%w: %w", ErrPassword, err)
	}
	return opened, nil
}

func jksIdentity(store []byte, password, keyPassword string) (tls.Certificate, error) {
	opened, err := openJKS(store, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	aliases := slices.DeleteFunc(opened.Aliases(), opened.IsTrustedCertificateEntry)
	if len(aliases) != 1 {
		return tls.Certificate{}, fmt.Errorf("the store must hold one private key, and holds %d", len(aliases))
	}
	entry, err := opened.GetPrivateKeyEntry(aliases[0], []byte(keyPassword))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("private key: %w", ErrPassword)
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	chain, err := parseJKSCertificates(entry.CertificateChain)
	if err != nil {
		return tls.Certificate{}, err
	}
	return identity(key, chain)
}

// jksTrust returns what Java trusts: the trusted entries, and the first
// certificate of each key.
func jksTrust(store []byte, password string) ([]*x509.Certificate, error) {
	opened, err := openJKS(store, password)
	if err != nil {
		return nil, err
	}
	var trusted []jks.Certificate
	for _, alias := range opened.Aliases() {
		if entry, err := opened.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate)
		} else if chain, err := opened.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			trusted = append(trusted, chain[0])
		}
	}
	return parseJKSCertificates(trusted)
}

func parseJKSCertificates(stored []jks.Certificate) ([]*x509.Certificate, error) {
	var der []byte
	for _, cert := range stored {
		der = append(der, cert.Content...)
	}
	return x509.ParseCertificates(der)
}
