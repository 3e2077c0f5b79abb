package node_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/settings"
)

// anyText lists the keys for which nonsense is no mistake here.
var anyText = []string{
	"metadata.log.dir", "log.dirs", "delegation.token.secret.key", "group.streams.assignors", "inactive.topics.client.listener.name",
	"sasl.jaas.config", "java.security.auth.login.config", // the listener's own login wins
	"ssl.endpoint.identification.algorithm", "allow.everyone.if.no.acl.found", // any text keeps the guard on
}

// A key is obeyed only if something reads it, and whatever reads it refuses nonsense. So every key of Kafka's and of ours
// is given nonsense, and must be refused, be named in a warning, or be listed by 'config check' as another's business.
func TestNoSettingIsIgnoredInSilence(t *testing.T) {
	base := []string{
		"node.id=1", "listeners=CONTROLLER://127.0.0.1:1", "log.dirs=" + t.TempDir(), "listener.security.protocol.map=CONTROLLER:SASL_SSL",
		"sasl.enabled.mechanisms=PLAIN", "sasl.mechanism.controller.protocol=PLAIN",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		`listener.name.controller.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required ` +
			`username="a" password="b" user_a="b";`,
	}
	for key, value := range testcert.NewCA(t, "ca").Issue("node").Properties(testcert.JKS) {
		base = append(base, key+"="+value)
	}
	check := func(overrides ...string) (given []settings.Given, warnings []string, err error) {
		cfg, err := settings.Load(settings.Sources{Standalone: true, Overrides: slices.Concat(base, overrides)})
		if err != nil {
			return nil, nil, err
		}
		warnings, err = node.Check(cfg)
		return cfg.Given, warnings, err
	}
	if _, warnings, err := check(); err != nil || len(warnings) > 0 {
		t.Fatal(warnings, err)
	}
	for _, key := range slices.Concat(configdef.BrokerKeyNames(), settings.Extension().StaticKeys) {
		given, warnings, err := check(key + "=? ?")
		excused := slices.Contains(anyText, key) || slices.ContainsFunc(given, func(g settings.Given) bool {
			return g.Key == key && (g.Effect == settings.ForBrokers || g.Effect == settings.Displaced)
		})
		if err == nil && !excused && !strings.Contains(strings.Join(warnings, "\n"), key) {
			t.Errorf("%s takes nonsense in silence", key)
		}
	}
}
