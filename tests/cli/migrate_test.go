package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
	"github.com/controllerd/controllerd/internal/recovery/preflight"
	"github.com/controllerd/controllerd/tests/harness"
)

// writeKRaftDir makes the directory of a KRaft node of 3.9, with one broker, one topic and more records.
func writeKRaftDir(t *testing.T, dir string, q *harness.Quorum, more ...kraft.Record) {
	t.Helper()
	orders := uuid.UUID{1}
	w := kraft.NewWriter(nil, kraft.WriterOptions{Epoch: 7, Level: kraft.MinLevel})
	for _, r := range append([]kraft.Record{
		&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MinLevel)},
		&kraft.RegisterBroker{BrokerID: 1, BrokerEpoch: 1},
		&kraft.Topic{Name: "orders", TopicID: orders},
		&kraft.Partition{TopicID: orders, Replicas: []int32{1}, ISR: []int32{1}, Leader: 1, Directories: []uuid.UUID{kraft.DirMigrating}},
	}, more...) {
		harness.Check(t, w.Append(r))
	}
	log := filepath.Join(dir, kraft.LogDirName)
	harness.Check(t, os.MkdirAll(log, 0o700))
	harness.Check(t, os.WriteFile(filepath.Join(log, "00000000000000000000.log"), w.Bytes(), 0o600))
	harness.Check(t, datadir.Format(dir, q.ClusterID.String(), q.Nodes[0].ID, uuid.New()))
}

func configRecord(resource int8, name, key, value string) kraft.Record {
	return &kraft.Config{ResourceType: resource, ResourceName: name, Name: key, Value: &value}
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	harness.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a directory has none
		files[path] = string(data)
		return err
	}))
	return files
}

func TestMigrateCheckChangesNothingAndAgreesWithTheImport(t *testing.T) {
	t.Parallel()
	q := harness.PrepareQuorum(t, harness.QuorumConfig{Size: 1})
	n, u := q.Nodes[0], userOf(t)
	writeKRaftDir(t, n.DataDir, q, configRecord(kraft.ConfigTopic, "orders", "segment.bytes", "100000"))
	before := contents(t, n.DataDir)
	output := u.expect(0, `(?s)^WARNING fatal-config.*segment.bytes=100000.*^NOT CHECKED broker-files.*Topics +1$.*^0 blockers`,
		"migrate", "check", n.SettingsFile(t))
	if !maps.Equal(before, contents(t, n.DataDir)) {
		t.Error("the check changed the directory")
	}

	n.ServeArgs = []string{"--import-kraft"}
	harness.Check(t, q.Start(t.Context()))
	harness.AwaitLog(t, n, "the quorum holds the state that it took over")
	find(t, n.Log(), `the quorum holds.* topics=1 partitions=1 configs=1 .*digest=`+find(t, output, `Digest +(\w{32})$`))
	find(t, n.Log(), `WARN.*segment.bytes=100000`)
	u.expect(1, `^BLOCKER taken-over`, "migrate", "check", n.SettingsFile(t))
}

func TestMigrateCheckNamesWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	// It answers in KRaft's place, and so never sees the directories that are checked.
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	n := q.Nodes[0]
	nobody, err := harness.FreeAddress()
	harness.Check(t, err)
	type properties = harness.Properties
	for name, c := range map[string]struct {
		records            []kraft.Record
		controller, broker properties
		blockers, warnings []string // each a code, and some of what it concerns
	}{
		"nothing": {},
		"a setting": {
			controller: properties{"authorizer.class.name": "com.example.Ranger"}, blockers: []string{"refused-setting authorizer.class.name"},
		},
		"a policy class": {
			controller: properties{"create.topic.policy.class.name": "com.example.Policy", "topic.policy.min.replication.factor": "3"},
			blockers:   []string{"refused-setting docs/topic-policy.md"}, warnings: []string{`policy-violation topic "orders"`},
		},
		"another node's directory": {controller: properties{"cluster.id": uuid.New().String()}, blockers: []string{"wrong-directory cluster"}},
		"no voters": {
			controller: properties{"controller.quorum.voters": "", "controller.quorum.bootstrap.servers": n.Address},
			blockers:   []string{"no-voters controller.quorum.voters"},
		},
		"a voter that KRaft lacks": {
			controller: stockkafka.Voters{n.ID: n.Address, 7: nobody}.Static(),
			blockers:   []string{"voter-down controller 7", "other-voters the running quorum has [3001]"},
			warnings:   []string{"doubtful-setting 2 voters", "voter-not-listed lacks controller 7"},
		},
		"a login": {
			controller: properties{
				"listener.security.protocol.map": "CONTROLLER:SASL_PLAINTEXT", "sasl.enabled.mechanisms": "PLAIN",
				"sasl.mechanism.controller.protocol": "PLAIN",
				"listener.name.controller.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule required " +
					`username="a" password="b" user_a="b";`,
			},
			blockers: []string{"peer-login controller 3001"},
		},
		"all that stops the import": {
			records: []kraft.Record{
				&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: 20}, &kraft.ZkMigrationState{State: 1},
				&kraft.Topic{Name: "torn", TopicID: uuid.UUID{2}}, &kraft.Partition{TopicID: uuid.UUID{2}, PartitionID: 1},
				configRecord(kraft.ConfigTopic, "ghost", "retention.ms", "1"),
			},
			blockers: []string{"zookeeper-migration state is 1", "feature-level level 20", `unsound-topic "torn"`, `orphaned-config "ghost"`},
		},
		"a damaged log": {records: []kraft.Record{&kraft.EndTransaction{}}, blockers: []string{"unreadable-log offset 4"}},
		"a broker with a controller's id": {
			records:  []kraft.Record{&kraft.RegisterBroker{BrokerID: n.ID, Fenced: true}},
			blockers: []string{"shared-id broker 3001"}, warnings: []string{"fenced-broker broker 3001"},
		},
		"configs": {
			records: []kraft.Record{
				configRecord(kraft.ConfigTopic, "orders", "message.format.version", "2.8"),
				&kraft.RegisterController{ControllerID: n.ID}, configRecord(kraft.ConfigBroker, "3001", "num.io.threads", "9"),
				configRecord(kraft.ConfigBroker, "3001", "listener.name.controller.ssl.keystore.location", "/new"),
			},
			warnings: []string{
				"dynamic-stores keystore.location", `lapsing-config "orders" has message.format.version=2.8, from Kafka 4.0`,
				"ignored-config num.io.threads",
			},
		},
		"an ACL that would wake": {
			records: []kraft.Record{&kraft.AccessControlEntry{
				ID: uuid.UUID{3}, ResourceType: 2, ResourceName: "orders", PatternType: 3, Principal: "User:bob", Host: "10.0.0.0/8",
			}},
			warnings: []string{"dormant-acl 10.0.0.0/8"},
		},
		"a broker's name for the listener": {
			broker: properties{"controller.listener.names": "CTRL"}, blockers: []string{"unknown-listener CTRL"},
		},
		"a broker's address and settings": {
			broker:   stockkafka.Voters{n.ID: nobody}.Static().With(properties{"log.segment.bytes": "100000"}),
			warnings: []string{"broker-setting log.segment.bytes, from Kafka 4.1", "other-address " + nobody},
		},
		"a file that is no broker's": {broker: properties{"process.roles": "controller"}, blockers: []string{"bad-broker-file process.roles"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeKRaftDir(t, dir, q, c.records...)
			file := writeProperties(t, n.Properties.With(properties{"log.dirs": dir}).With(c.controller))
			broker := writeProperties(t, stockkafka.BrokerProperties(1, nobody, 1).With(q.Voters.Static()).With(c.broker))
			command := userOf(t).command("migrate", "check", file, "--broker-config", broker, "--json")
			output, _ := command.Output() // the exit code is judged below
			var report preflight.Report
			harness.Check(t, json.Unmarshal(output, &report))
			if code := command.ProcessState.ExitCode(); code != min(len(c.blockers), 1) {
				t.Errorf("the exit code is %d, after %s", code, output)
			}
			mustFind(t, report.Blockers, c.blockers)
			mustFind(t, report.Warnings, append(c.warnings, "new-defaults isr.change.report.interval.ms"))
		})
	}
}

func mustFind(t *testing.T, found migrate.Findings, want []string) {
	t.Helper()
	same := slices.EqualFunc(found, want, func(f migrate.Finding, want string) bool {
		code, concern, _ := strings.Cut(want, " ")
		return f.Code == code && strings.Contains(fmt.Sprint(f.Concerns), concern)
	})
	if !same {
		t.Errorf("found %v, want %q", found, want)
	}
}
