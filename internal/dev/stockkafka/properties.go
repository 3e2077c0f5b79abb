package stockkafka

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Properties is the content of a Java properties file.
type Properties map[string]string

// With returns a copy of p with other laid over it.
func (p Properties) With(other Properties) Properties {
	merged := Properties{}
	maps.Copy(merged, p)
	maps.Copy(merged, other)
	return merged
}

// WriteFile saves p, private to the user since it may hold passwords.
func (p Properties) WriteFile(path string) error {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(p)) {
		text.WriteString(key + "=")
		// Java reads the file as Latin-1, and all else through \u escapes.
		for _, unit := range utf16.Encode([]rune(p[key])) {
			if unit < ' ' || unit > '~' || unit == '\\' {
				fmt.Fprintf(&text, `\u%04x`, unit)
			} else {
				text.WriteByte(byte(unit))
			}
		}
		text.WriteByte('\n')
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}

// Voters gives each controller's address by its node id.
type Voters map[int32]string

// Static names the quorum through controller.quorum.voters.
func (v Voters) Static() Properties {
	var entries []string
	for _, id := range slices.Sorted(maps.Keys(v)) {
		entries = append(entries, fmt.Sprintf("%d@%s", id, v[id]))
	}
	return Properties{"controller.quorum.voters": strings.Join(entries, ",")}
}

// Bootstrap names the quorum through controller.quorum.bootstrap.servers.
func (v Voters) Bootstrap() Properties {
	return Properties{"controller.quorum.bootstrap.servers": strings.Join(slices.Sorted(maps.Values(v)), ",")}
}

// ControllerProperties describes a plaintext controller, but for its quorum and
// its directory.
func ControllerProperties(id int32, address string) Properties {
	return Properties{
		"process.roles":                  "controller",
		"node.id":                        strconv.Itoa(int(id)),
		"listeners":                      "CONTROLLER://" + address,
		"controller.listener.names":      "CONTROLLER",
		"listener.security.protocol.map": "CONTROLLER:PLAINTEXT",
	}
}

// BrokerProperties describes a plaintext broker in a cluster of the given size,
// but for its quorum and its directory. Internal topics and buffers are small,
// to suit a single machine.
func BrokerProperties(id int32, address string, brokers int) Properties {
	replicas := strconv.Itoa(min(brokers, 3))
	return Properties{
		"process.roles":                  "broker",
		"node.id":                        strconv.Itoa(int(id)),
		"listeners":                      "PLAINTEXT://" + address,
		"controller.listener.names":      "CONTROLLER",
		"listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",

		"offsets.topic.replication.factor":                 replicas,
		"offsets.topic.num.partitions":                     "3",
		"transaction.state.log.replication.factor":         replicas,
		"transaction.state.log.num.partitions":             "3",
		"transaction.state.log.min.isr":                    "1",
		"share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.num.partitions":     "3",
		"share.coordinator.state.topic.min.isr":            "1",
		"group.initial.rebalance.delay.ms":                 "0",
		"log.cleaner.dedupe.buffer.size":                   "4194304",
	}
}
