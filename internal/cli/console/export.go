package console

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
)

// Export retires the quorum, and writes its last state as directories for KRaft.
// After a failure it can be run again.
func Export(ctx context.Context, s cli.Session, consent Consent) error {
	root := s.Args[0]
	b, err := prepareExport(ctx, s)
	if err != nil {
		return err
	}
	if !b.Retired {
		forgotten := migrate.Forgets(b.State)
		s.Notef("The quorum of cluster %s will stop serving for good, so that the export is its last word.", b.ClusterID)
		for _, topic := range forgotten.QueuedDeletions {
			s.Notef("The queued deletion of %s is dropped, and the topic stays.", topic)
		}
		for _, topic := range forgotten.ClosedTopics {
			s.Notef("The closing of %s is forgotten, and the topic stays where it is now.", topic)
		}
		s.Notef("KRaft has no grace, protection or policy for topics, so any such setting is dropped.")
		if forgotten.Plan != "" {
			s.Notef("The %s is cancelled, and its throttle removed.", forgotten.Plan)
		}
		for _, id := range forgotten.DrainedBrokers {
			s.Notef("Broker %d is drained, and KRaft will give it new replicas.", id)
		}
		if err := consent.ask(s.Printer); err != nil {
			return err
		}
		// A lost answer cannot be asked for again, as no node leads afterwards.
		_, failure := cli.Call(ctx, s.Client, adminapi.Retire, forgotten)
		b, err = fetchState(ctx, s.Client, root)
		if err != nil || !b.Retired {
			return errors.Join(errors.New("the export is not done"), failure, err)
		}
	}
	dirs, err := migrate.Export(root, b.ClusterID, b.State)
	if err != nil {
		return fmt.Errorf("the quorum has retired, so run the export again: %w", err)
	}
	return s.Print(dirs, func(page *cli.Page) {
		page.Linef("Stop controllerd, and start each KRaft controller with one of these as its metadata directory:")
		for _, dir := range dirs {
			page.Linef("  %s", dir)
		}
	})
}

// ExportSnapshot writes the present state for Kafka's tools, and changes nothing.
func ExportSnapshot(ctx context.Context, s cli.Session) error {
	b, err := prepareExport(ctx, s)
	if err != nil {
		return err
	}
	path, err := migrate.ExportSnapshot(s.Args[0], b.State)
	if err != nil {
		return err
	}
	return s.Print(path, func(page *cli.Page) { page.Linef("%s", path) })
}

func prepareExport(ctx context.Context, s cli.Session) (*backup.Backup, error) {
	root := s.Args[0]
	if entries, _ := os.ReadDir(root); len(entries) > 0 { // any failure shows again below
		return nil, fmt.Errorf("%s is not empty: export into a new directory", root)
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	return fetchState(ctx, s.Client, root)
}
