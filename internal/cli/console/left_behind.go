package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// leftBehind returns all that brokers may have kept of a topic, or with "" of any.
func leftBehind(ctx context.Context, c *cli.Client, topic string) (adminapi.LeftBehind, error) {
	view, err := askAll(ctx, c, adminapi.LeftBehindCommand, deletionsOf(topic),
		func(v *adminapi.LeftBehind) *adminapi.Page[deletion.Left] { return &v.Page })
	if errors.Is(err, kerr.UnsupportedVersion) {
		return view, nil // the leader's release keeps no such record
	}
	return view, err
}

// checkNothingLeft fails if a broker may still have files of a deleted topic.
func checkNothingLeft(ctx context.Context, c *cli.Client, topic string) error {
	view, err := leftBehind(ctx, c, topic)
	switch {
	case err != nil:
		return err
	case len(view.Items) > 0:
		return errors.New(strings.TrimSpace(cli.Draw(func(page *cli.Page) { drawLeftBehind(page, view.Items) })))
	case view.Incomplete != "":
		return errors.New("it is not known whether files are left: " + view.Incomplete)
	}
	return nil
}

// drawLeftBehind has a line for each broker and cause, with the way to mend it.
func drawLeftBehind(page *cli.Page, all []deletion.Left) {
	const named = 5
	all = slices.SortedStableFunc(slices.Values(all), compareCause)
	for len(all) > 0 {
		first, replicas := all[0], 0
		var names []string
		for ; len(all) > 0 && compareCause(all[0], first) == 0; all = all[1:] {
			names, replicas = append(names, all[0].Topic), replicas+all[0].Replicas
		}
		if len(names) > named {
			names = append(names[:named], fmt.Sprintf("and %d more", len(names)-named))
		}
		page.Linef("Broker %d may have kept %s of %s.", first.Broker, cli.Count(replicas, "replica"), strings.Join(names, ", "))
		if first.Cause == deletion.Stray {
			page.Linef("  On its host, run: controllerd strays --remove LOG_DIR...")
		} else {
			page.Linef("  It is gone, or its directory is. Once that disk is wiped, run: controllerd deletions --forget-broker %d", first.Broker)
		}
	}
}

func compareCause(a, b deletion.Left) int {
	return cmp.Or(cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.Cause, b.Cause))
}

// ForgetBroker takes the operator's word that a broker has nothing left of any deleted topic.
func ForgetBroker(ctx context.Context, s cli.Session, broker int32) error {
	cleared, err := cli.Call(ctx, s.Client, adminapi.ClearLeftBehind, adminapi.Clearance{Broker: broker, All: true})
	if err != nil {
		return err
	}
	return s.Print(cleared, func(page *cli.Page) {
		page.Linef("Broker %d was thought to keep files of %s, and no longer is.", broker, cli.Count(cleared, "topic"))
	})
}
