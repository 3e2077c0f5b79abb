// Package features holds the rules of feature levels: which ones controllerd
// implements, those that a cluster starts with, and how they change.
package features

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// KRaftVersion is the feature that says whether voters can change (KIP-853). Its
// level is in a control record, not among the others.
const KRaftVersion = "kraft.version"

// MinISRKey must have a cluster default while ELR (KIP-966) is on, so that the
// controller and every broker work from the same number.
const MinISRKey = "min.insync.replicas"

// optional lists the features beside metadata.version. Level i+1 of one is the
// default from metadata.version defaultFrom[i] on.
var optional = []struct {
	name        string
	defaultFrom []kraft.Level
}{
	{metadata.ELRFeature, []kraft.Level{kraft.Level41IV0}},
	{"group.version", []kraft.Level{kraft.Level40IV0}},
	{"share.version", []kraft.Level{kraft.Level42IV0, kraft.Level44IV0}},
	{"streams.version", []kraft.Level{kraft.Level42IV1}},
	{"transaction.version", []kraft.Level{kraft.Level40IV2, kraft.Level40IV2}},
}

// Supported returns the levels that this release implements.
func Supported() []kraft.Feature {
	supported := []kraft.Feature{
		{Name: kraft.MetadataVersion, MinVersion: int16(kraft.MinLevel), MaxVersion: int16(kraft.MaxLevel)},
		{Name: KRaftVersion, MaxVersion: 1},
	}
	for _, f := range optional {
		supported = append(supported, kraft.Feature{Name: f.name, MaxVersion: int16(len(f.defaultFrom))})
	}
	return supported
}

// Range returns what a node declares for a feature. One that it does not know
// it supports only when off.
func Range(declared []kraft.Feature, name string) kraft.Feature {
	if i := slices.IndexFunc(declared, func(f kraft.Feature) bool { return f.Name == name }); i >= 0 {
		return declared[i]
	}
	return kraft.Feature{Name: name}
}

// Defaults returns the levels that Kafka gives a new cluster at a metadata.version.
func Defaults(level kraft.Level) []kraft.FeatureLevel {
	levels := []kraft.FeatureLevel{{Name: kraft.MetadataVersion, Level: int16(level)}}
	for _, f := range optional {
		reached, _ := slices.BinarySearch(f.defaultFrom, level+1)
		if reached > 0 {
			levels = append(levels, kraft.FeatureLevel{Name: f.name, Level: int16(reached)})
		}
	}
	return levels
}

// Suiting is ForBroker at the newest format.
func Suiting(declared []kraft.Feature) []kraft.FeatureLevel {
	return ForBroker(declared, metadata.NewestFormat)
}

// ForBroker returns the defaults of a broker's release, as far as it supports them and the quorum's format can store them.
func ForBroker(declared []kraft.Feature, format metadata.Format) []kraft.FeatureLevel {
	newest := kraft.Level(Range(declared, kraft.MetadataVersion).MaxVersion)
	levels := Defaults(min(max(newest, kraft.MinLevel), format.MaxLevel()))
	for i := 1; i < len(levels); i++ {
		levels[i].Level = min(levels[i].Level, Range(declared, levels[i].Name).MaxVersion)
	}
	return levels
}

// Finalize writes the levels that differ from the cluster's. minISR becomes
// the cluster default if they turn ELR on and there is none.
func Finalize(d *metadata.Draft, levels []kraft.FeatureLevel, minISR int) {
	for _, level := range levels {
		if d.Feature(level.Name) != level.Level {
			d.Publish(&level)
		}
	}
	if _, set := d.Config(metadata.ClusterDefault).Get(MinISRKey); d.ELREnabled() && !set {
		d.Publish(&kraft.Config{ResourceType: kraft.ConfigBroker, Name: MinISRKey, Value: new(strconv.Itoa(minISR))})
	}
}

// CheckBroker refuses a broker that could not read a cluster at these levels.
// A broker does not check that for itself.
func CheckBroker(declared []kraft.Feature, levels map[string]int16) error {
	names := make([]string, 0, len(levels)+len(declared))
	for name := range levels {
		names = append(names, name)
	}
	for _, f := range declared {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	for _, name := range names {
		if r, level := Range(declared, name), levels[name]; level < r.MinVersion || level > r.MaxVersion {
			return request.Refuse(kerr.UnsupportedVersion, "The cluster has %s %d, and the broker supports %d to %d.",
				name, level, r.MinVersion, r.MaxVersion)
		}
	}
	return nil
}

// Releases returns the releases of Kafka that may come to read a cluster's configs. Until a broker has said otherwise,
// the newest is among them.
func Releases(s *metadata.State) configdef.Releases {
	var newest int16
	for _, b := range s.Brokers() {
		newest = max(newest, Range(b.Features, kraft.MetadataVersion).MaxVersion)
	}
	return configdef.Releases{
		Oldest: configdef.ReleaseOf(s.Level()),
		Newest: configdef.ReleaseOf(cmp.Or(kraft.Level(newest), kraft.MaxLevel)),
	}
}
