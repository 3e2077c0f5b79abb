package adminapi

import "github.com/twmb/franz-go/pkg/kmsg"

// BrokersSafeToStop asks the leader what stopping some brokers together would do.
var BrokersSafeToStop = Command[[]int32, StopRisk]{Name: "brokers.safe-to-stop", Needs: kmsg.ACLOperationDescribe}

// StopRisk is what stopping some brokers would do to the partitions that they are in sync for.
type StopRisk struct {
	Safe bool `json:"safe"`
	PartitionsAtRisk
	// Topics are the first MaxLimit of TopicCount, by name.
	TopicCount int           `json:"topic_count"`
	Topics     []TopicAtRisk `json:"topics"`
	// Silent are other brokers that count as stopped, since the leader has not heard from them lately.
	Silent []int32 `json:"silent_brokers"`
}

// PartitionsAtRisk counts each partition once, by the worse that would happen to it.
type PartitionsAtRisk struct {
	Offline     int `json:"offline"`
	UnderMinISR int `json:"under_min_isr"`
}

// TopicAtRisk is a topic that would suffer.
type TopicAtRisk struct {
	Name string `json:"name"`
	PartitionsAtRisk
	// TooFewReplicas means that it would suffer even with every replica in sync.
	TooFewReplicas bool `json:"too_few_replicas"`
}
