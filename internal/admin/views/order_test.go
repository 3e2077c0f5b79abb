package views

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// readAll pages through a list, one item at a time.
func readAll[T any](q adminapi.Query, name func(T) string, read func(adminapi.Query) adminapi.Page[T]) string {
	var names []string
	for q.Limit = 1; ; {
		page := read(q)
		for _, item := range page.Items {
			names = append(names, name(item))
		}
		if page.NextCursor == "" {
			return strings.Join(names, " ")
		}
		q.Cursor = page.NextCursor
	}
}

// onTwoBrokers is a partition on brokers 1 and 2, of which only the given ones are in sync.
func onTwoBrokers(isr ...metadata.BrokerID) metadata.Partition {
	p := metadata.Partition{Leadership: metadata.Leadership{Leader: metadata.NoLeader}}
	for _, id := range []metadata.BrokerID{1, 2} {
		replica := metadata.Replica{Broker: id, State: metadata.ReplicaOffline}
		if slices.Contains(isr, id) {
			replica.State, replica.Roles, p.Leader = metadata.ReplicaOnline, metadata.InISR, isr[0]
		}
		p.Replicas = append(p.Replicas, replica)
	}
	return p
}

func TestTopicsAndPartitionsAreFilteredAndOrderedByUrgency(t *testing.T) {
	s := edit(cluster(1, 1), func(d *metadata.Draft) {
		for name, partitions := range map[string][]metadata.Partition{
			"fine": {onTwoBrokers(1, 2)}, "moved": {onTwoBrokers(2, 1)}, "short": {onTwoBrokers(1)}, "strict": {onTwoBrokers(1)},
			"worst": {onTwoBrokers(1, 2), onTwoBrokers(1), onTwoBrokers()},
		} {
			id := uuid.New()
			d.Publish(&kraft.Topic{Name: name, TopicID: id})
			d.Append(&metadata.AddPartitions{Topic: id, Partitions: partitions})
		}
		d.Publish(&kraft.Config{ResourceType: 2, ResourceName: "strict", Name: "min.insync.replicas", Value: new("2")})
		d.Publish(&kraft.Config{ResourceType: 2, ResourceName: "fine", Name: deletion.ProtectedKey, Value: new("true")})
	})
	type filter = adminapi.PartitionFilter
	for _, c := range []struct {
		filter
		search, topics, partitions string
	}{
		{filter{}, "", "worst strict short fine moved topic-0000000", "2 1 0"},
		{filter{}, "OR", "worst short", "2 1 0"},
		{filter{With: adminapi.Offline}, "", "worst", "2"},
		{filter{With: adminapi.UnderMinISR}, "", "worst strict", "2"},
		{filter{With: adminapi.UnderReplicated}, "", "worst strict short", "2 1"},
		{filter{With: adminapi.OfflineReplica}, "", "worst strict short", "2 1"},
		{filter{With: adminapi.Imbalanced}, "", "worst moved", "2"},
		{filter{With: adminapi.Protected}, "", "fine", ""},
		{filter{Broker: new(int32(2))}, "", "worst strict short fine moved", "2 1 0"},
		{filter{Leader: new(int32(2))}, "", "moved", ""},
	} {
		f := all(s)
		f.PartitionFilter = c.filter
		topics := readAll(adminapi.Query{Urgent: true, Search: c.search}, func(t adminapi.Topic) string { return t.Name },
			func(q adminapi.Query) adminapi.Page[adminapi.Topic] { return must(listTopics(f, q)).Page })
		partitions := readAll(adminapi.Query{Urgent: true}, func(p adminapi.Partition) string { return fmt.Sprint(p.Index) },
			func(q adminapi.Query) adminapi.Page[adminapi.Partition] {
				return must(listPartitions(f, "worst", q)).Page
			})
		if topics != c.topics || partitions != c.partitions {
			t.Errorf("%+v gives the topics %q and the partitions %q", c, topics, partitions)
		}
	}
	byName := must(listTopics(all(s), adminapi.Query{Limit: 1}))
	if _, err := listTopics(all(s), adminapi.Query{Urgent: true, Cursor: byName.NextCursor}); !errors.Is(err, kerr.InvalidRequest) {
		t.Errorf("a cursor of the other order: %v", err)
	}
}

func TestDeletionsAreFilteredAndOrderedByUrgency(t *testing.T) {
	s := edit(remove(cluster(5, 1), 0, 2), func(d *metadata.Draft) {
		d.Format = metadata.Format2
		blocked := d.NextDeletion(d.NextDeletion(0).Offset + 1)
		d.Append(&metadata.AdvanceDeletion{Offset: blocked.Offset, States: []metadata.ReplicaState{metadata.ReplicaDeletionIneligible}})
		for i := 2; i < 5; i++ {
			id := d.TopicNamed(topicName(i)).ID
			d.Append(&metadata.MarkTopic{Topic: id, Queued: &metadata.DeleteRequest{}})
			d.Append(&metadata.MarkGrace{Topic: id, Grace: &metadata.Grace{Phase: metadata.GraceSuspended, Due: metadata.GraceTime(10 - i)}})
		}
	})
	for want, asked := range map[string]adminapi.DeletionQuery{
		"4 3 2 1 0": {},
		"4 3 2":     {State: adminapi.DeletionInGrace},
		"1":         {State: adminapi.DeletionBlocked},
		"0":         {State: adminapi.DeletionInProgress},
		"1 0":       {Broker: new(int32(1))},
		"":          {Broker: new(int32(2))},
		"3":         {Query: adminapi.Query{Search: "03"}},
	} {
		asked.Urgent = true
		got := readAll(asked.Query, func(p deletion.Pending) string { return p.Topic[len(p.Topic)-1:] },
			func(q adminapi.Query) adminapi.Page[deletion.Pending] {
				asked.Query = q
				return must(pageOfBacklog(s, asked, time.Now()))
			})
		if got != want {
			t.Errorf("%+v gives %q, want %q", asked, got, want)
		}
	}
}
