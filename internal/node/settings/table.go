package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/policy"
)

const (
	defaultDir            = "/tmp/kafka-logs" // Kafka's, in its image too
	defaultRetentionBytes = 32 << 20
	ms                    = time.Millisecond
)

// setting is a key that controllerd knows. One without a value is read by
// another package from Config.Properties, or is ignored.
type setting struct {
	name        string // ends in * if it stands for every key with that prefix
	alias       string // an older name that is read if this one is not set
	fallback    string
	required    bool
	value       value
	notice      string // a warning for whoever sets it
	unused      bool
	secret      bool
	perListener bool // it can be set for one listener or mechanism
	doc         string
}

type section struct {
	title    string
	settings []setting
}

// table drives parsing, the search for near misses, and the reference in
// docs/configuration.md.
type table []section

func (t table) settings() []setting {
	var all []setting
	for _, section := range t {
		all = append(all, section.settings...)
	}
	return all
}

// find returns the row of a key. Later rows are the exceptions to earlier ones.
func (t table) find(key string) (setting, bool) {
	for _, s := range slices.Backward(t.settings()) {
		prefix, wild := strings.CutSuffix(s.name, "*")
		if key == s.name || key != "" && key == s.alias || wild && strings.HasPrefix(key, prefix) {
			return s, true
		}
	}
	return setting{}, false
}

// uses reports whether the key may have an effect.
func (t table) uses(key string) bool {
	s, found := t.find(key)
	return found && !s.unused
}

// table binds each setting to its place in the draft.
func (d *draft) table() table {
	return table{
		{"Node", d.nodeSettings()},
		{"Listeners", d.listenerSettings()},
		{"Quorum", d.quorumSettings()},
		{"HTTP and logs", d.observationSettings()},
		{"Metadata and brokers", d.metadataSettings()},
		{"Topics and elections", d.topicSettings()},
		{"Delegation tokens", d.tokenSettings()},
		{"Security", securitySettings()},
		{"Guards of deletion", runTimeSettings(deletion.Guards{}.Extension())},
		{"Inactive topics", inactivitySettings()},
		{"Topic policy", runTimeSettings(policy.Config{}.Extension())},
		{"Accepted without effect", unusedSettings()},
	}
}

func (d *draft) nodeSettings() []setting {
	return []setting{
		{name: "process.roles", fallback: "controller", value: roles(),
			doc: "A node with the `broker` role is refused."},
		{name: "node.id", alias: "broker.id", required: true, value: number(&d.Node.ID, 0, math.MaxInt32),
			doc: "Unique among controllers and brokers."},
		{name: clusterIDKey, value: parsed(&d.Node.ClusterID, "an id without spaces or quotes", parseClusterID),
			doc: "Must equal the brokers'. If it is not set, it is read from the directory, or else generated and printed."},
		{name: "metadata.log.dir", value: text(&d.Node.Dir, "a directory"),
			doc: "Where the node keeps its data."},
		{name: "log.dirs", value: paths(&d.logDirs),
			doc: "The first is used if `metadata.log.dir` is not set."},
		{name: logDirKey, fallback: defaultDir, value: paths(&d.logDir),
			doc: "Used if neither of those is set."},
		{name: "zookeeper.metadata.migration.enable", fallback: "false", value: boolean(&d.zooKeeper),
			doc: "True is refused."},
	}
}

func (d *draft) listenerSettings() []setting {
	const endpoints = "NAME://HOST:PORT"
	return []setting{
		{name: listenersKey, required: true, value: list(&d.bound, endpoints, parseEndpoint),
			doc: "Where to listen. An empty host means all interfaces."},
		{name: namesKey, fallback: "CONTROLLER", value: list(&d.listenerNames, "listener names", parseListenerName),
			doc: "Must name every listener. A peer is reached on the first that it has too."},
		{name: advertisedKey, value: list(&d.advertised, endpoints, parseEndpoint),
			doc: "Where others reach this node."},
		{name: protocolsKey, value: parsed(&d.protocols,
			"a list of NAME:PROTOCOL, with each name once and PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", parseProtocolMap),
			doc: "If it is not set, a listener named after a protocol has that protocol. " +
				"Others are PLAINTEXT, provided that no listener is secured."},
		{name: "socket.request.max.bytes", fallback: "104857600", value: number(&d.Network.MaxRequestBytes, 1, math.MaxInt32),
			doc: "The largest request."},
		{name: "max.connections", fallback: "10000", value: number(&d.Network.MaxConnections, 1, math.MaxInt32),
			doc: "The most connections at a time. Kafka's default is no limit."},
		{name: "queued.max.requests", fallback: "500", value: number(&d.Network.MaxQueuedRequests, 1, math.MaxInt32),
			doc: "The most requests waiting to be handled."},
		{name: "connections.max.idle.ms", fallback: "600000", value: duration(&d.Network.MaxIdle, ms, -1),
			doc: "When an idle connection is closed; -1 or 0 for never."},
	}
}

func (d *draft) quorumSettings() []setting {
	q := &d.Quorum
	return []setting{
		{name: votersKey, value: list(&q.Voters, "ID@HOST:PORT", parseVoter),
			doc: "The first voters, this node among them."},
		{name: bootstrapKey, value: list(&q.BootstrapServers, "HOST:PORT", parseRemoteAddress),
			doc: "Where a node that is not a first voter finds the quorum."},
		{name: initialKey, value: list(&d.initialVoters, initialForm, parseInitialController),
			doc: "The first voters, if nothing else names them. A node that is not among them waits to join."},
		{name: "controller.quorum.auto.join.enable", fallback: "false", value: boolean(&q.AutoJoin),
			doc: "Whether such a node asks to become a voter by itself."},
		{name: "raft.heartbeat.timeout.ms", fallback: "250", value: duration(&q.HeartbeatTimeout, ms, 10),
			doc: "How long a follower waits for a silent leader before it calls an election."},
		{name: "controller.quorum.disk.timeout.ms", fallback: "10000", value: duration(&q.DiskTimeout, ms, 1),
			doc: "How long a write to the node's disk may take before the node takes the disk for hung, and exits."},
	}
}

func (d *draft) observationSettings() []setting {
	return []setting{
		{name: "http.listener", fallback: "127.0.0.1:9404", value: parsed(&d.HTTP.Listener, "HOST:PORT", parseHTTPListener),
			doc: "Serves metrics, health checks and the API. An empty host means all interfaces; an empty value, no HTTP."},
		{name: "http.web.config.file", value: text(&d.HTTP.WebConfigFile, "a file"),
			doc: "TLS and passwords for HTTP, in the format of Prometheus exporters."},
		{name: "http.pprof.enable", fallback: "false", value: boolean(&d.HTTP.Pprof),
			doc: "Whether Go's profiles are served."},
		{name: "log.level", fallback: "info", value: parsed(&d.Log.Level, "trace, debug, info, warn, error or off", parseLogLevel),
			doc: "The least severe messages that are logged."},
		{name: "log.json", fallback: "false", value: boolean(&d.Log.JSON),
			doc: "Whether log lines are JSON."},
	}
}

func (d *draft) metadataSettings() []setting {
	levels := fmt.Sprintf("a level from %d to %d, or a release from %s to %s",
		kraft.MinLevel, kraft.MaxLevel, kraft.MinLevel, kraft.MaxLevel)
	historySizes := fmt.Sprintf("0, or a whole number from %d to %d", metadata.MinHistoryBytes, metadata.MaxHistoryBytes)
	return []setting{
		{name: "initial.metadata.version", value: parsed(&d.Metadata.InitialVersion, levels, parseLevel),
			doc: "The `metadata.version` of a new cluster; `4.0` means `4.0-IV3`. If it is not set, the first broker's release decides."},
		{name: "metadata.max.idle.interval.ms", fallback: "500", value: duration(&d.Rules.MaxIdleInterval, ms, 0),
			doc: "How often an idle leader writes an empty record; 0 for never."},
		{name: "metadata.max.retention.bytes",
			fallback: strconv.Itoa(defaultRetentionBytes), value: number(&d.Metadata.MaxRetentionBytes, -1, math.MaxInt64),
			doc: "How much of the log is kept for brokers. One that is further behind gets a snapshot. " +
				"Kafka's default is 100 MiB; its -1, no limit, gives our default."},
		{name: "broker.session.timeout.ms", fallback: "9000", value: duration(&d.Rules.SessionTimeout, ms, 1),
			doc: "How long a broker may be silent before it is fenced."},
		{name: "broker.crash.detection.enable", fallback: "true", value: boolean(&d.Metadata.DetectCrashes),
			doc: "Whether a broker whose process is [proved dead](fencing.md) is fenced at once. KRaft waits for its session."},
		{name: "history.max.bytes", fallback: "8388608",
			value: parsed(&d.Rules.HistoryBytes, historySizes, parseHistoryBytes),
			doc:   "How much memory the [history](history.md) takes on each node; 0 for none. The active controller's value counts."},
		{name: "isr.change.report.interval.ms", fallback: "5000", value: duration(&d.Rules.ISRReportInterval, ms, 0),
			doc: "How long committed ISR changes may be held back from brokers; 0 for not at all."},
	}
}

func (d *draft) topicSettings() []setting {
	t := &d.Rules
	return []setting{
		{name: "num.partitions", fallback: "1", value: number(&t.DefaultPartitions, 1, math.MaxInt32),
			doc: "For a new topic that asks for the default."},
		{name: "default.replication.factor", fallback: "1", value: number(&t.DefaultReplicationFactor, 1, math.MaxInt16),
			doc: "Likewise."},
		{name: "delete.topic.enable", fallback: "true", value: boolean(&t.Deletion.Enable),
			doc: "Whether topics can be deleted."},
		{name: "delete.topic.wait.for.reassignment", fallback: "true", value: boolean(&t.Deletion.WaitForReassignment),
			doc: "Whether a deletion waits for the topic's reassignments. False deletes at once, as KRaft does."},
		{name: "auto.leader.rebalance.enable", fallback: "true", value: boolean(&d.autoRebalance),
			doc: "Whether leadership returns to preferred replicas."},
		{name: "leader.imbalance.check.interval.seconds", fallback: "300", value: duration(&t.RebalanceInterval, time.Second, 1),
			doc: "How often it does."},
		{name: "unclean.leader.election.interval.ms", fallback: "300000", value: duration(&t.UncleanInterval, ms, 1),
			doc: "How often leaderless partitions that allow an unclean election get one."},
		{name: "controller.quota.window.num", fallback: "11", value: number(&d.quotaWindows, 1, math.MaxInt32),
			doc: "The number of windows in the mutation quota."},
		{name: "controller.quota.window.size.seconds", fallback: "1", value: duration(&d.quotaWindowSize, time.Second, 1),
			doc: "The length of each."},
	}
}

func (d *draft) tokenSettings() []setting {
	t := &d.Rules.TokenSettings
	return []setting{
		{name: "delegation.token.secret.key", alias: "delegation.token.master.key", secret: true, value: text(&t.SecretKey, "a secret"),
			doc: "Must equal the brokers'. Without it, tokens are disabled."},
		{name: "delegation.token.max.lifetime.ms", fallback: "604800000", value: duration(&t.MaxLifetime, ms, 1),
			doc: "The age beyond which a token cannot be renewed."},
		{name: "delegation.token.expiry.time.ms", fallback: "86400000", value: duration(&t.ExpiryTime, ms, 1),
			doc: "How long a token lasts without renewal."},
		{name: "delegation.token.expiry.check.interval.ms", fallback: "3600000", value: duration(&t.ExpiryCheckInterval, ms, 1),
			doc: "How often expired tokens are removed."},
	}
}

func securitySettings() []setting {
	const lacked = "Refused: controllerd cannot run Java classes."
	const replaced = lacked + " The [topic policy](topic-policy.md) takes its place."
	return []setting{
		{name: "ssl.*", perListener: true, doc: "TLS, as in Kafka."},
		{name: "sasl.*", perListener: true, doc: "SASL, as in Kafka."},
		{name: listenerPrefix + "*", doc: "The same for one listener."},
		{name: jaasFileKey, doc: "A JAAS file. Also read from `-D` in `KAFKA_OPTS`."},
		{name: "authorizer.class.name", doc: "Kafka's `StandardAuthorizer` turns ACLs on."},
		{name: "super.users", doc: "Principals that pass every ACL check."},
		{name: "allow.everyone.if.no.acl.found", doc: "Whether a resource without ACLs is open to all."},
		{name: "principal.builder.class", perListener: true, doc: "Only Kafka's default is accepted."},
		{name: "connections.max.reauth.ms", perListener: true, doc: "How long a SASL login lasts, as in Kafka."},
		{name: "connection.failed.authentication.delay.ms", perListener: true, doc: "How long a failed login waits for its answer."},
		{name: "create.topic.policy.class.name", doc: replaced},
		{name: "alter.config.policy.class.name", doc: replaced},
		{name: "client.quota.callback.class", doc: lacked},
		{name: "security.providers", doc: lacked},
	}
}

// runTimeSettings takes keys that can change at run time from the package that reads them.
func runTimeSettings(extension configdef.Extension) (settings []setting) {
	for _, key := range extension.BrokerKeys {
		settings = append(settings, setting{name: key.Name, doc: key.Doc})
	}
	return settings
}

func inactivitySettings() []setting {
	const prefix = "inactive.topics."
	return append(runTimeSettings(inactivity.Config{}.Extension()), []setting{
		{name: prefix + "client.listener.name", doc: "The brokers' listener that the detector asks."},
		{name: prefix + "client.principal", doc: "Whom the brokers' ACLs take the detector for."},
		{name: prefix + "client.security.protocol", doc: "That listener's protocol."},
		{name: prefix + "client.ssl.*", doc: "TLS, as for a Kafka client."},
		{name: prefix + "client.sasl.*", doc: "SASL, as for a Kafka client."},
	}...)
}

func unusedSettings() []setting {
	const (
		timeouts   = "`raft.heartbeat.timeout.ms` takes its place."
		mechanisms = "A controller listener with GSSAPI or OAUTHBEARER is refused."
		stores     = "A renewed certificate may have any name."
		reporters  = "is ignored: metrics are served at /metrics on http.listener"
		limit      = "is not enforced: max.connections, queued.max.requests and socket.request.max.bytes are"
	)
	return []setting{
		{name: "controller.quorum.election.timeout.ms", unused: true, doc: timeouts},
		{name: "controller.quorum.fetch.timeout.ms", unused: true, doc: timeouts},
		{name: "controller.quorum.append.linger.ms", unused: true, doc: "Writes are batched without waiting."},
		{name: "ssl.protocol", unused: true, doc: "`ssl.enabled.protocols` decides."},
		{name: "ssl.secure.random.implementation", unused: true, doc: "The system's generator is used."},
		{name: "ssl.allow.dn.changes", unused: true, doc: stores},
		{name: "ssl.allow.san.changes", unused: true, doc: stores},
		{name: "sasl.server.max.receive.size", unused: true, doc: "The limit is fixed."},
		{name: "sasl.kerberos.*", unused: true, doc: mechanisms},
		{name: "sasl.oauthbearer.*", unused: true, doc: mechanisms},
		{name: "sasl.login.connect.*", unused: true, doc: mechanisms},
		{name: "sasl.login.read.*", unused: true, doc: mechanisms},
		{name: "sasl.login.refresh.*", unused: true, doc: mechanisms},
		{name: "sasl.login.retry.*", unused: true, doc: mechanisms},
		{name: "metric.reporters", unused: true, notice: reporters},
		{name: "kafka.metrics.reporters", unused: true, notice: reporters},
		{name: "max.connections.per.ip", unused: true, notice: limit},
		{name: "max.connections.per.ip.overrides", unused: true, notice: limit},
		{name: "max.connection.creation.rate", unused: true, notice: limit},
		{name: "queued.max.request.bytes", unused: true, notice: limit},
	}
}
