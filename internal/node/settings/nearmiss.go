package settings

import (
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

// nearMisses warns of each unknown key that is close to a known one. Other
// unknown keys pass in silence: they belong to plug-ins or older releases, or
// are a stray line of a secret.
func (r *report) nearMisses(table table) (warnings []string) {
	var names []string // ours first, to win a tie
	for _, s := range table.settings() {
		if !strings.HasSuffix(s.name, "*") {
			names = append(names, s.name)
		}
	}
	names = append(names, configdef.BrokerKeyNames()...)
	for _, key := range r.entries.keys() {
		prefix, name := splitListenerKey(key)
		if slices.Contains(names, name) {
			continue
		}
		if meant := closest(name, names); meant != "" {
			r.misspelt = append(r.misspelt, key)
			warnings = append(warnings, r.locate(key)+" is not a setting; did you mean "+prefix+meant+"?")
		}
	}
	return warnings
}

// splitListenerKey takes "listener.name.NAME." off the front of a key.
func splitListenerKey(key string) (prefix, name string) {
	rest, ok := strings.CutPrefix(key, listenerPrefix)
	if !ok {
		return "", key
	}
	_, name, _ = strings.Cut(rest, ".")
	return key[:len(key)-len(name)], name
}

// closest finds the name that a key differs from only by case, separators, a
// "kafka." before it, a missing unit, or a slip or two.
func closest(key string, names []string) (best string) {
	key = strings.NewReplacer("_", ".", "-", ".").Replace(strings.ToLower(key))
	key = strings.TrimPrefix(key, "kafka.")
	tolerated := 2
	if len(key) < 9 {
		tolerated = 1 // short words are all alike
	}
	for _, name := range names {
		if name == key+".ms" || name == key+".seconds" || name == key+".enable" {
			return name
		}
		if max(len(key)-len(name), len(name)-len(key)) > tolerated {
			continue
		}
		if slips := distance(key, name); slips <= tolerated {
			best, tolerated = name, slips-1
		}
	}
	return best
}

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			switch {
			case a[i] == b[j]:
				row[j+1] = old[j]
			case i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j]:
				row[j+1] = 1 + min(older[j-1], old[j+1], row[j])
			default:
				row[j+1] = 1 + min(old[j], old[j+1], row[j])
			}
		}
	}
	return row[len(b)]
}
