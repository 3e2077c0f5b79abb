package keystore

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// pemBlock stands in for encoding/pem, which needs the line breaks that a value
// continued over several lines of a properties file has lost.
var pemBlock = regexp.MustCompile(`-+BEGIN\s*([A-Z0-9 ]+?)\s*-+([A-Za-z0-9+/=\s]*)-+END`)

type block struct {
	label string
	der   []byte
}

// pemBlocks returns the blocks whose label ends in suffix.
func pemBlocks(text []byte, suffix string) ([]block, error) {
	var blocks []block
	for _, match := range pemBlock.FindAllStringSubmatch(string(text), -1) {
		if !strings.HasSuffix(match[1], suffix) {
			continue
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[2]), ""))
		if err != nil {
			return nil, fmt.Errorf("PEM %s: %w", suffix, err)
		}
		blocks = append(blocks, block{match[1], der})
	}
	if len(blocks) == 0 {
		return nil, fmt.Errorf("no complete PEM %s block found", suffix)
	}
	return blocks, nil
}

// PEMCertificates reads every certificate in text.
func PEMCertificates(text []byte) ([]*x509.Certificate, error) {
	blocks, err := pemBlocks(text, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	certs := make([]*x509.Certificate, len(blocks))
	for i, b := range blocks {
		if certs[i], err = x509.ParseCertificate(b.der); err != nil {
			return nil, err
		}
	}
	return certs, nil
}

// PEMIdentity reads a private key and its chain from text. keyPassword opens an
// encrypted PKCS#8 key.
func PEMIdentity(text []byte, keyPassword string) (tls.Certificate, error) {
	keys, err := pemBlocks(text, "PRIVATE KEY")
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%w (an encrypted key must be PKCS#8)", err)
	}
	if len(keys) != 1 {
		return tls.Certificate{}, fmt.Errorf("there must be one private key, and there are %d", len(keys))
	}
	key, err := parseKey(keys[0], keyPassword)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("private key: %w", err)
	}
	certs, err := PEMCertificates(text)
	if err != nil {
		return tls.Certificate{}, err
	}
	return identity(key, certs)
}

func parseKey(b block, password string) (crypto.PrivateKey, error) {
	switch b.label {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(b.der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(b.der)
	case "ENCRYPTED PRIVATE KEY":
		if password == "" {
			return nil, errors.New("it is encrypted, and ssl.key.password is not set")
		}
		return decryptPKCS8(b.der, password)
	default:
		return x509.ParsePKCS8PrivateKey(b.der)
	}
}
