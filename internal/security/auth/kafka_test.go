//go:build kafka

package auth

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/testcert"
)

// question is a line for testdata/Oracle.java, with the answer that it should get.
type question struct {
	pairs props
	want  string
}

func TestAgainstJava(t *testing.T) {
	questions := append(saslQuestions(t), keytoolQuestions(t)...)
	for want, der := range subjects {
		questions = append(questions, question{props{"subject": hex.EncodeToString(der)}, want})
	}
	for _, c := range mappings {
		questions = append(questions, question{props{"rules": c.rules, "dn": c.dn}, c.want})
	}
	for _, version := range []string{"3.9.2", "4.4.0"} {
		t.Run(version, func(t *testing.T) { askJava(t, version, questions) })
	}
}

func kafkaDir(version string) string {
	home := cmp.Or(os.Getenv("CONTROLLERD_KAFKA_HOME"), filepath.Join(os.Getenv("HOME"), ".cache/controllerd/kafka"))
	return filepath.Join(home, version)
}

func askJava(t *testing.T, version string, questions []question) {
	var input, stderr bytes.Buffer
	for _, q := range questions {
		values := url.Values{}
		for key, value := range q.pairs {
			values.Set(key, value)
		}
		input.WriteString(values.Encode() + "\n")
	}
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", filepath.Join(kafkaDir(version), "libs/*"), "testdata/Oracle.java")
	java.Stdin, java.Stderr = &input, &stderr
	output, err := java.Output()
	answers := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || len(answers) != len(questions) {
		t.Fatalf("%d answers to %d questions (has scripts/fetch-kafka run?): %v\n%s", len(answers), len(questions), err, &stderr)
	}
	for i, q := range questions {
		if answers[i] != q.want {
			t.Errorf("%v: Java got %q, want %q", q.pairs, answers[i], q.want)
		}
	}
}

func (l listener) java(protocol string, p ...props) props {
	return merge(merge(p...), props{"bootstrap.servers": l.address, "security.protocol": protocol})
}

func saslQuestions(t *testing.T) []question {
	stores := testcert.NewCA(t, "ca").Issue("node", "127.0.0.1").Properties(testcert.PEM)
	secured := listen(t, "SASL_SSL", merge(saslListener, stores), stored())
	bare := listen(t, "SASL_PLAINTEXT", merge(saslListener, props{"listener.name.controller.sasl.enabled.mechanisms": "PLAIN"}), nil)
	return []question{
		{bare.java("SASL_PLAINTEXT", loginAs("PLAIN", "alice", "alice-secret")), "{User:alice false}"},
		{bare.java("SASL_PLAINTEXT", loginAs("PLAIN", "alice", "wrong")), "SaslAuthenticationException"},
		{bare.java("SASL_PLAINTEXT", loginAs(sha256Name, "bob", "bob-secret")), "UnsupportedSaslMechanismException"},
		{secured.java("SASL_SSL", stores, loginAs(sha256Name, "bob", "bob-secret")), "{User:bob false}"},
		{secured.java("SASL_SSL", stores, loginAs(sha256Name, "bob", "wrong")), "SaslAuthenticationException"},
		{secured.java("SASL_SSL", stores, loginAs(sha512Name, "CN=carol", "cärol-secret")), "{User:CN=carol false}"},
		{secured.java("SASL_SSL", stores, loginAs(sha512Name, "node", "node-secret")), "{User:node false}"},
		{secured.java("SASL_SSL", stores, tokenLogin("live")), "{User:dave true}"},
		{secured.java("SASL_SSL", stores, tokenLogin("old")), "SaslAuthenticationException"},
	}
}

// keytoolQuestions has Java and our own client use the stores that the server has.
func keytoolQuestions(t *testing.T) (questions []question) {
	const want = `{User:CN=node,OU=a\, b,O=Acme,1.2.840.113549.1.9.1=#1603614062 false}`
	for format, keyPassword := range map[string]string{"JKS": "key-secret", "PKCS12": "store-secret"} {
		dir := t.TempDir()
		keytool := func(args ...string) {
			cmd := exec.CommandContext(t.Context(), "keytool", append(args, "-alias", "Node", "-storetype", format, "-storepass", "store-secret")...)
			cmd.Dir = dir
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("keytool: %v\n%s", err, output)
			}
		}
		keytool("-genkeypair", "-keystore", "keys", "-keypass", keyPassword, "-keyalg", "RSA", "-keysize", "2048",
			"-dname", `CN=node, OU=a\, b, O=Acme, EMAILADDRESS=a@b`, "-ext", "san=ip:127.0.0.1")
		keytool("-exportcert", "-keystore", "keys", "-file", "cert")
		keytool("-importcert", "-keystore", "trust", "-file", "cert", "-noprompt")
		stores := props{
			"ssl.keystore.location": filepath.Join(dir, "keys"), "ssl.keystore.password": "store-secret", "ssl.key.password": keyPassword,
			"ssl.truststore.location": filepath.Join(dir, "trust"), "ssl.truststore.password": "store-secret",
		}
		l := listen(t, "SSL", merge(stores, mutual), nil)
		l.admits(t, newClient("SSL", stores), want)
		questions = append(questions,
			question{l.java("SSL", stores), want},
			question{l.java("SSL", stores, props{"ssl.enabled.protocols": "TLSv1.2"}), want})
	}
	return questions
}
