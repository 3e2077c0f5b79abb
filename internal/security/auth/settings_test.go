package auth

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/xdg-go/scram"

	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

func TestCheckRefusesEveryGuardByName(t *testing.T) {
	controller := Listener{"CONTROLLER", "SSL"}
	for guard := range guards {
		for _, prefix := range []string{"", "plain.", "listener.name.controller.", "listener.name.controller.scram-sha-256."} {
			_, err := Check(props{prefix + guard: "com.example.Guard"}, controller)
			wantError(t, err, prefix+guard+"=com.example.Guard")
		}
		for _, p := range []props{
			{"listener.name.external." + guard: "com.example.Guard"},
			{guard: "com.example.Guard", "listener.name.controller." + guard: ""},
		} {
			if warnings, err := Check(p, controller); err != nil || len(warnings) != 1 {
				t.Errorf("%v: got %v, %v, want one warning", p, warnings, err)
			}
		}
	}
	harmless := props{
		"authorizer.class.name": acl.StandardAuthorizer, "connections.max.reauth.ms": "60000", "sasl.enabled.mechanisms": "GSSAPI",
	}
	if warnings, err := Check(harmless, controller); err != nil || warnings != nil {
		t.Errorf("got %v, %v", warnings, err)
	}
}

func TestBadListenerSettings(t *testing.T) {
	ca := testcert.NewCA(t, "ca")
	node := ca.Issue("node")
	good := merge(saslListener, node.Properties(testcert.JKS))
	const own = "listener.name.controller."
	for want, change := range map[string]props{
		"Kafka's default, GSSAPI":                    {own + "sasl.enabled.mechanisms": ""},
		own + "sasl.enabled.mechanisms: OAUTHBEARER": {own + "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER"},
		"PLAIN has no users":                         {own + "plain.sasl.jaas.config": ""},
		"needs the login module":                     {own + "plain.sasl.jaas.config": "com.example.Ldap required key=ldap-secret;"},
		"plain.sasl.jaas.config: line 1":             {own + "plain.sasl.jaas.config": plainModule + ` required user_a="a-secret;`},
		own + "ssl.client.auth":                      {own + "ssl.client.auth": "require"},
		"TLS needs a key":                            {"ssl.keystore.location": ""},
		"ssl.keystore.location: wrong password":      {"ssl.keystore.password": "wrong-secret"},
		"ssl.keystore.location: private key: wrong":  {"ssl.key.password": "wrong-secret"},
		"ssl.truststore.location: wrong password": merge(node.Properties(testcert.PKCS12),
			props{"ssl.truststore.password": "wrong-secret"}),
		"set the store's type to PEM":   merge(node.Properties(testcert.PEM), props{"ssl.keystore.type": "JKS"}),
		"ssl.keystore.type: PKCS11":     {"ssl.keystore.type": "PKCS11"},
		"ssl.truststore.location: open": {"ssl.truststore.location": filepath.Join(t.TempDir(), "absent")},
		"cannot be set together with":   inline(node),
		"no certificate matches": merge(inline(node),
			props{"ssl.keystore.key": ca.Issue("x").KeyPEM(), "ssl.keystore.location": "", "ssl.truststore.location": ""}),
		"ssl.enabled.protocols: must":                     {"ssl.enabled.protocols": "TLSv1.1"},
		"ssl.cipher.suites: leaves no usable suite":       {"ssl.cipher.suites": "TLS_AES_256_GCM_SHA384"},
		"ssl.principal.mapping.rules: want DEFAULT":       {"ssl.principal.mapping.rules": "RULE:a/b/L/"},
		"ssl.principal.mapping.rules: error parsing rege": {"ssl.principal.mapping.rules": "RULE:(?=a)/b/"},
	} {
		_, err := NewServer(merge(good, change), Listener{"CONTROLLER", "SASL_SSL"}, state{}, quiet)
		wantError(t, err, want)
	}
}

func TestBadClientSettings(t *testing.T) {
	for want, change := range map[string]props{
		peerMechanism + ": Kafka's default": {peerMechanism: ""},
		"is not among":                      {"listener.name.controller.sasl.enabled.mechanisms": "PLAIN"},
		"needs a username and a password":   {peerMechanism: "PLAIN"},
	} {
		_, err := NewPeerClient(merge(saslListener, change), Listener{"CONTROLLER", "SASL_PLAINTEXT"}, quiet)
		wantError(t, err, want)
	}
	for want, p := range map[string]props{
		"security.protocol":                 {"security.protocol": "TLS"},
		"sasl.mechanism: OAUTHBEARER":       {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER"},
		"needs a username and a password":   {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"},
		"sasl.login.callback.handler.class": {"sasl.login.callback.handler.class": "com.example.Login"},
	} {
		_, err := NewClient(p, quiet)
		wantError(t, err, want)
	}
}

func TestStoreAsBothKeysAndTrust(t *testing.T) {
	for _, format := range []testcert.Format{testcert.JKS, testcert.PKCS12, testcert.PEM} {
		node := testcert.NewCA(t, "node") // self-signed, since JKS trusts only a key's first certificate
		p := merge(node.Properties(format), mutual, props{"ssl.endpoint.identification.algorithm": ""})
		if err := os.WriteFile(p["ssl.truststore.location"], node.KeyStore(format), 0o600); err != nil {
			t.Fatal(err)
		}
		listen(t, "SSL", p, nil).admits(t, newClient("SSL", p), "{User:CN=node false}")
	}
}

func TestAddScram(t *testing.T) {
	library := must(scram.SHA512.NewClient("alice", "a=b-secret", ""))
	want := must(library.GetStoredCredentialsWithError(scram.KeyFactors{Salt: "salt", Iters: 8192}))
	user := must(credentials.ParseAddScram(`SCRAM-SHA-512=[name=alice, password="a=b-secret",salt="c2FsdA==",iterations=8192]`))
	if c := user.Credential; user.Name != "alice" || user.Mechanism != credentials.ScramSHA512 ||
		!bytes.Equal(c.StoredKey, want.StoredKey) || !bytes.Equal(c.ServerKey, want.ServerKey) {
		t.Errorf("got %+v, want %+v", user, want)
	}
	salted := must(credentials.ParseAddScram("SCRAM-SHA-256=[name=a,salt=c2FsdA==,saltedpassword=" +
		base64.StdEncoding.EncodeToString([]byte("key")) + "]"))
	if want := credentials.ScramSHA256.FromSaltedPassword([]byte("key"), []byte("salt"), 4096); !reflect.DeepEqual(salted.Credential, want) {
		t.Errorf("got %+v, want %+v", salted, want)
	}
	for argument, want := range map[string]string{
		"SCRAM-SHA-1=[name=a,password=a-secret]":                  "want SCRAM-SHA-256",
		"SCRAM-SHA-256=name=a,password=a-secret":                  "want SCRAM-SHA-256",
		"SCRAM-SHA-256=[password=a-secret]":                       "no name",
		"SCRAM-SHA-256=[name=a,password=a,b-secret=]":             "cannot hold a comma",
		"SCRAM-SHA-256=[name=a,password=a-secret,iterations=100]": "from 4096 to 16384",
		"SCRAM-SHA-256=[name=a,saltedpassword=a-secret]":          "base64",
		"SCRAM-SHA-256=[name=a,saltedpassword=c2FsdA==]":          "give either",
	} {
		_, err := credentials.ParseAddScram(argument)
		wantError(t, err, want)
	}
}
