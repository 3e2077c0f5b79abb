package console

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// Finalize raises the quorum's format, after which no node can go back to an earlier release.
func Finalize(ctx context.Context, s cli.Session) error {
	done, err := cli.Call(ctx, s.Client, adminapi.Finalize, adminapi.None{})
	if errors.Is(err, kerr.UnsupportedVersion) {
		return errors.New("the leader runs a release that has only format 1; upgrade every node first")
	}
	if err != nil {
		return err
	}
	return s.Print(done, func(page *cli.Page) {
		if done.From == done.To {
			page.Linef("The quorum is at format %d, which is the newest.", done.To)
		} else {
			page.Linef("Raised the format from %d to %d. Earlier releases can no longer run in this quorum.", done.From, done.To)
		}
	})
}

func summarizeFormat(f *adminapi.Format) string {
	switch {
	case f.CanFinalize:
		return fmt.Sprintf("%d; every node reads format %d, and `controllerd quorum finalize` raises it", f.Current, f.Newest)
	case f.Current < f.Newest:
		return fmt.Sprintf("%d; it can rise to %d once these nodes are upgraded: %s", f.Current, f.Newest, cli.List(f.Behind))
	}
	return fmt.Sprintf("%d, the newest", f.Current)
}
