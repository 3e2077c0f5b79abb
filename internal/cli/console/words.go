package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// age rounds a time to what a person cares about.
func age(ms int64) time.Duration {
	d := time.Duration(ms) * time.Millisecond
	if d < time.Second {
		return d
	}
	return d.Round(time.Second)
}

func ago(ms *int64) string {
	if ms == nil {
		return ""
	}
	return age(*ms).String() + " ago"
}

// words turns a name from JSON, such as shutting_down, into prose.
func words[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

// Tally lists the counts that are not zero: "4 OnlineReplica, 2 OfflineReplica".
func Tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[name], name))
		}
	}
	return strings.Join(parts, ", ")
}
