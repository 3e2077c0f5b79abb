package kraft

import "fmt"

// Level is a value of the metadata.version feature. It decides which records
// and versions every broker in the cluster can read.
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
	MaxLevel = Level44IV2
)

// The first level at which the log can express each of these.
const (
	LevelELR                  = Level40IV1
	LevelCordonedDirs         = Level43IV0
	LevelCIDRHosts            = Level44IV1
	LevelUnregisterController = Level44IV2
)

// String gives Kafka's name for the level, such as "4.4-IV2".
func (l Level) String() string {
	if l < MinLevel || l > MaxLevel {
		return fmt.Sprintf("level %d", int16(l))
	}
	return [...]string{
		"3.9-IV0", "4.0-IV0", "4.0-IV1", "4.0-IV2", "4.0-IV3", "4.1-IV0", "4.1-IV1",
		"4.2-IV0", "4.2-IV1", "4.3-IV0", "4.4-IV0", "4.4-IV1", "4.4-IV2",
	}[l-MinLevel]
}

// Version returns the version in which KRaft writes r at the level. It fails
// if the level has no such record. Fields that the version lacks are not
// written: eligible leader replicas below LevelELR, and cordoned directories
// below LevelCordonedDirs.
func Version(r Record, level Level) (int16, error) {
	switch r := r.(type) {
	case *Partition, *PartitionChange:
		if level >= LevelELR {
			return 2, nil
		}
		return 1, nil
	case *RegisterBroker:
		if level >= LevelCordonedDirs {
			return 4, nil
		}
		return 3, nil
	case *BrokerRegistrationChange:
		return r.lowestVersion(level), nil
	case *ClearELR:
		return 0, requireLevel(r, level, LevelELR)
	case *UnregisterController:
		return 0, requireLevel(r, level, LevelUnregisterController)
	default:
		return 0, nil
	}
}

func requireLevel(r Record, level, first Level) error {
	if level < first {
		return fmt.Errorf("a %s record needs metadata.version %s, and the log is at %s", r.Type(), first, level)
	}
	return nil
}
