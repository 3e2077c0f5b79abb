package configdef

import (
	_ "embed"
	"slices"
	"strings"
)

const maxLong = "9223372036854775807"

// topicKeys has a row for each key, or for each run of releases in which its default and limits stay the same.
func topicKeys() []Key {
	return []Key{
		define("cleanup.policy", List, "delete").takes(listOf("compact", "delete")).from("log.cleanup.policy"),
		define("compression.gzip.level", Int, "-1").takes(gzipLevel).from("compression.gzip.level"),
		define("compression.lz4.level", Int, "9").takes(between(1, 17)).from("compression.lz4.level"),
		define("compression.type", String, "producer").takes(oneOf("uncompressed", "zstd", "lz4", "snappy", "gzip", "producer")).
			from("compression.type"),
		define("compression.zstd.level", Int, "3").takes(between(-131072, 22)).from("compression.zstd.level"),
		define("delete.retention.ms", Long, "86400000").takes(atLeast(0)).from("log.cleaner.delete.retention.ms"),
		define("errors.deadletterqueue.group.enable", Boolean, "false").since(Kafka44),
		define("file.delete.delay.ms", Long, "60000").takes(atLeast(0)).from("log.segment.delete.delay.ms"),
		define("flush.messages", Long, maxLong).takes(atLeast(1)).from("log.flush.interval.messages"),
		define("flush.ms", Long, maxLong).takes(atLeast(0)).from("log.flush.interval.ms", "log.flush.scheduler.interval.ms"),
		define("follower.replication.throttled.replicas", List, "").takes(throttledReplicas),
		define("index.interval.bytes", Int, "4096").takes(atLeast(0)).from("log.index.interval.bytes"),
		unset("internal.segment.bytes", Int).internal().since(Kafka41),
		define("leader.replication.throttled.replicas", List, "").takes(throttledReplicas),
		define("local.retention.bytes", Long, "-2").takes(atLeast(-2)).from("log.local.retention.bytes"),
		define("local.retention.ms", Long, "-2").takes(atLeast(-2)).from("log.local.retention.ms"),
		define("max.compaction.lag.ms", Long, maxLong).takes(atLeast(1)).from("log.cleaner.max.compaction.lag.ms"),
		define("max.decompressed.message.bytes", Int, "2147483639").takes(between(1, 2147483639)).
			from("max.decompressed.message.bytes").since(Kafka44),
		define("max.message.bytes", Int, "1048588").takes(atLeast(0)).from("message.max.bytes"),
		define("message.downconversion.enable", Boolean, "true").from("log.message.downconversion.enable").until(Kafka39),
		define("message.format.version", String, "3.0-IV1").takes(formatVersion).from("log.message.format.version").until(Kafka39),
		define("message.timestamp.after.max.ms", Long, maxLong).takes(atLeast(0)).from("log.message.timestamp.after.max.ms").until(Kafka39),
		define("message.timestamp.after.max.ms", Long, "3600000").takes(atLeast(0)).
			from("log.message.timestamp.after.max.ms").since(Kafka40),
		define("message.timestamp.before.max.ms", Long, maxLong).takes(atLeast(0)).from("log.message.timestamp.before.max.ms"),
		define("message.timestamp.difference.max.ms", Long, maxLong).takes(atLeast(0)).
			from("log.message.timestamp.difference.max.ms").until(Kafka39),
		define("message.timestamp.type", String, "CreateTime").takes(oneOf("CreateTime", "LogAppendTime")).
			from("log.message.timestamp.type"),
		define("min.cleanable.dirty.ratio", Double, "0.5").takes(ratio).from("log.cleaner.min.cleanable.ratio"),
		define("min.compaction.lag.ms", Long, "0").takes(atLeast(0)).from("log.cleaner.min.compaction.lag.ms"),
		define("min.insync.replicas", Int, "1").takes(atLeast(1)).from("min.insync.replicas"),
		define("preallocate", Boolean, "false").from("log.preallocate"),
		define("remote.copy.lag.bytes", Long, "-1").takes(atLeast(-1)).from("log.remote.copy.lag.bytes").since(Kafka44),
		define("remote.copy.lag.ms", Long, "0").takes(atLeast(-1)).from("log.remote.copy.lag.ms").since(Kafka44),
		define("remote.log.copy.disable", Boolean, "false"),
		define("remote.log.delete.on.disable", Boolean, "false"),
		define("remote.storage.enable", Boolean, "false"),
		define("retention.bytes", Long, "-1").from("log.retention.bytes"),
		define("retention.ms", Long, "604800000").takes(atLeast(-1)).
			from("log.retention.ms", "log.retention.minutes", "log.retention.hours"),
		define("segment.bytes", Int, "1073741824").takes(atLeast(14)).from("log.segment.bytes").until(Kafka40),
		define("segment.bytes", Int, "1073741824").takes(atLeast(1048576)).from("log.segment.bytes").since(Kafka41),
		define("segment.index.bytes", Int, "10485760").takes(atLeast(4)).from("log.index.size.max.bytes"),
		define("segment.jitter.ms", Long, "0").takes(atLeast(0)).from("log.roll.jitter.ms", "log.roll.jitter.hours"),
		define("segment.ms", Long, "604800000").takes(atLeast(1)).from("log.roll.ms", "log.roll.hours"),
		define("unclean.leader.election.enable", Boolean, "false").from("unclean.leader.election.enable"),
	}
}

func groupKeys() []Key {
	return []Key{
		define("consumer.assignment.interval.ms", Int, "1000").takes(atLeast(0)).since(Kafka43),
		define("consumer.assignor.offload.enable", Boolean, "true").internal().since(Kafka44),
		define("consumer.heartbeat.interval.ms", Int, "5000").takes(atLeast(1)).since(Kafka40),
		define("consumer.session.timeout.ms", Int, "45000").takes(atLeast(1)).since(Kafka40),
		define("errors.deadletterqueue.copy.record.enable", Boolean, "false").since(Kafka44),
		define("errors.deadletterqueue.topic.name", String, "").since(Kafka44),
		define("share.assignment.interval.ms", Int, "1000").takes(atLeast(0)).since(Kafka43),
		define("share.assignor.offload.enable", Boolean, "true").internal().since(Kafka44),
		define("share.auto.offset.reset", String, "latest").takes(offsetReset).since(Kafka40),
		define("share.delivery.count.limit", Int, "5").takes(atLeast(2)).since(Kafka43),
		define("share.heartbeat.interval.ms", Int, "5000").takes(atLeast(1)).since(Kafka40),
		define("share.isolation.level", String, "read_uncommitted").takes(oneOf("read_committed", "read_uncommitted")).since(Kafka41),
		define("share.partition.max.record.locks", Int, "2000").takes(atLeast(100)).since(Kafka43),
		define("share.record.lock.duration.ms", Int, "30000").takes(atLeast(1000)).since(Kafka40),
		define("share.renew.acknowledge.enable", Boolean, "true").since(Kafka43),
		define("share.session.timeout.ms", Int, "45000").takes(atLeast(1)).since(Kafka40),
		define("streams.acceptable.recovery.lag", Long, "10000").takes(atLeast(0)).internal().since(Kafka44),
		define("streams.assignment.interval.ms", Int, "1000").takes(atLeast(0)).since(Kafka43),
		unset("streams.assignor.name", String).since(Kafka44),
		define("streams.assignor.offload.enable", Boolean, "true").internal().since(Kafka44),
		define("streams.heartbeat.interval.ms", Int, "5000").takes(atLeast(1)).since(Kafka41),
		define("streams.initial.rebalance.delay.ms", Int, "3000").takes(atLeast(0)).since(Kafka42),
		define("streams.num.standby.replicas", Int, "0").takes(atLeast(0)).since(Kafka41),
		define("streams.num.warmup.replicas", Int, "2").takes(atLeast(0)).internal().since(Kafka44),
		define("streams.rack.aware.assignment.tags", List, "").takes(listOf()).since(Kafka44),
		define("streams.session.timeout.ms", Int, "45000").takes(atLeast(1)).since(Kafka41),
		define("streams.task.offset.interval.ms", Int, "60000").takes(atLeast(1)).internal().since(Kafka44),
	}
}

func clientMetricsKeys() []Key {
	return []Key{
		define("interval.ms", Int, "300000"),
		define("match", List, "").until(Kafka41),
		define("match", List, "").takes(listOf()).since(Kafka42),
		define("metrics", List, "").until(Kafka41),
		define("metrics", List, "").takes(listOf()).since(Kafka42),
	}
}

// brokerTable has a line for each key of the newest release's server: name, type,
// default or "null", and "public" or "internal".
//
//go:embed broker_keys.tsv
var brokerTable string

func brokerKeys() []Key {
	keys := []Key{ // of the keys that have been removed, those that gave topics a default
		define("log.message.downconversion.enable", Boolean, "true").until(Kafka39),
		define("log.message.format.version", String, "3.0-IV1").until(Kafka39),
		define("log.message.timestamp.difference.max.ms", Long, maxLong).until(Kafka39),
	}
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
