package migrate

import (
	"fmt"
	"slices"
	"strings"
)

// Finding is something that an operator must know of before an import.
type Finding struct {
	// Code names the kind, for scripts.
	Code    string `json:"code"`
	Problem string `json:"problem"`
	// Concerns names the topics, brokers, controllers or settings.
	Concerns []string `json:"concerns"`
	Remedy   string   `json:"remedy"`
}

// FewConcerns is how many of a finding's Concerns are shown where room is short.
const FewConcerns = 10

// String gives the finding on one line.
func (f Finding) String() string {
	concerns := strings.Join(f.Concerns[:min(len(f.Concerns), FewConcerns)], "; ")
	if more := len(f.Concerns) - FewConcerns; more > 0 {
		concerns += fmt.Sprintf("; and %d more", more)
	}
	return fmt.Sprintf("%s [%s] %s", f.Problem, concerns, f.Remedy)
}

// Findings is a list in which each code has one entry.
type Findings []Finding

// Add records that a kind of finding concerns one more thing.
func (fs *Findings) Add(kind Finding, format string, args ...any) {
	i := slices.IndexFunc(*fs, func(f Finding) bool { return f.Code == kind.Code })
	if i < 0 {
		i, *fs = len(*fs), append(*fs, kind)
	}
	(*fs)[i].Concerns = append((*fs)[i].Concerns, fmt.Sprintf(format, args...))
}

// What stops an import.
var (
	neverCaughtUp = Finding{
		Code: "never-caught-up", Problem: "The log sets no metadata.version, so this node never caught up with its quorum.",
		Remedy: "Run it under KRaft until it has caught up.",
	}
	zooKeeperMigration = Finding{
		Code: "zookeeper-migration", Problem: "A migration from ZooKeeper is under way.",
		Remedy: "Finish it under KRaft.",
	}
	zooKeeperBroker = Finding{
		Code: "zookeeper-broker", Problem: "Brokers are registered in ZooKeeper mode.",
		Remedy: "Migrate them, or remove them with kafka-cluster unregister.",
	}
	unsupportedFeature = Finding{
		Code: "feature-level", Problem: "A feature is at a level that controllerd does not support.",
		Remedy: "Change it with kafka-features while KRaft is running.",
	}
	unsoundTopic = Finding{
		Code: "unsound-topic", Problem: "The partitions of a topic do not add up.",
		Remedy: "Reassign those partitions under KRaft, or delete the topic.",
	}
	orphanedConfig = Finding{
		Code: "orphaned-config", Problem: "Configs belong to a topic that does not exist.",
		Remedy: "Create that topic under KRaft, and delete it again.",
	}
)

// What an import goes through with.
var (
	staleELR = Finding{
		Code: "stale-elr", Problem: "Brokers are eligible leaders of partitions of which they have no replica. The import drops those entries.",
		Remedy: "Nothing is needed. Every broker loads a snapshot once.",
	}
	dormantACL = Finding{
		Code: "dormant-acl", Problem: "These ACLs name a range of hosts. Kafka before 4.4 never matches one, and controllerd does.",
		Remedy: "Remove them with kafka-acls, unless they should take effect.",
	}
	fatalConfig = Finding{
		Code: "fatal-config", Problem: "With these configs, a broker of the release named cannot start, under KRaft or controllerd.",
		Remedy: "Change or delete them with kafka-configs before any broker is upgraded.",
	}
	lapsingConfig = Finding{
		Code: "lapsing-config", Problem: "These configs have no effect from the release named.",
		Remedy: "Change or delete them with kafka-configs.",
	}
	ignoredConfig = Finding{
		Code: "ignored-config", Problem: "controllerd does not obey these dynamic configs of a controller.",
		Remedy: "Put those that you need in the controller's file, and delete them with kafka-configs.",
	}
)
