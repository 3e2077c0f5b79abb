package auth

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/security/acl"
)

// guards are the settings by which Kafka takes on a check that controllerd
// cannot run, each with the values that ask for nothing more than it does.
var guards = map[string][]string{
	"authorizer.class.name":          {acl.StandardAuthorizer},
	"create.topic.policy.class.name": nil,
	"alter.config.policy.class.name": nil,
	"client.quota.callback.class":    nil,
	"principal.builder.class":        {"org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder"},
	"security.providers":             nil,

	"ssl.engine.factory.class":   {"org.apache.kafka.common.security.ssl.DefaultSslEngineFactory"},
	"ssl.provider":               {"SunJSSE"},
	"ssl.keymanager.algorithm":   {"SunX509", "NewSunX509", "PKIX"},
	"ssl.trustmanager.algorithm": {"SunX509", "PKIX"},

	"sasl.server.callback.handler.class": {
		"org.apache.kafka.common.security.plain.internals.PlainServerCallbackHandler",
		"org.apache.kafka.common.security.scram.internals.ScramServerCallbackHandler",
	},
	"sasl.client.callback.handler.class": nil,
	"sasl.login.callback.handler.class":  nil,
	"sasl.login.class":                   nil,
}

// Check looks for settings that name a guard which controllerd lacks. Where one
// bears on the controller listeners it is an error, since ignoring it would
// drop the guard silently. Where it does not, it is a warning. Check reads no
// file: NewServer and NewPeerClient find what is wrong with keys and logins.
func Check(properties map[string]string, listeners ...Listener) (warnings []string, err error) {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		guard, lacking := lackedGuard(key, properties[key])
		switch {
		case !lacking:
		case bearsOnAny(properties, listeners, key, guard):
			errs = append(errs, lackError(key, properties[key]))
		default:
			warnings = append(warnings, key+" is not supported, and is ignored because no controller listener uses it")
		}
	}
	for _, l := range listeners {
		more, err := checkListener(properties, l)
		warnings, errs = append(warnings, more...), append(errs, err)
	}
	return warnings, errors.Join(errs...)
}

// lackedGuard returns the guard that key sets, under whatever prefix, if value
// asks for something that controllerd lacks.
func lackedGuard(key, value string) (guard string, lacking bool) {
	value = strings.TrimSpace(value)
	for guard, harmless := range guards {
		if key == guard || strings.HasSuffix(key, "."+guard) {
			return guard, value != "" && !slices.Contains(harmless, value)
		}
	}
	return "", false
}

func lackError(key, value string) error {
	remedy := "remove the setting"
	if strings.HasSuffix(key, ".policy.class.name") {
		remedy += ", and state its rules as topic.policy.* (docs/topic-policy.md)"
	}
	return fmt.Errorf("%s=%s is not supported, and ignoring it would drop a guard: %s", key, strings.TrimSpace(value), remedy)
}

func bearsOnAny(properties map[string]string, listeners []Listener, key, guard string) bool {
	if !strings.HasPrefix(key, listenerPrefix) {
		// A plain key counts unless every listener overrides it. Under a prefix
		// other than a mechanism's, it belongs to a plug-in.
		overridden := len(listeners) > 0 && !slices.ContainsFunc(listeners, func(l Listener) bool {
			return l.settings(properties).key(key) == key
		})
		prefix := strings.ToUpper(strings.TrimSuffix(key, "."+guard))
		return !overridden && (key == guard || slices.Contains(mechanismNames, prefix))
	}
	return slices.ContainsFunc(listeners, func(l Listener) bool {
		return strings.HasPrefix(strings.ToLower(key), l.settings(properties).prefix)
	})
}

func checkListener(properties map[string]string, l Listener) (warnings []string, err error) {
	p, err := parseProtocol(l.Protocol)
	if err != nil {
		return nil, fmt.Errorf("listener %s: %w", l.Name, err)
	}
	if !p.sasl {
		return nil, nil
	}
	s := l.settings(properties)
	if p.tls && s.key("ssl.client.auth") == "ssl.client.auth" && !strings.EqualFold(s.getOr("ssl.client.auth", "none"), "none") {
		warnings = append(warnings, "as in Kafka, ssl.client.auth does not apply to a SASL_SSL listener: set "+s.prefix+"ssl.client.auth")
	}
	_, err = enabledMechanisms(s)
	return warnings, err
}

// checkClient is Check for the properties of a client.
func checkClient(properties map[string]string) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		guard, lacking := lackedGuard(key, properties[key])
		if lacking && key == guard && (strings.HasPrefix(key, "ssl.") || strings.HasPrefix(key, "sasl.") || key == "security.providers") {
			errs = append(errs, lackError(key, properties[key]))
		}
	}
	return errors.Join(errs...)
}
