package sweeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

const (
	defaultPage, largestPage = 1000, 10_000
	// firstSweepPatience is how long a report waits for the sweep that it started.
	firstSweepPatience = 5 * time.Second
)

// Report gives a page from this node's state. With watch, it first makes sure
// that the leader sweeps, which with no action on it does only on demand.
func (s *Sweeper) Report(ctx context.Context, page inactivity.Page, watch bool) (inactivity.Report, error) {
	state := s.state()
	page.Limit = cmp.Or(page.Limit, defaultPage)
	if page.Limit < 1 || page.Limit > largestPage {
		return inactivity.Report{}, request.Refuse(kerr.InvalidRequest, "The limit must be from 1 to %d.", largestPage)
	}
	states := slices.Sorted(maps.Keys(inactivity.Counts(state)))
	for _, name := range page.States {
		if !slices.Contains(states, name) {
			return inactivity.Report{}, request.Refuse(kerr.InvalidRequest, "State %.50q is none of %s.", name, strings.Join(states, ", "))
		}
	}
	var unwatched error
	if watch && s.settings(state).Lapsing(state, time.Now()) {
		unwatched = s.startWatching(ctx)
	}
	report := s.Config.Report(s.state(), page)
	if unwatched != nil {
		report.Warning = "the leader could not be asked to watch topics: " + unwatched.Error()
	}
	return report, nil
}

func (s *Sweeper) startWatching(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, firstSweepPatience)
	defer cancel()
	if err := s.want(); err != nil {
		var addresses []string
		for _, member := range s.Raft.Members() {
			addresses = append(addresses, member.Address)
		}
		quorum := client.NewQuorum(s.Peers, addresses)
		defer quorum.Close()
		if _, err := adminapi.WatchCommand.CallLeader(ctx, quorum, struct{}{}); err != nil {
			return err
		}
	}
	for changed := s.FSM.Changed(); s.state().Watch().SweptAt == 0; changed = s.FSM.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil // the report says that no sweep has seen the topics
		}
	}
	return nil
}

// ServeHTTP serves GET /v1/topics/inactive.
func (s *Sweeper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.Raft.CaughtUp() {
		http.Error(w, s.Raft.Status().Reason, http.StatusServiceUnavailable)
		return
	}
	query := r.URL.Query()
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("limit"), "0"))
	watch, watchErr := strconv.ParseBool(cmp.Or(query.Get("watch"), "true"))
	if errors.Join(limitErr, watchErr) != nil {
		http.Error(w, "limit must be a number, and watch true or false.", http.StatusBadRequest)
		return
	}
	states := strings.FieldsFunc(strings.Join(query["state"], ","), func(c rune) bool { return c == ',' })
	page := inactivity.Page{From: query.Get("from"), Limit: limit, States: states, Search: query.Get("search")}
	report, err := s.Report(r.Context(), page, watch)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(report) // it fails only if the client has gone
}
