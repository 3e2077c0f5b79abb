// Package credentials derives what a server keeps of SCRAM passwords (KIP-554)
// and delegation tokens (KIP-48). It opens no connection, so the rules may use it.
package credentials

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
)

// ScramMechanism is a SCRAM variant, numbered as in Kafka's requests and records.
type ScramMechanism int8

// The SCRAM mechanisms.
const (
	ScramSHA256 ScramMechanism = 1
	ScramSHA512 ScramMechanism = 2
)

// The bounds that Kafka sets on a credential's iterations.
const (
	MinScramIterations = 4096
	MaxScramIterations = 16384
)

func ParseScramMechanism(name string) (ScramMechanism, bool) {
	for _, m := range []ScramMechanism{ScramSHA256, ScramSHA512} {
		if m.String() == name {
			return m, true
		}
	}
	return 0, false
}

// Valid reports whether m is a known mechanism. Only those derive credentials.
func (m ScramMechanism) Valid() bool { return m == ScramSHA256 || m == ScramSHA512 }

func (m ScramMechanism) String() string {
	if !m.Valid() {
		return "UNKNOWN"
	}
	return fmt.Sprintf("SCRAM-SHA-%d", m.NewHash().Size()*8)
}

func (m ScramMechanism) NewHash() hash.Hash {
	if m == ScramSHA256 {
		return sha256.New()
	}
	return sha512.New()
}

// ScramCredential is what a server keeps to verify a password.
type ScramCredential struct {
	Salt       []byte
	StoredKey  []byte
	ServerKey  []byte
	Iterations int32
}

// FromPassword derives a credential. A nil salt is drawn at random. Like Kafka,
// it takes the password's UTF-8 as it is, without SASLprep.
func (m ScramMechanism) FromPassword(password string, salt []byte, iterations int32) (ScramCredential, error) {
	if salt == nil {
		salt = []byte(rand.Text())
	}
	salted, err := pbkdf2.Key(m.NewHash, password, salt, int(iterations), m.NewHash().Size())
	if err != nil {
		return ScramCredential{}, fmt.Errorf("derive a SCRAM credential: %w", err)
	}
	return m.FromSaltedPassword(salted, salt, iterations), nil
}

// FromSaltedPassword derives a credential from what AlterUserScramCredentials carries.
func (m ScramMechanism) FromSaltedPassword(salted, salt []byte, iterations int32) ScramCredential {
	stored := m.NewHash()
	stored.Write(mac(m.NewHash, salted, "Client Key"))
	return ScramCredential{
		Salt:       salt,
		StoredKey:  stored.Sum(nil),
		ServerKey:  mac(m.NewHash, salted, "Server Key"),
		Iterations: iterations,
	}
}

func mac(newHash func() hash.Hash, key []byte, text string) []byte {
	h := hmac.New(newHash, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

// TokenHMAC returns the secret half of a delegation token, from the value of
// delegation.token.secret.key. Its base64 is the token's SCRAM password.
func TokenHMAC(secretKey, tokenID string) []byte { return mac(sha512.New, []byte(secretKey), tokenID) }
