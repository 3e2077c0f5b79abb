package settings

import (
	"regexp"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

// Given is a key that the user or the image has set.
type Given struct {
	Key    string `json:"key"`    // empty if it does not look like one: it may be a stray line of a secret
	Value  string `json:"value"`  // empty if hidden
	Hidden bool   `json:"hidden"` // the value may be a secret
	Source string `json:"source"`
	Effect Effect `json:"effect"`
	// Overrides are the weaker places that set the key too.
	Overrides []string `json:"overrides,omitempty"`
}

// Effect says what comes of a key.
type Effect string

// The effects. A key that is Unused or Unknown is named in a warning.
const (
	Obeyed     Effect = "obeyed"
	Displaced  Effect = "displaced"   // by another key, or by what the directory holds
	ForBrokers Effect = "for brokers" // a KRaft controller passes over it too
	Unused     Effect = "no effect"
	Unknown    Effect = "unknown"
)

var (
	// brokersOwn matches those of Kafka's keys that concern only brokers, unless the table or the schema reads them.
	// A key that a later release adds elsewhere is Unused until it is given a place.
	brokersOwn = regexp.MustCompile(`^(add\.partitions|alter\.log\.dirs|auto\.create|broker|controlled|cordoned|delete\.records|errors|` +
		`fetch|follower|group|initial\.broker|log|max\.incremental|max\.request|num\.recovery|num\.replica|offsets?|producer|remote|` +
		`replica|replication|share|telemetry|transaction|transactional)\.|(^|\.)inter\.broker\.`)
	mechanismPrefix = regexp.MustCompile(`^(plain|scram-sha-256|scram-sha-512)\.`)
	plausibleKey    = regexp.MustCompile(`^[a-z][\w-]{0,39}(\.[\w-]{1,40})+$`)
)

// listSettings says what comes of each key, and warns of those that come to nothing.
func (d *draft) listSettings(r *report, table table) {
	var idle []string
	for _, key := range r.entries.keys() {
		e := r.entries[key]
		row, _ := table.find(key)
		given := Given{Source: e.source, Effect: d.effect(r, table, key), Hidden: !e.showable() || d.sensitive(row, key)}
		if given.Effect != Unknown || e.rank != inFile || plausibleKey.MatchString(key) {
			given.Key = key
		}
		if !given.Hidden {
			given.Value = configdef.Trim(e.value)
		}
		for weaker := e.beneath; weaker != nil; weaker = weaker.beneath {
			given.Overrides = append(given.Overrides, weaker.source)
		}
		d.Given = append(d.Given, given)

		warned := row.notice != "" || slices.Contains(r.misspelt, key)
		if (given.Effect == Unused || given.Effect == Unknown) && !warned {
			idle = append(idle, given.name(e.rank))
		}
	}
	if len(idle) > 0 {
		r.warnings = append(r.warnings, "these settings have no effect on controllerd: "+strings.Join(idle, ", "))
	}
}

// name is what its author would search for.
func (g Given) name(from rank) string {
	if g.Key == "" || from != inFile && from != override {
		return g.Source
	}
	return printable(g.Key)
}

func (d *draft) sensitive(row setting, key string) bool {
	if row.name == key || row.alias == key {
		return row.secret
	}
	known, _ := d.Schema.At(configdef.OldestRelease).Lookup(configdef.Broker, key)
	return known.Sensitive()
}

func (d *draft) effect(r *report, table table, key string) Effect {
	name := mechanismPrefix.ReplaceAllString(d.withoutListener(key), "")
	row, listed := table.find(name)
	_, kafkas := d.Schema.At(configdef.OldestRelease).Lookup(configdef.Broker, name)
	switch {
	case slices.Contains(r.displaced, key) || key == row.alias && r.entries.first(row.name) != "":
		return Displaced
	case r.forOtherListener(key):
		return ForBrokers
	case strings.HasPrefix(key, providersKey) || d.Schema.Reads(key):
		return Obeyed
	case strings.HasPrefix(name, listenerPrefix): // the prefix must be in lower case
		return Unused
	case !kafkas && (!listed || row.name == "ssl.*" || row.name == "sasl.*"):
		return Unknown
	case brokersOwn.MatchString(name) && row.name != name && row.alias != name:
		return ForBrokers
	case !listed || row.unused || name != key && !row.perListener:
		return Unused
	}
	return Obeyed
}

// withoutListener takes the prefix of one of this node's listeners off a key.
func (d *draft) withoutListener(key string) string {
	for _, l := range d.Listeners {
		if name, found := strings.CutPrefix(key, listenerPrefix+strings.ToLower(l.Name)+"."); found {
			return name
		}
	}
	return key
}
