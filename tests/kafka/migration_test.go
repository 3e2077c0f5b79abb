//go:build kafka

package kafka

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestFromADynamicQuorumAndBack(t *testing.T) {
	guarded := harness.Properties{"authorizer.class.name": acl.StandardAuthorizer, "super.users": "User:ANONYMOUS"}
	kraft := harness.PrepareQuorum(t, harness.QuorumConfig{KRaft: harness.LatestKafka, Size: 1, Properties: guarded})
	node := kraft.Nodes[0]
	delete(node.Properties, "controller.quorum.voters")
	node.Properties, node.KRaft.FormatArgs = node.Properties.With(kraft.Voters.Bootstrap()), []string{"--standalone"}
	harness.Check(t, kraft.Launch(t.Context()))
	brokers := harness.StartBrokers(t, kraft, harness.BrokerConfig{Bootstrap: true, Properties: guarded})
	tenants := &tenancy{brokers: brokers, client: harness.NewClient(t, brokers)}
	tenants.add(t, "before")
	harness.Answer(t, "", []string{"status", "-b", node.Address}, 3, "is a KRaft controller, and not controllerd")
	digest := digestIn(t, harness.Answer(t, "", []string{"migrate", "check", node.SettingsFile(t)}, 0))

	ours := kraft.PrepareSuccessor(t, "")
	takeOver(t, kraft, ours, digest)
	tenants.add(t, "during", exempt)
	tenants.verify(t)

	harness.Check(t, ours.Stop(t.Context()))
	harness.Check(t, ours.Start(t.Context()))
	harness.Check(t, export(t, ours).Start(t.Context()))
	tenants.add(t, "after")
	tenants.verify(t)
	harness.Check(t, brokers[0].Exited())
	mustBeFaultless(t, brokers)
}

// exempt is a config that only controllerd knows.
var exempt = kmsg.CreateTopicsRequestTopicConfig{Name: "inactive.topics.exempt", Value: new("true")}

func digestIn(t *testing.T, report string) string {
	t.Helper()
	match := regexp.MustCompile(`Digest +(\w+)`).FindStringSubmatch(report)
	if match == nil {
		t.Fatal("the check gave no digest")
	}
	return match[1]
}

// takeOver stops KRaft and has its successor import, which must lead to a digest on every node.
func takeOver(t *testing.T, kraft, ours *harness.Quorum, digest string) {
	t.Helper()
	harness.Check(t, kraft.Stop(t.Context()))
	harness.Answer(t, "", []string{"serve", ours.Nodes[0].SettingsFile(t)}, 1, "--import-kraft")
	for _, n := range ours.Nodes {
		n.ServeArgs = []string{"--import-kraft"}
	}
	started := time.Now()
	harness.Check(t, ours.Start(t.Context()))
	t.Logf("controllerd was ready %v after its start", time.Since(started))
	const tookOver = "the quorum holds the state that it took over"
	for _, n := range ours.Nodes {
		harness.AwaitLog(t, n, tookOver)
		if !regexp.MustCompile(tookOver + ".*digest=" + digest).MatchString(n.Log()) {
			t.Errorf("%s did not take over the digest %s", n.Name, digest)
		}
	}
}

// export retires and stops a quorum, and lays out the KRaft quorum that is to serve in its place.
func export(t *testing.T, ours *harness.Quorum, flags ...string) *harness.Quorum {
	t.Helper()
	exported := filepath.Join(t.TempDir(), "export")
	harness.Answer(t, "yes\n", append([]string{"export", "-b", ours.Nodes[0].Address, exported}, flags...), 0)
	harness.Check(t, ours.Stop(t.Context()))
	back := ours.PrepareSuccessor(t, harness.LatestKafka)
	for _, n := range back.Nodes {
		n.DataDir = filepath.Join(exported, fmt.Sprint("controller-", n.ID))
		n.Properties["log.dirs"] = n.DataDir
	}
	return back
}

func mustRefuseDirectory(t *testing.T, kraft *harness.Node) {
	t.Helper()
	harness.Check(t, kraft.Start(t.Context()))
	err := kraft.Wait(harness.Context(t))
	if err == nil || kraft.Running() || !strings.Contains(kraft.Log(), "controllerd-has-used-this-directory") {
		t.Fatalf("KRaft did not refuse a directory of controllerd: %v\n%s", err, kraft.LogTail(30))
	}
}

func mustBeReadByTools(t *testing.T, dir string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "__cluster_metadata-0", "*.checkpoint"))
	if len(files) != 1 {
		t.Fatalf("the export has the snapshots %v: %v", files, err)
	}
	dump := harness.Tool(t, harness.LatestKafka, "DumpLogSegments", "--cluster-metadata-decoder", "--files", files[0])
	if !strings.Contains(dump, `"name":"during"`) || strings.Contains(dump, "inactive.topics") {
		t.Errorf("the dump lacks a topic, or has our own keys:\n%s", dump)
	}
	listed := harness.Tool(t, harness.LatestKafka, "MetadataShell", "--snapshot", files[0], "ls", "/image/topics/byName")
	if !strings.Contains(listed, "during") {
		t.Errorf("the shell lists:\n%s", listed)
	}
}

func TestAllControllerDisksLost(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	brokers := harness.StartBrokers(t, q, harness.BrokerConfig{Properties: harness.Properties{"controlled.shutdown.enable": "false"}})
	broker, dataDir := brokers[0], brokers[0].DataDirs()[0]
	tenants := &tenancy{brokers: brokers, client: harness.NewClient(t, brokers), open: true}
	tenants.add(t, "early")
	backup := filepath.Join(t.TempDir(), "backup")
	harness.Answer(t, "", []string{"backup", "-b", q.Nodes[0].Address, backup}, 0)
	tenants.add(t, "late")

	foundAnew := func() {
		for _, n := range q.Nodes {
			harness.Check(t, n.Wipe())
		}
		harness.Check(t, q.Start(t.Context()))
	}
	restore := func() {
		harness.Check(t, q.Stop(t.Context()))
		for _, n := range q.Nodes {
			harness.Answer(t, "yes\n", []string{"restore", n.SettingsFile(t), "--from", dataDir}, 0, "No topic, partition or replica")
		}
		harness.Check(t, q.Start(t.Context()))
	}

	// A broker that keeps running.
	awaitRefusal(t, q, foundAnew)
	tenants.verify(t)
	fromBackup := []string{"restore", q.Nodes[0].SettingsFile(t), "--from", backup, "--broker-dir", dataDir}
	harness.Answer(t, "no\n", fromBackup, 1, "late ", "LOST", "goes further")
	restore()
	tenants.add(t, "restored")
	tenants.verify(t)

	// One that is restarted.
	broker.Kill()
	awaitRefusal(t, q, func() {
		foundAnew()
		harness.Check(t, broker.Start(t.Context()))
	})
	broker.Kill()
	restore()
	harness.Check(t, brokers.Start(t.Context()))
	tenants.add(t, "restored-again")
	tenants.verify(t)
	entries, err := os.ReadDir(dataDir)
	harness.Check(t, err)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, "-stray") || strings.HasSuffix(name, "-delete") {
			t.Errorf("the broker gave up %s", name)
		}
	}

	harness.Check(t, q.Stop(t.Context()))
	mustRefuseDirectory(t, q.PrepareSuccessor(t, harness.LatestKafka).Nodes[0])
}

// awaitRefusal waits until an event has made the quorum tell the operator what to do.
func awaitRefusal(t *testing.T, q *harness.Quorum, event func()) {
	t.Helper()
	count := func() (n int) {
		for _, node := range q.Nodes {
			n += strings.Count(node.Log(), "controllerd restore")
		}
		return n
	}
	before := count()
	event()
	harness.Eventually(t, func(context.Context) error {
		if count() == before {
			return fmt.Errorf("no controller has refused the broker since the %d times before", before)
		}
		return nil
	})
}

// tenancy gives each name a topic with a config and messages, a SCRAM user and an ACL.
type tenancy struct {
	brokers harness.Brokers
	client  *kgo.Client
	login   []kgo.Opt
	open    bool // there is no authorizer
	ledgers []*harness.Ledger
}

const tenantRetention = "987654321"

func (c *tenancy) add(t *testing.T, name string, configs ...kmsg.CreateTopicsRequestTopicConfig) {
	t.Helper()
	ctx := harness.Context(t)
	configs = append(configs, kmsg.CreateTopicsRequestTopicConfig{Name: "retention.ms", Value: new(tenantRetention)})
	create := kmsg.CreateTopicsRequest{TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{
		{Topic: name, NumPartitions: 3, ReplicationFactor: 1, Configs: configs},
	}}
	harness.Eventually(t, func(ctx context.Context) error {
		resp, err := create.RequestWith(ctx, c.client)
		if err != nil || resp.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
			return err
		}
		return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	})
	user := kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: name, Mechanism: 1, Iterations: 4096, Salt: []byte("salt"), SaltedPassword: bytes.Repeat([]byte{7}, 32)},
	}}
	_, err := user.RequestWith(ctx, c.client) // verify sees whether these took effect
	harness.Check(t, err)
	if !c.open {
		grant := kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:" + name, Host: "*", Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
		}}}
		_, err = grant.RequestWith(ctx, c.client)
		harness.Check(t, err)
	}
	c.ledgers = append(c.ledgers, &harness.Ledger{Topic: name})
	producer := harness.NewClient(t, c.brokers, c.login...)
	for _, ledger := range c.ledgers {
		harness.Check(t, ledger.Write(ctx, producer, 100))
	}
	harness.Eventually(t, func(ctx context.Context) error { return c.describe(ctx, name) })
}

func (c *tenancy) verify(t *testing.T) {
	t.Helper()
	for _, ledger := range c.ledgers {
		ledger.Verify(t, c.brokers, c.login...)
		harness.Check(t, c.describe(harness.Context(t), ledger.Topic))
	}
}

func (c *tenancy) describe(ctx context.Context, name string) error {
	config := kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{"retention.ms"}},
	}}
	resp, err := config.RequestWith(ctx, c.client)
	if err != nil || len(resp.Resources[0].Configs) != 1 || *resp.Resources[0].Configs[0].Value != tenantRetention {
		return fmt.Errorf("the config of %s is %+v: %w", name, resp, err)
	}
	user := kmsg.DescribeUserSCRAMCredentialsRequest{Users: []kmsg.DescribeUserSCRAMCredentialsRequestUser{{Name: name}}}
	if resp, err := user.RequestWith(ctx, c.client); err != nil || len(resp.Results) != 1 || len(resp.Results[0].CredentialInfos) != 1 {
		return fmt.Errorf("user %s is %+v: %w", name, resp, err)
	}
	if c.open {
		return nil
	}
	acls := kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: &name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
	if resp, err := acls.RequestWith(ctx, c.client); err != nil || len(resp.Resources) != 1 {
		return fmt.Errorf("the ACLs of %s are %+v: %w", name, resp, err)
	}
	return nil
}

func TestFromACombinedNode(t *testing.T) {
	q := harness.PrepareQuorum(t, harness.QuorumConfig{Size: 1})
	brokers := harness.PrepareBrokers(t, q, harness.BrokerConfig{})
	node, brokerOnly := brokers[0], brokers[0].Properties
	address, err := harness.FreeAddress()
	harness.Check(t, err)
	node.Properties = brokerOnly.With(harness.Properties{
		"process.roles": "broker,controller", "controller.quorum.voters": "1@" + address,
		"listeners": brokerOnly["listeners"] + ",CONTROLLER://" + address,
	})
	harness.Check(t, brokers.Start(t.Context()))
	tenants := &tenancy{brokers: brokers, client: harness.NewClient(t, brokers), open: true}
	tenants.add(t, "combined")
	harness.Check(t, node.Stop(t.Context()))

	dir := node.DataDirs()[0]
	harness.Answer(t, "yes\n", []string{"restore", q.Nodes[0].SettingsFile(t), "--from", dir}, 0)
	harness.Check(t, os.Remove(filepath.Join(dir, "__cluster_metadata-0", "quorum-state")))
	harness.Check(t, q.Start(t.Context()))
	node.Properties = brokerOnly
	harness.Check(t, brokers.Start(t.Context()))
	tenants.add(t, "apart")
	tenants.verify(t)
}
