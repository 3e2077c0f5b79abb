package keystore

import (
	"errors"
	"os"
	"strings"
	"testing"
)

// withCertificate reads one of the forms in which `openssl pkcs8 -topk8` and
// `openssl ec` wrote a throwaway key.
func withCertificate(t *testing.T, name string) []byte {
	key, keyErr := os.ReadFile("testdata/" + name + ".pem")
	cert, certErr := os.ReadFile("testdata/certificate.pem")
	if err := errors.Join(keyErr, certErr); err != nil {
		t.Fatal(err)
	}
	return []byte(strings.ReplaceAll("Bag Attributes\n"+string(cert)+string(key), "\n", "\r\n"))
}

func TestKeysFromOpenSSL(t *testing.T) {
	for _, name := range []string{"aes256", "aes128-sha1", "des3", "sha1-3des", "sec1"} {
		if id, err := PEMIdentity(withCertificate(t, name), "test-secret"); err != nil || len(id.Certificate) != 1 {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := PEMIdentity(withCertificate(t, name), "wrong"); name != "sec1" && !errors.Is(err, ErrPassword) {
			t.Errorf("%s with a wrong password: %v", name, err)
		}
	}
}

func TestUnusableKeys(t *testing.T) {
	for _, c := range []struct{ name, password, want string }{
		{"scrypt", "test-secret", "convert the key"},
		{"traditional", "test-secret", "must be PKCS#8"},
		{"aes256", "", "ssl.key.password is not set"},
	} {
		if _, err := PEMIdentity(withCertificate(t, c.name), c.password); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
