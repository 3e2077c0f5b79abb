package configdef

import (
	"maps"
	"slices"
	"strings"
)

// Cluster is the schema as it applies to one cluster. It describes configs as
// the newest broker does, and accepts only what no broker would fail on.
type Cluster struct {
	*Schema
	oldest Release
}

// For returns the schema of a cluster with these releases.
func (s *Schema) For(releases Releases) Cluster {
	return Cluster{s.At(releases.Newest), min(releases.Oldest, releases.Newest)}
}

// Validate judges a change as Schema.Validate does, by every release of the
// cluster. A fault that the resource has already does not count, unless the
// change has a hand in it: an old key or value never blocks a change to another.
func (c Cluster) Validate(resource Resource, name string, config, old map[string]string) error {
	if err := validateShape(resource, name, config); err != nil {
		return err
	}
	for older := range c.release - c.oldest + 1 {
		s := c.At(c.release - older)
		now, before := config, old
		if older > 0 { // a broker ignores a key that is later than its release
			now, before = s.known(resource, config), s.known(resource, old)
		}
		for _, fault := range s.faults(resource, name, now, before) {
			if !s.inherited(fault, resource, name, now, before) {
				return fault
			}
		}
	}
	return nil
}

// known returns the part of a config that the release reads.
func (s *Schema) known(resource Resource, config map[string]string) map[string]string {
	config = maps.Clone(config)
	maps.DeleteFunc(config, func(name, _ string) bool {
		_, ok := s.tables[resource].find(name)
		return !ok && resource != Broker
	})
	return config
}

// inherited reports whether the old config has the same fault, and the change sets no key that it names.
func (s *Schema) inherited(fault *Error, resource Resource, name string, config, old map[string]string) bool {
	for key, value := range config {
		named := key == fault.Key || fault.Key == "" && strings.Contains(fault.Message, key)
		if was, set := old[key]; named && (!set || was != value) {
			return false
		}
	}
	return slices.ContainsFunc(s.faults(resource, name, old, old), func(other *Error) bool { return other.Message == fault.Message })
}

// Obstacle is a stored config that a release will not take.
type Obstacle struct {
	Key, Value string
	Release    Release // the first that will not
	Reason     string
	// Fatal says that a broker of that release cannot start. Otherwise it runs, and the config has no effect.
	Fatal bool
}

// Obstacle judges one stored key by the given release and all later ones.
func (s *Schema) Obstacle(from Release, resource Resource, name, value string) (Obstacle, bool) {
	for release := from; release <= NewestRelease; release++ {
		key, known := s.At(release).Lookup(resource, name)
		o := Obstacle{Key: name, Value: value, Release: release}
		switch {
		case known && resource == Broker:
			o.Reason = s.At(release).defaultFault(name, value)
		case known:
			o.Reason = key.fault(value)
			o.Fatal = resource == Topic // a broker opens no log whose config it cannot parse
		case s.removed(release, resource, name):
			o.Reason = "The key has been removed"
		}
		if o.Reason != "" {
			return o, true
		}
	}
	return Obstacle{}, false
}

// removed reports whether an earlier release has a key that this one lacks.
func (s *Schema) removed(release Release, resource Resource, name string) bool {
	for earlier := range release {
		if _, known := s.At(earlier).Lookup(resource, name); known {
			return true
		}
	}
	return false
}
