package web

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/controller"
)

const defaultLimit = 100

type api struct{ controller *controller.Controller }

func (a api) route(mux *http.ServeMux) {
	mux.HandleFunc("GET /v1/deletions", a.deletions)
}

func (a api) deletions(w http.ResponseWriter, r *http.Request) {
	if !a.controller.Raft.CaughtUp() {
		http.Error(w, a.controller.Raft.Status().Reason, http.StatusServiceUnavailable)
		return
	}
	limit, err := strconv.Atoi(r.URL.Query().Get("limit"))
	if err != nil {
		limit = defaultLimit
	}
	state := a.controller.FSM.Image().State
	page := struct {
		Gauges deletion.Gauges    `json:"gauges"`
		Items  []deletion.Pending `json:"items"`
	}{Gauges: deletion.Measure(state), Items: []deletion.Pending{}}
	for _, describe := range deletion.Backlog(state, time.Now()) {
		if len(page.Items) >= limit {
			break
		}
		page.Items = append(page.Items, describe())
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(page) // it fails only if the client has gone
}
