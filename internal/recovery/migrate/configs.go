package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/dynconfig"
)

// ConfigWarnings names the dynamic configs that import cleanly, and that a broker
// release or controllerd will not obey.
func ConfigWarnings(s *metadata.State, schema *configdef.Schema) (warnings Findings) {
	for _, o := range dynconfig.Obstacles(s, schema) {
		kind := lapsingConfig
		if o.Fatal {
			kind = fatalConfig
		}
		warnings.Add(kind, "%s has %s=%s, from Kafka %s: %s", resourceName(o.Resource), o.Key, o.Value, o.Release, o.Reason)
	}
	ignored := dynconfig.Ignored(s, schema)
	for _, id := range slices.Sorted(maps.Keys(ignored)) {
		warnings.Add(ignoredConfig, "controller %d: %s", id, strings.Join(ignored[id], ", "))
	}
	return warnings
}

func resourceName(r metadata.Resource) string {
	switch {
	case r == metadata.ClusterDefault:
		return "the default of all brokers"
	case r.Type == kmsg.ConfigResourceTypeBroker:
		return "node " + r.Name
	}
	return fmt.Sprintf("%s %q", strings.ToLower(r.Type.String()), r.Name)
}
