package auth

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/security/auth/jaas"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

const (
	mechanismPlain = "PLAIN"

	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule"

	jaasSetting     = "sasl.jaas.config"
	jaasFileSetting = "java.security.auth.login.config"
	peerMechanism   = "sasl.mechanism.controller.protocol"
)

var mechanismNames = []string{mechanismPlain, credentials.ScramSHA256.String(), credentials.ScramSHA512.String()}

func checkMechanism(s settings, setting, mechanism string) error {
	if slices.Contains(mechanismNames, mechanism) {
		return nil
	}
	return s.errorf(setting, "%s is not supported: set it to PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512",
		cmp.Or(mechanism, "Kafka's default, GSSAPI,"))
}

func enabledMechanisms(s settings) ([]string, error) {
	const setting = "sasl.enabled.mechanisms"
	enabled := s.list(setting)
	if len(enabled) == 0 {
		return nil, checkMechanism(s, setting, "")
	}
	for _, mechanism := range enabled {
		if err := checkMechanism(s, setting, mechanism); err != nil {
			return nil, err
		}
	}
	return enabled, nil
}

// login is the options of a JAAS login module; nil if none is configured.
type login map[string]string

// serverLogin finds a listener's login for a mechanism: in the mechanism's own
// setting, else in the JAAS file, else in the setting without a mechanism.
func serverLogin(s settings, mechanism string) (login, error) {
	if own := strings.ToLower(mechanism) + "." + jaasSetting; s.get(own) != "" {
		return inlineLogin(s, own, mechanism)
	}
	listener := strings.TrimPrefix(s.prefix, listenerPrefix)
	if found, err := fileLogin(s, mechanism, listener+"KafkaServer", "KafkaServer"); found != nil || err != nil {
		return found, err
	}
	return inlineLogin(s, jaasSetting, mechanism)
}

func clientLogin(s settings, mechanism string) (login, error) {
	if s.get(jaasSetting) != "" {
		return inlineLogin(s, jaasSetting, mechanism)
	}
	return fileLogin(s, mechanism, "KafkaClient")
}

func inlineLogin(s settings, setting, mechanism string) (login, error) {
	if s.get(setting) == "" {
		return nil, nil
	}
	module, err := jaas.ParseModule(s.get(setting))
	if err != nil {
		return nil, s.errorf(setting, "%w", err)
	}
	found, err := pickLogin([]jaas.Module{module}, mechanism)
	if err != nil {
		return nil, s.errorf(setting, "%w", err)
	}
	return found, nil
}

// fileLogin reads the first of sections that the JAAS file has.
func fileLogin(s settings, mechanism string, sections ...string) (login, error) {
	path := jaasFile(s)
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", jaasFileSetting, err)
	}
	parsed, err := jaas.ParseFile(string(text))
	if err != nil {
		return nil, fmt.Errorf("JAAS file %s: %w", path, err)
	}
	for _, section := range sections {
		if modules, ok := parsed[section]; ok {
			found, err := pickLogin(modules, mechanism)
			if err = cmp.Or(err, found.refusePlaceholders()); err != nil {
				return nil, fmt.Errorf("JAAS file %s, section %s: %w", path, section, err)
			}
			return found, nil
		}
	}
	return nil, nil
}

var jaasFileOption = regexp.MustCompile(`-D` + regexp.QuoteMeta(jaasFileSetting) + `==?["']?([^\s"']+)`)

func jaasFile(s settings) string {
	path := s.get(jaasFileSetting)
	if options := jaasFileOption.FindAllStringSubmatch(os.Getenv("KAFKA_OPTS"), -1); path == "" && options != nil {
		path = options[len(options)-1][1]
	}
	return strings.TrimPrefix(path, "file:")
}

// pickLogin returns the module that belongs to mechanism. Modules of other
// classes beside it serve other listeners. SCRAM needs just a name and a
// password, and as in Kafka may take them from the PLAIN module.
func pickLogin(modules []jaas.Module, mechanism string) (login, error) {
	classes := []string{scramModule, plainModule}
	if mechanism == mechanismPlain {
		slices.Reverse(classes)
	}
	for _, class := range classes {
		if at := slices.IndexFunc(modules, func(m jaas.Module) bool { return m.Class == class }); at >= 0 {
			return modules[at].Options, nil
		}
	}
	return nil, fmt.Errorf("%s needs the login module %s, and no other is supported", mechanism, classes[0])
}

// refusePlaceholders keeps a "${name}", which Java would fill in from a system
// property, from becoming the password itself.
func (l login) refusePlaceholders() error {
	for option, value := range l {
		if _, rest, ok := strings.Cut(value, "${"); ok && strings.Contains(rest, "}") {
			return fmt.Errorf("option %s names a Java system property: use %s with a config provider", option, jaasSetting)
		}
	}
	return nil
}

func (l login) complete() bool { return l["username"] != "" && l["password"] != "" }

func (l login) isToken() bool { return strings.EqualFold(l["tokenauth"], "true") }
