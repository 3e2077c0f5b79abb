//go:build kafka

package idle

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/tests/harness"
)

func awaitOutput(t *testing.T, p *child.Program, phrases ...string) {
	t.Helper()
	harness.Eventually(t, func(context.Context) error {
		if err := p.Exited(); err != nil {
			return harness.Fatal(err)
		}
		for _, phrase := range phrases {
			if !strings.Contains(p.Log(), phrase) {
				return fmt.Errorf("%s has not said %q", p.Name, phrase)
			}
		}
		return nil
	})
}

const workerIsUp = "Finished starting connectors and tasks"

// startWorker starts a Connect worker that has no connector, and so leaves its topics empty.
func startWorker(t *testing.T, b *harness.Broker, rest string) *child.Program {
	const converter = "org.apache.kafka.connect.storage.StringConverter"
	settings := harness.Properties{
		"bootstrap.servers": b.Address, "group.id": "connect", "listeners": "http://" + rest, "plugin.discovery": "service_load",
		"key.converter": converter, "value.converter": converter, "offset.storage.partitions": "1", "status.storage.partitions": "1",
	}
	for _, store := range []string{"config", "offset", "status"} {
		settings[store+".storage.topic"], settings[store+".storage.replication.factor"] = "connect-"+store, "1"
	}
	dir := t.TempDir()
	file := filepath.Join(dir, "worker.properties")
	harness.Check(t, settings.WriteFile(file))
	worker := b.Kafka.Program(filepath.Join(dir, "output.log"), "org.apache.kafka.connect.cli.ConnectDistributed", file)
	harness.StartProgram(t, worker)
	return worker
}

// writeBack does what a tool does that knows only AlterConfigs: it reads a topic's configs from a broker, and sets them all again.
func writeBack(t *testing.T, broker kmsg.Requestor, topic string) {
	describe := kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic},
	}}
	described, err := describe.RequestWith(harness.Context(t), broker)
	harness.Check(t, err)
	resource := kmsg.AlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}
	for _, config := range described.Resources[0].Configs {
		if strings.HasPrefix(config.Name, prefix) {
			t.Fatalf("the broker shows %s, so this proves nothing", config.Name)
		}
		if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
			resource.Configs = append(resource.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: config.Name, Value: config.Value})
		}
	}
	req := kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{resource}}
	resp, err := req.RequestWith(harness.Context(t), broker)
	harness.Check(t, err)
	harness.Check(t, kerr.ErrorForCode(resp.Resources[0].ErrorCode))
}

// The broker's file alone says that topics are compacted, unless they say otherwise.
func TestWhatIsIdleByDesignOutlivesDeleting(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: quick("check.interval.ms", "300", "max.inactive.ms", "1500")})
	brokers := harness.StartBrokers(t, q, harness.BrokerConfig{Properties: harness.Properties{
		"log.cleanup.policy": "compact", "group.streams.initial.rebalance.delay.ms": "0",
	}})
	node, broker, client := q.Nodes[0], brokers[0], harness.NewClient(t, brokers)
	create := func(names ...string) {
		harness.Answer(t, "", slices.Concat([]string{"topics", "create", "-b", node.Address, "--config=cleanup.policy=delete"}, names), 0)
	}
	write := func(topic string) {
		harness.Check(t, client.ProduceSync(harness.Context(t), &kgo.Record{Topic: topic, Value: []byte("hello")}).FirstErr())
	}
	create("words", "plain", "full", "rejects", "opted")
	harness.Check(t, harness.CreateTopics(harness.Context(t), client, 1, 1, "inherits"))
	rest, err := harness.FreeAddress()
	harness.Check(t, err)
	worker := startWorker(t, broker, rest)
	counter := broker.Kafka.Program(filepath.Join(t.TempDir(), "output.log"), "testdata/Counter.java", broker.Address, t.TempDir())
	harness.StartProgram(t, counter)
	write("full")
	harness.Tool(t, harness.LatestKafka, "ConfigCommand", "--bootstrap-server", broker.Address, "--alter",
		"--entity-type", "groups", "--entity-name", "workers", "--add-config", "errors.deadletterqueue.topic.name=rejects")
	harness.Check(t, alter(t, client, "opted", prefix+"exempt", "true"))
	awaitOutput(t, worker, workerIsUp)
	awaitOutput(t, counter, "classic is RUNNING", "streams is RUNNING")
	writeBack(t, client, "opted")

	harness.Check(t, alter(t, client, "", prefix+"delete.enable", "true"))
	const never = ", so it is never deleted for inactivity"
	kept := []string{
		"connect-config", "exempt", "connect-offset", "it is compacted" + never, "connect-status", "exempt",
		"classic-counts-changelog", "exempt", "classic-words-repartition", "active",
		"streams-counts-changelog", "active", "streams-words-repartition", "active",
		"rejects", `it is the dead-letter topic of group "workers"` + never, "inherits", "it is compacted, by log.cleanup.policy" + never,
		"opted", "exempt", "full", "retained",
	}
	awaitStates(t, node, append(kept, "plain", "deleted")...)
	create("later") // by its end, all the others have been idle for long enough too
	awaitStates(t, node, "later", "deleted")
	awaitStates(t, node, kept...)

	segment, err := os.Stat(filepath.Join(broker.DataDirs()[0], "full-0", "00000000000000000000.log"))
	harness.Check(t, err)
	report := harness.Answer(t, "", []string{"topics", "idle", "-b", node.Address}, 0,
		fmt.Sprintf("would free 1 topic, 1 partition, 1 replica and %dB.", segment.Size()))
	if !regexp.MustCompile(fmt.Sprintf(`full +retained .* %dB +\w+s +User:ANONYMOUS `, segment.Size())).MatchString(report) {
		t.Error("the report lacks the size, age or creator of full")
	}

	write("words")
	awaitOutput(t, counter, "classic counted hello 1", "streams counted hello 1")
	counter.Kill()
	harness.Check(t, worker.Stop(harness.Context(t)))
	worker = startWorker(t, broker, rest)
	awaitOutput(t, worker, workerIsUp)
	worker.Kill()

	harness.Check(t, node.Wipe())
	harness.Answer(t, "yes\n", []string{"restore", node.SettingsFile(t), "--from", broker.DataDirs()[0]}, 0,
		"lost their exemptions", prefix+"dry.run is set to true")
	harness.Check(t, q.Start(harness.Context(t)))
	create("spared")
	awaitStates(t, node, "spared", "it would be deleted, but this is a dry run")
	harness.Check(t, alter(t, client, "", prefix+"dry.run", "false"))
	awaitStates(t, node, "spared", "deleted")
}
