package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// ConfirmInternal asks before one of Kafka's own topics is deleted.
func ConfirmInternal(s cli.Session, consent Consent) error {
	internal := slices.DeleteFunc(slices.Clone(s.Args), func(name string) bool { return !strings.HasPrefix(name, "__") })
	if len(internal) == 0 || consent.Given {
		return nil
	}
	s.Notef("Kafka keeps its own state, such as every group's offsets, in topics like %s.", strings.Join(internal, ", "))
	return consent.ask(s.Printer)
}

// PreviewDeletion says what deleting topics would do. Its error joins the refusals.
func PreviewDeletion(ctx context.Context, s cli.Session, names ...string) error {
	previews, err := cli.Call(ctx, s.Client, adminapi.PreviewDeletion, names)
	if err != nil {
		return err
	}
	var refusals []error
	for _, p := range previews {
		if p.Error != "" {
			refusals = append(refusals, fmt.Errorf("%s: %s", p.Topic, p.Message))
		}
	}
	return errors.Join(append(refusals, s.Print(previews, func(page *cli.Page) {
		for _, p := range previews {
			if p.Error == "" {
				page.Linef("%s", describePreview(p))
			}
		}
	}))...)
}

func describePreview(p adminapi.DeletionPreview) string {
	if p.Queued {
		return p.Topic + " is being deleted already."
	}
	when := "at once"
	if p.WaitsForReassignment {
		when = "when its reassignment has ended"
	}
	outcome := "for good"
	if p.GraceMs > 0 {
		outcome = fmt.Sprintf("and it could be undeleted for %v", age(p.GraceMs))
	}
	return fmt.Sprintf("Would delete %s, with %s and %s, %s, %s.",
		p.Topic, cli.Count(p.Partitions, "partition"), cli.Count(p.Replicas, "replica"), when, outcome)
}
