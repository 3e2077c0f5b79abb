package settings

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const (
	defaultPrefix = "CONTROLLERD_DEFAULT_"
	bitnamiPrefix = "KAFKA_CFG_"
	jaasFileKey   = "java.security.auth.login.config"

	secretsDir     = "/etc/kafka/secrets" // of Apache's and Confluent's images
	bitnamiVolume  = "/bitnami/kafka"
	bitnamiDefault = "the default of Bitnami's image"
)

var (
	// launcherVariable matches what is no setting: the variables of the JVM, of the images'
	// scripts, and those by which Kubernetes announces a service whose name starts with "kafka".
	launcherVariable = regexp.MustCompile(`^KAFKA_(VERSION|HOME|(\w+_)?OPTS|JMX_\w+|(TOOLS_)?LOG4J_\w+|` +
		`(\w+_)?(SERVICE_(HOST|PORT\w*)|PORT|PORT_\d+_TCP\w*))$`)
	jaasFileOption    = regexp.MustCompile(`(?:^|\s)-D` + regexp.QuoteMeta(jaasFileKey) + `==?(\S+)`)
	bitnamiClientAuth = regexp.MustCompile(`^KAFKA_TLS_(?:(\w+)_)?CLIENT_AUTH$`)
	// bitnamiListeners restores the two listener names in which Bitnami's scripts keep an underscore.
	bitnamiListeners = strings.NewReplacer(
		listenerPrefix+"sasl.ssl.", listenerPrefix+"sasl_ssl.", listenerPrefix+"sasl.plaintext.", listenerPrefix+"sasl_plaintext.")
)

func variables(environ []string) map[string]string {
	values := make(map[string]string, len(environ))
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return values
}

func (r *report) gatherVariables(env map[string]string) {
	for _, match := range jaasFileOption.FindAllStringSubmatch(env["KAFKA_OPTS"], -1) {
		r.entries.put(jaasFileKey, entry{value: match[1], source: "KAFKA_OPTS", rank: kafkaVariable})
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		key, rank := variableSetting(name)
		if key == "" || key == clusterIDKey && env[name] == "" {
			continue
		}
		value, err := variableValue(env[name])
		if err != nil {
			r.refuse(name, `has a \u without four hex digits; write a backslash as \\`)
			continue
		}
		r.entries.put(key, entry{value: value, source: name, rank: rank})
	}
	if id := env["CLUSTER_ID"]; id != "" {
		r.entries.put(clusterIDKey, entry{value: id, source: "CLUSTER_ID", rank: kafkaVariable})
	}
}

// variableSetting returns the key that a variable sets, if any.
func variableSetting(name string) (string, rank) {
	clientAuth := bitnamiClientAuth.FindStringSubmatch(name)
	switch {
	case strings.HasPrefix(name, defaultPrefix):
		return variableKey(strings.TrimPrefix(name, defaultPrefix)), imageDefault
	case strings.HasPrefix(name, bitnamiPrefix):
		return bitnamiListeners.Replace(variableKey(strings.TrimPrefix(name, bitnamiPrefix))), bitnamiVariable
	case name == "KAFKA_KRAFT_CLUSTER_ID":
		return clusterIDKey, bitnamiVariable
	case clientAuth != nil && clientAuth[1] == "":
		return "ssl.client.auth", bitnamiVariable
	case clientAuth != nil:
		return listenerPrefix + strings.ToLower(clientAuth[1]) + ".ssl.client.auth", bitnamiVariable
	case strings.HasPrefix(name, "KAFKA_") && !launcherVariable.MatchString(name):
		return variableKey(strings.ReplaceAll(name, "KAFKA_", "")), kafkaVariable
	}
	return "", 0
}

// variableKey names a setting as Kafka's image does: one underscore is a dot,
// two are an underscore, and three are a dash.
func variableKey(name string) string {
	return strings.NewReplacer("___", "-", "__", "_", "_", ".").Replace(strings.ToLower(name))
}

var lineBreak = regexp.MustCompile(`\\\\|\\(\r?\n[ \t\f]*|$)|\r\n?|\n`)

// variableValue decodes the escapes in a variable, because Kafka's image pastes
// it into a properties file. A bare line break, which would cut the value
// short there, is kept.
func variableValue(text string) (string, error) {
	line := lineBreak.ReplaceAllStringFunc(text, func(match string) string {
		switch {
		case match == `\\`:
			return match
		case match[0] == '\\':
			return ""
		default:
			return `\n`
		}
	})
	_, value, err := parseLine("key=" + line)
	return value, err
}

// gatherSecrets follows the variables of Apache's and Confluent's images that name a store, or a file with its password.
// They yield to the settings that they stand for.
func (r *report) gatherSecrets(root string) {
	for _, name := range []string{"ssl.key", "ssl.keystore", "ssl.truststore"} {
		if e, set := r.entries[name+".filename"]; set && name != "ssl.key" {
			delete(r.entries, name+".filename")
			r.entries.put(name+".location", entry{value: filepath.Join(root, secretsDir, e.value), source: e.source})
		}
		e, set := r.entries[name+".credentials"]
		if !set {
			continue
		}
		password, err := readFile(filepath.Join(root, secretsDir, e.value), unicode.UTF8.NewDecoder())
		if err != nil {
			r.warn(name+".credentials", "gives no password: "+err.Error())
		} else {
			r.entries.put(name+".password", entry{value: strings.TrimRight(password, "\n"), source: e.source, provided: true})
		}
		delete(r.entries, name+".credentials")
	}
}

// gatherBitnamiDefaults gives a node that Bitnami's variables describe what that image would: a guard, and a directory on its volume.
func (r *report) gatherBitnamiDefaults(root string) {
	if e := r.entries[listenersKey]; e.rank != bitnamiVariable || e.beneath != nil {
		return
	}
	r.entries.put("ssl.client.auth", entry{value: "required", source: bitnamiDefault})
	if _, err := os.Stat(filepath.Join(root, bitnamiVolume)); err == nil {
		r.entries.put(logDirKey, entry{value: filepath.Join(root, bitnamiVolume, "data"), source: bitnamiDefault})
	}
}
