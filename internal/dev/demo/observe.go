package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/cli"
)

const pollInterval = 20 * time.Millisecond

// observation draws what the cluster reports now, and says whether that is what
// the tour is waiting for. An error, too, may pass.
type observation func(context.Context, *cli.Page) (awaited bool, err error)

// step announces what the tour does next, once the reader has had time for the last.
func (t *tour) step(ctx context.Context, format string, args ...any) {
	t.pause(ctx)
	t.say("")
	t.say("> "+format, args...)
}

func (t *tour) pause(ctx context.Context) {
	select {
	case <-time.After(t.pace):
	case <-ctx.Done(): // the next request reports it
	}
}

// await shows an observation once it is the awaited one.
func (t *tour) await(ctx context.Context, observe observation) error {
	return poll(ctx, observe, func(text string, awaited bool) {
		if awaited {
			t.show(text)
		}
	})
}

// follow shows a one-line observation as it changes, at most once in a gap.
func (t *tour) follow(ctx context.Context, gap time.Duration, observe observation) error {
	var shown string
	var shownAt time.Time
	start := time.Now()
	return poll(ctx, observe, func(text string, awaited bool) {
		if text != shown && (awaited || time.Since(shownAt) >= gap) {
			shown, shownAt = text, time.Now()
			t.show(fmt.Sprintf("%4.1fs  %s", time.Since(start).Seconds(), text))
		}
	})
}

func poll(ctx context.Context, observe observation, seen func(text string, awaited bool)) error {
	for last := "nothing"; ; {
		var awaited bool
		var err error
		text := cli.Draw(func(page *cli.Page) { awaited, err = observe(ctx, page) })
		if err == nil {
			seen(text, awaited)
			if awaited {
				return nil
			}
			last = text
		} else if ctx.Err() == nil {
			last = err.Error()
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("%w; last seen:\n%s", context.Cause(ctx), last)
		}
	}
}

func (t *tour) show(text string) {
	for line := range strings.Lines(text) {
		fmt.Fprint(t.out, "    ", line)
	}
}
