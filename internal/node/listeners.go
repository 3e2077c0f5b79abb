package node

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/sweeper"
	"github.com/controllerd/controllerd/internal/web"
	"github.com/controllerd/controllerd/internal/web/metrics"
	"github.com/controllerd/controllerd/transport"
)

func (n *Node) serveListeners(g guards, reader *views.Reader, commands []adminapi.Handler) {
	server := transport.NewServer(transport.Config{
		Controller: n.Controller, Raft: n.Raft, FSM: n.FSM, Rules: reader.Rules, Foreign: reader.Foreign, Contacts: &n.crashes.Contacts,
		Authorizer: g.authorizer, Commands: commands, Network: n.config.Network, Capacity: n.ports.capacity, Loggers: n.options.Loggers,
		CheckStores: n.storeChecker(g, reader.Peers),
	})
	for i, listener := range n.ports.controller {
		n.running.Go(func() { server.Serve(n.ctx, listener, g.listeners[i].Name, g.listeners[i].server) })
	}
}

func (n *Node) serveHTTP(reader *views.Reader, sweeps *sweeper.Sweeper) {
	registry := metrics.NewRegistry(metrics.Sources{
		Controller: n.Controller, Raft: n.Raft, FSM: n.FSM, Rules: reader.Rules, Views: reader, Release: n.options.Release, Crashes: n.crashes,
	})
	registry.MustRegister(sweeps, n.ports.capacity, prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "controllerd_log_lines_dropped_total", Help: "Log lines lost because the output was blocked or too slow.",
	}, func() float64 { return float64(n.options.Loggers.Dropped()) }))
	handler := web.Handler(web.Config{
		Inactive: sweeps, Views: reader, Registry: registry, Health: n.Err, Ready: n.Controller.Ready, Pprof: n.config.HTTP.Pprof,
		Memory: n.ports.capacity.Memory,
	})
	n.running.Go(func() { reader.Run(n.ctx) })
	n.running.Go(func() {
		if err := web.Serve(n.ctx, n.ports.http, handler, n.config.HTTP.WebConfigFile, n.options.Loggers.Named("http")); err != nil {
			n.stop(err)
		}
	})
}
