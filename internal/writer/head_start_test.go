package writer

import (
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

func TestOnlyBrokersThatGainNoLeadershipWaitForTheOthers(t *testing.T) {
	c, now := metadatatest.New(t), time.Now()
	c.Publish(&kraft.RegisterBroker{BrokerID: 1}, &kraft.RegisterBroker{BrokerID: 2})
	before := c.State
	if h := newHeadStart(before, before, now); h != nil {
		t.Errorf("with no new leader, %v wait", h.waiting)
	}
	c.Do(func(d *metadata.Draft) {
		id := uuid.New()
		replicas := []metadata.Replica{{Broker: 1, Roles: metadata.InISR, State: metadata.ReplicaOnline}}
		led := metadata.Partition{Leadership: metadata.Leadership{Leader: 1}, Replicas: replicas}
		d.Publish(&kraft.Topic{Name: "t", TopicID: id})
		d.Append(&metadata.AddPartitions{Topic: id, Partitions: []metadata.Partition{led}})
	})
	var leader Leader
	leader.headStart.Store(newHeadStart(before, c.State, now))
	for id, want := range map[metadata.BrokerID]time.Time{1: {}, 2: now.Add(headStartFor), 9: {}} {
		if got := leader.ReadsFrom(id); !got.Equal(want) {
			t.Errorf("broker %d reads from %v, want %v", id, got, want)
		}
	}
}
