package isr

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

func TestEachSliceOfALargeRequestChecksTheSendersEpoch(t *testing.T) {
	c := metadatatest.New(t)
	c.Publish(&kraft.RegisterBroker{BrokerID: 1, BrokerEpoch: 7})
	start := func(partitions int) (func(*metadata.Draft) bool, *kmsg.AlterPartitionResponse) {
		topic := kmsg.AlterPartitionRequestTopic{Partitions: make([]kmsg.AlterPartitionRequestTopicPartition, partitions)}
		req := &kmsg.AlterPartitionRequest{BrokerID: 1, BrokerEpoch: 7, Topics: []kmsg.AlterPartitionRequestTopic{topic}}
		resp := new(kmsg.AlterPartitionResponse)
		decide := AlterPartition(req, resp)
		return func(d *metadata.Draft) bool { return decide(Rules{}, d) }, resp
	}
	for partitions, want := range map[int]int{metadata.AtomicRecords: 1, 20_000: 8} {
		decide, resp := start(partitions)
		if turns := len(c.Turns(decide)); turns != want {
			t.Errorf("%d partitions took %d turns, want %d", partitions, turns, want)
		}
		metadatatest.Expect(t, "the last partition", resp.Topics[0].Partitions[partitions-1].ErrorCode, kerr.UnknownTopicID)
	}

	decide, resp := start(20_000)
	c.Do(func(d *metadata.Draft) { decide(d) })
	c.Publish(&kraft.RegisterBroker{BrokerID: 1, BrokerEpoch: 8})
	c.Turns(decide)
	metadatatest.Expect(t, "after a new registration", resp.ErrorCode, kerr.StaleBrokerEpoch)
}
