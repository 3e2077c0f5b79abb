package ownconfig

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Declaration describes the settings of one feature, which are read into an S.
type Declaration[S any] struct {
	// Prefix starts every key. A cluster default that has it and is no field is
	// refused, since it may be a mistyped guard.
	Prefix string
	Fields func(*S) []Field
	// Check, if set, judges the fields together.
	Check func(*S) error
}

// Group is a declaration with one node's file. It is safe for concurrent use.
type Group[S any] struct {
	Declaration[S]
	static map[string]string
	last   atomic.Pointer[reading[S]]
}

// reading is the settings under one set of cluster defaults.
type reading[S any] struct {
	of       metadata.Config
	settings *S
	err      error
}

// With lays a node's properties under the declaration, and checks them.
func (d Declaration[S]) With(properties map[string]string) (*Group[S], error) {
	g := &Group[S]{Declaration: d, static: maps.Clone(properties)}
	maps.DeleteFunc(g.static, func(key, _ string) bool { return !strings.HasPrefix(key, d.Prefix) })
	_, err := g.under(nil)
	return g, err
}

// At returns the settings in force, which are shared. They can be in error although
// each change was validated, since nodes' files may differ.
func (g *Group[S]) At(s *metadata.State) (*S, error) {
	defaults := s.Config(metadata.ClusterDefault)
	last := g.last.Load()
	if last == nil || !slices.Equal(last.of, defaults) {
		last = &reading[S]{of: defaults}
		last.settings, last.err = g.under(defaults.Map())
		g.last.Store(last)
	}
	return last.settings, last.err
}

func (g *Group[S]) under(clusterDefaults map[string]string) (*S, error) {
	settings := new(S)
	fields := g.Fields(settings)
	for _, f := range fields { // first, so that a setting with a bad value keeps its default
		if f.Default == "" {
			continue
		}
		if err := f.Set(f.Default); err != nil {
			panic(fmt.Sprintf("the default of %s: %v", f.Key, err))
		}
	}
	err := Read(fields, func(key string) (string, bool) {
		value, ok := clusterDefaults[key]
		if !ok {
			value, ok = g.static[key]
		}
		return value, ok
	})
	if err == nil && g.Check != nil {
		err = g.Check(settings)
	}
	return settings, err
}

// Extension makes the keys known as cluster defaults. topicFields, if set,
// returns those that a topic may have, bound to values of their own.
func (g *Group[S]) Extension(topicFields func() []Field) configdef.Extension {
	extension := configdef.Extension{BrokerKeys: Keys(g.Fields(new(S))), ValidateBroker: g.validateBroker}
	if topicFields != nil {
		extension.TopicKeys = Keys(topicFields())
		extension.ValidateTopic = func(config map[string]string) error {
			if len(config) == 0 {
				return nil
			}
			return Read(topicFields(), configdef.Map(config))
		}
	}
	return extension
}

// validateBroker judges the whole config that a change would leave to a node,
// or with no name to the cluster.
func (g *Group[S]) validateBroker(name string, config map[string]string) error {
	fields := g.Fields(new(S))
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(config)) {
		switch {
		case !strings.HasPrefix(key, g.Prefix):
		case !slices.ContainsFunc(fields, func(f Field) bool { return f.Key == key }):
			problems = append(problems, fmt.Errorf("%.100s is not a setting that can be changed at run time", key))
		case name != "":
			problems = append(problems, fmt.Errorf("%s can be changed only as a cluster default", key))
		}
	}
	if name == "" {
		_, err := g.under(config)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}
