package deletion

import (
	"fmt"

	"github.com/controllerd/controllerd/internal/metadata"
)

// describeTarget says why a reassignment waits for a broker.
func describeTarget(s *metadata.State, id metadata.BrokerID, partition int32) string {
	if s.Broker(id).Live() {
		return fmt.Sprintf("a reassignment waits for broker %d to catch up, first on partition %d", id, partition)
	}
	return fmt.Sprintf("a reassignment of partition %d waits for broker %d, which is down: start it, or cancel the reassignment",
		partition, id)
}

// remedyForFenced offers to unregister a broker, unless its disks may hold all that is left of another topic.
func remedyForFenced(s *metadata.State, id metadata.BrokerID) (detail, command string) {
	held := s.Load(id).Replicas
	if held > 0 && s.Counts.OfflinePartitions > 0 {
		return fmt.Sprintf("broker %d is fenced: start it, and keep its disks, which may hold the only copy of an offline partition "+
			"(see `controllerd topics list --offline`)", id), ""
	}
	detail = fmt.Sprintf("broker %d is fenced: start it, or unregister it if it is gone for good", id)
	if held > 0 {
		detail += fmt.Sprintf("; it has replicas of other topics too, which `controllerd brokers drain %d` replaces", id)
	}
	return detail, fmt.Sprintf(`kafka-cluster.sh unregister --bootstrap-server "$BOOTSTRAP" --id %d`, id)
}

// cancelCommand needs no quoting of the name: a topic's has no character that
// the shell or JSON would take for anything else.
func cancelCommand(t *metadata.Topic) string {
	const most = 100 // partitions; the command that is shown next takes the rest
	var list []byte
	count := 0
	for index, p := range t.Partitions() {
		if p.Reassigning() && count < most {
			list = fmt.Appendf(list, `,{"topic":"%s","partition":%d,"replicas":[%d]}`, t.Name, index, p.Replicas[0].Broker)
			count++
		}
	}
	return fmt.Sprintf(`echo '{"version":1,"partitions":[%s]}' > cancel.json && `+
		`kafka-reassign-partitions.sh --bootstrap-server "$BOOTSTRAP" --cancel --reassignment-json-file cancel.json`, list[1:])
}
