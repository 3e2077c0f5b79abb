package kraft

import (
	"fmt"
	"slices"
)

// Level is a value of the metadata.version feature (KIP-778). It decides which
// records and versions every broker in the cluster can read.
type Level int16

// The levels that this package writes, under Kafka's names.
const (
	Level39IV0 Level = 21 + iota
	Level40IV0
	Level40IV1
	Level40IV2
	Level40IV3
	Level41IV0
	Level41IV1
	Level42IV0
	Level42IV1
	Level43IV0
	Level44IV0
	Level44IV1
	Level44IV2

	MinLevel = Level39IV0
	MaxLevel = MinLevel + Level(len(levelNames)) - 1
)

var levelNames = [...]string{
	"3.9-IV0", "4.0-IV0", "4.0-IV1", "4.0-IV2", "4.0-IV3", "4.1-IV0", "4.1-IV1",
	"4.2-IV0", "4.2-IV1", "4.3-IV0", "4.4-IV0", "4.4-IV1", "4.4-IV2",
}

// The first level at which the log can express each of these.
const (
	LevelELR                  = Level40IV1 // KIP-966
	LevelCordonedDirs         = Level43IV0 // KIP-1066
	LevelCIDRHosts            = Level44IV1
	LevelUnregisterController = Level44IV2
)

// ChangesMetadata reports whether the log can hold something at this level that it could not at the one before.
func (l Level) ChangesMetadata() bool {
	return slices.Contains([]Level{LevelELR, LevelCordonedDirs, LevelCIDRHosts, LevelUnregisterController}, l)
}

// String gives Kafka's name for the level, such as "4.4-IV2".
func (l Level) String() string {
	if l < MinLevel || l > MaxLevel {
		return fmt.Sprintf("level %d", int16(l))
	}
	return levelNames[l-MinLevel]
}
