// Package ownconfig reads the settings that controllerd adds to Kafka's, and that
// can change at run time. A node's file is the lowest layer, the cluster's
// defaults are laid over it, and some can be overridden on a topic.
package ownconfig

import (
	"strings"

	"github.com/controllerd/controllerd/internal/metadata"
)

// families are the starts of all such keys, with the format from which every
// possible leader obeys them.
var families = map[string]metadata.Format{
	"inactive.topics.":          metadata.Format1,
	"delete.topic.grace.":       metadata.Format2,
	"delete.topic.protected":    metadata.Format2,
	"delete.topic.transaction.": metadata.Format2,
	"topic.policy.":             metadata.Format2,
}

func since(key string) (metadata.Format, bool) {
	for prefix, format := range families {
		if strings.HasPrefix(key, prefix) {
			return format, true
		}
	}
	return 0, false
}

// Is reports whether a key is ours. Brokers hide such a key, and KRaft refuses it.
func Is(key string) bool {
	_, ours := since(key)
	return ours
}

// Allow refuses to set a key that a node of the quorum's format could ignore.
func Allow(format metadata.Format, key string) error {
	needs, _ := since(key)
	return format.Allows(key, needs)
}
