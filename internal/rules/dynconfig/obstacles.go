package dynconfig

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
)

// Obstacle is a resource's stored config that a release of Kafka will not take.
type Obstacle struct {
	Resource metadata.Resource
	configdef.Obstacle
}

// Obstacles lists the stored configs that the cluster's release, or a later one, would fail on or ignore. Topics come first, by name.
// No value in it is a secret.
func Obstacles(s *metadata.State, schema *configdef.Schema) (obstacles []Obstacle) {
	from := features.Releases(s).Oldest
	judge := func(r metadata.Resource) {
		for _, entry := range s.Config(r) {
			if obstacle, found := schema.Obstacle(from, configdef.Resource(r.Type), entry.Key, entry.Value); found {
				obstacles = append(obstacles, Obstacle{r, obstacle})
			}
		}
	}
	for name := range s.TopicNames("") {
		judge(metadata.Resource{Type: kmsg.ConfigResourceTypeTopic, Name: name})
	}
	for _, r := range s.Configured() {
		judge(r)
	}
	return obstacles
}

// Ignored returns the keys in each controller's own dynamic config that have no effect. Only an import can bring such keys.
func Ignored(s *metadata.State, schema *configdef.Schema) map[int32][]string {
	ignored := map[int32][]string{}
	for _, r := range s.Configured() {
		for _, entry := range s.Config(r) {
			if isController(s, r) && !obeyed(schema, entry.Key) {
				ignored[nodeID(r)] = append(ignored[nodeID(r)], entry.Key)
			}
		}
	}
	return ignored
}
