package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// gather merges the sources. It fails only if the file cannot be read.
func (r *report) gather(sources Sources) error {
	r.entries = entries{}
	if sources.File != "" {
		found, err := readProperties(sources.File, javaEncoding())
		if err != nil {
			return fmt.Errorf("read settings: %w", err)
		}
		r.entries = found
	}
	r.gatherEnvironment(variables(sources.Environ))
	for i, override := range sources.Overrides {
		key, value, ok := strings.Cut(override, "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			r.refuse(fmt.Sprintf("--override number %d", i+1), "want key=value")
			continue
		}
		r.entries[key] = entry{value: value, source: "--override"}
	}
	return nil
}

func variables(environ []string) map[string]string {
	values := make(map[string]string, len(environ))
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return values
}

// launcherVariables steer the JVM and the scripts of Kafka's image. They are not settings.
var launcherVariables = []string{
	"KAFKA_VERSION", "KAFKA_OPTS", "KAFKA_HEAP_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS", "KAFKA_GC_LOG_OPTS",
	"KAFKA_JMX_OPTS", "KAFKA_JMX_HOSTNAME", "KAFKA_LOG4J_OPTS", "KAFKA_LOG4J_ROOT_LOGLEVEL",
	"KAFKA_LOG4J_LOGGERS", "KAFKA_TOOLS_LOG4J_LOGLEVEL",
}

const jaasFileKey = "java.security.auth.login.config"

var jaasFileOption = regexp.MustCompile(`(?:^|\s)-D` + regexp.QuoteMeta(jaasFileKey) + `==?(\S+)`)

func (r *report) gatherEnvironment(env map[string]string) {
	for _, match := range jaasFileOption.FindAllStringSubmatch(env["KAFKA_OPTS"], -1) {
		r.entries[jaasFileKey] = entry{value: match[1], source: "KAFKA_OPTS"}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		key := variableKey(name)
		if !strings.HasPrefix(name, "KAFKA_") || key == "" || slices.Contains(launcherVariables, name) {
			continue
		}
		value, err := variableValue(env[name])
		if err != nil {
			r.refuse(name, `has a \u without four hex digits; write a backslash as \\`)
			continue
		}
		r.entries[key] = entry{value: value, source: name}
	}
	if id := env["CLUSTER_ID"]; id != "" {
		r.entries["cluster.id"] = entry{value: id, source: "CLUSTER_ID"}
	}
}

// variableKey names a variable's setting as Kafka's image does: one underscore
// is a dot, two are an underscore, and three are a dash.
func variableKey(name string) string {
	key := strings.ToLower(strings.ReplaceAll(name, "KAFKA_", ""))
	return strings.NewReplacer("___", "-", "__", "_", "_", ".").Replace(key)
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
