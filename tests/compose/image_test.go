//go:build compose

package compose

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v2"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/tests/harness"
)

// The settings are those of Kafka's example with separate controllers, but for
// CLUSTER_ID, which is left to the image as many files do.
func TestImageTakesKafkasEnvironment(t *testing.T) {
	args := []string{"--hostname", "controller-1"}
	for _, variable := range []string{
		"NODE_ID=1", "PROCESS_ROLES=controller", "CONTROLLER_QUORUM_VOTERS=1@controller-1:9093", "INTER_BROKER_LISTENER_NAME=PLAINTEXT",
		"CONTROLLER_LISTENER_NAMES=CONTROLLER", "LISTENERS=CONTROLLER://:9093", "OFFSETS_TOPIC_REPLICATION_FACTOR=1",
		"GROUP_INITIAL_REBALANCE_DELAY_MS=0", "TRANSACTION_STATE_LOG_MIN_ISR=1", "TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1",
		"LOG_DIRS=/tmp/kraft-combined-logs",
	} {
		args = append(args, "-e", "KAFKA_"+variable)
	}
	id := startContainer(t, append(args, image)...)
	awaitStatus(t, addressOf(t, id)+":9404", func(s adminapi.Status) bool { return s.ClusterID == "5L6g3nShT-eMCtK--X86sw" })
	run(t, "docker", "exec", id, "controllerd", "health")

	pid := run(t, "docker", "inspect", "--format", "{{.State.Pid}}", id)
	if status, err := os.ReadFile("/proc/" + pid + "/status"); !strings.Contains(string(status), "Uid:\t1000\t") {
		t.Errorf("the process is not user 1000's: %v\n%s", err, status)
	}
	t.Logf("the image takes %s bytes", run(t, "docker", "inspect", "--format", "{{.Size}}", image))
}

// statefulSet is what a kubelet needs of the manifest to start the containers.
type statefulSet struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Template    struct {
			Spec struct{ Containers []podContainer }
		}
	}
}

type podContainer struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
}

// environment resolves the variables in order, as Kubernetes does.
func (c podContainer) environment(fields map[string]string) (flags []string) {
	var earlier []string
	for _, variable := range c.Env {
		value := strings.NewReplacer(earlier...).Replace(variable.Value) + fields[variable.ValueFrom.FieldRef.FieldPath]
		earlier = append(earlier, "$("+variable.Name+")", value)
		flags = append(flags, "-e", variable.Name+"="+value)
	}
	return flags
}

// Each pod becomes a container with the pod's name in DNS, its variables, its
// arguments and its restrictions.
func TestStatefulSetStartsAQuorum(t *testing.T) {
	manifest, err := os.Open("../../deploy/kubernetes/controllerd.yaml")
	harness.Check(t, err)
	defer func() { _ = manifest.Close() }()
	var set statefulSet
	for documents := yaml.NewDecoder(manifest); set.Kind != "StatefulSet"; {
		harness.Check(t, documents.Decode(&set))
	}
	run(t, "docker", "network", "create", "pods")
	var pods []string
	for i, c := 0, set.Spec.Template.Spec.Containers[0]; i < set.Spec.Replicas; i++ {
		pod := fmt.Sprintf("%s-%d", set.Metadata.Name, i)
		args := c.environment(map[string]string{
			"metadata.namespace": "kafka", "metadata.labels['apps.kubernetes.io/pod-index']": strconv.Itoa(i),
		})
		args = append(args, "--read-only", "--cap-drop=ALL", "--hostname", pod, "--network", "pods", "--network-alias",
			pod+"."+set.Spec.ServiceName+".kafka.svc", image)
		pods = append(pods, startContainer(t, append(args, c.Args...)...))
	}
	if len(pods) != 3 {
		t.Fatalf("there are %d pods, want 3", len(pods))
	}
	for i, pod := range pods {
		awaitStatus(t, addressOf(t, pod)+":9404", func(s adminapi.Status) bool { return s.NodeID == int32(3000+i) })
	}
	run(t, "docker", "exec", pods[0], "controllerd", "quorum")
}
