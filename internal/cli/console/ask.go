package console

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// electionTime is how long a view that can do without a leader waits for one.
const electionTime = 3 * time.Second

// askLeaderOrAny returns the view of the node that answered first if no leader does.
func askLeaderOrAny[View any](ctx context.Context, c *cli.Client, command adminapi.Command[adminapi.None, View]) (View, error) {
	return askLeaderOrAnyWith(ctx, c, command, adminapi.None{})
}

func askLeaderOrAnyWith[Args, View any](ctx context.Context, c *cli.Client, command adminapi.Command[Args, View], args Args) (View, error) {
	brief, cancel := context.WithTimeout(ctx, electionTime)
	defer cancel()
	if view, err := cli.Call(brief, c, command, args); err == nil {
		return view, nil
	}
	return cli.CallNode(ctx, c, c.Contact, command, args)
}

// askAll follows a list to its end. It returns the last view with the items of all.
func askAll[Args, View, Item any](ctx context.Context, c *cli.Client, command adminapi.Command[Args, View],
	args func(adminapi.Query) Args, pageOf func(*View) *adminapi.Page[Item],
) (View, error) {
	items := []Item{}
	for query := (adminapi.Query{Limit: adminapi.MaxLimit}); ; {
		view, err := cli.Call(ctx, c, command, args(query))
		if err != nil {
			return view, err
		}
		page := pageOf(&view)
		items = append(items, page.Items...)
		query.Cursor = page.NextCursor
		if query.Cursor == "" {
			page.Items = items
			return view, nil
		}
	}
}

// sleep returns the context's cause if that ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
