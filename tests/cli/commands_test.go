package cli

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestCommandsOnASecuredQuorum(t *testing.T) {
	t.Parallel()
	const module = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	tls := harness.Properties(testcert.NewCA(t, "ca").Issue("node", "127.0.0.1").Properties("PEM"))
	login := func(name, password string) harness.Properties {
		return tls.With(harness.Properties{
			"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN",
			"sasl.jaas.config": module + `username="` + name + `" password="` + password + `";`,
		})
	}
	// The hash is bcrypt's, of a password that nobody here knows.
	webConfig := filepath.Join(t.TempDir(), "web.yml")
	harness.Check(t,
		os.WriteFile(webConfig, []byte("basic_auth_users: {ops: $2y$04$QOauhQNbBCuQDKes6eFzPeMqBSjb7Mr5DUmpZ/VcEd00UAV/LDeSi}"), 0o600))
	adminLogin, err := auth.NewClient(login("admin", "secret"), hclog.NewNullLogger())
	harness.Check(t, err)
	q := harness.PrepareQuorum(t, harness.QuorumConfig{Dialer: client.Dialer{Dial: adminLogin.Dial}, Properties: tls.With(harness.Properties{
		"listener.security.protocol.map": "CONTROLLER:SASL_SSL", "sasl.enabled.mechanisms": "PLAIN",
		"sasl.mechanism.controller.protocol":              "PLAIN",
		"listener.name.controller.plain.sasl.jaas.config": module + `username="admin" password="secret" user_admin="secret" user_viewer="looks";`,
		"authorizer.class.name":                           "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:admin",
		"http.web.config.file": webConfig,
	})})
	u := userOf(t, q.Nodes[0].Address)
	settings := writeProperties(t, q.Nodes[0].Properties)
	u.expect(0, `SASL_SSL(?s:.*)The settings are valid`, "config", "check", settings)
	u.expect(0, `num.partitions +--override +obeyed +3(?s:.*)Cluster id +`+q.ClusterID.String()+", from ",
		"config", "check", settings, "--override=num.partitions=3")
	u.expect(1, "ssl.keystore", "config", "check", settings, "--override=ssl.keystore.location="+webConfig)
	u.expect(1, "inactive.topics.mode", "config", "check", settings, "--override=inactive.topics.mode=some")

	u.expect(1, "refused", "health", settings, "--live")
	harness.Check(t, q.Nodes[0].Start(t.Context()))
	u.await(0, "^ok$", "health", settings, "--live")
	u.expect(1, "is not ready", "health", settings)
	harness.Check(t, q.Launch(t.Context()))
	u.await(0, "^ok$", "health", settings)
	if _, err := q.Nodes[0].Get(t.Context(), "/readyz"); err == nil || !strings.Contains(err.Error(), "401") {
		t.Fatalf("HTTP should ask for a password: %v", err)
	}

	harness.StartSimBrokers(t, q, 1, simbroker.Config{})
	admin, viewer := "--command-config="+writeProperties(t, login("admin", "secret")),
		"--command-config="+writeProperties(t, login("viewer", "looks"))
	u.expect(3, "give --command-config", "status")
	u.expect(4, "authentication failed", "status", "--command-config", writeProperties(t, login("admin", "wrong")))
	u.expect(4, "User:viewer lacks the right", "status", viewer)
	// The one node that the user names is then not the leader.
	u.await(0, "Node 3002 leads", "quorum", "transfer", 3002, admin)
	u.expect(0, "Created t", "topics", "create", "t", admin)

	leader := q.Client()
	defer leader.Close()
	grant := kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeCluster, ResourceName: "kafka-cluster", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:viewer", Host: "*", Operation: kmsg.ACLOperationDescribe, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}}
	_, err = grant.RequestWith(harness.Context(t), leader)
	harness.Check(t, err)
	u.await(0, `^3002 +leader`, "quorum", viewer)
	u.expect(4, "lacks the right", "quorum", "remove", 3003, viewer)
	u.expect(4, "^controllerd: t: ", "topics", "delete", "t", viewer)
	u.expect(0, "Deleting t", "topics", "delete", "t", admin)
	u.expect(0, "nothing is left", "deletions", "--wait", viewer)
	u.expect(0, `^t .* User:admin`, "deletions", "--history", viewer)
}

func TestListsGoPastOnePageAndTheDumpHidesSecrets(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	harness.StartSimBrokers(t, q, 1, simbroker.Config{Light: true})
	u, leader := userOf(t, q.Addresses()...), q.Client()
	defer leader.Close()
	const many = adminapi.MaxLimit + 1
	harness.Check(t, harness.CreateTopics(ctx, leader, 1, 1, harness.Names("topic", many)...))
	u.expect(0, "Created", "topics", "create", "wide", "--partitions", many, "--config=retention.ms=1234")
	topics, partitions := askJSON[adminapi.Topics](u, "topics", "list", "topic"), askJSON[adminapi.Partitions](u, "topics", "describe", "wide")
	if len(topics.Items) != many || len(partitions.Items) != many {
		t.Fatalf("got %d topics and %d partitions, want %d", len(topics.Items), len(partitions.Items), many)
	}

	salt := []byte("the salt")
	scram := kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: "al\x1bice", Mechanism: 1, Iterations: 4096, Salt: salt, SaltedPassword: make([]byte, 32)},
	}}
	_, err := scram.RequestWith(ctx, leader)
	harness.Check(t, err)
	setBrokerConfig(t, leader, "1", "listener.name.a.ssl.key.password", "hunter2")
	dir := q.Nodes[0].DataDir
	u.expect(1, "in use|running", "log", "dump", dir)
	u.expect(1, "holds no Raft data", "log", "dump", t.TempDir())

	// Enough bytes for a snapshot, which must hide the same.
	for _, filler := range harness.Names(strings.Repeat("x", 30_000), 80) {
		setBrokerConfig(t, leader, "", "filler", filler)
	}
	awaitSnapshot(t, dir)
	setBrokerConfig(t, leader, "1", "listener.name.b.ssl.key.password", "hunter2")
	harness.Check(t, q.Stop(ctx))
	dump := u.expect(0, `snapshot +RaftMembers`, "log", "dump", dir) + u.expect(0, `^\{"snapshot":true,`, "log", "dump", dir, "--json")
	for _, want := range []string{
		`snapshot .*"retention.ms","Value":"1234"`, `"al\\u001bice"`, `snapshot .*a.ssl.key.password","Value":"\[hidden\]"`,
		`Z .*b.ssl.key.password","Value":"\[hidden\]"`,
	} {
		find(t, dump, want)
	}
	for _, secret := range []string{"hunter2", "\x1b", base64.StdEncoding.EncodeToString(salt), `"StoredKey":"`, `"ServerKey":"`} {
		if strings.Contains(dump, secret) {
			t.Errorf("the dump shows %q", secret)
		}
	}
}

func setBrokerConfig(t *testing.T, leader kmsg.Requestor, broker, key, value string) {
	t.Helper()
	req := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: broker,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
	}}}
	resp, err := req.RequestWith(harness.Context(t), leader)
	harness.Check(t, err)
	harness.Check(t, kerr.ErrorForCode(resp.Resources[0].ErrorCode))
}

func awaitSnapshot(t *testing.T, dir string) {
	harness.Eventually(t, func(context.Context) error {
		found, err := filepath.Glob(filepath.Join(datadir.RaftDirOf(dir), "*.snapshot"))
		if err == nil && len(found) == 0 {
			err = errors.New("no snapshot yet")
		}
		return err
	})
}
