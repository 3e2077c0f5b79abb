package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

func routeAPI(mux *http.ServeMux, v *views.Reader) {
	mux.Handle("GET /v1/status", endpoint(v.Status, noQuery))
	mux.Handle("GET /v1/quorum", endpoint(v.Quorum, noQuery))
	mux.Handle("GET /v1/brokers", endpoint(v.Brokers, (*params).page))
	mux.Handle("GET /v1/isr", endpoint(v.ISR, noQuery))
	mux.Handle("GET /v1/deletions", endpoint(v.Deletions, backlogQuery))
	mux.Handle("GET /v1/deletions/history", endpoint(v.History, deletionQuery))
	mux.Handle("GET /v1/deletions/left-behind", endpoint(v.LeftBehind, deletionQuery))
	mux.Handle("GET /v1/deletions/trend", endpoint(v.Trend, noQuery))
	mux.Handle("GET /v1/history", endpoint(v.Episodes, episodeQuery))
	mux.Handle("GET /v1/reassignments", endpoint(v.Reassignments, func(p *params) adminapi.Query { return p.ordered(p.searched()) }))
	mux.Handle("GET /v1/topics", endpoint(v.Topics, func(p *params) adminapi.TopicQuery {
		return adminapi.TopicQuery{Query: p.ordered(p.searched()), PartitionFilter: partitionFilter(p)}
	}))
	mux.Handle("GET /v1/topics/{name}/partitions", endpoint(v.Partitions, func(p *params) adminapi.PartitionQuery {
		return adminapi.PartitionQuery{Query: p.ordered(p.page()), PartitionFilter: partitionFilter(p), Topic: p.request.PathValue("name")}
	}))
	mux.HandleFunc("GET /v1/", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusNotFound, failure{"There is no such endpoint."})
	})
}

func noQuery(*params) adminapi.None { return adminapi.None{} }

func deletionQuery(p *params) adminapi.DeletionQuery {
	return adminapi.DeletionQuery{Query: p.searched(), Topic: p.text("topic")}
}

func backlogQuery(p *params) adminapi.DeletionQuery {
	q := deletionQuery(p)
	q.Query, q.State, q.Broker = p.ordered(q.Query), adminapi.DeletionState(p.text("state")), p.number("broker")
	return q
}

func partitionFilter(p *params) adminapi.PartitionFilter {
	return adminapi.PartitionFilter{With: adminapi.Condition(p.text("with")), Broker: p.number("broker"), Leader: p.number("leader")}
}

func episodeQuery(p *params) adminapi.EpisodeQuery {
	q := adminapi.EpisodeQuery{
		Query: p.searched(), Topic: p.text("topic"), Partition: p.number("partition"), Broker: p.number("broker"),
		Since: p.time("since"), Until: p.time("until"),
	}
	if examples := p.number("examples"); examples != nil {
		q.Examples = int(*examples)
	}
	return q
}

// endpoint serves a view as JSON. parse makes its query of the parameters, and
// any that it does not ask for are refused.
func endpoint[Query, View any](read func(context.Context, Query) (View, error), parse func(*params) Query) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p := newParams(r)
		query := parse(p)
		if err := p.finish(); err != nil {
			refuse(w, err)
		} else if view, err := read(r.Context(), query); err != nil {
			refuse(w, err)
		} else {
			reply(w, http.StatusOK, view)
		}
	}
}

type failure struct {
	Error string `json:"error"`
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if errors.Is(err, kerr.InvalidRequest) {
		status = http.StatusBadRequest
	} else if errors.Is(err, kerr.UnknownTopicOrPartition) {
		status = http.StatusNotFound
	} else if _, refused := errors.AsType[*request.Refusal](err); refused {
		status = http.StatusServiceUnavailable
	}
	reply(w, status, failure{err.Error()})
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}
