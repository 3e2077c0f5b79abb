package policy_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/dynconfig"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

// cluster has three brokers, and takes requests by the paths that the policy guards.
// Each method returns the message of a POLICY_VIOLATION, or nothing, and fails the test on another error.
type cluster struct {
	*metadatatest.Cluster
	t       *testing.T
	caller  request.Trusted
	topics  *topics.Rules
	configs dynconfig.Rules
	log     bytes.Buffer
}

// pairs reads words of the form key=value.
func pairs(prefix string, words ...string) map[string]string {
	all := map[string]string{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		all[prefix+key] = value
	}
	return all
}

func newCluster(t *testing.T, file ...string) *cluster {
	config, err := policy.NewConfig(pairs("topic.policy.", file...))
	if err != nil {
		t.Fatal(err)
	}
	schema, err := configdef.New(nil, config.Extension())
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{Cluster: metadatatest.New(t, features.Defaults(kraft.MinLevel)...), t: t, caller: "User:app"}
	c.Format = metadata.Format2
	c.Publish(&kraft.RegisterBroker{BrokerID: 1}, &kraft.RegisterBroker{BrokerID: 2}, &kraft.RegisterBroker{BrokerID: 3})
	rules := policy.Rules{Config: config, Schema: schema, Log: hclog.New(&hclog.LoggerOptions{Output: &c.log})}
	c.topics = &topics.Rules{
		Partitions: 1, ReplicationFactor: 1, Schema: schema, Policy: rules, Machine: c.Machine, Random: rand.NewChaCha8([32]byte{}),
	}
	c.configs = dynconfig.Rules{Schema: schema, Policy: rules, Machine: c.Machine}
	return c
}

func (c *cluster) run(job topics.Job) {
	c.Turns(func(d *metadata.Draft) bool { return job(c.topics, d) })
}

func (c *cluster) answer(code int16, message *string) string {
	c.t.Helper()
	if code == 0 {
		return ""
	}
	if code != kerr.PolicyViolation.Code {
		c.t.Fatalf("%v: %s", kerr.ErrorForCode(code), *message)
	}
	return *message
}

func (c *cluster) create(name string, partitions int32, replicas int16, configs ...string) string {
	ask := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}
	for key, value := range pairs("", configs...) {
		ask.Configs = append(ask.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return c.createAs(ask)
}

func (c *cluster) createAs(ask kmsg.CreateTopicsRequestTopic) string {
	var resp kmsg.CreateTopicsResponse
	c.run(topics.CreateTopics(c.caller, &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{ask}}, &resp))
	refusal := c.answer(resp.Topics[0].ErrorCode, resp.Topics[0].ErrorMessage)
	if exists := c.TopicNamed(ask.Topic) != nil; exists != (refusal == "") {
		c.t.Errorf("%s exists: %v, after the answer %q", ask.Topic, exists, refusal)
	}
	return refusal
}

func (c *cluster) grow(name string, count int32) string {
	var resp kmsg.CreatePartitionsResponse
	req := kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: count}}}
	c.run(topics.CreatePartitions(c.caller, &req, &resp))
	return c.answer(resp.Topics[0].ErrorCode, resp.Topics[0].ErrorMessage)
}

func (c *cluster) reassign(name string, brokers ...int32) string {
	var resp kmsg.AlterPartitionAssignmentsResponse
	c.run(topics.AlterReassignments(c.caller, &kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: brokers}}},
	}}, &resp))
	return c.answer(resp.Topics[0].Partitions[0].ErrorCode, resp.Topics[0].Partitions[0].ErrorMessage)
}

// alter sets key=value, or deletes a bare key.
func (c *cluster) alter(r metadata.Resource, edit string) string {
	entry := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: edit, Op: kmsg.IncrementalAlterConfigOpDelete}
	if key, value, ok := strings.Cut(edit, "="); ok {
		entry = kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value}
	}
	req := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
		{ResourceType: r.Type, ResourceName: r.Name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{entry}},
	}}
	var resp kmsg.IncrementalAlterConfigsResponse
	c.Do(func(d *metadata.Draft) { c.configs.IncrementalAlterConfigs(c.caller, true, &req, &resp)(d) })
	return c.answer(resp.Resources[0].ErrorCode, resp.Resources[0].ErrorMessage)
}

// empty replaces a resource's whole config with nothing.
func (c *cluster) empty(r metadata.Resource) string {
	req := kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{ResourceType: r.Type, ResourceName: r.Name}}}
	var resp kmsg.AlterConfigsResponse
	c.Do(func(d *metadata.Draft) { c.configs.AlterConfigs(c.caller, true, &req, &resp)(d) })
	return c.answer(resp.Resources[0].ErrorCode, resp.Resources[0].ErrorMessage)
}

func topic(name string) metadata.Resource {
	return metadata.Resource{Type: kmsg.ConfigResourceTypeTopic, Name: name}
}

const allowed = ""

func (c *cluster) want(answer, text string) {
	c.t.Helper()
	if (answer == allowed) != (text == allowed) || !strings.Contains(answer, text) {
		c.t.Errorf("the answer is %q, want %q", answer, text)
	}
}

func TestShapesAreJudgedOnEveryPath(t *testing.T) {
	c := newCluster(t, `name.pattern=[a-z]{1,3}\.[a-z]+`, "min.replication.factor=2", "max.partitions=4")
	c.want(c.create("a.b", 4, 2), allowed)
	c.want(c.create("a.b2", 4, 2), `topic.policy.name.pattern=[a-z]{1,3}\.[a-z]+`)
	c.want(c.create("a.c", 5, -1), "Topic 'a.c' would break topic.policy.max.partitions=4 (it has 5 partitions); "+
		"topic.policy.min.replication.factor=2 (its replication factor is 1).")
	c.want(c.createAs(kmsg.CreateTopicsRequestTopic{
		Topic: "a.d", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1}}},
	}), "min.replication.factor=2")

	c.want(c.create("a.e", 1, 3), allowed)
	c.want(c.grow("a.e", 5), "max.partitions=4")
	c.want(c.grow("a.e", 4), allowed)
	c.want(c.reassign("a.e", 1), "min.replication.factor=2")
	c.want(c.reassign("a.e", 1, 2), allowed)
}

func TestRulesForConfigs(t *testing.T) {
	for _, test := range []struct{ rule, config, want string }{
		{"retention.ms<=1000", "retention.ms=1000", allowed},
		{"retention.ms<=1000", "retention.ms= +1001", `topic.policy.configs=retention.ms<=1000 (retention.ms is " +1001")`},
		{"retention.ms<=1000", "retention.ms=-1", "retention.ms<=1000"},
		{"retention.ms<=1000", "segment.ms=5", `retention.ms is "604800000" by default`},
		{"retention.ms >= 1000", "retention.ms=-1", allowed},
		{"retention.bytes<=1000", "retention.bytes=-7", "retention.bytes<=1000"},
		{"local.retention.ms<=1000", "retention.ms=1000", allowed},
		{"local.retention.ms<=1000", "retention.ms=1001", "local.retention.ms<=1000"},
		{"min.cleanable.dirty.ratio>=0.25", "min.cleanable.dirty.ratio=0.2", ">=0.25"},
		{"unclean.leader.election.enable=false", "unclean.leader.election.enable=FALSE", allowed},
		{"unclean.leader.election.enable=false", "unclean.leader.election.enable=true", "enable=false"},
		{"compression.type=zstd | lz4", "compression.type=lz4", allowed},
		{"cleanup.policy=delete", "cleanup.policy=delete,compact", "cleanup.policy=delete"},
		{"cleanup.policy=delete", "cleanup.policy=", "cleanup.policy=delete"},
		{"cleanup.policy=delete|compact", "cleanup.policy=compact, delete", allowed},
		{"retention.ms", "segment.ms=5", "retention.ms is not set on the topic"},
		{"retention.ms", "retention.ms=5", allowed},
	} {
		t.Run(test.rule+" "+test.config, func(t *testing.T) {
			c := newCluster(t, "configs="+test.rule)
			c.want(c.create("t", 1, 1, test.config), test.want)
		})
	}
}

func TestConfigsAreJudgedOnEveryPath(t *testing.T) {
	c := newCluster(t, "configs=retention.ms<=1000,segment.ms")
	c.want(c.create("t", 1, 1, "retention.ms=5", "segment.ms=604800000"), allowed)
	c.want(c.alter(topic("t"), "retention.ms=1001"), "retention.ms<=1000")
	c.want(c.alter(topic("t"), "retention.ms"), "by default")
	c.want(c.alter(topic("t"), "segment.ms"), "segment.ms is not set")
	c.want(c.empty(topic("t")), "retention.ms<=1000")

	c.want(c.alter(metadata.ClusterDefault, "log.retention.ms=900"), allowed)
	c.want(c.alter(topic("t"), "retention.ms"), allowed)
	c.want(c.alter(metadata.ClusterDefault, "log.retention.ms=-1"), "Topics that take this default would break")
	c.want(c.alter(metadata.NodeResource(2), "log.retention.ms=1001"), "retention.ms<=1000")
	c.want(c.empty(metadata.ClusterDefault), "retention.ms<=1000")
}

func TestAnOldFaultBlocksNoOtherChange(t *testing.T) {
	c := newCluster(t)
	c.want(c.create("Old", 2, 1, "retention.ms=5000"), allowed)
	for _, rule := range []string{"name.pattern=[a-z]+", "min.replication.factor=3", "configs=retention.ms<=1000,segment.ms"} {
		c.want(c.alter(metadata.ClusterDefault, "topic.policy."+rule), allowed)
	}
	c.want(c.alter(topic("Old"), "flush.ms=1"), allowed)
	c.want(c.grow("Old", 3), "min.replication.factor=3") // the new partition would lack replicas too
	c.want(c.reassign("Old", 3), allowed)
	c.want(c.reassign("Old", 1, 2), allowed)
	c.want(c.reassign("Old", 1), "min.replication.factor=3")
	c.want(c.alter(topic("Old"), "retention.ms=6000"), "retention.ms<=1000")

	got := fmt.Sprint(c.topics.Policy.At(c.State).Violations(c.TopicNamed("Old")))
	if strings.Count(got, "topic.policy.") != 4 || !strings.Contains(got, "its replication factor is 1") {
		t.Errorf("the violations are %s", got)
	}
}

func TestExemptions(t *testing.T) {
	c := newCluster(t, "min.replication.factor=3", "exempt.names=tmp-*", "exempt.principals=User:CN=a,OU=b; User:ops")
	c.want(c.create("__consumer_offsets", 1, 1), allowed)
	c.want(c.create("__mine", 1, 1), "min.replication.factor")
	c.want(c.create("tmp-1", 1, 1), allowed)
	for i, caller := range []request.Trusted{"User:CN=a,OU=b", "User:ops"} {
		c.caller = caller
		c.want(c.create(fmt.Sprint("t", i), 1, 1), allowed)
	}
}

func TestClusterDefaultsOutrankTheFile(t *testing.T) {
	c := newCluster(t, "max.partitions=1")
	c.want(c.alter(metadata.ClusterDefault, "topic.policy.mode=warn"), allowed)
	c.want(c.empty(metadata.ClusterDefault), allowed) // which names no key, and so removes none of ours
	c.want(c.create("t", 2, 1), allowed)
	if log := c.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "User:app") || !strings.Contains(log, "partitions=1") {
		t.Errorf("the log is %q", log)
	}
	c.want(c.alter(metadata.ClusterDefault, "topic.policy.mode"), allowed)
	c.want(c.create("u", 2, 1), "max.partitions=1")
	c.want(c.alter(metadata.ClusterDefault, "topic.policy.max.partitions=0"), allowed)
	if allocations := testing.AllocsPerRun(10, func() { c.topics.Policy.For(c.State, request.Trusted("a"), false) }); allocations > 0 {
		t.Errorf("a policy with no rule takes %v allocations", allocations)
	}
	c.want(c.create("u", 2, 1), allowed)
}

// An import can bring a value that no request could set.
func TestSettingsInErrorRefuseTopicsUntilMended(t *testing.T) {
	c := newCluster(t)
	c.Publish(&kraft.Config{ResourceType: kraft.ConfigBroker, Name: "topic.policy.name.pattern", Value: new("(")})
	c.want(c.create("t", 1, 1), "the settings are in error: topic.policy.name.pattern")
	c.want(c.alter(metadata.ClusterDefault, "topic.policy.name.pattern"), allowed)
	c.want(c.create("t", 1, 1), allowed)
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, bad := range []string{
		"mode=off", "name.pattern=a)|(b", "name.pattern=(?!a).*", "max.partitions=-1", "max.partition=1", "exempt.principals=alice",
		"configs=retention<=1", "configs=retention.ms<1", "configs=retention.ms<=7d", "configs=cleanup.policy>=1",
		"configs=cleanup.policy=compacted", "configs=preallocate=yes", "configs=retention.ms>=2,retention.ms<=1",
		"configs=leader.replication.throttled.replicas=", "configs=follower.replication.throttled.replicas",
	} {
		key, _, _ := strings.Cut(bad, "=")
		if _, err := policy.NewConfig(pairs("topic.policy.", bad)); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
