package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/security"
)

const directoryID = "JEXY6aqzQY-32P5TStzaFg"

// minimal is the least that loads without a warning, and then the given overrides.
func minimal(overrides ...string) Sources {
	return Sources{Overrides: append([]string{"node.id=1", "listeners=CONTROLLER://10.0.0.1:9093", "log.dirs=/data"}, overrides...)}
}

func mustLoad(t *testing.T, sources Sources) *Config {
	t.Helper()
	config, err := Load(sources)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func wantRefusal(t *testing.T, sources Sources, parts ...string) {
	t.Helper()
	_, err := Load(sources)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%v: want a refusal with %q, got: %v", sources, part, err)
		}
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func same[T any](t *testing.T, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestKafkasShippedFile(t *testing.T) {
	got := mustLoad(t, Sources{File: "testdata/controller.properties"})
	same(t, got, &Config{
		Node:    Node{ID: 1, Dir: "/tmp/kraft-controller-logs"},
		Origins: Origins{Dir: "testdata/controller.properties:13"},
		Warnings: []string{
			"testdata/controller.properties:4: controller.quorum.bootstrap.servers names only this node, " +
				"which would wait for a quorum that nobody founds: start it with --standalone",
			"these settings have no effect on controllerd: " +
				"num.io.threads, num.network.threads, socket.receive.buffer.bytes, socket.send.buffer.bytes",
		},
		Listeners: []Listener{{"CONTROLLER", "PLAINTEXT", Address{"", 9093}, Address{"localhost", 9093}}},
		Quorum:    Quorum{BootstrapServers: []Address{{"localhost", 9093}}, HeartbeatTimeout: 250 * ms, DiskTimeout: 10 * time.Second},
		Network:   Network{MaxRequestBytes: 100 << 20, MaxConnections: 10000, MaxQueuedRequests: 500, MaxIdle: 10 * time.Minute},
		HTTP:      HTTP{Listener: "127.0.0.1:9404"},
		Log:       Log{Level: hclog.Info},
		Metadata:  Metadata{MaxRetentionBytes: 32 << 20, DetectCrashes: true},
		Rules: core.Settings{
			NodeID: 1, DefaultPartitions: 1, DefaultReplicationFactor: 1, QuotaWindow: 11 * time.Second, HistoryBytes: 8 << 20,
			Deletion: deletion.Settings{Enable: true, WaitForReassignment: true},
			TokenSettings: security.TokenSettings{MaxLifetime: 7 * 24 * time.Hour,
				ExpiryTime: 24 * time.Hour, ExpiryCheckInterval: time.Hour},
			SessionTimeout: 9 * time.Second, ISRReportInterval: 5 * time.Second, MaxIdleInterval: 500 * ms,
			RebalanceInterval: 5 * time.Minute, UncleanInterval: 5 * time.Minute,
		},
	}, cmpopts.IgnoreFields(Config{}, "Schema", "Properties", "Given",
		"Rules.InactivityConfig", "Rules.Deletion.Guards", "Rules.TopicPolicy"))
	same(t, got.Schema.Effective("retention.ms", configdef.Layers{}).Source, configdef.SourceStatic)
}

func TestKafkasComposeExample(t *testing.T) {
	got := mustLoad(t, Sources{Environ: []string{
		"KAFKA_NODE_ID=2", "KAFKA_PROCESS_ROLES=controller",
		"KAFKA_CONTROLLER_QUORUM_VOTERS=1@controller-1:9093,2@controller-2:9093,3@controller-3:9093",
		"KAFKA_INTER_BROKER_LISTENER_NAME=PLAINTEXT", "KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER",
		"KAFKA_LISTENERS=CONTROLLER://:9093", "CLUSTER_ID=4L6g3nShT-eMCtK--X86sw",
		"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1", "KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0",
		"KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1", "KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1",
		"KAFKA_LOG_DIRS=/tmp/kraft-combined-logs",
	}})
	same(t, got.Node, Node{2, "4L6g3nShT-eMCtK--X86sw", "/tmp/kraft-combined-logs"})
	same(t, got.Listeners, []Listener{{"CONTROLLER", "PLAINTEXT", Address{"", 9093}, Address{"controller-2", 9093}}})
	same(t, got.Quorum.Static, true)
	same(t, got.Quorum.Voters[2], Voter{ID: 3, Address: Address{"controller-3", 9093}})
	same(t, got.Warnings, nil)
}

func TestEnvironment(t *testing.T) {
	r := &report{}
	if err := r.gather(Sources{Environ: []string{
		"PATH=/bin", "KAFKA_HEAP_OPTS=-Xmx1G", "KAFKA_=x", "CLUSTER_ID=",
		"KAFKA_OPTS=-Dx=y -Djava.security.auth.login.config=/etc/jaas.conf -Dz",
		"KAFKA_LISTENER_NAME_A__B_SCRAM___SHA___256_X=a=b",
		`KAFKA_ESCAPED= a\\b\n\u00e9é\`, "KAFKA_LINES=a \\\n  b\n#c",
	}}); err != nil {
		t.Fatal(err)
	}
	same(t, r.entries.values(), map[string]string{
		jaasFileKey:                         "/etc/jaas.conf",
		"listener.name.a_b.scram-sha-256.x": "a=b",
		"escaped":                           "a\\b\néé",
		"lines":                             "a b\n#c",
	})
}

func TestPrecedence(t *testing.T) {
	sources := minimal("num.partitions=3")
	sources.File = writeFile(t, "num.partitions=1\ndefault.replication.factor=1\ndelete.topic.enable=FALSE \n")
	sources.Environ = []string{"KAFKA_NUM_PARTITIONS=2", "KAFKA_DEFAULT_REPLICATION_FACTOR=2"}
	got := mustLoad(t, sources).Rules
	same(t, got.DefaultPartitions, 3)
	same(t, got.DefaultReplicationFactor, 2)
	same(t, []bool{got.Deletion.Enable, got.Deletion.WaitForReassignment}, []bool{false, true})
}

func TestDirectory(t *testing.T) {
	same(t, mustLoad(t, minimal("log.dirs=/a, /b", "log.dir=/c")).Node.Dir, "/a")
	same(t, mustLoad(t, minimal("metadata.log.dir=/m")).Node.Dir, "/m")
	got := mustLoad(t, Sources{Overrides: []string{"broker.id=7", "listeners=CONTROLLER://h:1"}})
	same(t, got.Node, Node{ID: 7, Dir: "/tmp/kafka-logs"})
	same(t, len(got.Warnings), 1)
}

func TestValues(t *testing.T) {
	for text, want := range map[string]kraft.Level{"21": 21, "3.9": 21, "4.0": 25, "4.0.2": 25, "4.0-IV1": 23, "4.4": 33, "": 0} {
		same(t, mustLoad(t, minimal("initial.metadata.version="+text)).Metadata.InitialVersion, want)
	}
	got := mustLoad(t, minimal("connections.max.idle.ms=-1", "delegation.token.max.lifetime.ms=9223372036854775807",
		"metadata.max.retention.bytes=-1", "cluster.id=MkU3OEVBNTcwNTJENDM2Qk", "log.level=DEBUG"))
	same(t, got.Network.MaxIdle, 0)
	same(t, got.Rules.TokenSettings.MaxLifetime, forever)
	same(t, got.Metadata.MaxRetentionBytes, defaultRetentionBytes)
	same(t, got.Node.ClusterID, "MkU3OEVBNTcwNTJENDM2Qk") // would change if it were decoded and encoded
	same(t, got.Log.Level, hclog.Debug)
	same(t, mustLoad(t, minimal("auto.leader.rebalance.enable=false")).Rules.RebalanceInterval, 0)
}

func TestListeners(t *testing.T) {
	got := mustLoad(t, minimal("listeners=b://0.0.0.0:2,A://[::]:1,C://[::1]:3", "controller.listener.names=a,B,c,unbound",
		"listener.security.protocol.map=a:ssl, B:SASL_SSL,C:PLAINTEXT", "controller.quorum.voters=1@host:11"))
	same(t, got.Listeners, []Listener{
		{"A", "SSL", Address{"::", 1}, Address{"host", 11}},
		{"B", "SASL_SSL", Address{"0.0.0.0", 2}, Address{"host", 2}},
		{"C", "PLAINTEXT", Address{"::1", 3}, Address{"::1", 3}},
	})
	hostname, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	same(t, mustLoad(t, minimal("listeners=CONTROLLER://:0")).Listeners[0].Advertised, Address{hostname, 0})
	same(t, mustLoad(t, minimal("advertised.listeners=CONTROLLER://a:1", "controller.quorum.voters=1@b:2")).Listeners[0].Advertised,
		Address{"a", 1})
	same(t, mustLoad(t, minimal("listeners=SSL://a:1", "controller.listener.names=SSL")).Listeners[0].Protocol, "SSL")
}

func TestFirstVotersFromFlags(t *testing.T) {
	sources := minimal()
	sources.Standalone = true
	same(t, mustLoad(t, sources).Quorum.Voters, []Voter{{ID: 1, Address: Address{"10.0.0.1", 9093}}})

	sources.InitialControllers = "1@[::1]:5:" + directoryID
	wantRefusal(t, sources, "--standalone: cannot go with")

	sources.Standalone = false
	id, _ := uuid.Parse(directoryID)
	got := mustLoad(t, sources)
	same(t, got.Quorum.Voters, []Voter{{1, Address{"::1", 5}, id}})
	same(t, got.Quorum.Static, false)

	for _, bad := range []string{"1@a:5", "x", ",", "1@a:5:short", "2@a:5:" + directoryID} {
		sources.InitialControllers = bad
		wantRefusal(t, sources, "--initial-controllers: ")
	}
	sources.Overrides = append(sources.Overrides, "controller.quorum.voters=1@a:1")
	wantRefusal(t, sources, "cannot go with")
}

func TestRefusals(t *testing.T) {
	for override, want := range map[string]string{
		"process.roles=broker,controller":                "Split the node",
		"process.roles=":                                 "want controller",
		"node.id=-1":                                     "from 0 to",
		"node.id=1 # first":                              "whole number",
		`cluster.id="abc"`:                               "quotes",
		"listeners=":                                     "want one named CONTROLLER",
		"listeners=localhost:9093":                       "NAME://HOST:PORT",
		"listeners=CONTROLLER://:65536":                  "NAME://HOST:PORT",
		"listeners=CONTROLLER://:1,CONTROLLER://:2":      "its own name",
		"listeners=CONTROLLER://:1,PLAINTEXT://:2":       "PLAINTEXT is not in",
		"controller.listener.names=":                     "at least one",
		"advertised.listeners=CONTROLLER://0.0.0.0:1":    "others can reach",
		"listener.security.protocol.map=OTHER:SSL":       "no protocol for listener CONTROLLER",
		"listener.security.protocol.map=CONTROLLER:TLS":  "SASL_SSL",
		"controller.quorum.voters=2@a:1":                 "does not name this node",
		"controller.quorum.voters=1@a:1,1@b:1,2@c:1":     "node 1 twice",
		"controller.quorum.voters=1@a:1,2@a:1,3@c:1":     "address of another",
		"controller.quorum.voters=a:1":                   "ID@HOST:PORT",
		"controller.quorum.bootstrap.servers=1@a:1":      "HOST:PORT",
		"http.listener=9404":                             "HOST:PORT",
		"log.level=loud":                                 "trace, debug",
		"initial.metadata.version=3.8":                   "21 to 33",
		"initial.metadata.version=34":                    "21 to 33",
		"default.replication.factor=32768":               "32767",
		"broker.session.timeout.ms=9s":                   "whole number",
		"zookeeper.metadata.migration.enable=true":       "ZooKeeper",
		"log.segment.bytes=10":                           "at least 1048576",
		"group.consumer.min.session.timeout.ms=99999999": "range",
	} {
		key, _, _ := strings.Cut(override, "=")
		wantRefusal(t, minimal(override), "--override: "+key+"=", want)
	}
	wantRefusal(t, minimal("controller.listener.names=CONTROLLER,SSL"), "no protocol for listener CONTROLLER")
	wantRefusal(t, minimal("log.cleaner.min.compaction.lag.ms=2", "log.cleaner.max.compaction.lag.ms=1"),
		"--override: log.cleaner.min.compaction.lag.ms")
	wantRefusal(t, Sources{File: "testdata/absent"}, "testdata/absent")
}

func TestAllProblemsAtOnce(t *testing.T) {
	file := writeFile(t, "# first\nnode.di=1\nlisteners=CONTROLLER://:1\nmin.insync.replicas=0\n")
	_, err := Load(Sources{File: file, Environ: []string{"KAFKA_LOG_JSON=yes"}, Overrides: []string{"oops"}})
	if err == nil {
		t.Fatal("want a refusal")
	}
	same(t, strings.Split(strings.ReplaceAll(err.Error(), file, "FILE"), "\n"), []string{
		"--override number 1: want key=value",
		"node.id: must be set, to a whole number from 0 to 2147483647",
		`KAFKA_LOG_JSON: log.json="yes": want true or false`,
		`FILE:4: min.insync.replicas="0": Value must be at least 1`,
		"FILE:2: node.di is not a setting; did you mean node.id?",
	})
}

func TestWarnings(t *testing.T) {
	for override, want := range map[string]string{
		"controller.qourum.voter=x":                         "did you mean controller.quorum.voters?",
		"NUM_PARTITIONS=1":                                  "did you mean num.partitions?",
		"broker.session.timeout=1":                          "did you mean broker.session.timeout.ms?",
		"log.retention.hour=1":                              "did you mean log.retention.hours?",
		"authoriser.class.name=x":                           "did you mean authorizer.class.name?",
		"inactive.topic.close.enabled=true":                 "did you mean inactive.topics.close.enable?",
		"listener.name.a.ssl.client.aut=x":                  "did you mean listener.name.a.ssl.client.auth?",
		"metric.reporters=x.Y":                              "is ignored",
		"max.connections.per.ip=1":                          "not enforced",
		"controller.quorum.voters=1@a:1,2@b:1":              "2 voters",
		"advertised.listeners=PLAINTEXT://a:1":              "PLAINTEXT, which is ignored",
		"log.segment.bytes=1000":                            "does not suit Kafka 4.1",
		"metric.reporters=":                                 "",
		"controller.quorum.fetch.timeout.ms=x":              "no effect on controllerd: controller.quorum.fetch.timeout.ms",
		"num.io.threads=many":                               "no effect on controllerd: num.io.threads",
		"rsm.config.bucket=x":                               "no effect on controllerd: rsm.config.bucket",
		"ssl.crl.location=x":                                "no effect on controllerd: ssl.crl.location",
		"listener.name.controller.max.connections=1":        "no effect",
		"listener.name.CONTROLLER.ssl.client.auth=required": "no effect",
		"listener.name.controller.plain.sasl.jaas.config=x": "",
		"replica.fetch.max.bytes=many":                      "",
		"listener.name.a.plain.sasl.jaas.config=x":          "",
	} {
		got := mustLoad(t, minimal(override)).Warnings
		if want == "" && got != nil || want != "" && (len(got) != 1 || !strings.Contains(got[0], want)) {
			t.Errorf("%s: got %q, want %q", override, got, want)
		}
	}
}

func providerSources(overrides ...string) Sources {
	sources := minimal(slices.Concat([]string{
		"config.providers=file,dir,env,vault",
		"config.providers.file.class=" + providerPackage + "FileConfigProvider",
		"config.providers.dir.class=" + providerPackage + "DirectoryConfigProvider",
		"config.providers.env.class=" + providerPackage + "EnvVarConfigProvider",
		"config.providers.vault.class=com.example.Vault",
	}, overrides)...)
	sources.Environ = []string{"ID=4", "SECRET=hunter2", "LOOP=${env:SECRET}"}
	return sources
}

func TestProviders(t *testing.T) {
	file := writeFile(t, "password=é\n")
	dir := filepath.Dir(file)
	got := mustLoad(t, providerSources("node.id=${env:ID}", "config.providers.dir.param.allowed.paths=/other,"+dir,
		"a=<${file:"+file+":password}|${dir:"+dir+":file}|${env:LOOP}|${undeclared:x}|${ID}>",
		"listener.name.external.ssl.key.password=${vault:x}"))
	same(t, got.Node.ID, 4)
	same(t, got.Properties["a"], "<é|password=é\n|${env:SECRET}|${undeclared:x}|${ID}>")
	same(t, len(got.Warnings), 3) // the class, the other listener's key, and the unknown one

	for reference, want := range map[string]string{
		"${vault:x}":                  "its class is not",
		"${env:ABSENT}":               "is not set",
		"${file:" + file + ":absent}": "has no key",
		"${file:" + file + "}":        "PATH:KEY",
		"${dir:" + dir + ":../x}":     "not the name of a file",
	} {
		wantRefusal(t, providerSources("listener.name.controller.ssl.key.password="+reference), "ssl.key.password: config provider", want)
	}
	wantRefusal(t, providerSources("config.providers.env.param.allowlist.pattern=SEC", "ssl.key.password=${env:SECRET}"), "allowlist")
	wantRefusal(t, providerSources("config.providers.file.param.allowed.paths="+dir+"/sub",
		"ssl.key.password=${file:"+dir+"/sub/../file:password}"), "outside")
}

func TestSecretsStayOutOfMessages(t *testing.T) {
	withFile := func(content string) Sources {
		sources := minimal("log.level=bad")
		sources.File = writeFile(t, content)
		return sources
	}
	for _, sources := range []Sources{
		providerSources("num.partitions=${env:SECRET}", "log.retention.ms=${env:SECRET}"),
		providerSources("ssl.key.password=hunter2${env:ABSENT}"),
		minimal("hunter2"),
		withFile("num.partitions=1\\\nssl.key.password=hunter2"),
		withFile("ssl.key.pasword=hunter2\nhunter2"),
		withFile(`ssl.key.password=hunter2\u00`),
		withFile("=hunter2"),
		{Environ: []string{`KAFKA_SSL_KEY_PASSWORD=hunter2\user`}},
	} {
		if _, err := Load(sources); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want a refusal without the secret, got: %v", err)
		}
	}
}
