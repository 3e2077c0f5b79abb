// Package web is a node's HTTP port: health, metrics, the JSON API and the
// status page. It only reads.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/node/limits"
)

// Config wires the handler.
type Config struct {
	Views    *views.Reader
	Registry *prometheus.Registry
	Memory   *limits.Budget
	Inactive http.Handler // the report of inactive topics
	// Health returns why the process should be restarted, or nil.
	Health func() error
	// Ready returns why the node cannot get a write committed, or nil.
	Ready func() error
	Pprof bool
}

// Handler returns the routes of a node.
func Handler(config Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(config.Registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /healthz", probe(config.Health))
	mux.Handle("GET /readyz", probe(config.Ready))
	api := http.NewServeMux()
	routeAPI(api, config.Views)
	if config.Inactive != nil {
		api.Handle("GET /v1/topics/inactive", config.Inactive)
	}
	mux.Handle("GET /v1/", config.Memory.Meter(api))
	routePage(mux)
	if config.Pprof {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	return guarded(mux)
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// CheckConfigFile checks a file of TLS and password settings, in the format of
// Prometheus exporters. An empty path is no file.
func CheckConfigFile(path string) error { return toolkit.Validate(path) }

// Serve answers on a listener until the context ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, configFile string, log hclog.Logger) error {
	logger := log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn})
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, ErrorLog: logger,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	warnings := slog.New(slog.NewTextHandler(logger.Writer(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	err := toolkit.Serve(listener, server, &toolkit.FlagConfig{WebConfigFile: &configFile}, warnings)
	if !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}
