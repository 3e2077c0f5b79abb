package configdef

import (
	_ "embed"
	"slices"
	"strings"
)

const maxLong = "9223372036854775807"

func topicKeys() []Key {
	return []Key{
		{Name: "cleanup.policy", Type: List, Default: "delete", check: listOf("compact", "delete"), synonyms: from("log.cleanup.policy")},
		{Name: "compression.gzip.level", Type: Int, Default: "-1", check: gzipLevel, synonyms: from("compression.gzip.level")},
		{Name: "compression.lz4.level", Type: Int, Default: "9", check: between(1, 17), synonyms: from("compression.lz4.level")},
		{Name: "compression.type", Type: String, Default: "producer", check: oneOf("uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"), synonyms: from("compression.type")},
		{Name: "compression.zstd.level", Type: Int, Default: "3", check: between(-131072, 22), synonyms: from("compression.zstd.level")},
		{Name: "delete.retention.ms", Type: Long, Default: "86400000", check: atLeast(0), synonyms: from("log.cleaner.delete.retention.ms")},
		{Name: "errors.deadletterqueue.group.enable", Type: Boolean, Default: "false"},
		{Name: "file.delete.delay.ms", Type: Long, Default: "60000", check: atLeast(0), synonyms: from("log.segment.delete.delay.ms")},
		{Name: "flush.messages", Type: Long, Default: maxLong, check: atLeast(1), synonyms: from("log.flush.interval.messages")},
		{Name: "flush.ms", Type: Long, Default: maxLong, check: atLeast(0), synonyms: from("log.flush.interval.ms", "log.flush.scheduler.interval.ms")},
		{Name: "follower.replication.throttled.replicas", Type: List, check: throttledReplicas},
		{Name: "index.interval.bytes", Type: Int, Default: "4096", check: atLeast(0), synonyms: from("log.index.interval.bytes")},
		{Name: "internal.segment.bytes", Type: Int, NoDefault: true, Internal: true},
		{Name: "leader.replication.throttled.replicas", Type: List, check: throttledReplicas},
		{Name: "local.retention.bytes", Type: Long, Default: "-2", check: atLeast(-2), synonyms: from("log.local.retention.bytes")},
		{Name: "local.retention.ms", Type: Long, Default: "-2", check: atLeast(-2), synonyms: from("log.local.retention.ms")},
		{Name: "max.compaction.lag.ms", Type: Long, Default: maxLong, check: atLeast(1), synonyms: from("log.cleaner.max.compaction.lag.ms")},
		{Name: "max.decompressed.message.bytes", Type: Int, Default: "2147483639", check: between(1, 2147483639), synonyms: from("max.decompressed.message.bytes")},
		{Name: "max.message.bytes", Type: Int, Default: "1048588", check: atLeast(0), synonyms: from("message.max.bytes")},
		{Name: "message.timestamp.after.max.ms", Type: Long, Default: "3600000", check: atLeast(0), synonyms: from("log.message.timestamp.after.max.ms")},
		{Name: "message.timestamp.before.max.ms", Type: Long, Default: maxLong, check: atLeast(0), synonyms: from("log.message.timestamp.before.max.ms")},
		{Name: "message.timestamp.type", Type: String, Default: "CreateTime", check: oneOf("CreateTime", "LogAppendTime"), synonyms: from("log.message.timestamp.type")},
		{Name: "min.cleanable.dirty.ratio", Type: Double, Default: "0.5", check: ratio, synonyms: from("log.cleaner.min.cleanable.ratio")},
		{Name: "min.compaction.lag.ms", Type: Long, Default: "0", check: atLeast(0), synonyms: from("log.cleaner.min.compaction.lag.ms")},
		{Name: "min.insync.replicas", Type: Int, Default: "1", check: atLeast(1), synonyms: from("min.insync.replicas")},
		{Name: "preallocate", Type: Boolean, Default: "false", synonyms: from("log.preallocate")},
		{Name: "remote.copy.lag.bytes", Type: Long, Default: "-1", check: atLeast(-1), synonyms: from("log.remote.copy.lag.bytes")},
		{Name: "remote.copy.lag.ms", Type: Long, Default: "0", check: atLeast(-1), synonyms: from("log.remote.copy.lag.ms")},
		{Name: "remote.log.copy.disable", Type: Boolean, Default: "false"},
		{Name: "remote.log.delete.on.disable", Type: Boolean, Default: "false"},
		{Name: "remote.storage.enable", Type: Boolean, Default: "false"},
		{Name: "retention.bytes", Type: Long, Default: "-1", synonyms: from("log.retention.bytes")},
		{Name: "retention.ms", Type: Long, Default: "604800000", check: atLeast(-1), synonyms: from("log.retention.ms", "log.retention.minutes", "log.retention.hours")},
		{Name: "segment.bytes", Type: Int, Default: "1073741824", check: atLeast(1048576), synonyms: from("log.segment.bytes")},
		{Name: "segment.index.bytes", Type: Int, Default: "10485760", check: atLeast(4), synonyms: from("log.index.size.max.bytes")},
		{Name: "segment.jitter.ms", Type: Long, Default: "0", check: atLeast(0), synonyms: from("log.roll.jitter.ms", "log.roll.jitter.hours")},
		{Name: "segment.ms", Type: Long, Default: "604800000", check: atLeast(1), synonyms: from("log.roll.ms", "log.roll.hours")},
		{Name: "unclean.leader.election.enable", Type: Boolean, Default: "false", synonyms: from("unclean.leader.election.enable")},
	}
}

func groupKeys() []Key {
	return []Key{
		{Name: "consumer.assignment.interval.ms", Type: Int, Default: "1000", check: atLeast(0)},
		{Name: "consumer.assignor.offload.enable", Type: Boolean, Default: "true", Internal: true},
		{Name: "consumer.heartbeat.interval.ms", Type: Int, Default: "5000", check: atLeast(1)},
		{Name: "consumer.session.timeout.ms", Type: Int, Default: "45000", check: atLeast(1)},
		{Name: "errors.deadletterqueue.copy.record.enable", Type: Boolean, Default: "false"},
		{Name: "errors.deadletterqueue.topic.name", Type: String},
		{Name: "share.assignment.interval.ms", Type: Int, Default: "1000", check: atLeast(0)},
		{Name: "share.assignor.offload.enable", Type: Boolean, Default: "true", Internal: true},
		{Name: "share.auto.offset.reset", Type: String, Default: "latest", check: offsetReset},
		{Name: "share.delivery.count.limit", Type: Int, Default: "5", check: atLeast(2)},
		{Name: "share.heartbeat.interval.ms", Type: Int, Default: "5000", check: atLeast(1)},
		{Name: "share.isolation.level", Type: String, Default: "read_uncommitted", check: oneOf("read_committed", "read_uncommitted")},
		{Name: "share.partition.max.record.locks", Type: Int, Default: "2000", check: atLeast(100)},
		{Name: "share.record.lock.duration.ms", Type: Int, Default: "30000", check: atLeast(1000)},
		{Name: "share.renew.acknowledge.enable", Type: Boolean, Default: "true"},
		{Name: "share.session.timeout.ms", Type: Int, Default: "45000", check: atLeast(1)},
		{Name: "streams.acceptable.recovery.lag", Type: Long, Default: "10000", Internal: true, check: atLeast(0)},
		{Name: "streams.assignment.interval.ms", Type: Int, Default: "1000", check: atLeast(0)},
		{Name: "streams.assignor.name", Type: String, NoDefault: true},
		{Name: "streams.assignor.offload.enable", Type: Boolean, Default: "true", Internal: true},
		{Name: "streams.heartbeat.interval.ms", Type: Int, Default: "5000", check: atLeast(1)},
		{Name: "streams.initial.rebalance.delay.ms", Type: Int, Default: "3000", check: atLeast(0)},
		{Name: "streams.num.standby.replicas", Type: Int, Default: "0", check: atLeast(0)},
		{Name: "streams.num.warmup.replicas", Type: Int, Default: "2", Internal: true, check: atLeast(0)},
		{Name: "streams.rack.aware.assignment.tags", Type: List, check: listOf()},
		{Name: "streams.session.timeout.ms", Type: Int, Default: "45000", check: atLeast(1)},
		{Name: "streams.task.offset.interval.ms", Type: Int, Default: "60000", Internal: true, check: atLeast(1)},
	}
}

func clientMetricsKeys() []Key {
	return []Key{
		{Name: "interval.ms", Type: Int, Default: "300000"},
		{Name: "match", Type: List, check: listOf()},
		{Name: "metrics", Type: List, check: listOf()},
	}
}

// brokerTable has a line for each key of a Kafka server: name, type, default
// or "null", and "public" or "internal".
//
//go:embed broker_keys.tsv
var brokerTable string

func brokerKeys() []Key {
	var keys []Key
	for line := range strings.Lines(brokerTable) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		key := Key{
			Name:      fields[0],
			Type:      Type(slices.Index(typeNames[:], fields[1])),
			NoDefault: fields[2] == "null",
			Internal:  fields[3] == "internal",
		}
		if !key.NoDefault {
			key.Default = fields[2]
		}
		keys = append(keys, key)
	}
	return keys
}
