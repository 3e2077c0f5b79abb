package configdef

import (
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// Release is a minor release of Kafka. Each has its own keys and limits.
type Release uint8

// The releases whose brokers are supported.
const (
	Kafka39 Release = iota
	Kafka40
	Kafka41
	Kafka42
	Kafka43
	Kafka44

	OldestRelease = Kafka39
	NewestRelease = Release(len(firstLevels) - 1)
)

// firstLevels holds the first metadata.version that each release brought.
var firstLevels = [...]kraft.Level{
	Kafka39: kraft.Level39IV0, Kafka40: kraft.Level40IV0, Kafka41: kraft.Level41IV0,
	Kafka42: kraft.Level42IV0, Kafka43: kraft.Level43IV0, Kafka44: kraft.Level44IV0,
}

// ReleaseOf returns the release that brought a metadata.version, or the nearest that is known.
func ReleaseOf(level kraft.Level) Release {
	reached, _ := slices.BinarySearch(firstLevels[:], min(level, kraft.MaxLevel)+1)
	return Release(max(reached-1, 0))
}

// String gives a name such as "4.1".
func (r Release) String() string {
	name, _, _ := strings.Cut(firstLevels[r].String(), "-")
	return name
}

// Releases are those that may come to read a cluster's configs.
type Releases struct {
	// Oldest is that of the metadata.version, since brokers can be rolled back as far.
	Oldest Release
	// Newest is that of the newest registered broker.
	Newest Release
}
