package console

import (
	"cmp"
	"context"
	"fmt"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// Undelete brings a deleted topic back. It fails if that leaves a transaction hanging.
func Undelete(ctx context.Context, s cli.Session, name string) error {
	back, err := cli.Call(ctx, s.Client, adminapi.Undelete, name)
	if err != nil {
		return err
	}
	if err := s.Print(back, func(page *cli.Page) { DrawUndeleted(page, back) }); err != nil {
		return err
	}
	if len(back.Hanging) > 0 {
		return fmt.Errorf("%s is back, with %s left hanging", name, cli.Count(len(back.Hanging), "transaction"))
	}
	return nil
}

// DrawUndeleted says that a topic is back, and what is left to do.
func DrawUndeleted(page *cli.Page, back adminapi.Undeleted) {
	const tool = `kafka-transactions.sh --bootstrap-server "$BOOTSTRAP"`
	page.Linef("Undeleted %s.", back.Topic)
	if len(back.Leaderless) > 0 {
		page.Linef("These partitions get a leader when one of their in-sync brokers returns: %s.", cli.List(back.Leaderless))
	}
	for _, t := range back.Hanging {
		page.Linef("")
		page.Linef("A transaction of producer %d hangs on partition %d, so read_committed consumers stop at offset %d.",
			t.ProducerID, t.Partition, t.StartOffset)
		page.Linef("This aborts it on that partition, even if it was committed; until then, read_uncommitted shows its records:")
		page.Linef("  %s abort --topic %s --partition %d --start-offset %d", tool, back.Topic, t.Partition, t.StartOffset)
	}
	if back.Unchecked != "" || len(back.Leaderless) > 0 {
		page.Linef("")
		page.Linef("Not every partition was checked for hanging transactions (%s). For each broker, run:",
			cmp.Or(back.Unchecked, "some have no leader"))
		page.Linef("  %s find-hanging --topic %s --broker-id ID", tool, back.Topic)
	}
}

// Purge ends a deleted topic's grace.
func Purge(ctx context.Context, s cli.Session, name string) error {
	purged, err := cli.Call(ctx, s.Client, adminapi.Purge, name)
	if err != nil {
		return err
	}
	return s.Print(purged, func(page *cli.Page) {
		if purged.Grace == nil {
			page.Linef("Purged %s.", name)
		} else {
			page.Linef("%s is tiered, and is removed in %v: its leaders are back, to delete its remote segments.", name, age(purged.Grace.LeftMs))
		}
	})
}

func describeGrace(grace *deletion.Grace) string {
	switch grace.Phase {
	case deletion.AwaitsTransactions:
		return fmt.Sprintf("open transactions, then a grace of %v", age(grace.LeftMs))
	case deletion.DeletesRemoteSegments:
		return fmt.Sprintf("its leaders, to delete remote segments in %v", age(grace.LeftMs))
	default:
		return fmt.Sprintf("its grace, which ends in %v", age(grace.LeftMs))
	}
}
