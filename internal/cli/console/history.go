package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

const eventTime = "2006-01-02 15:04:05.000"

// ParseTime reads how long ago something was, or when. A time of day is the latest that has passed.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return now.Add(-d), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if t, err := time.ParseInLocation(time.DateOnly+" "+layout, now.Format(time.DateOnly)+" "+text, now.Location()); err == nil {
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	return time.Time{}, errors.New(`want a time such as 90m, 03:00, "2026-03-01 03:00" or 2026-03-01T03:00:00Z`)
}

// History prints the latest episodes that a query selects, oldest first.
func History(ctx context.Context, s cli.Session, q adminapi.EpisodeQuery, limit int) error {
	view, err := askEpisodes(ctx, s.Client, q, limit)
	if err != nil {
		return err
	}
	return s.Print(view, func(page *cli.Page) {
		if rows := historyRows(view.Items); len(rows) == 0 {
			page.Linef("No event matches.")
		} else {
			page.Row("TIME ("+time.Now().Format("MST")+")", "EVENT", "OF", "CHANGE", "CAUSE", "BY")
			for _, r := range rows {
				page.Row(r.at.Local().Format(eventTime), words(r.Kind), r.subject, r.text, r.Cause, asker(r.Episode))
			}
			page.Linef("")
		}
		drawHistoryBounds(page, view, q.Since)
	})
}

// askEpisodes asks the leader, or if there is none the node that answered first.
func askEpisodes(ctx context.Context, c *cli.Client, q adminapi.EpisodeQuery, limit int) (adminapi.Episodes, error) {
	items := []adminapi.Episode{}
	for {
		q.Limit = min(limit-len(items), adminapi.MaxLimit)
		view, err := askLeaderOrAnyWith(ctx, c, adminapi.EpisodesCommand, q)
		if err != nil {
			return view, err
		}
		items = append(items, view.Items...)
		view.Items, q.Cursor = items, view.NextCursor
		if q.Cursor == "" || len(items) >= limit {
			return view, nil
		}
	}
}

type historyRow struct {
	*adminapi.Episode
	number        int64
	at            time.Time
	subject, text string
}

// historyRows puts the events in their order, since episodes overlap.
func historyRows(episodes []adminapi.Episode) (rows []historyRow) {
	for i := range episodes {
		e := &episodes[i]
		last := historyRow{Episode: e, number: math.MaxInt64, at: e.Until}
		for _, v := range e.Events {
			last = historyRow{e, v.Number, v.At, eventSubject(v), v.Text}
			rows = append(rows, last)
		}
		var rest []string
		if more := e.Matched - len(e.Events); more > 0 {
			rest = append(rest, fmt.Sprintf("%d more, which --examples shows", more))
		}
		if e.Unlisted > 0 {
			rest = append(rest, fmt.Sprintf("%d in the cluster that were only counted", e.Unlisted))
		}
		if len(rest) > 0 {
			last.subject, last.text = "...", strings.Join(rest, ", and ")
			rows = append(rows, last)
		}
	}
	slices.SortStableFunc(rows, func(a, b historyRow) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.number, b.number)) })
	return rows
}

func eventSubject(v adminapi.Event) string {
	switch {
	case v.Partition != nil:
		return fmt.Sprintf("%s-%d", v.Topic, *v.Partition)
	case v.Broker == nil:
		return v.Topic
	case v.Topic == "":
		return fmt.Sprintf("broker %d", *v.Broker)
	default:
		return fmt.Sprintf("%s on broker %d", v.Topic, *v.Broker)
	}
}

func asker(e *adminapi.Episode) string {
	if e.Client != "" {
		return e.By + " at " + e.Client
	}
	return cmp.Or(e.By, "the controller")
}

// drawHistoryBounds says what the table cannot show.
func drawHistoryBounds(page *cli.Page, view adminapi.Episodes, since time.Time) {
	if view.NextCursor != "" {
		page.Linef("There may be earlier events: raise --limit, or give --until.")
	} else if since.Before(view.Began) {
		page.Linef("The history began at %s.", view.Began.Local().Format(eventTime))
	}
	for _, kind := range slices.Sorted(maps.Keys(view.DroppedUntil)) {
		if until := view.DroppedUntil[kind]; !until.Before(since) {
			page.Linef("Events of the kind %q up to %s may have been dropped to make room.", words(kind), until.Local().Format(eventTime))
		}
	}
}
