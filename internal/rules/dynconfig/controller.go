package dynconfig

import (
	"maps"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// reloaded matches the keys, beside topic defaults, that a running controller takes from its own dynamic config (KIP-226).
var reloaded = []*regexp.Regexp{
	regexp.MustCompile(`^listener\.name\..+\.ssl\.(keystore|truststore)\.(type|location|password)$`),
	regexp.MustCompile(`^listener\.name\..+\.ssl\.(key\.password|keystore\.key|keystore\.certificate\.chain|truststore\.certificates)$`),
}

func obeyed(schema *configdef.Schema, key string) bool {
	return schema.GivesTopicDefault(key) || slices.ContainsFunc(reloaded, func(keys *regexp.Regexp) bool { return keys.MatchString(key) })
}

// isController reports whether a resource is a controller's, and no broker's too.
func isController(s *metadata.State, r metadata.Resource) bool {
	id := nodeID(r)
	if r.Type != kmsg.ConfigResourceTypeBroker || r == metadata.ClusterDefault || s.Broker(metadata.BrokerID(id)) != nil {
		return false
	}
	return s.Controller(id) != nil || slices.ContainsFunc(s.Voters, func(v kraft.Voter) bool { return v.ID == id })
}

// checkObeyed refuses to give a controller a value that it would store and ignore.
func (b *batch) checkObeyed(r metadata.Resource, current metadata.Config, values edits) error {
	if !isController(&b.draft.State, r) {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		old, set := current.Get(key)
		if value := values[key]; value != nil && (!set || *value != old) && !obeyed(b.Schema, key) {
			return request.Refuse(kerr.InvalidConfig, "Node %s is a controller, and cannot change %.200q at run time.", r.Name, key)
		}
	}
	return nil
}
