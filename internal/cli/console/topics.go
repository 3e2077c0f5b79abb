package console

import (
	"context"
	"fmt"
	"strings"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// ListTopics lists the topics whose names contain a text, and that have a partition in a condition if one is given.
func ListTopics(ctx context.Context, s cli.Session, search string, with adminapi.Condition) error {
	query := func(q adminapi.Query) adminapi.TopicQuery {
		q.Search = search
		return adminapi.TopicQuery{Query: q, PartitionFilter: adminapi.PartitionFilter{With: with}}
	}
	view, err := askAll(ctx, s.Client, adminapi.TopicsCommand, query,
		func(v *adminapi.Topics) *adminapi.Page[adminapi.Topic] { return &v.Page })
	if err != nil {
		return err
	}
	return s.Print(view, func(page *cli.Page) {
		page.Row("TOPIC", "STAGE", "PARTITIONS", "OFFLINE", "UNDER-REPLICATED", "UNDER MIN ISR", "MOVING", "REPLICAS")
		for _, t := range view.Items {
			page.Row(t.Name, stageOf(t), t.Partitions, t.OfflinePartitions, t.UnderReplicatedPartitions, t.UnderMinISRPartitions,
				t.Reassignments, Tally(t.Replicas))
		}
	})
}

// TopicNames returns some of the names that start with a prefix, for a shell to complete.
func TopicNames(ctx context.Context, c *cli.Client, prefix string) (names []string, err error) {
	view, err := cli.Call(ctx, c, adminapi.TopicsCommand, adminapi.TopicQuery{Query: adminapi.Query{Limit: adminapi.MaxLimit, Search: prefix}})
	for _, t := range view.Items {
		if strings.HasPrefix(t.Name, prefix) {
			names = append(names, cli.Text(t.Name))
		}
	}
	return names, err
}

// unsurveyed is the stage of a topic whose use nobody has looked into.
const unsurveyed = "unknown"

func stageOf(t adminapi.Topic) string {
	switch {
	case t.Grace != nil:
		return fmt.Sprintf("deleted, %v of grace left", age(t.Grace.LeftMs))
	case t.DeletionQueued:
		return "deletion queued"
	case t.Stage == unsurveyed:
		return "live"
	}
	return words(t.Stage)
}

// DescribeTopic shows each partition of a topic, with the states of its replicas.
func DescribeTopic(ctx context.Context, s cli.Session, name string) error {
	query := func(q adminapi.Query) adminapi.PartitionQuery {
		return adminapi.PartitionQuery{Query: q, Topic: name}
	}
	view, err := askAll(ctx, s.Client, adminapi.PartitionsCommand, query,
		func(v *adminapi.Partitions) *adminapi.Page[adminapi.Partition] { return &v.Page })
	if err != nil {
		return err
	}
	return s.Print(view, func(page *cli.Page) {
		page.Linef("Topic %s, id %s: %s", view.Topic.Name, view.Topic.ID, stageOf(view.Topic))
		if view.Topic.Protection != "" {
			page.Linef("It is protected from deletion: %s.", view.Topic.Protection)
		}
		DrawPartitions(page, view.Items)
	})
}

// DrawPartitions draws a table of partitions.
func DrawPartitions(page *cli.Page, partitions []adminapi.Partition) {
	page.Row("PARTITION", "LEADER", "EPOCH", "ISR", "ELR", "REPLICAS")
	for _, p := range partitions {
		var isr, elr []int32
		var replicas []string
		for _, r := range p.Replicas {
			if r.InISR {
				isr = append(isr, r.Broker)
			} else if r.InELR {
				elr = append(elr, r.Broker)
			}
			replicas = append(replicas, describeReplica(r))
		}
		leader := fmt.Sprint(p.Leader)
		if p.Leader < 0 {
			leader = "none"
		}
		page.Row(p.Index, leader, p.LeaderEpoch, cli.List(isr), cli.List(elr), strings.Join(replicas, " "))
	}
}

func describeReplica(r adminapi.Replica) string {
	text := fmt.Sprintf("%d:%s", r.Broker, r.State)
	switch {
	case r.Adding:
		return text + "(adding)"
	case r.Removing:
		return text + "(removing)"
	}
	return text
}
