package compose

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v2"
)

// Compose stops a service before those that it depends on. A broker that outlives the quorum cannot shut down cleanly.
func TestBrokersStopBeforeEveryController(t *testing.T) {
	text, err := os.ReadFile("../../docker-compose.yml")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Services map[string]struct {
			DependsOn any `yaml:"depends_on"` // a list or a map
		}
	}
	if err := yaml.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	for _, broker := range []string{"brokers", "kafka-1", "kafka-2", "kafka-3"} {
		for _, controller := range []string{"controller-1", "controller-2", "controller-3"} {
			if !strings.Contains(fmt.Sprint(file.Services[broker].DependsOn), controller) {
				t.Errorf("%s does not depend on %s", broker, controller)
			}
		}
	}
}
