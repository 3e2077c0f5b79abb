package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

const (
	providersKey    = "config.providers"
	providerPackage = "org.apache.kafka.common.config.provider."
)

// reference matches ${PROVIDER:KEY} and ${PROVIDER:PATH:KEY}.
var reference = regexp.MustCompile(`\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}`)

// provider is one entry of config.providers.
type provider struct {
	class        string
	allowedPaths []string
	allowlist    string
	env          map[string]string
}

// resolveProviders replaces references to the declared providers. One that
// fails is a problem where the node needs the key, and a warning elsewhere.
// Kafka would leave it in place, to serve as the password.
func (r *report) resolveProviders(table table, environ []string) {
	providers := r.providers(variables(environ))
	failures := map[string]error{}
	for key, e := range r.entries {
		if strings.HasPrefix(key, providersKey) {
			continue
		}
		e.value = reference.ReplaceAllStringFunc(e.value, func(text string) string {
			match := reference.FindStringSubmatch(text)
			p, declared := providers[match[1]]
			if !declared {
				return text
			}
			e.provided = true
			value, err := p.get(match[2], match[3])
			if err != nil {
				failures[key] = fmt.Errorf("config provider %s: %w", match[1], err)
				return text
			}
			return value
		})
		r.entries[key] = e
	}
	for _, key := range r.entries.keys() {
		switch err := failures[key]; {
		case err == nil:
		case table.uses(key) && !r.forOtherListener(key):
			r.refuse(key, err.Error())
		default:
			r.warn(key, "is left unresolved: "+err.Error())
		}
	}
}

func (r *report) forOtherListener(key string) bool {
	names := configdef.SplitList(strings.ToLower(cmp.Or(r.entries[namesKey].value, "controller")))
	ours := func(name string) bool { return strings.HasPrefix(strings.ToLower(key), listenerPrefix+name+".") }
	return strings.HasPrefix(key, listenerPrefix) && !slices.ContainsFunc(names, ours)
}

func (r *report) providers(env map[string]string) map[string]provider {
	providers := map[string]provider{}
	for _, name := range configdef.SplitList(r.entries[providersKey].value) {
		prefix := providersKey + "." + name + "."
		p := provider{
			class:        configdef.Trim(r.entries[prefix+"class"].value),
			allowedPaths: configdef.SplitList(r.entries[prefix+"param.allowed.paths"].value),
			allowlist:    ".*",
			env:          env,
		}
		if pattern, set := r.entries[prefix+"param.allowlist.pattern"]; set {
			p.allowlist = pattern.value
		}
		if p.reader() == nil {
			r.warn(prefix+"class", "is not Kafka's file, directory or environment provider, so nothing can be read through it")
		}
		providers[name] = p
	}
	return providers
}

func (p provider) reader() func(path, key string) (string, error) {
	switch p.class {
	case providerPackage + "FileConfigProvider":
		return p.fromFile
	case providerPackage + "DirectoryConfigProvider":
		return p.fromDirectory
	case providerPackage + "EnvVarConfigProvider":
		return p.fromEnvironment
	}
	return nil
}

func (p provider) get(path, key string) (string, error) {
	read := p.reader()
	if read == nil {
		return "", errors.New("its class is not Kafka's FileConfigProvider, DirectoryConfigProvider or EnvVarConfigProvider")
	}
	return read(path, key)
}

func (p provider) checkPath(path string) error {
	if path == "" {
		return errors.New("want ${PROVIDER:PATH:KEY}")
	}
	contains := func(allowed string) bool {
		relative, err := filepath.Rel(allowed, path)
		return err == nil && filepath.IsLocal(relative)
	}
	if len(p.allowedPaths) > 0 && !slices.ContainsFunc(p.allowedPaths, contains) {
		return fmt.Errorf("%q is outside its allowed.paths", path)
	}
	return nil
}

// fromFile reads a key of a properties file, which here is UTF-8.
func (p provider) fromFile(path, key string) (string, error) {
	if err := p.checkPath(path); err != nil {
		return "", err
	}
	found, err := readProperties(path, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	if err != nil {
		return "", err
	}
	e, set := found[key]
	if !set {
		return "", fmt.Errorf("%q has no key %q", path, key)
	}
	return e.value, nil
}

// fromDirectory reads the whole file that the key names.
func (p provider) fromDirectory(path, key string) (string, error) {
	if err := p.checkPath(path); err != nil {
		return "", err
	}
	if key != filepath.Base(key) {
		return "", fmt.Errorf("%q is not the name of a file in %q", key, path)
	}
	return readFile(filepath.Join(path, key), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

func (p provider) fromEnvironment(path, name string) (string, error) {
	allowed, err := regexp.MatchString(`^(?:`+p.allowlist+`)$`, name)
	value, set := p.env[name]
	switch {
	case path != "":
		return "", errors.New("want ${PROVIDER:VARIABLE}")
	case err != nil:
		return "", fmt.Errorf("allowlist.pattern: %w", err)
	case !allowed:
		return "", fmt.Errorf("%q does not match its allowlist.pattern", name)
	case !set:
		return "", fmt.Errorf("variable %q is not set", name)
	}
	return value, nil
}
