// Package monitoring tests the alert rules, the dashboard and docs/metrics.md
// against real nodes, and under the build tag promtool against Prometheus's own
// checks.
package monitoring
